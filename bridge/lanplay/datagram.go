package lanplay

import (
	"crypto/sha1" // The relay's login is defined on it.
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
)

// The first byte of a datagram. All else is big-endian.
const (
	typeKeepAlive = 0x00
	typeIPv4      = 0x01
	typePing      = 0x02
	typeFragment  = 0x03
	typeLogin     = 0x04
	typeInfo      = 0x10
)

const (
	fragmentHeaderSize = 16
	// maxUnit keeps a datagram within a path of 1280 bytes.
	maxUnit = 1200
	// The stock client holds no more than these.
	maxParts, maxPartial = 8, 100
	partialLife          = 2 * time.Second
)

// unitFor returns the size of a packet's parts. They are equal, as a relay drops a last one of under five bytes.
func unitFor(size int) int {
	parts := (size + maxUnit - 1) / maxUnit
	return (size + parts - 1) / parts
}

// split lends a function each datagram of a packet. The id counts only if there are several.
func split(p ldn.Packet, unit int, id uint16, send func([]byte)) {
	var buffer [1 + fragmentHeaderSize + ldn.MTU]byte
	if len(p.Bytes) <= unit {
		send(append(append(buffer[:0], typeIPv4), p.Bytes...))
		return
	}
	parts := (len(p.Bytes) + unit - 1) / unit
	for part := range parts {
		content := p.Bytes[part*unit : min((part+1)*unit, len(p.Bytes))]
		b := append(append(buffer[:0], typeFragment), p.Bytes[12:20]...)
		b = append(binary.BigEndian.AppendUint16(b, id), byte(part), byte(parts))
		b = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(len(content))), uint16(unit))
		send(append(b, content...))
	}
}

// joiner puts fragments together. The zero value is ready.
type joiner struct{ partial map[fragmentID]*partial }

type fragmentID struct {
	source netip.Addr
	id     uint16
}

type partial struct {
	began       time.Time
	parts, have uint8
	size        int
	bytes       [ldn.MTU]byte
}

// add takes what follows a fragment's type, and returns the packet that it completes, or nil.
func (j *joiner) add(b []byte, now time.Time) []byte {
	if len(b) < fragmentHeaderSize {
		return nil
	}
	key, part, parts := fragmentID{netip.AddrFrom4([4]byte(b)), binary.BigEndian.Uint16(b[8:])}, b[10], b[11]
	size, offset := int(binary.BigEndian.Uint16(b[12:])), int(part)*int(binary.BigEndian.Uint16(b[14:]))
	if parts > maxParts || part >= parts || size > len(b)-fragmentHeaderSize || offset+size > ldn.MTU {
		return nil
	}
	p := j.partial[key]
	if p == nil || p.parts != parts || now.Sub(p.began) > partialLife {
		j.makeRoom()
		p = &partial{began: now, parts: parts}
		j.partial[key] = p
	}
	copy(p.bytes[offset:], b[fragmentHeaderSize:][:size])
	if p.have, p.size = p.have|1<<part, max(p.size, offset+size); int(p.have) != 1<<parts-1 {
		return nil
	}
	delete(j.partial, key)
	return p.bytes[:p.size]
}

func (j *joiner) makeRoom() {
	if j.partial == nil {
		j.partial = map[fragmentID]*partial{}
	}
	if len(j.partial) >= maxPartial {
		delete(j.partial, slices.MinFunc(slices.Collect(maps.Keys(j.partial)), func(a, b fragmentID) int {
			return j.partial[a].began.Compare(j.partial[b].began)
		}))
	}
}

// loginAnswer returns the datagram that answers a relay's challenge.
func loginAnswer(user, password string, challenge []byte) []byte {
	secret := sha1.Sum([]byte(password))
	proof := sha1.Sum(append(secret[:], challenge...))
	return append(append([]byte{typeLogin}, proof[:]...), user...)
}
