// Package pcap reads capture files as users bring them, and writes pcapng. Both work on streams.
//
// The readers are its own, because gopacket's refuse files that Wireshark reads, and cannot tell damage from an early end.
package pcap

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gopacket/gopacket/layers"
	"github.com/klauspost/compress/gzip"
)

const (
	// MaxPacket is the longest packet, as in Wireshark. A file that claims a longer one is damaged.
	MaxPacket = 256 << 10
	// bufferSize holds the longest record.
	bufferSize = 2 * MaxPacket
)

// Errors from a Reader. They arrive wrapped; test with errors.Is.
var (
	ErrNotCapture = errors.New("not a capture file")
	// ErrCutOff is how a file ends whose writer was killed. The packets before it are good.
	ErrCutOff  = errors.New("the file ends in the middle of a packet")
	ErrDamaged = errors.New("the file is damaged")
)

// Packet is a packet of a file.
type Packet struct {
	// Number counts from 1, as Wireshark does.
	Number int
	Time   time.Time
	Link   layers.LinkType
	Data   []byte
	// Truncated says that the capture's snap length cut the packet short.
	Truncated bool
}

// Reader reads pcap and pcapng, with or without gzip, by their content.
type Reader struct {
	in    *bufio.Reader
	order binary.ByteOrder
	// next reads a packet of the file's format.
	next    func(*Packet) error
	packets int
}

// foreign names what people take for a capture, by how it begins.
var foreign = map[string]string{
	"\x28\xb5\x2f\xfd": "it is compressed with zstd; unpack it with \"zstd -d\"",
	"\x04\x22\x4d\x18": "it is compressed with LZ4; unpack it with \"lz4 -d\"",
	"\xfd7zX":          "it is compressed with xz; unpack it with \"xz -d\"",
	"BZh":              "it is compressed with bzip2; unpack it with \"bzip2 -d\"",
	"PK\x03\x04":       "it is a zip archive; unpack it",
	"\xae\x78\xd1\xff": "it is an .ivs file, which holds no frames; use airodump-ng's .cap file",
	"\xbf\xca\x84\xd4": "it is an .ivs file, which holds no frames; use airodump-ng's .cap file",
	"\r\nBS":           "it is airodump-ng's list of networks, which holds no frames; use its .cap file",
	"\xff\xfe":         "it is UTF-16 text, as PowerShell's > makes of any output; write captures with a tool's own option",
}

// NewReader reads a file's header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(source, bufferSize)}
	magic, err := r.in.Peek(4)
	if bytes.HasPrefix(magic, []byte("\x1f\x8b")) {
		var unpacked *gzip.Reader
		if unpacked, err = gzip.NewReader(r.in); err == nil {
			r.in = bufio.NewReaderSize(unpacked, bufferSize)
			magic, err = r.in.Peek(4)
		}
	}
	switch format, isClassic := classicFormats[string(magic)]; {
	case err != nil && !errors.Is(err, io.EOF):
	case isClassic:
		err = r.openClassic(format)
	case string(magic) == sectionMagic:
		r.next, err = (&sections{Reader: r}).next, nil
	default:
		return nil, fmt.Errorf("%w: %s", ErrNotCapture, describe(magic))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its header: %w", ErrDamaged, err)
	}
	return r, nil
}

func describe(magic []byte) string {
	for prefix, description := range foreign {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return description
		}
	}
	if len(magic) == 0 {
		return "it is empty"
	}
	return "it is neither pcap nor pcapng"
}

// Next returns the next packet, whose data is valid until the next call, or io.EOF.
func (r *Reader) Next() (Packet, error) {
	p := Packet{Number: r.packets + 1}
	switch err := r.next(&p); {
	case err == nil:
		r.packets++
		return p, nil
	case errors.Is(err, io.EOF):
		return Packet{}, io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Packet{}, fmt.Errorf("%w, after packet %d", ErrCutOff, r.packets)
	default:
		return Packet{}, fmt.Errorf("%w after packet %d: %w", ErrDamaged, r.packets, err)
	}
}

// peek returns the next bytes without moving on. It gives io.EOF only if there is none at all.
func (r *Reader) peek(size int) ([]byte, error) {
	b, err := r.in.Peek(size)
	if len(b) > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return b, err
}

// take returns the next bytes, which are valid until the next read.
func (r *Reader) take(size int) ([]byte, error) {
	b, err := r.peek(size)
	if err == nil {
		_, err = r.in.Discard(size)
	}
	return b, err
}

func errLength(size uint32) error { return fmt.Errorf("a record claims a length of %d bytes", size) }
