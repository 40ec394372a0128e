package main

import (
	"context"
	"io"
)

// backgroundSize is how much a background writer gathers before it writes unasked.
const backgroundSize = 512 << 10

// background is a buffered writer that writes one buffer while the next is filled.
// Writing a long timeline takes about as long as making it.
type background struct {
	filling []byte
	// full takes a buffer to the goroutine, and empty brings one back.
	full, empty chan []byte
	failed      context.Context
}

func newBackground(out io.Writer) *background {
	failed, fail := context.WithCancelCause(context.Background())
	b := &background{full: make(chan []byte), empty: make(chan []byte, 1), failed: failed}
	b.empty <- nil
	go func() {
		defer close(b.empty)
		for buffer := range b.full {
			if _, err := out.Write(buffer); err != nil {
				fail(err)
			}
			b.empty <- buffer[:0]
		}
	}()
	return b
}

func (b *background) Write(p []byte) (int, error) {
	if b.filling = append(b.filling, p...); len(b.filling) >= backgroundSize {
		return len(p), b.flush()
	}
	return len(p), nil
}

// flush starts writing what has been gathered, and returns any earlier error.
func (b *background) flush() error {
	if full := b.filling; len(full) > 0 {
		b.filling = <-b.empty
		b.full <- full
	}
	return context.Cause(b.failed)
}

// close waits until all is written. Nothing may be written after it.
func (b *background) close() error {
	_ = b.flush() // Its error is returned below.
	close(b.full)
	for range b.empty {
	}
	return context.Cause(b.failed)
}
