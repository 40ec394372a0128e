package packet

import (
	"bytes"
	"fmt"
	"math"
)

// Message is one message of a packet, with what it inherits filled in. A field that its format lacks is zero.
type Message struct {
	Flags    uint8
	Protocol uint16
	Port     uint32
	// Destination is a bitmap of station indexes or a constant id, by the flags. Source is a constant id.
	Destination, Source uint64
	// Extra is the protocol's own byte, from version 15. Its default there is DefaultExtra.
	Extra uint8
	// Payload is as it is on the wire; see Codec.Inflate.
	Payload []byte

	// Presence names the fields that were on the wire. In sealing it may be zero; the needed ones are added.
	Presence uint8
	// Version tells a format's two kinds of header apart. In version 3 it is 1, or 2 from Pia 5.14.
	// In legacy-plain it is 0, or OldestMessage for that of Pia up to 5.4, which alone has a StationIndex.
	Version, StationIndex uint8
}

// Values of a Message.
const (
	DefaultExtra  = 0xfd
	OldestMessage = 0xff
)

// framing is a kind of message header.
type framing uint8

const (
	framingA framing = iota
	framingB
	framingC
	framingD
	framingE
	framingF
	framingG
	framingH
)

// slot is a value in a message header.
type slot uint8

const (
	slotFlags slot = iota
	slotSize
	slotProtocol
	slotPort
	slotDestination
	slotSource
	slotExtra
	slotVersion
	slotStation
	slotZero
	slots
)

// part is a field of a message header. If it has a presence bit, it is there only when that is set.
type part struct {
	slot slot
	size int
	bit  uint8
}

// layout is a kind of message header, and how such messages follow one another.
type layout struct {
	parts []part
	// hasPresence says that the header begins with a presence byte, and inherits what it leaves out.
	hasPresence bool
	// aligned says that each message is padded to a multiple of four bytes.
	aligned bool
}

var inheritedParts = []part{{slotFlags, 1, 1}, {slotSize, 2, 2}, {slotProtocol, 1, 4}, {slotPort, 3, 4}, {slotDestination, 8, 8}, {slotSource, 8, 0x10}}

var layouts = [...]layout{
	framingA: {aligned: true, parts: []part{
		{slotFlags, 1, 0}, {slotStation, 1, 0}, {slotSize, 2, 0}, {slotDestination, 4, 0}, {slotSource, 4, 0}, {slotProtocol, 2, 0}, {slotPort, 2, 0}, {slotZero, 4, 0},
	}},
	framingB: {aligned: true, parts: []part{
		{slotFlags, 1, 0}, {slotSize, 2, 0}, {slotDestination, 8, 0}, {slotSource, 8, 0}, {slotProtocol, 1, 0}, {slotPort, 1, 0}, {slotZero, 3, 0},
	}},
	framingC: {aligned: true, parts: []part{
		{slotFlags, 1, 0}, {slotVersion, 1, 0}, {slotSize, 2, 0}, {slotProtocol, 1, 0}, {slotPort, 1, 0}, {slotDestination, 8, 0}, {slotSource, 8, 0},
	}},
	framingD: {aligned: true, parts: []part{
		{slotFlags, 1, 0}, {slotVersion, 1, 0}, {slotSize, 2, 0}, {slotProtocol, 1, 0}, {slotPort, 3, 0}, {slotDestination, 8, 0}, {slotSource, 8, 0},
	}},
	framingE: {hasPresence: true, aligned: true, parts: inheritedParts},
	framingF: {hasPresence: true, aligned: true, parts: inheritedParts[:5]},
	framingG: {hasPresence: true, parts: inheritedParts[:5]},
	framingH: {hasPresence: true, parts: []part{{slotFlags, 1, 1}, {slotSize, 2, 2}, {slotProtocol, 1, 4}, {slotPort, 1, 8}, {slotExtra, 1, 0x10}}},
}

const (
	// padding fills a body up, and up to version 13 also ends its messages.
	padding     = 0xff
	allPresence = 0x7f
)

var errMessage = fmt.Errorf("%w: a message runs past its end", ErrMalformed)

// values is a message header, by slot.
type values [slots]uint64

// initial returns what a packet's first message inherits.
func (f framing) initial() (v values) {
	if f == framingH {
		v[slotProtocol], v[slotExtra] = 0xff, DefaultExtra
	}
	return v
}

// AppendMessages adds the messages of a decrypted, inflated body to a list. Their payloads point into the body.
// On an error the list has those before it.
func AppendMessages(list []Message, format Format, body []byte) ([]Message, error) {
	if format != LegacyPlain {
		return format.traits().framing.walk(list, body)
	}
	// The older header ends in four zeros, where the newer has its protocol, which is never zero.
	f := framingB
	if len(body) >= 20 && be.Uint32(body[16:]) == 0 {
		f = framingA
	}
	longer, err := f.walk(list, body)
	if len(longer) > len(list) {
		err = nil // A trailer may follow the messages.
	}
	return longer, err
}

func (f framing) walk(list []Message, body []byte) ([]Message, error) {
	v := f.initial()
	for at := 0; at < len(body) && (f == framingH || body[at] != padding); {
		var m Message
		l := &layouts[f]
		if f == framingC && at+1 < len(body) && body[at+1] == 2 {
			l = &layouts[framingD]
		}
		if l.hasPresence {
			m.Presence, at = body[at], at+1
		}
		for _, p := range l.parts {
			if p.bit != 0 && m.Presence&p.bit == 0 {
				continue
			}
			if at+p.size > len(body) {
				return list, errMessage
			}
			v[p.slot], at = field{at, p.size}.get(body), at+p.size
		}
		end := at + int(v[slotSize])
		if end > len(body) || v[slotZero] != 0 || f == framingC && v[slotVersion] != 1 && v[slotVersion] != 2 {
			return list, errMessage
		}
		m.set(&v)
		if m.Payload, at = body[at:end:end], end; l.aligned {
			at += -at & 3
		}
		if f == framingA {
			m.Version = OldestMessage
		}
		list = append(list, m)
	}
	return list, nil
}

func (m *Message) set(v *values) {
	m.Flags, m.Protocol, m.Port = uint8(v[slotFlags]), uint16(v[slotProtocol]), uint32(v[slotPort])
	m.Destination, m.Source = v[slotDestination], v[slotSource]
	m.Extra, m.Version, m.StationIndex = uint8(v[slotExtra]), uint8(v[slotVersion]), uint8(v[slotStation])
}

func (m *Message) values() values {
	return values{
		slotFlags: uint64(m.Flags), slotSize: uint64(len(m.Payload)), slotProtocol: uint64(m.Protocol), slotPort: uint64(m.Port),
		slotDestination: m.Destination, slotSource: m.Source,
		slotExtra: uint64(m.Extra), slotVersion: uint64(max(m.Version, 1)), slotStation: uint64(m.StationIndex),
	}
}

// framing returns the kind of header that the message is written with.
func (m *Message) framing(format Format) framing {
	switch {
	case format == LegacyPlain && m.Version == OldestMessage:
		return framingA
	case format == V3 && m.Version == 2:
		return framingD
	}
	return format.traits().framing
}

// appendBody adds messages to b, each leaving out what it can inherit.
func appendBody(b []byte, format Format, messages []Message) ([]byte, error) {
	start, last := len(b), format.traits().framing.initial()
	for i := range messages {
		m, begin := &messages[i], len(b)
		f, v, presence := m.framing(format), m.values(), m.Presence&allPresence
		if i == 0 && f != framingH {
			presence = allPresence // As in every packet seen.
		}
		l := &layouts[f]
		for _, p := range l.parts {
			if v[p.slot] != last[p.slot] {
				presence |= p.bit
			}
		}
		if l.hasPresence {
			b = append(b, presence)
		}
		for _, p := range l.parts {
			if v[p.slot] > math.MaxUint64>>(64-8*p.size) {
				return nil, fmt.Errorf("%w: message %d has a value too large for %v", ErrMalformed, i, format)
			}
			if p.bit == 0 || presence&p.bit != 0 {
				b = append(b, make([]byte, p.size)...)
				field{len(b) - p.size, p.size}.put(b, v[p.slot])
			}
		}
		if b[begin] == padding {
			return nil, fmt.Errorf("%w: message %d has the flags that end a packet", ErrMalformed, i)
		}
		if b, last = append(b, m.Payload...), v; l.aligned {
			b = append(b, make([]byte, -(len(b)-start)&3)...)
		}
	}
	return b, nil
}

var fullPadding = bytes.Repeat([]byte{padding}, 15)
