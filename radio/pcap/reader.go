// Package pcap reads capture files as users bring them, and writes pcapng. Both work on streams.
package pcap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
)

// MaxRecord is the most bytes from one packet to the next. Past it a file counts as damaged.
const MaxRecord = 4 << 20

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
	source gopacket.ZeroCopyPacketDataSource
	link   layers.LinkType
	// budget keeps a damaged length from swallowing the file.
	budget  io.LimitedReader
	input   watched
	packets int
}

// watched notes that a gzip stream is cut off, which pcapgo does not always pass on as such.
type watched struct {
	io.Reader
	cutOff bool
}

func (w *watched) Read(b []byte) (int, error) {
	n, err := w.Reader.Read(b)
	w.cutOff = errors.Is(err, io.ErrUnexpectedEOF)
	return n, err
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
func NewReader(r io.Reader) (*Reader, error) {
	const bufferSize = 256 << 10
	in := bufio.NewReaderSize(r, bufferSize)
	magic, err := in.Peek(4)
	if bytes.HasPrefix(magic, []byte("\x1f\x8b")) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("%w: gzip: %w", ErrDamaged, err)
		}
		in = bufio.NewReaderSize(unpacked, bufferSize)
		if magic, err = in.Peek(4); err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: gzip: %w", ErrDamaged, err)
		}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	reader := &Reader{input: watched{Reader: in}}
	reader.budget = io.LimitedReader{R: &reader.input, N: MaxRecord}
	switch string(magic) {
	case "\x0a\x0d\x0d\x0a":
		reader.source, err = pcapgo.NewNgReader(&reader.budget, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	case "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d":
		err = reader.openClassic(&reader.budget)
	case "\x34\xcd\xb2\xa1", "\xa1\xb2\xcd\x34":
		err = reader.openClassic(&unmodified{source: &reader.budget})
	default:
		return nil, fmt.Errorf("%w: %s", ErrNotCapture, describe(magic))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its header: %w", ErrDamaged, err)
	}
	return reader, nil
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

func (r *Reader) openClassic(in io.Reader) error {
	classic, err := pcapgo.NewReader(in)
	if err == nil {
		classic.SetSnaplen(min(classic.Snaplen(), MaxRecord))
		r.source, r.link = classic, classic.LinkType()
	}
	return err
}

// Next returns the next packet, whose data is valid until the next call, or io.EOF.
func (r *Reader) Next() (Packet, error) {
	r.budget.N = MaxRecord
	data, info, err := r.source.ZeroCopyReadPacketData()
	switch {
	case err == nil:
	case r.budget.N == 0:
		return Packet{}, fmt.Errorf("%w after packet %d: a record is longer than %d bytes", ErrDamaged, r.packets, MaxRecord)
	case errors.Is(err, io.EOF) && info.CaptureLength == 0 && !r.input.cutOff:
		return Packet{}, io.EOF
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), r.input.cutOff:
		return Packet{}, fmt.Errorf("%w, after packet %d", ErrCutOff, r.packets)
	default:
		return Packet{}, fmt.Errorf("%w after packet %d: %w", ErrDamaged, r.packets, err)
	}
	r.packets++
	p := Packet{r.packets, info.Timestamp, r.link, data, info.Length > info.CaptureLength}
	if len(info.AncillaryData) > 0 {
		p.Link = info.AncillaryData[0].(layers.LinkType)
	}
	return p, nil
}
