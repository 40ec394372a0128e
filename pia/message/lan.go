package message

import (
	"bytes"
	"slices"
)

// The types of the protocol that takes the Local Protocol's place in LAN mode.
const (
	lanHostRequest    = 3
	lanHost           = 4
	lanSessionRequest = 5
	lanSession        = 6
	lanKeepAlive      = 7
)

// lanFragmentSize is the most that a LANSession carries.
const lanFragmentSize = 800

func lanHeader(c *coder, kind int, networkID *uint32) {
	c.constant("type", 1, kind)
	if c.zeros(11); networkID != nil {
		id(c, "network_id", 4, networkID)
	}
}

// LANHostRequest asks the host of a session for its location.
type LANHostRequest struct{ NetworkID uint32 }

func (m *LANHostRequest) code(c *coder) { lanHeader(c, lanHostRequest, &m.NetworkID) }

// LANHost answers a LANHostRequest.
type LANHost struct {
	NetworkID uint32
	Location  Location
}

func (m *LANHost) code(c *coder) {
	lanHeader(c, lanHost, &m.NetworkID)
	m.Location.code(c)
}

// LANSessionRequest asks the host for its LANSession messages. Sword leaves if they do not come in 5 s.
type LANSessionRequest struct{ NetworkID uint32 }

func (m *LANSessionRequest) code(c *coder) { lanHeader(c, lanSessionRequest, &m.NetworkID) }

// LANSession is a fragment of a packet.Session5.
type LANSession struct {
	// Tag is the same in all the fragments.
	Tag          uint32
	Sequence     uint16
	Index, Count uint8
	Data         []byte
}

func (m *LANSession) code(c *coder) {
	lanHeader(c, lanSession, nil)
	id(c, "tag", 4, &m.Tag)
	number(c, "sequence_id", 2, &m.Sequence)
	number(c, "fragment_index", 1, &m.Index)
	number(c, "fragment_count", 1, &m.Count)
	c.bytes("data", c.count("size", 4, len(m.Data), lanFragmentSize), &m.Data)
}

// LANSessions cuts a session's block into its messages.
func LANSessions(tag uint32, sequence uint16, block []byte) (fragments []*LANSession) {
	pieces := slices.Collect(slices.Chunk(block, lanFragmentSize))
	for i, data := range pieces {
		fragments = append(fragments, &LANSession{tag, sequence, uint8(i), uint8(len(pieces)), data})
	}
	return fragments
}

// LANTelling is a session as its host has last told it. The zero value has told nothing.
type LANTelling struct {
	block    []byte
	tag      uint32
	sequence uint16
}

// Update takes a session's block, and returns its messages if it has changed. Only then does it draw a tag.
func (t *LANTelling) Update(block []byte, newTag func() uint32) []*LANSession {
	if bytes.Equal(block, t.block) {
		return nil
	}
	if t.block != nil {
		t.sequence++
	}
	t.block, t.tag = block, newTag()
	return t.Messages()
}

// Messages returns those of the latest block.
func (t *LANTelling) Messages() []*LANSession { return LANSessions(t.tag, t.sequence, t.block) }

// LANKeepAlive is broadcast every two seconds, and not answered.
type LANKeepAlive struct{}

func (*LANKeepAlive) code(c *coder) { lanHeader(c, lanKeepAlive, nil) }
