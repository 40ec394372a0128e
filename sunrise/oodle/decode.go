package oodle

import (
	"bytes"
	"slices"

	"airbridge/sunrise/internal/bitio"
)

// Decode returns the image of a known size from a stream of the kind that Encode writes.
func Decode(stream []byte, size int) ([]byte, error) {
	if size <= 0 || size > MaxSize {
		return nil, ErrSize
	}
	if image, ok := bytes.CutPrefix(stream, []byte(headerStored)); ok && len(image) == size {
		return slices.Clone(image), nil
	}
	const headers = len(headerCompressed) + 3 + 3
	n := len(stream) - headers
	if n < lead || n > size || !bytes.HasPrefix(stream, slices.Concat([]byte(headerCompressed), u24(n+2), u24(chunkMode+n))) {
		return nil, ErrStream
	}
	var arrays [4][]byte
	rest := stream[headers+lead:]
	for i := range arrays {
		if len(rest) < 3 {
			return nil, ErrStream
		}
		count := int(rest[0])<<16 | int(rest[1])<<8 | int(rest[2])
		if rest = rest[3:]; count > len(rest) {
			return nil, ErrStream
		}
		arrays[i], rest = rest[:count], rest[count:]
	}
	distances, lengths, ok := unpack(arrays[2], arrays[3], rest)
	if !ok {
		return nil, ErrStream
	}
	return expand(append(make([]byte, 0, size), stream[headers:headers+lead]...), arrays[0], arrays[1], distances, lengths)
}

// unpack completes the distances and lengths from the two bit streams, which must meet.
func unpack(distanceBytes, lengthBytes, both []byte) (distances, lengths []int, ok bool) {
	backwards := slices.Clone(both)
	slices.Reverse(backwards)
	sides := [2]*bitio.Coder{bitio.NewReader(both), bitio.NewReader(backwards)}
	promised, excesses := readGamma(sides[1], 1)-1, 0
	for i, b := range distanceBytes {
		width := int(b>>4) + 4
		y := 1<<width | int(sides[i%2].Bits(0, width))
		distances = append(distances, y<<4+int(b&15)-248)
	}
	for _, b := range lengthBytes {
		length := int(b) + 3
		if b == longLength {
			length += readGamma(sides[excesses%2], 7) - 64
			excesses++
		}
		lengths = append(lengths, length)
	}
	return distances, lengths, sides[0].OK() && sides[1].OK() && excesses == promised && sides[0].Left()/8+sides[1].Left()/8 == len(both)
}

func readGamma(r *bitio.Coder, least int) int {
	width := least - 1
	for r.OK() && !r.Flag(false) {
		width++
		r.Require(1<<width <= MaxSize)
	}
	return 1<<width | int(r.Bits(0, width))
}

// expand runs the commands, which must fill the image to its capacity and use up every array.
func expand(image, literals, codes []byte, distances, lengths []int) ([]byte, error) {
	short := false
	next := func(list *[]int) (value int) {
		if short = short || len(*list) == 0; !short {
			value, *list = (*list)[0], (*list)[1:]
		}
		return value
	}
	recent := firstRecents()
	for _, code := range codes {
		count, match, place := int(code&3), int(code>>2&15)+2, int(code>>6)
		if count == longLiterals {
			count = next(&lengths)
		}
		if match-2 == longMatch {
			match = 14 + next(&lengths)
		}
		if place == newDistance {
			recent.use(place, next(&distances))
		} else {
			recent.use(place, recent[place])
		}
		if short || count > len(literals) || count+match > cap(image)-len(image) || recent[0] > len(image)+count {
			return nil, ErrStream
		}
		image, literals = append(image, literals[:count]...), literals[count:]
		for from, end := len(image)-recent[0], len(image)+match; len(image) < end; {
			image = append(image, image[from:from+min(len(image)-from, end-len(image))]...)
		}
	}
	if len(image)+len(literals) != cap(image) || len(distances)+len(lengths) != 0 {
		return nil, ErrStream
	}
	return append(image, literals...), nil
}
