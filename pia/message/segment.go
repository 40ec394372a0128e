package message

import "airbridge/pia/packet"

// The flags of a Segment. One with none of FlagData, FlagReset and FlagResetAck is an acknowledgement.
const (
	FlagData = 1 << iota
	FlagStart
	FlagEnd
	// FlagOpening is on the first segment of a stream, without which nothing is acknowledged.
	FlagOpening
	FlagDeflated
	FlagReset
	FlagResetAck

	// FlagEnd3 ends a message in family 3, which has no other flag but FlagData.
	FlagEnd3 = 2
)

// MaskSize is how many ids after its own an Ack can speak of.
const MaskSize = 128

// Family4Acks is the number of Acks in every acknowledgement of family 4.
const Family4Acks = 32

// Ack says what has arrived of one station's stream.
type Ack struct {
	Stream uint8
	// ID is the first id that has not arrived.
	ID uint16
	// Second is in families 9 and 11: the sender's own lowest pending id, or in a broadcast window ID again.
	Second uint16
	Mask   [MaskSize / 8]byte
}

// Has reports whether the id ID+1+n has arrived.
func (a *Ack) Has(n int) bool { return a.Mask[n/8]>>(n%8)&1 != 0 }

// Set says that the id ID+1+n has arrived.
func (a *Ack) Set(n int) { a.Mask[n/8] |= 1 << (n % 8) }

func (a *Ack) code(c *coder) {
	if !c.late {
		number(c, "stream_id", 1, &a.Stream)
	}
	if number(c, "ack_id", 2, &a.ID); !c.early && !c.late {
		number(c, "second", 2, &a.Second)
	}
	if c.array("mask", a.Mask[:]); c.mode == describing {
		c.nest("mask_ids", "[]", func() {
			for n := range MaskSize {
				if a.Has(n) {
					c.element("%d", uint64(a.ID+1+uint16(n)))
				}
			}
		})
	}
}

// Segment is a message of a reliable window: a piece of data, or an acknowledgement.
type Segment struct {
	Flags  uint16
	Stream uint8
	// Sequence has 32 bits in family 3, and else 16. Pending is the sender's oldest unacknowledged id, or its next.
	Sequence, Pending uint32
	// A broadcast window names its receivers: by constant id in family 4, and later by the first Bits bits of Bitmap.
	Destinations []uint64
	Bits         uint8
	Bitmap       uint32

	Data     []byte
	AckFlags uint8
	Acks     []Ack

	// Family 3 has no Pending and no Acks. Each of its segments acknowledges the ids before Expected.
	Expected  uint32
	ExtraAcks uint64
}

// IsAck reports whether the segment has acknowledgements in place of data.
func (m *Segment) IsAck() bool { return m.Flags&(FlagData|FlagReset|FlagResetAck) == 0 }

func (m *Segment) code(c *coder) {
	if c.Family == packet.V3 {
		m.family3(c)
		return
	}
	if number(c, "flags", 1, &m.Flags); !c.late {
		number(c, "stream_id", 1, &m.Stream)
	}
	size := c.count("size", 2, m.size(c), packet.MaxSize)
	number(c, "sequence_id", 2, &m.Sequence)
	number(c, "lowest_pending", 2, &m.Pending)
	if c.early {
		list(c, "destinations", c.count("", 1, len(m.Destinations), MaxListed-1), &m.Destinations, func(constant *uint64) {
			number(c, "", 8, constant)
			c.element(`"%016x"`, *constant)
		})
	} else if number(c, "destination_bits", 1, &m.Bits); m.Bits > 0 {
		c.require(m.Bits < MaxListed)
		number(c, "destination_bitmap", 4, &m.Bitmap)
	}
	start := c.at
	switch {
	case !m.IsAck():
		c.bytes("data", size, &m.Data)
	case c.early:
		objects(c, "acks", Family4Acks, &m.Acks, (*Ack).code)
	default:
		number(c, "ack_flags", 1, &m.AckFlags)
		objects(c, "acks", c.count("", 1, len(m.Acks), MaxListed), &m.Acks, (*Ack).code)
	}
	c.require(c.at-start == size && len(c.b) == 0)
}

func (m *Segment) size(c *coder) int {
	switch {
	case !m.IsAck():
		return len(m.Data)
	case c.early:
		return 19 * len(m.Acks)
	case c.late:
		return 2 + 18*len(m.Acks)
	}
	return 2 + 21*len(m.Acks)
}

func (m *Segment) family3(c *coder) {
	number(c, "flags", 2, &m.Flags)
	size := c.count("size", 2, len(m.Data), packet.MaxSize)
	c.zeros(4)
	number(c, "sequence_id", 4, &m.Sequence)
	number(c, "next_expected", 4, &m.Expected)
	id(c, "extra_acks", 8, &m.ExtraAcks)
	c.bytes("data", size, &m.Data)
}

// Content returns the segment's data, inflated if need be.
func (m *Segment) Content() ([]byte, error) {
	if m.Flags&FlagDeflated != 0 {
		return packet.Unzlib(m.Data)
	}
	return m.Data, nil
}

// describeContent adds the fields of what a segment carries for Pia itself, and returns a name for it.
func (m *Segment) describeContent(c *coder, p Protocol) string {
	data, err := m.Content()
	switch {
	case m.IsAck():
		return "ack"
	case m.Flags&FlagData == 0:
		return "reset"
	case err == nil && m.Flags&FlagDeflated != 0:
		c.note("inflated_size", len(data))
	}
	if chunk := new(Chunk); p == Stream && c.Read(chunk, data) == nil {
		c.object("stream", func() { chunk.code(c) })
	}
	if p == Mesh {
		if inner, err := c.Parse(Mesh, 0, data); err == nil && c.key("mesh") {
			name, fields := c.Describe(nil, Mesh, inner)
			c.b = append(c.b, fields...)
			return name
		}
	}
	return "data"
}
