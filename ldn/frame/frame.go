// Package frame reads and writes LDN's messages: advertisements, authentication with its challenge, and disconnects.
// It does no I/O and keeps no state.
package frame

import (
	"bytes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
)

// EtherType is the type of the packets that carry authentication and disconnects.
const EtherType dot11.EtherType = 0x88b7

// Errors from the parsers. They arrive wrapped; test with errors.Is.
var (
	// ErrOtherKind is returned for bytes that are some other message.
	ErrOtherKind = errors.New("not this kind of LDN message")
	ErrMalformed = errors.New("malformed LDN message")
	// ErrUnverified is returned when a hash or a tag is wrong.
	ErrUnverified = errors.New("it does not verify: the keys are wrong, or the title is for Switch 2 only")
)

var (
	be = binary.BigEndian
	le = binary.LittleEndian
)

const (
	idSize  = 32
	tagSize = 16
)

// putID writes a network id: big-endian in an advertisement, little-endian in authentication.
func putID(b []byte, id ldn.ID, order binary.ByteOrder) {
	order.PutUint64(b, uint64(id.Communication))
	order.PutUint16(b[0x0a:], id.Scene)
	copy(b[0x10:], id.Session[:])
}

func parseID(b []byte, order binary.ByteOrder) ldn.ID {
	return ldn.ID{Communication: ldn.CommunicationID(order.Uint64(b)), Scene: order.Uint16(b[0x0a:]), Session: ldn.SessionID(b[0x10:])}
}

func putName(b []byte, name string) { copy(b[:ldn.MaxName], name) }

func parseName(b []byte) string {
	name, _, _ := bytes.Cut(b[:ldn.MaxName], []byte{0})
	return string(name)
}

func newGCM(key keys.Key) cipher.AEAD {
	gcm, _ := cipher.NewGCM(key.Block()) // Only a cipher with another block size fails.
	return gcm
}

// sealGCM returns the tag and then the ciphertext, which is LDN's order.
func sealGCM(key keys.Key, nonce, plaintext, header []byte) []byte {
	sealed := newGCM(key).Seal(nil, nonce, plaintext, header)
	return slices.Concat(sealed[len(plaintext):], sealed[:len(plaintext)])
}

func openGCM(key keys.Key, nonce, sealed, header []byte) ([]byte, error) {
	b := slices.Concat(sealed[tagSize:], sealed[:tagSize])
	plaintext, err := newGCM(key).Open(b[:0], nonce, b, header)
	if err != nil {
		return nil, ErrUnverified
	}
	return plaintext, nil
}
