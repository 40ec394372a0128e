// Package oodle writes Kraken streams that use no entropy coding, and reads those alone.
//
// A stream is two header bytes and the image, or two header bytes, two lengths, the image's first eight bytes,
// four counted arrays (literals, commands, distances, lengths), and two bit streams that grow towards each other.
package oodle

import "errors"

// MaxSize is the longest image, which is one chunk.
const MaxSize = 128 << 10

// Errors of Encode and Decode.
var (
	ErrSize   = errors.New("an Oodle image must have 1 to 131072 bytes")
	ErrStream = errors.New("the Oodle stream is damaged, or uses entropy coding")
)

const (
	headerStored     = "\xcc\x06"
	headerCompressed = "\x8c\x06"
	// chunkMode marks a compressed chunk whose literals are plain bytes.
	chunkMode = 0x880000

	// lead is both the number of bytes that precede the first command, and the least distance.
	lead = 8

	// A command's three fields, at these values, send the reader to the arrays.
	longLiterals = 3
	longMatch    = 15
	newDistance  = 3
	// longLength in the lengths sends it on to the bit streams.
	longLength = 255
)

// recents are the last three distances, the latest first.
type recents [3]int

func firstRecents() recents { return recents{lead, lead, lead} }

// use moves a distance to the front from its place, which is newDistance if it had none.
func (r *recents) use(place, distance int) {
	copy(r[1:], r[:min(place, 2)])
	r[0] = distance
}
