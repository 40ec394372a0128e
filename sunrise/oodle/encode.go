package oodle

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"airbridge/sunrise/internal/bitio"
)

const (
	// Images up to storeUpTo bytes are not worth compressing.
	storeUpTo = 128
	// tail bytes stay literals, as a margin for decoders that copy in wide steps.
	tail     = 16
	hashBits = 11
)

// Encode returns a stream for an image.
func Encode(image []byte) ([]byte, error) {
	if len(image) == 0 || len(image) > MaxSize {
		return nil, ErrSize
	}
	if len(image) > storeUpTo {
		if stream := parse(image).stream(image[:lead]); len(stream) < len(image) {
			return stream, nil
		}
	}
	return append([]byte(headerStored), image...), nil
}

// commands is an image as literals and matches.
type commands struct {
	literals, codes, lengths []byte
	distances, excesses      []int
}

// parse takes at each place the longest match among the recent distances, the least one, and the last like four bytes.
func parse(image []byte) *commands {
	const usual = 64
	var (
		c       = commands{literals: make([]byte, 0, 4*usual), codes: make([]byte, 0, usual), lengths: make([]byte, 0, usual), distances: make([]int, 0, usual)}
		last    [1 << hashBits]int32
		recent  = firstRecents()
		end     = len(image) - tail
		pending = lead
	)
	for at := lead; at < end; {
		slot := &last[binary.LittleEndian.Uint32(image[at:])*2654435761>>(32-hashBits)]
		candidates := [...]int{recent[0], recent[1], recent[2], lead, at - int(*slot)}
		*slot = int32(at)
		best, length, saved := 0, 0, 1
		for i, distance := range &candidates {
			cost := 0
			if i >= newDistance {
				cost = 2
			}
			// To do better it must match at this byte, which few do.
			if decisive := at + saved + cost; distance < lead || decisive >= end || image[decisive] != image[decisive-distance] {
				continue
			}
			if n := commonPrefix(image[at:end], image[at-distance:]); n-cost > saved {
				best, length, saved = i, n, n-cost
			}
		}
		if length == 0 {
			at++
			continue
		}
		place := min(best, newDistance)
		c.add(image[pending:at], length, place, candidates[best])
		recent.use(place, candidates[best])
		at += length
		pending = at
	}
	c.literals = append(c.literals, image[pending:]...)
	return &c
}

// commonPrefix needs b to be at least as long as a.
func commonPrefix(a, b []byte) (n int) {
	const stride = 256
	for ; n+8 <= len(a); n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
		// Most of an image is long runs, which the runtime compares far faster.
		for n%stride == 32 && n+stride+8 <= len(a) && string(a[n+8:n+stride+8]) == string(b[n+8:n+stride+8]) {
			n += stride
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

func (c *commands) add(literals []byte, match, place, distance int) {
	c.literals = append(c.literals, literals...)
	c.codes = append(c.codes, byte(place<<6|min(match-2, longMatch)<<2|min(len(literals), longLiterals)))
	if len(literals) >= longLiterals {
		c.addLength(len(literals))
	}
	if match-2 >= longMatch {
		c.addLength(match - 14)
	}
	if place == newDistance {
		c.distances = append(c.distances, distance)
	}
}

func (c *commands) addLength(length int) {
	c.lengths = append(c.lengths, byte(min(length-3, longLength)))
	if length-3 >= longLength {
		c.excesses = append(c.excesses, length-3-longLength)
	}
}

func (c *commands) stream(first []byte) []byte {
	sides := [2]*bitio.Coder{bitio.NewWriter(), bitio.NewWriter()}
	writeGamma(sides[1], len(c.excesses)+1, 1)
	distances := make([]byte, len(c.distances))
	for i, distance := range c.distances {
		x := uint(distance + 248)
		width := bits.Len(x>>4) - 1
		distances[i] = byte(width-4)<<4 | byte(x&15)
		sides[i%2].Bits(uint64(x>>4-1<<width), width)
	}
	for i, excess := range c.excesses {
		writeGamma(sides[i%2], excess+64, 7)
	}
	slices.Reverse(sides[1].Bytes())

	const slack = 128
	chunk := append(make([]byte, 0, len(c.literals)+len(c.codes)+4*len(distances)+len(c.lengths)+slack), first...)
	for _, array := range [][]byte{c.literals, c.codes, distances, c.lengths} {
		chunk = append(append(chunk, u24(len(array))...), array...)
	}
	chunk = append(append(chunk, sides[0].Bytes()...), sides[1].Bytes()...)
	return slices.Concat([]byte(headerCompressed), u24(len(chunk)+2), u24(chunkMode+len(chunk)), chunk)
}

// writeGamma writes a value of at least a width, after one zero for each bit that it has beyond that.
func writeGamma(w *bitio.Coder, value, least int) {
	w.Bits(uint64(value), 2*bits.Len(uint(value))-least)
}

func u24(n int) []byte { return []byte{byte(n >> 16), byte(n >> 8), byte(n)} }
