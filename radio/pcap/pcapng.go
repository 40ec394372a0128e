package pcap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"time"

	"github.com/gopacket/gopacket/layers"
)

const sectionMagic = "\x0a\x0d\x0d\x0a"

// The types of block that are read. Any other is skipped, whatever its size.
const (
	blockInterface = 1
	blockObsolete  = 2
	blockSimple    = 3
	blockEnhanced  = 6
)

const (
	// blockFrame is a block's type, and its length before and after it.
	blockFrame = 12
	// maxInterfaces is the most in one section.
	maxInterfaces = 1 << 16
)

var errBlock = errors.New("a block contradicts itself")

// sections reads pcapng.
type sections struct {
	*Reader
	interfaces []source
	// last is the time of the last packet, which stands for that of one that has none.
	last time.Time
}

// source is an interface of a section.
type source struct {
	link           layers.LinkType
	snapLength     uint32
	ticksPerSecond uint64
	offset         int64 // seconds
}

func (s *sections) next(p *Packet) error {
	for {
		kind, body, err := s.block()
		switch {
		case err != nil:
			return err
		case kind == blockInterface:
			if err := s.addInterface(body); err != nil {
				return err
			}
		case body != nil:
			return s.packet(kind, body, p)
		}
	}
}

// block reads one, and returns its body if it is of a type that is read.
func (s *sections) block() (kind uint32, body []byte, err error) {
	b, err := s.peek(blockFrame)
	if err != nil {
		return 0, nil, err
	}
	if string(b[:4]) == sectionMagic {
		const byteOrderMagic = 0x1a2b3c4d
		if s.order, s.interfaces = le, s.interfaces[:0]; le.Uint32(b[8:]) != byteOrderMagic {
			s.order = be
		}
		if s.order.Uint32(b[8:]) != byteOrderMagic {
			return 0, nil, errBlock
		}
	}
	kind, size := s.order.Uint32(b), s.order.Uint32(b[4:])
	wanted := kind == blockInterface || kind == blockObsolete || kind == blockSimple || kind == blockEnhanced
	switch {
	case size < blockFrame || size%4 != 0 || size > math.MaxInt32 || wanted && size > bufferSize:
		return 0, nil, errLength(size)
	case wanted:
		if b, err = s.take(int(size)); err == nil {
			body = b[8 : size-4]
		}
	default:
		if _, err = s.in.Discard(int(size) - 4); err == nil {
			b, err = s.take(4)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	case err == nil && s.order.Uint32(b[len(b)-4:]) != size:
		err = errBlock
	}
	return kind, body, err
}

func (s *sections) addInterface(b []byte) error {
	const optionResolution, optionOffset = 9, 14
	if len(b) < 8 || len(s.interfaces) == maxInterfaces {
		return errBlock
	}
	i := source{link: layers.LinkType(s.order.Uint16(b)), snapLength: s.order.Uint32(b[4:]), ticksPerSecond: 1e6}
	for b = b[8:]; len(b) >= 4; {
		code, size := s.order.Uint16(b), int(s.order.Uint16(b[2:]))
		value := b[4:min(len(b), 4+size)]
		switch {
		case code == optionResolution && len(value) == 1 && value[0] >= 0x80:
			i.ticksPerSecond = 1 << min(value[0]&0x7f, 63)
		case code == optionResolution && len(value) == 1:
			i.ticksPerSecond = uint64(math.Pow10(min(int(value[0]), 19)))
		case code == optionOffset && len(value) == 8:
			i.offset = int64(s.order.Uint64(value))
		}
		b = b[min(len(b), 4+size+(-size&3)):]
	}
	s.interfaces = append(s.interfaces, i)
	return nil
}

func (s *sections) packet(kind uint32, b []byte, p *Packet) error {
	headerSize := 20
	if kind == blockSimple {
		headerSize = 4
	}
	if len(b) < headerSize {
		return errBlock
	}
	var index uint32
	switch kind {
	case blockEnhanced:
		index = s.order.Uint32(b)
	case blockObsolete:
		index = uint32(s.order.Uint16(b))
	}
	if index >= uint32(len(s.interfaces)) {
		return fmt.Errorf("a packet names interface %d, of %d", index, len(s.interfaces))
	}
	from, data := &s.interfaces[index], b[headerSize:]
	original := s.order.Uint32(b[headerSize-4:])
	size := min(original, uint32(len(data)), cmp.Or(from.snapLength, MaxPacket))
	if kind != blockSimple {
		size, s.last = s.order.Uint32(b[12:]), from.time(uint64(s.order.Uint32(b[4:]))<<32|uint64(s.order.Uint32(b[8:])))
	}
	if size > uint32(len(data)) {
		return errBlock
	}
	p.Time, p.Link, p.Data, p.Truncated = s.last, from.link, data[:size], original > size
	return nil
}

func (i *source) time(ticks uint64) time.Time {
	high, low := bits.Mul64(ticks%i.ticksPerSecond, 1e9)
	nanoseconds, _ := bits.Div64(high, low, i.ticksPerSecond)
	return time.Unix(int64(ticks/i.ticksPerSecond)+i.offset, int64(nanoseconds))
}
