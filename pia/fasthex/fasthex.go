// Package fasthex writes payloads as hexadecimal, which is most of what a decoded capture consists of.
package fasthex

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// hexPairs holds the two digits of each byte, the first in the low half.
var hexPairs = func() (pairs [256]uint16) {
	for i := range pairs {
		pairs[i] = binary.LittleEndian.Uint16(hex.AppendEncode(nil, []byte{byte(i)}))
	}
	return pairs
}()

// Append is hex.AppendEncode, eight bytes at a time.
func Append(b, data []byte) []byte {
	digits := func(w, x, y, z byte) uint64 {
		return uint64(hexPairs[w]) | uint64(hexPairs[x])<<16 | uint64(hexPairs[y])<<32 | uint64(hexPairs[z])<<48
	}
	whole := len(data) &^ 7
	start := len(b)
	b = slices.Grow(b, 2*len(data))[:start+2*whole]
	for i, out := 0, b[start:]; i < whole; i += 8 {
		from, to := (*[8]byte)(data[i:i+8]), (*[16]byte)(out[2*i:2*i+16])
		binary.LittleEndian.PutUint64(to[:], digits(from[0], from[1], from[2], from[3]))
		binary.LittleEndian.PutUint64(to[8:], digits(from[4], from[5], from[6], from[7]))
	}
	return hex.AppendEncode(b, data[whole:])
}
