package packet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// MaxInflated is the most that one payload, or one packet's messages, may inflate to. Games stay under 9000 bytes.
const MaxInflated = 16 << 10

// The bulk transfer of Pia 5 compresses only what follows its own header.
const (
	bulkProtocol   = 0x84
	bulkHeaderSize = 12
)

// compression returns the flag that marks a message's payload as compressed, or zero, and where the zlib stream begins.
func (m *Message) compression(format Format) (flag uint8, start int) {
	if format == V3 && m.Version != 2 {
		return 0, 0
	}
	if m.Protocol == bulkProtocol && !format.IsPia6() {
		start = min(bulkHeaderSize, len(m.Payload))
	}
	return format.traits().zlibFlag, start
}

// Inflate returns a message with its payload inflated and the flag for that cleared, if it is compressed.
func (c *Codec) Inflate(format Format, m Message) (Message, error) {
	flag, start := m.compression(format)
	if m.Flags&flag == 0 {
		return m, nil
	}
	payload, err := c.zlib.inflate(m.Payload[:start], m.Payload[start:])
	if err == nil {
		m.Flags, m.Payload = m.Flags&^flag, payload
	}
	return m, err
}

// Deflate returns a message with its payload compressed as games do it, or unchanged if its format cannot say so.
func Deflate(format Format, m Message) Message {
	if flag, start := m.compression(format); flag != 0 && m.Flags&flag == 0 {
		m.Flags, m.Payload = m.Flags|flag, slices.Concat(m.Payload[:start], Zlib(m.Payload[start:]))
	}
	return m
}

// Whether a console takes a larger window than its own is not known.
const zlibWindow, zlibHeader = 4 << 10, "\x48\x4b"

var (
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriterWindow(nil, zlibWindow) // This window is valid.
		return w
	}}
	inflaters = sync.Pool{New: func() any { return new(inflater) }}
)

// Zlib returns data as the kind of zlib stream that games write.
func Zlib(data []byte) []byte {
	out, w := bytes.NewBufferString(zlibHeader), deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(out)
	_, _ = w.Write(data) // A bytes.Buffer cannot fail.
	_ = w.Close()
	return be.AppendUint32(out.Bytes(), adler32.Checksum(data))
}

// Unzlib returns the content of a zlib stream, of up to MaxInflated bytes.
func Unzlib(stream []byte) ([]byte, error) {
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	z.reset()
	data, err := z.inflate(nil, stream)
	return slices.Clone(data), err
}

// inflater holds the inflated payloads of one packet, which together have the limit of four.
type inflater struct {
	source bytes.Reader
	reader io.ReadCloser
	out    bytes.Buffer
}

func (z *inflater) reset() { z.out.Reset() }

func (z *inflater) inflate(prefix, stream []byte) (_ []byte, err error) {
	if z.source.Reset(stream); z.reader == nil {
		z.reader, err = zlib.NewReader(&z.source)
	} else {
		err = z.reader.(zlib.Resetter).Reset(&z.source, nil)
	}
	start, room := z.out.Len(), int64(min(MaxInflated, 4*MaxInflated-z.out.Len()))
	var size int64
	if z.out.Write(prefix); err == nil {
		size, err = z.out.ReadFrom(io.LimitReader(z.reader, room+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: zlib: %w", ErrMalformed, err)
	case size > room:
		return nil, ErrTooLarge
	}
	return slices.Clip(z.out.Bytes()[start:]), nil
}

// zstandard makes each of its halves when it is first needed. Their options cannot fail.
type zstandard struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func (z *zstandard) compress(body []byte) []byte {
	if z.encoder == nil {
		z.encoder, _ = zstd.NewWriter(nil,
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(8<<10), zstd.WithEncoderCRC(false), zstd.WithSingleSegment(false), zstd.WithZeroFrames(true))
	}
	return z.encoder.EncodeAll(body, nil)
}

// decompress reuses buffer's storage, and always returns that.
func (z *zstandard) decompress(buffer, frame []byte) ([]byte, error) {
	if z.decoder == nil {
		z.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(8<<20))
	}
	buffer = slices.Grow(buffer[:0], MaxInflated)[:0:MaxInflated]
	body, err := z.decoder.DecodeAll(frame, buffer)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), len(body) > MaxInflated:
		return buffer, ErrTooLarge
	case err != nil:
		return buffer, fmt.Errorf("%w: zstd: %w", ErrMalformed, err)
	}
	return body, nil
}
