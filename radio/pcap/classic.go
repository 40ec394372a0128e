package pcap

import (
	"encoding/binary"
	"time"

	"github.com/gopacket/gopacket/layers"
)

// classicFormat is a kind of pcap file.
type classicFormat struct {
	order binary.ByteOrder
	tick  time.Duration
	// headerSize is that of a record, which is longer in a "modified" file.
	headerSize int
}

// classicFormats has them by how they begin.
var classicFormats = map[string]classicFormat{
	"\xd4\xc3\xb2\xa1": {le, time.Microsecond, 16}, "\xa1\xb2\xc3\xd4": {be, time.Microsecond, 16},
	"\x4d\x3c\xb2\xa1": {le, time.Nanosecond, 16}, "\xa1\xb2\x3c\x4d": {be, time.Nanosecond, 16},
	"\x34\xcd\xb2\xa1": {le, time.Microsecond, 24}, "\xa1\xb2\xcd\x34": {be, time.Microsecond, 24},
}

func (r *Reader) openClassic(f classicFormat) error {
	header, err := r.take(24)
	if err != nil {
		return err
	}
	link := layers.LinkType(f.order.Uint32(header[20:])) // The upper half may give the length of an FCS.
	r.next = func(p *Packet) error {
		b, err := r.peek(f.headerSize)
		if err != nil {
			return err
		}
		size := f.order.Uint32(b[8:])
		if size > MaxPacket {
			return errLength(size)
		}
		if b, err = r.take(f.headerSize + int(size)); err != nil {
			return err
		}
		p.Time = time.Unix(int64(f.order.Uint32(b)), int64(f.order.Uint32(b[4:]))*int64(f.tick))
		p.Link, p.Data, p.Truncated = link, b[f.headerSize:], f.order.Uint32(b[12:]) > size
		return nil
	}
	return nil
}
