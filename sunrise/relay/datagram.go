package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
)

// The first byte of a datagram.
const (
	typeBind  = 1
	typeBound = 2
	typeData  = 3
)

const (
	// MaxDatagram fits a path of 1280 bytes, over IPv6 too.
	MaxDatagram = 1232
	// HeaderSize is that of a datagram for another member: its type, its receiver and its sender.
	HeaderSize = 1 + 2*len(ID{})
	// A bind and its answer have one size, so the relay amplifies nothing.
	controlSize = 1 + len(ID{}) + 8 + len(cookie{}) + addressSize + tagSize
	addressSize = 16 + 2
	tagSize     = 16
)

// ID names a member.
type ID [8]byte

// String returns the first four hexadecimal digits, which are enough within a room.
func (id ID) String() string { return hex.EncodeToString(id[:2]) }

// Ticket is a secret between a member and the server.
type Ticket [16]byte

// handle names a ticket in the clear.
func (t Ticket) handle() ID {
	sum := sha256.Sum256(t[:])
	return ID(sum[:])
}

// cookie shows that a member receives at the address that it sends from.
type cookie [8]byte

// AppendHeader begins a datagram for another member. It is the same whether or not it goes by the relay.
func AppendHeader(b []byte, to, from ID) []byte {
	return append(append(append(b, typeData), to[:]...), from[:]...)
}

// ParseHeader reports whether a datagram is one for a member.
func ParseHeader(b []byte) (to, from ID, ok bool) {
	if len(b) < HeaderSize || len(b) > MaxDatagram || b[0] != typeData {
		return to, from, false
	}
	return ID(b[1:]), ID(b[1+len(to):]), true
}

// control is a bind, or its answer.
type control struct {
	kind    byte
	counter uint64
	cookie  cookie
	// seen is where the bind came from. Only the answer has it.
	seen netip.AddrPort
}

func (c control) seal(t Ticket) []byte {
	handle, addr := t.handle(), c.seen.Addr().As16()
	b := append(binary.BigEndian.AppendUint64(append([]byte{c.kind}, handle[:]...), c.counter), c.cookie[:]...)
	b = binary.BigEndian.AppendUint16(append(b, addr[:]...), c.seen.Port())
	return append(b, sum(t[:], b)[:tagSize]...)
}

func openControl(b []byte, kind byte, t Ticket) (control, bool) {
	if len(b) != controlSize || b[0] != kind || !hmac.Equal(b[controlSize-tagSize:], sum(t[:], b[:controlSize-tagSize])[:tagSize]) {
		return control{}, false
	}
	b = b[1+len(ID{}):]
	seen := netip.AddrPortFrom(netip.AddrFrom16([16]byte(b[16:])).Unmap(), binary.BigEndian.Uint16(b[32:]))
	return control{kind, binary.BigEndian.Uint64(b), cookie(b[8:]), seen}, true
}

func sum(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}
