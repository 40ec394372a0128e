// Package queuez replicates families of objects from a server to its clients. It knows nothing of what they hold.
//
// A server describes a family as a View. Each link's Publisher turns that into the updates which the link lacks,
// and the client's Replica applies them.
package queuez

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// SOID names an object. As text it is 16 hexadecimal digits.
type SOID uint64

func (s SOID) String() string { return fmt.Sprintf("%016x", uint64(s)) }

// MarshalText returns the digits.
func (s SOID) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the digits, with or without 0x.
func (s *SOID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(string(text)), "0x"), 16, 64)
	if err != nil {
		return errors.New("it must be up to 16 hexadecimal digits")
	}
	*s = SOID(value)
	return nil
}

// Type is a kind of family.
type Type uint32

// Family names a set of objects that is subscribed to as one.
type Family struct {
	Type Type
	Root SOID
}

// Ref names an object in its family: the id of its definition, and its key.
type Ref struct {
	ID  uint32
	Key SOID
}

// Encoding is the form of a payload.
type Encoding uint32

// The encodings. None goes with a delete.
const (
	None Encoding = iota
	Packed
	Diff
	Raw
	Oodle
)

// Object is an object on the wire. With no payload it is a delete.
type Object struct {
	Ref
	Encoding Encoding
	Payload  []byte
}

// Update brings a family to a version. A full one deletes the objects that it does not name.
type Update struct {
	Family
	Version int32
	Full    bool
	Objects []Object
}

// The caps on a notification and on one payload, in bytes. The first leaves no room to reach the second.
const (
	MaxNotification = 64 << 10
	MaxPayload      = 96280
)

const countSize, familySize, objectSize = 4, 21, 20

// Errors of a notification.
var (
	ErrMalformed = errors.New("malformed queuez notification")
	ErrTooLarge  = errors.New("a queuez notification would pass its cap of 64 KiB")
)

var be = binary.BigEndian

// Encode returns a notification: the body of a push.
func Encode(updates ...Update) ([]byte, error) {
	if err := check(updates); err != nil {
		return nil, err
	}
	b := be.AppendUint32(nil, uint32(len(updates)))
	for _, u := range updates {
		var flags byte
		if u.Full {
			flags = 1
		}
		b = be.AppendUint32(be.AppendUint64(be.AppendUint32(b, uint32(u.Type)), uint64(u.Root)), uint32(u.Version))
		b = be.AppendUint32(append(b, flags), uint32(len(u.Objects)))
		for _, o := range u.Objects {
			b = be.AppendUint64(be.AppendUint32(b, o.ID), uint64(o.Key))
			b = append(be.AppendUint32(be.AppendUint32(b, uint32(len(o.Payload))), uint32(o.Encoding)), o.Payload...)
		}
	}
	return b, nil
}

// Parse reads a notification. The payloads point into it.
func Parse(b []byte) (updates []Update, err error) {
	if len(b) < countSize {
		return nil, ErrMalformed
	}
	families := be.Uint32(b)
	for b = b[countSize:]; families > 0; families-- {
		if len(b) < familySize {
			return nil, ErrMalformed
		}
		u := Update{Family: Family{Type(be.Uint32(b)), SOID(be.Uint64(b[4:]))}, Version: int32(be.Uint32(b[12:])), Full: b[16]&1 != 0}
		objects := be.Uint32(b[17:])
		for b = b[familySize:]; objects > 0; objects-- {
			if len(b) < objectSize || be.Uint32(b[12:]) > uint32(len(b)-objectSize) {
				return nil, ErrMalformed
			}
			end := objectSize + be.Uint32(b[12:])
			u.Objects = append(u.Objects, Object{Ref{be.Uint32(b), SOID(be.Uint64(b[4:]))}, Encoding(be.Uint32(b[16:])), b[objectSize:end:end]})
			b = b[end:]
		}
		updates = append(updates, u)
	}
	if len(b) > 0 {
		return nil, ErrMalformed
	}
	return updates, check(updates)
}

// check finds what a client refuses.
func check(updates []Update) error {
	if len(updates) == 0 {
		return fmt.Errorf("%w: no family", ErrMalformed)
	}
	size := countSize
	for _, u := range updates {
		if u.Version < 0 {
			return fmt.Errorf("%w: version %d", ErrMalformed, u.Version)
		}
		size += familySize
		for _, o := range u.Objects {
			size += objectSize + len(o.Payload)
			switch {
			case len(o.Payload) == 0:
			case len(o.Payload) > MaxPayload:
				return ErrTooLarge
			case o.Encoding == None || o.Encoding > Oodle:
				return fmt.Errorf("%w: encoding %d", ErrMalformed, o.Encoding)
			case o.Encoding == Raw && (len(o.Payload) < 8 || SOID(binary.LittleEndian.Uint64(o.Payload)) != o.Key):
				return fmt.Errorf("%w: a raw payload does not start with its key", ErrMalformed)
			}
		}
	}
	if size > MaxNotification {
		return ErrTooLarge
	}
	return nil
}

// Subscription returns the body of a request to subscribe to a family, or to unsubscribe.
func (f Family) Subscription() []byte { return be.AppendUint64([]byte{byte(f.Type)}, uint64(f.Root)) }

// ParseSubscription reads such a body.
func ParseSubscription(b []byte) (f Family, ok bool) {
	if len(b) != 9 {
		return f, false
	}
	return Family{Type(b[0]), SOID(be.Uint64(b[1:]))}, true
}
