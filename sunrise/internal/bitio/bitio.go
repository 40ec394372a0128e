// Package bitio reads and writes fields of any width, most significant bit first.
//
// One Coder does either, so a layout is written once, as a walk over its fields.
package bitio

import "slices"

// Coder is a place in a string of bits. After a failure it reads only zeros.
type Coder struct {
	data            []byte
	at              int
	writing, failed bool
}

// NewReader returns a Coder that fills the fields it is given.
func NewReader(data []byte) *Coder { return &Coder{data: data} }

// NewWriter returns a Coder that records the fields it is given.
func NewWriter() *Coder { return &Coder{writing: true} }

// Bytes returns what was written, padded with zeros.
func (c *Coder) Bytes() []byte { return c.data }

// Writing tells a writer from a reader.
func (c *Coder) Writing() bool { return c.writing }

// OK reports whether every field was there, fitted its width, and met its requirement.
func (c *Coder) OK() bool { return !c.failed }

// Require fails the Coder unless a condition holds.
func (c *Coder) Require(condition bool) { c.failed = c.failed || !condition }

// Left returns how many bits are unread.
func (c *Coder) Left() int { return 8*len(c.data) - c.at }

// Bits writes and returns a value of up to 64 bits, or returns the one that it reads.
func (c *Coder) Bits(value uint64, width int) uint64 {
	if c.writing {
		c.Require(value>>width == 0)
		for i := width - 1; i >= 0; i-- {
			if c.at%8 == 0 {
				c.data = append(c.data, 0)
			}
			c.data[c.at/8] |= byte(value>>i&1) << (7 - c.at%8)
			c.at++
		}
		return value
	}
	if c.Require(width <= c.Left()); c.failed {
		return 0
	}
	value = 0
	for range width {
		value = value<<1 | uint64(c.data[c.at/8]>>(7-c.at%8)&1)
		c.at++
	}
	return value
}

// Flag is Bits for one bit.
func (c *Coder) Flag(set bool) bool {
	var bit uint64
	if set {
		bit = 1
	}
	return c.Bits(bit, 1) == 1
}

// Const is a field that has one right value.
func (c *Coder) Const(value uint64, width int) { c.Require(c.Bits(value, width) == value) }

// Skip is a field that is written as zeros, and not read.
func (c *Coder) Skip(width int) {
	for ; width > 0 && !c.failed; width -= 64 {
		c.Bits(0, min(width, 64))
	}
}

// SkipOptional is a run of fields, each behind a presence bit, that are written as absent, and not read.
func (c *Coder) SkipOptional(widths ...int) {
	for _, width := range widths {
		if c.Flag(false) {
			c.Skip(width)
		}
	}
}

// Zeros requires of a reader that no unread bit is set.
func (c *Coder) Zeros() {
	if !c.writing {
		c.Const(0, c.Left()%8)
		c.Require(!slices.ContainsFunc(c.data[c.at/8:], func(b byte) bool { return b != 0 }))
	}
}

// Uint is an unsigned field.
func Uint[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *Coder, field *T, width int) {
	*field = T(c.Bits(uint64(*field), width))
}

type signed interface{ ~int8 | ~int16 | ~int32 }

// Signed is a field stored as its value plus half its range.
func Signed[T signed](c *Coder, field *T, width int) { biased(c, field, width, 1<<(width-1)) }

// Enum is a field stored as its value plus one.
func Enum[T signed](c *Coder, field *T, width int) { biased(c, field, width, 1) }

func biased[T signed](c *Coder, field *T, width int, bias int64) {
	*field = T(int64(c.Bits(uint64(int64(*field)+bias), width)) - bias)
}
