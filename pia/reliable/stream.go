package reliable

import (
	"errors"
	"fmt"
	"slices"

	"airbridge/pia/message"
)

// ErrNotPosted is returned for a block that its receiver has not asked for, or has less room for.
var ErrNotPosted = errors.New("the station has not asked for this block")

// Post is a request for a block.
type Post struct {
	Transfer uint8
	// Capacity is the longest block that will do.
	Capacity int
}

// Stream moves blocks that their receiver has asked for, both ways, as the messages of one Window.
// Its zero value is ready.
type Stream struct {
	// ours and theirs are the posts that stand.
	ours, theirs *Post
	block        []byte
	begun        bool
}

// Outcome is what a chunk has brought about. At most one of its first three fields is set.
type Outcome struct {
	// Posted is the peer's new request.
	Posted *Post
	// Completed is our request that Block answers. Cancelled is one, of either side, that no longer stands.
	Completed, Cancelled *Post
	Block                []byte
	// Answer is to be sent, if it is not nil.
	Answer *message.Chunk
	Drop   Drop
}

// Post returns the chunk that asks the peer for a block of up to MaxBlock bytes, in place of any earlier request.
func (s *Stream) Post(p Post) *message.Chunk {
	s.ours, s.block, s.begun = &p, nil, false
	return &message.Chunk{Kind: message.ChunkPost, Transfer: p.Transfer, Capacity: uint32(p.Capacity)}
}

// Accepts returns ErrNotPosted unless the peer waits for a block of a size.
func (s *Stream) Accepts(transfer uint8, size int) error {
	switch {
	case s.theirs == nil || s.theirs.Transfer != transfer:
		return ErrNotPosted
	case size > s.theirs.Capacity:
		return fmt.Errorf("%w: it has room for %d bytes", ErrNotPosted, s.theirs.Capacity)
	}
	return nil
}

// Split returns the chunks of a block that the peer Accepts and that is not empty, each to fill at most a segment.
func (s *Stream) Split(block []byte, segment int) (chunks []*message.Chunk) {
	kind, sent := uint8(message.ChunkFirst), 0
	for data := range slices.Chunk(block, segment-message.ChunkHeaderSize) {
		sent += len(data)
		chunks = append(chunks, &message.Chunk{Kind: kind, Transfer: s.theirs.Transfer, Percent: uint8(100 * sent / len(block)), Data: data})
		kind = message.ChunkLater
	}
	s.theirs = nil
	return chunks
}

// Receive takes the peer's next chunk.
func (s *Stream) Receive(c *message.Chunk) (o Outcome) {
	switch c.Kind {
	case message.ChunkPost:
		s.theirs = &Post{c.Transfer, int(min(c.Capacity, MaxBlock))}
		o.Posted = s.theirs
	case message.ChunkFirst, message.ChunkLater:
		return s.extend(c)
	case message.ChunkBusy, message.ChunkSenderCancels, message.ChunkCancelAck:
		o.Cancelled, s.ours, s.block, s.begun = s.ours, nil, nil, false
	case message.ChunkReceiverCancels:
		o.Cancelled, s.theirs = s.theirs, nil
		o.Answer = &message.Chunk{Kind: message.ChunkCancelAck, Transfer: message.NoTransfer}
	default:
		o.Drop = DropMalformed
	}
	return o
}

// Held returns the bytes of the block so far.
func (s *Stream) Held() int { return len(s.block) }

func (s *Stream) extend(c *message.Chunk) (o Outcome) {
	if s.ours == nil || s.ours.Transfer != c.Transfer {
		return Outcome{Drop: DropUnasked}
	}
	if c.Kind == message.ChunkFirst {
		s.block, s.begun = nil, true
	}
	switch {
	case !s.begun:
		return Outcome{Drop: DropIncomplete}
	case len(s.block)+len(c.Data) > s.ours.Capacity:
		o.Cancelled, o.Drop = s.ours, DropTooLong
	case c.Percent < 100:
		s.block = append(s.block, c.Data...)
		return o
	default:
		o.Completed, o.Block = s.ours, slices.Concat(s.block, c.Data)
	}
	s.ours, s.block, s.begun = nil, nil, false
	return o
}
