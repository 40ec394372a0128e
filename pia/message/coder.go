package message

// Each message lists its fields once, in its code method. A coder follows that list to read the message, to write it,
// or to describe it as JSON. A field without a name is left out of the description.

import (
	"strconv"
	"strings"
)

type mode uint8

const (
	reading mode = iota
	writing
	describing
)

type coder struct {
	Dialect
	layout
	mode mode
	// b is what is left to read, or the output so far.
	b []byte
	// at is the offset in the message.
	at int
	// little is set while numbers are little-endian.
	little bool
	failed bool
}

func (d Dialect) coder(m mode, b []byte) *coder {
	return &coder{Dialect: d, layout: layouts[d.Family], mode: m, b: b}
}

// require fails a read unless something holds.
func (c *coder) require(holds bool) { c.failed = c.failed || !holds }

// span returns the next bytes, to be read or filled in. It is empty past the end, and in describing.
func (c *coder) span(size int) (b []byte) {
	switch c.at += size; {
	case c.mode == writing:
		c.b = append(c.b, make([]byte, size)...)
		return c.b[len(c.b)-size:]
	case c.mode == reading && size >= 0 && size <= len(c.b):
		b, c.b = c.b[:size:size], c.b[size:]
	case c.mode == reading:
		c.failed, c.b = true, nil
	}
	return b
}

// zeros passes over bytes that are written as zero and never checked.
func (c *coder) zeros(size int) { c.span(size) }

// fill is zeros up to a total, less a tail. Any number of them is read.
func (c *coder) fill(total, tail int) {
	size := max(total-tail-c.at, 0)
	if c.mode == reading {
		size = len(c.b) - tail
	}
	c.note("zero_fill", size)
	c.zeros(size)
}

// key begins a value of a description, and reports whether one is wanted.
func (c *coder) key(name string) bool {
	if c.mode != describing || name == "" {
		return false
	}
	c.separate()
	c.b = append(append(append(c.b, '"'), name...), `":`...)
	return true
}

func (c *coder) separate() {
	if len(c.b) > 0 && !strings.ContainsRune("{[:", rune(c.b[len(c.b)-1])) {
		c.b = append(c.b, ',')
	}
}

// note describes a number that is not a field of its own.
func (c *coder) note(name string, value int) {
	if c.key(name) {
		c.b = strconv.AppendInt(c.b, int64(value), 10)
	}
}

// nest puts a part of a description in brackets. In a list it has no name.
func (c *coder) nest(name, brackets string, part func()) {
	if c.mode != describing {
		part()
		return
	}
	if !c.key(name) {
		c.separate()
	}
	c.b = append(c.b, brackets[0])
	part()
	c.b = append(c.b, brackets[1])
}

func (c *coder) object(name string, part func()) { c.nest(name, "{}", part) }
