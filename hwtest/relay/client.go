package relay

import (
	"encoding/binary"
	"net"
	"slices"
)

// Client is the stock client's end of a connection to a relay. One goroutine may send while another receives.
type Client struct {
	Conn net.Conn
	// Unit, if not zero, is its --pmtu.
	Unit int

	lastID  uint16
	partial map[[6]byte][][]byte
}

// KeepAlive registers the client.
func (c *Client) KeepAlive() error {
	_, err := c.Conn.Write([]byte{0})
	return err
}

// Send sends an IPv4 packet.
func (c *Client) Send(packet []byte) (err error) {
	if c.Unit == 0 || len(packet) <= c.Unit {
		_, err = c.Conn.Write(append([]byte{1}, packet...))
		return err
	}
	parts := slices.Collect(slices.Chunk(packet, c.Unit))
	for i, part := range parts {
		header, _ := binary.Append(append([]byte{3}, packet[12:20]...), binary.BigEndian,
			[]uint16{c.lastID, uint16(i<<8 | len(parts)), uint16(len(part)), uint16(c.Unit)})
		if _, err = c.Conn.Write(append(header, part...)); err != nil {
			return err
		}
	}
	c.lastID++
	return nil
}

// Receive waits for an IPv4 packet.
func (c *Client) Receive() ([]byte, error) {
	for {
		b := make([]byte, 2048)
		n, err := c.Conn.Read(b)
		switch b = b[:n]; {
		case err != nil:
			return nil, err
		case n > 0 && b[0] == 1:
			return b[1:], nil
		case n > 17 && b[0] == 3:
			if packet := c.add(b[1:]); packet != nil {
				return packet, nil
			}
		}
	}
}

// add places a fragment by its unit, as the stock client does, within that one's limits.
func (c *Client) add(b []byte) []byte {
	key, part, parts := [6]byte(slices.Concat(b[:4], b[8:10])), int(b[10]), int(b[11])
	if c.partial == nil {
		c.partial = map[[6]byte][][]byte{}
	}
	if parts > 8 || part >= parts {
		return nil
	}
	if c.partial[key] = append(c.partial[key], b); len(c.partial[key]) < parts {
		return nil
	}
	packet, size := make([]byte, 1500), 0
	for _, f := range c.partial[key] {
		offset := int(f[10]) * int(binary.BigEndian.Uint16(f[14:]))
		size = max(size, offset+copy(packet[offset:], f[16:][:binary.BigEndian.Uint16(f[12:])]))
	}
	delete(c.partial, key)
	return packet[:size]
}
