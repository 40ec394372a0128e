package message

import (
	"net/netip"
	"slices"
)

// A fragment's offset counts the type and the sequence, which come before the rest of its header.
const updateDataOffset, updateHeaderSize = 3, 7

// SessionStation is a seat.
type SessionStation struct {
	ID
	Address netip.AddrPort
	Place
	Party
}

func (s *SessionStation) code(c *coder) {
	s.ID.code(c, "")
	c.address("address", 4, 0, &s.Address)
	s.fields(c)
	s.head(c)
	s.players(c, func() { c.zeros(2) })
}

// SessionUpdate is the host's table, repeated until it is acknowledged. If Count is more than 1, it has only a Fragment.
type SessionUpdate struct {
	Sequence     uint16
	Count, Index uint8
	Offset       uint16
	Fragment     []byte

	Host     ID
	Stations []SessionStation
	// The rest is family 16's. Departed holds DepartedCount entries, of a layout that no capture confirms.
	ListSequence  uint16
	DepartedCount uint8
	Departed      []byte
}

// NewSessionUpdate returns a whole update.
func NewSessionUpdate(sequence uint16, host ID, stations []SessionStation) *SessionUpdate {
	return &SessionUpdate{Sequence: sequence, Count: 1, Offset: updateDataOffset, Host: host, Stations: stations, ListSequence: 1}
}

func (m *SessionUpdate) code(c *coder) {
	c.constant("type", 1, sessionUpdate)
	number(c, "update_sequence", 2, &m.Sequence)
	number(c, "fragment_count", 1, &m.Count)
	number(c, "fragment_index", 1, &m.Index)
	if number(c, "fragment_offset", 2, &m.Offset); m.Count > 1 {
		c.rest("data", &m.Fragment)
		return
	}
	m.Host.object(c, "host")
	count := c.count("", 1, len(m.Stations), MaxListed)
	if c.late {
		number(c, "left_count", 1, &m.DepartedCount)
		number(c, "list_sequence", 2, &m.ListSequence)
		c.constant("update_sequence_copy", 2, int(m.Sequence))
	}
	c.zeros(4)
	if objects(c, "stations", count, &m.Stations, (*SessionStation).code); m.DepartedCount > 0 {
		c.rest("departed", &m.Departed)
	}
}

// Fragments returns a whole update as messages that each carry at most size bytes of it.
func (d Dialect) Fragments(m *SessionUpdate, size int) (fragments []*SessionUpdate) {
	pieces := slices.Collect(slices.Chunk(d.Append(nil, m)[updateHeaderSize:], size))
	if len(pieces) == 1 {
		return []*SessionUpdate{m}
	}
	for i, data := range pieces {
		fragments = append(fragments, &SessionUpdate{
			Sequence: m.Sequence, Count: uint8(len(pieces)), Index: uint8(i), Offset: uint16(updateDataOffset + i*size), Fragment: data,
		})
	}
	return fragments
}

// WholeUpdate reads the data of all of an update's fragments, joined in their order.
func (d Dialect) WholeUpdate(sequence uint16, data []byte) (*SessionUpdate, error) {
	m, header := new(SessionUpdate), d.Append(nil, NewSessionUpdate(sequence, ID{}, nil))[:updateHeaderSize]
	return m, d.Read(m, append(header, data...))
}

// SessionUpdateAck answers a SessionUpdate.
type SessionUpdateAck struct {
	Constant               uint64
	Sequence, ListSequence uint16
}

func (m *SessionUpdateAck) code(c *coder) {
	c.constant("type", 1, sessionUpdateAck)
	id(c, "constant_id", 8, &m.Constant)
	c.zeros(2)
	if number(c, "update_sequence", 2, &m.Sequence); c.late {
		number(c, "list_sequence", 2, &m.ListSequence)
	}
}
