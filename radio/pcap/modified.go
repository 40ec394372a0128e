package pcap

import (
	"encoding/binary"
	"io"
)

// unmodified reads a "modified pcap" file, whose record headers have eight more bytes, as an ordinary one.
type unmodified struct {
	source io.Reader
	order  binary.ByteOrder
	// header is what is left of the last header read, and data how many bytes of its packet follow.
	header []byte
	data   uint32
}

func (u *unmodified) Read(b []byte) (int, error) {
	if len(u.header) == 0 && u.data == 0 {
		if err := u.readHeader(); err != nil {
			return 0, err
		}
	}
	if n := copy(b, u.header); n > 0 {
		u.header = u.header[n:]
		return n, nil
	}
	n, err := u.source.Read(b[:min(uint64(len(b)), uint64(u.data))])
	u.data -= uint32(n)
	return n, err
}

// readHeader reads the file's header or a record's, which are of one size.
func (u *unmodified) readHeader() error {
	header := make([]byte, 24)
	if _, err := io.ReadFull(u.source, header); err != nil {
		return err
	}
	if u.order != nil {
		u.header, u.data = header[:16], u.order.Uint32(header[8:])
		return nil
	}
	if u.order = binary.LittleEndian; header[0] == 0xa1 {
		u.order = binary.BigEndian
	}
	u.order.PutUint32(header, 0xa1b2c3d4)
	u.header = header
	return nil
}
