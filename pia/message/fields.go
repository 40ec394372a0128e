package message

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"airbridge/pia/fasthex"
	"airbridge/pia/packet"
)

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
		c.b = append(fasthex.Append(append(c.b, '"'), v), '"')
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
