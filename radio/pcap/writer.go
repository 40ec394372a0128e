package pcap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// ErrWrite is wrapped by the errors of creating and writing a capture.
var ErrWrite = errors.New("cannot write the capture")

// flushAt is how many bytes a Writer gathers before it writes unasked.
const flushAt = 64 << 10

// Writer writes pcapng, only ever in whole blocks, so that the file is readable whenever writing stops.
type Writer struct {
	out        io.Writer
	staged     bytes.Buffer
	encoder    *pcapgo.NgWriter
	interfaces map[layers.LinkType]int
	written    int64
	err        error
}

// Create makes a file that only its owner can read. It overwrites none, but opens a named pipe.
func Create(path string) (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if info, err := os.Stat(path); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0 {
		flags = os.O_WRONLY
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrWrite, err)
	}
	return file, nil
}

// NewWriter starts a file whose first interface has a link type. Others are added as packets need them.
func NewWriter(out io.Writer, link layers.LinkType) (*Writer, error) {
	w := &Writer{out: out, interfaces: map[layers.LinkType]int{link: 0}}
	// These say nothing of the machine, unlike the defaults.
	options := pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "airbridge"}}
	w.encoder, w.err = pcapgo.NewNgWriterInterface(&w.staged, pcapgo.NgInterface{LinkType: link}, options)
	return w, w.Flush()
}

// Write adds a packet, with a comment unless that is empty. After an error every call returns that error.
func (w *Writer) Write(p Packet, comment string) error {
	const maxComment = 60_000 // An option's length has 16 bits.
	index, known := w.interfaces[p.Link]
	if !known && w.err == nil {
		index, w.err = w.encoder.AddInterface(pcapgo.NgInterface{LinkType: p.Link})
		w.interfaces[p.Link] = index
	}
	var options pcapgo.NgPacketOptions
	if comment != "" {
		options.Comments = []string{comment[:min(len(comment), maxComment)]}
	}
	if p.Time.Unix() < 0 {
		p.Time = epoch
	}
	if w.err == nil {
		info := gopacket.CaptureInfo{Timestamp: p.Time, CaptureLength: len(p.Data), Length: len(p.Data), InterfaceIndex: index}
		w.err = w.encoder.WritePacketWithOptions(info, p.Data, options)
	}
	if w.staged.Len() >= flushAt {
		return w.Flush()
	}
	return w.err
}

var epoch = time.Unix(0, 0)

// Flush writes the packets so far. If a file takes only a part, as on a full disk, that part is taken back.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.encoder.Flush()
	}
	if w.err != nil || w.staged.Len() == 0 {
		return w.err
	}
	n, err := w.staged.WriteTo(w.out)
	if err == nil {
		w.written += n
		return nil
	}
	if file, ok := w.out.(interface{ Truncate(size int64) error }); ok && n > 0 && w.out != os.Stdout {
		_ = file.Truncate(w.written) // Without it the file is merely cut off.
	}
	w.err = fmt.Errorf("%w: %w", ErrWrite, err)
	return w.err
}
