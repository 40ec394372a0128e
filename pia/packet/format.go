// Package packet reads and writes what Pia, the session layer of most Switch games, puts on the wire: packets of every
// format with their encryption and messages, the header in a network's application data, and LAN mode's browsing.
// It does no I/O.
package packet

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Errors from the parsers. They may arrive wrapped; test with errors.Is.
var (
	ErrNotPia        = errors.New("not a Pia packet")
	ErrUnknownFormat = errors.New("unknown Pia version")
	ErrMalformed     = errors.New("malformed Pia packet")
	// ErrUnverified is returned when a tag is wrong: the key, or the sender's address, is another.
	ErrUnverified = errors.New("the Pia tag does not verify")
	ErrTooLarge   = fmt.Errorf("the data inflates to over %d bytes", MaxInflated)
)

var (
	be = binary.BigEndian
	le = binary.LittleEndian
)

// Format is a packet's wire format. From 3 on it is the header's version.
type Format uint8

// The formats. A title's can change with an update, so take it from the packet.
const (
	LegacyPlain Format = 1 // Pia 5.2 to 5.6
	LegacyGCM   Format = 2 // 5.7 to 5.10
	V3          Format = 3
	V4          Format = 4
	V5          Format = 5
	V9          Format = 9
	V11         Format = 11 // Pia 6 begins here
	V12         Format = 12
	V13         Format = 13
	V15         Format = 15
	V16         Format = 16
)

// field is where a header's field is. A format without it has size zero.
type field struct{ at, size int }

// traits is everything in which the formats differ.
type traits struct {
	name string
	size int

	connection, destination, source, packetID, timers, footerSize, nonce, tag field
	// sealedTail says that byte 5 holds the padding size and flags, and that the footer is encrypted.
	sealedTail bool

	framing framing
	// zlibFlag is the message flag of a compressed payload.
	zlibFlag uint8
	names    map[uint16]string
}

func legacyTraits(name string, size int, nonce, tag field) traits {
	return traits{
		name: name, size: size, connection: field{5, 1}, packetID: field{6, 2}, timers: field{8, 4}, nonce: nonce, tag: tag,
		framing: framingB, names: pia5Protocols,
	}
}

func earlyTraits(name string, tagSize int, f framing) traits {
	return traits{
		name: name, size: 0x10 + tagSize, connection: field{5, 1}, packetID: field{6, 2}, nonce: field{8, 8}, tag: field{0x10, tagSize},
		framing: f, zlibFlag: 0x10, names: pia5Protocols,
	}
}

// idTraits is for the headers that have variable ids, from an offset on.
func idTraits(name string, at, idSize int, f framing, zlibFlag uint8, names map[uint16]string) traits {
	end := at + 2*idSize
	return traits{
		name: name, size: end + 19, destination: field{at, idSize}, source: field{at + idSize, idSize},
		packetID: field{end, 2}, footerSize: field{end + 2, 1}, nonce: field{end + 3, 8}, tag: field{end + 11, 8},
		sealedTail: f == framingH, framing: f, zlibFlag: zlibFlag, names: names,
	}
}

var formats = [...]traits{
	LegacyPlain: legacyTraits("legacy-plain", 12, field{}, field{}),
	LegacyGCM:   legacyTraits("legacy-gcm", 36, field{0x0c, 8}, field{0x14, 16}),
	V3:          earlyTraits("v3", 16, framingC),
	V4:          earlyTraits("v4", 16, framingE),
	V5:          earlyTraits("v5", 8, framingE),
	V9:          idTraits("v9", 5, 4, framingF, 0x20, pia5Protocols),
	V11:         idTraits("v11", 5, 2, framingG, 0x20, pia6Protocols),
	V12:         idTraits("v12", 5, 2, framingG, 0x20, pia6Protocols),
	V13:         idTraits("v13", 5, 2, framingG, 0x20, pia6Protocols),
	V15:         idTraits("v15", 6, 2, framingH, 0, renumberedProtocols),
	V16:         idTraits("v16", 6, 2, framingH, 0, renumberedProtocols),
}

// traits returns zero traits for a format that does not exist.
func (f Format) traits() *traits {
	if int(f) >= len(formats) {
		f = 0
	}
	return &formats[f]
}

// String returns a name such as "legacy-gcm" or "v9".
func (f Format) String() string { return f.traits().name }

// IsPia6 reports whether keys and IVs follow the rules of Pia 6.
func (f Format) IsPia6() bool { return f >= V11 }

// ProtocolName returns the name of a message's protocol, in lower case, or nothing if it is unknown.
// The names of version 16 are those of Pia 6; Pia 7 has renumbered some.
func (f Format) ProtocolName(protocol uint16) string { return f.traits().names[protocol] }

// ProtocolID returns the number of the protocol with a name.
func (f Format) ProtocolID(name string) (uint16, bool) {
	for id, known := range f.traits().names {
		if known == name {
			return id, true
		}
	}
	return 0, false
}

var (
	pia5Protocols = map[uint16]string{
		0x08: "keep-alive", 0x14: "station", 0x18: "mesh", 0x1c: "sync-clock", 0x24: "local", 0x44: "lan", 0x54: "bandwidth-check",
		0x58: "rtt", 0x68: "unreliable", 0x73: "clone", 0x77: "clone-clock", 0x7c: "reliable", 0x80: "broadcast-reliable",
		bulkProtocol: "reliable-broadcast", 0x94: "session", 0xa4: "monitoring",
	}
	pia6Protocols = map[uint16]string{
		0x08: "keep-alive", 0x2c: "net", 0x58: "rtt", 0x68: "unreliable", 0x74: "clone-atomic", 0x77: "clone-clock", 0x7c: "reliable",
		0x80: "broadcast-reliable", 0x81: "stream-broadcast-reliable", 0x98: "session", 0xa4: "monitoring",
	}
	renumberedProtocols = map[uint16]string{
		0: "keep-alive", 1: "net", 3: "rtt", 5: "unreliable", 6: "clone-atomic", 9: "clone-clock", 10: "reliable",
		11: "broadcast-reliable", 12: "stream-broadcast-reliable", 13: "session", 15: "monitoring",
	}
)

// IsProtocolName reports whether any format has a protocol of a name.
func IsProtocolName(name string) bool {
	for f := range formats {
		if _, ok := Format(f).ProtocolID(name); ok {
			return true
		}
	}
	return false
}

func (f field) get(b []byte) (value uint64) {
	for _, c := range b[f.at : f.at+f.size] {
		value = value<<8 | uint64(c)
	}
	return value
}

func (f field) put(b []byte, value uint64) {
	for i := f.size - 1; i >= 0; i-- {
		b[f.at+i], value = byte(value), value>>8
	}
}
