package bitio

import (
	"bytes"
	"testing"
)

func TestFieldsGoMostSignificantBitFirst(t *testing.T) {
	walk := func(c *Coder, a *uint8, b *int16, e *int8) {
		Uint(c, a, 3)
		Signed(c, b, 16)
		c.SkipOptional(70)
		Enum(c, e, 2)
		c.Zeros()
	}
	w, want := NewWriter(), []byte{0b101_01111, 0xFF, 0b111_0_10_00}
	if walk(w, new(uint8(5)), new(int16(-1)), new(int8(1))); !w.OK() || !bytes.Equal(w.Bytes(), want) {
		t.Fatalf("%08b", w.Bytes())
	}
	var (
		a uint8
		b int16
		e int8
	)
	for data, good := range map[string]bool{string(want[:2]): false, string(want) + "\x01": false, string(want) + "\x00": true} {
		r := NewReader([]byte(data))
		if walk(r, &a, &b, &e); r.OK() != good || good && (a != 5 || b != -1 || e != 1) {
			t.Errorf("%08b: %v, with %d %d %d", []byte(data), r.OK(), a, b, e)
		}
	}
	w = NewWriter()
	if walk(w, new(uint8(8)), &b, &e); w.OK() {
		t.Error("8 was written in three bits")
	}
}
