package message

import "airbridge/pia/packet"

// The kinds of a Chunk.
const (
	// ChunkPost says that its sender is ready to receive a block.
	ChunkPost = iota
	ChunkFirst
	ChunkLater
	ChunkBusy
	ChunkSenderCancels
	ChunkReceiverCancels
	ChunkCancelAck
)

// NoTransfer is the Transfer of the kinds from ChunkBusy on.
const NoTransfer = 0xff

// ChunkHeaderSize is the size of a Chunk without data.
const ChunkHeaderSize = 11

// Chunk is a message of a stream transfer. It travels in a reliable window.
type Chunk struct {
	Kind, Transfer uint8
	// Percent is 100 in the last chunk only.
	Percent uint8
	// Capacity is the longest block that a post asks for.
	Capacity uint32
	Data     []byte
}

func (m *Chunk) code(c *coder) {
	number(c, "kind", 1, &m.Kind)
	number(c, "transfer_id", 1, &m.Transfer)
	number(c, "percent", 1, &m.Percent)
	number(c, "capacity", 4, &m.Capacity)
	c.bytes("", c.count("data_length", 4, len(m.Data), packet.MaxInflated), &m.Data)
}

// The kinds of a BulkPiece.
const (
	BulkAnnounce = 0x11
	BulkFragment = 0x12
	BulkDone     = 0x19
	BulkAck      = 0x21
	BulkDoneAck  = 0x28
)

// BulkPiece is a message of family 4's bulk transfer, which does not use the window.
type BulkPiece struct {
	Kind uint8
	// Sequence counts all that is sent on the port. PeerSequence is the last one heard, or 0xffff.
	Sequence, PeerSequence uint16

	// These are in an announcement. A console's Unknown is 5.
	Total              uint32
	ChunkSize, Unknown uint16

	// Index is that of a fragment's Data, or in an ack of the first that is missing. Bit n of Mask is for Index+1+n.
	Index uint32
	Data  []byte
	Mask  uint64
}

func (m *BulkPiece) code(c *coder) {
	number(c, "kind", 1, &m.Kind)
	c.zeros(3)
	number(c, "sequence", 2, &m.Sequence)
	number(c, "peer_sequence", 2, &m.PeerSequence)
	switch m.Kind {
	case BulkAnnounce:
		number(c, "total_size", 4, &m.Total)
		number(c, "chunk_size", 2, &m.ChunkSize)
		number(c, "unknown", 2, &m.Unknown)
		c.zeros(4)
	case BulkFragment:
		number(c, "index", 4, &m.Index)
		c.rest("data", &m.Data)
	case BulkAck:
		number(c, "index", 4, &m.Index)
		id(c, "mask", 8, &m.Mask)
	}
}
