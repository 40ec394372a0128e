package message

// Each message lists its fields once, in its code method. A coder follows that list to read the message, to write it,
// or to describe it as JSON. A field without a name is left out of the description.

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"airbridge/pia/packet"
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

type integer interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int
}

func number[T integer](c *coder, name string, size int, v *T) {
	b, value := c.span(size), uint64(0)
	for i := range b {
		shift := 8 * (size - 1 - i)
		if c.little {
			shift = 8 * i
		}
		if c.mode == writing {
			b[i] = byte(uint64(*v) >> shift)
		}
		value |= uint64(b[i]) << shift
	}
	if c.mode == reading {
		*v = T(value)
	} else if c.key(name) {
		c.b = strconv.AppendUint(c.b, uint64(*v), 10)
	}
}

// id is a number that is described in hexadecimal.
func id[T integer](c *coder, name string, size int, v *T) {
	if number(c, "", size, v); c.key(name) {
		c.b = fmt.Appendf(c.b, `"%0*x"`, 2*size, uint64(*v))
	}
}

// constant is a number that is written as given and never checked.
func (c *coder) constant(name string, size, value int) { number(c, name, size, &value) }

// count is the length of what follows. It returns the length that was read, or else the one given.
func (c *coder) count(name string, size, length, most int) int {
	if number(c, name, size, &length); c.mode == reading && (length < 0 || length > most) {
		c.failed, length = true, 0
	}
	return length
}

func (c *coder) flag(name string, v *bool) {
	value := 0
	if *v {
		value = 1
	}
	if number(c, name, 1, &value); c.mode == reading {
		*v = value != 0
	}
}

// array is bytes of a fixed number.
func (c *coder) array(name string, v []byte) {
	if b := c.span(len(v)); c.mode == reading {
		copy(v, b)
	} else {
		copy(b, v)
	}
	if c.key(name) {
		c.b = append(hex.AppendEncode(append(c.b, '"'), v), '"')
	}
}

// bytes is as many bytes as a count has said.
func (c *coder) bytes(name string, size int, v *[]byte) {
	if c.mode == reading {
		*v = c.span(size)
	} else {
		c.array(name, *v)
	}
}

// rest is the bytes up to the end.
func (c *coder) rest(name string, v *[]byte) { c.bytes(name, len(c.b), v) }

// text is a name in a field of a size, without its encoding.
func (c *coder) text(name string, size int, v *packet.Name) {
	if b := c.span(size); c.mode == reading {
		v.Bytes = string(b)
	} else {
		copy(b, v.Bytes)
	}
	if c.key(name) {
		quoted, _ := json.Marshal(v.String()) // A string cannot fail.
		c.b = append(c.b, quoted...)
	}
}

// paddedText is a text that is filled up with zeros.
func (c *coder) paddedText(name string, size int, v *packet.Name) {
	if c.text(name, size, v); c.mode == reading {
		v.Bytes = strings.TrimRight(v.Bytes, "\x00")
	}
}

// address is an IP address of 0, 4 or 16 bytes, some zeros, and a port. It is always big-endian.
func (c *coder) address(name string, size, padding int, v *netip.AddrPort) {
	ip, port, little := c.span(size), v.Port(), c.little
	addr, _ := netip.AddrFromSlice(ip)
	if c.mode == writing {
		copy(ip, v.Addr().AsSlice())
	}
	c.zeros(padding)
	c.little = false
	number(c, "", 2, &port)
	switch c.little = little; {
	case c.mode == reading:
		*v = netip.AddrPortFrom(addr, port)
	case !c.key(name):
	case size == 0:
		c.b = fmt.Appendf(c.b, `":%d"`, port)
	default:
		c.b = strconv.AppendQuote(c.b, v.String())
	}
}

// list is as many items as a count has said.
func list[T any](c *coder, name string, count int, v *[]T, item func(*T)) {
	if c.mode == reading && count > 0 {
		*v = make([]T, count)
	}
	c.nest(name, "[]", func() {
		for i := range *v {
			item(&(*v)[i])
		}
	})
}

// objects is a list of items that have fields.
func objects[T any](c *coder, name string, count int, v *[]T, item func(*T, *coder)) {
	list(c, name, count, v, func(t *T) { c.object("", func() { item(t, c) }) })
}

// element describes a number in a list.
func (c *coder) element(format string, value uint64) {
	if c.mode == describing {
		c.separate()
		c.b = fmt.Appendf(c.b, format, value)
	}
}
