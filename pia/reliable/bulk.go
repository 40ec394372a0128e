package reliable

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

const (
	// bulkChunk is a console's, and fills a packet.
	bulkChunk = 1404
	// bulkWindow is how many fragments are on their way at once, of the bulkMask that an acknowledgement can speak of.
	bulkWindow, bulkMask = 32, 64
	// maxBlocks is how many blocks may wait before a sender is full.
	maxBlocks = 4
)

// bulkBlock is a block that is being sent.
type bulkBlock struct {
	size      int
	fragments [][]byte
	// due is when each fragment is sent again, or Never once the peer has it. The first missing one is at base.
	due  []time.Duration
	base int
	// controlAt is when the announcement is sent again, or once no fragment is missing the end.
	controlAt time.Duration
}

// Bulk moves blocks both ways between two stations of family 4, on one port. Its zero value is ready.
type Bulk struct {
	// Allowance is the peer's.
	Allowance *Allowance

	sequence, peerSequence uint16
	heard                  bool

	queue []*bulkBlock

	// announced is the peer's block, of which the fragments before next are in block and some others in early.
	announced        *message.BulkPiece
	block            []byte
	next             uint32
	early            map[uint32][]byte
	owesAck, owesEnd bool
}

// Full reports whether a sender should wait before it sends more.
func (b *Bulk) Full() bool { return len(b.queue) >= maxBlocks }

// Idle reports whether all that was sent has been acknowledged.
func (b *Bulk) Idle() bool { return len(b.queue) == 0 }

// Send queues a block of 1 to MaxBlock bytes, which must not change afterwards.
func (b *Bulk) Send(block []byte) {
	fragments := slices.Collect(slices.Chunk(block, bulkChunk))
	b.queue = append(b.queue, &bulkBlock{size: len(block), fragments: fragments, due: make([]time.Duration, len(fragments))})
}

// Receive takes a piece from the peer, and passes on the block that it completes, which the callee may keep.
func (b *Bulk) Receive(p *message.BulkPiece, deliver func([]byte)) Drop {
	// Nothing else tells one block's pieces from the next one's.
	if b.heard && int16(p.Sequence-b.peerSequence) < 1 {
		return DropDuplicate
	}
	switch b.heard, b.peerSequence = true, p.Sequence; p.Kind {
	case message.BulkAnnounce:
		if p.Total > MaxBlock || p.ChunkSize == 0 {
			return DropTooLong
		}
		if a := b.announced; a == nil || a.Total != p.Total || a.ChunkSize != p.ChunkSize {
			if b.discard(); !b.Allowance.take(int(p.Total)) {
				return DropNoRoom
			}
			b.announced, b.next, b.early = new(*p), 0, map[uint32][]byte{}
		}
	case message.BulkFragment:
		return b.take(p, deliver)
	case message.BulkDone:
		b.discard()
		b.owesEnd = true
	case message.BulkAck:
		return b.acknowledge(p)
	case message.BulkDoneAck:
		if len(b.queue) > 0 && b.queue[0].base == len(b.queue[0].due) {
			b.queue[0], b.queue = nil, b.queue[1:]
		}
	default:
		return DropMalformed
	}
	return ""
}

// Held returns the size of the block that the peer has announced.
func (b *Bulk) Held() int {
	if b.announced == nil {
		return 0
	}
	return int(b.announced.Total)
}

// discard lets go of the peer's block.
func (b *Bulk) discard() {
	if b.announced != nil {
		b.Allowance.give(int(b.announced.Total))
	}
	b.announced, b.block, b.early, b.owesAck = nil, nil, nil, false
}

func (b *Bulk) take(p *message.BulkPiece, deliver func([]byte)) Drop {
	a := b.announced
	if a == nil {
		return DropUnopened
	}
	left := int64(a.Total) - int64(p.Index)*int64(a.ChunkSize)
	switch b.owesAck = true; {
	case left <= 0 || int64(len(p.Data)) != min(left, int64(a.ChunkSize)):
		return DropMalformed
	case p.Index < b.next || b.early[p.Index] != nil:
		return DropDuplicate
	case p.Index-b.next > bulkMask:
		return DropPastWindow
	}
	for b.early[p.Index] = slices.Clone(p.Data); b.early[b.next] != nil; b.next++ {
		b.block = append(b.block, b.early[b.next]...)
		delete(b.early, b.next)
	}
	if len(b.block) == int(a.Total) {
		deliver(b.block)
		b.block = nil
	}
	return ""
}

func (b *Bulk) acknowledge(p *message.BulkPiece) Drop {
	if len(b.queue) == 0 {
		return DropDuplicate
	}
	out := b.queue[0]
	if p.Index > uint32(len(out.due)) {
		return DropFalseAck
	}
	if int(p.Index) > out.base {
		if out.base = int(p.Index); out.base == len(out.due) {
			out.controlAt = 0
		}
	}
	for n, i := 0, int(p.Index)+1; n < bulkMask && i < len(out.due); n, i = n+1, i+1 {
		if p.Mask>>n&1 != 0 {
			out.due[i] = Never
		}
	}
	return ""
}

// Flush sends what is due, and returns when there will be more.
func (b *Bulk) Flush(now, timeout time.Duration, send func(*message.BulkPiece)) (next time.Duration) {
	number := func(p message.BulkPiece) {
		if p.Sequence, p.PeerSequence = b.sequence, b.peerSequence; !b.heard {
			p.PeerSequence = 0xffff
		}
		b.sequence++
		send(&p)
	}
	if b.owesAck {
		ack := message.BulkPiece{Kind: message.BulkAck, Index: b.next}
		for index := range b.early {
			ack.Mask |= 1 << (index - b.next - 1)
		}
		number(ack)
	}
	if b.owesEnd {
		number(message.BulkPiece{Kind: message.BulkDoneAck})
	}
	if b.owesAck, b.owesEnd, next = false, false, Never; len(b.queue) == 0 {
		return next
	}
	repeat := func(due *time.Duration, p message.BulkPiece) {
		if *due <= now {
			*due = now + timeout
			number(p)
		}
		next = min(next, *due)
	}
	out := b.queue[0]
	if out.base == len(out.due) {
		repeat(&out.controlAt, message.BulkPiece{Kind: message.BulkDone})
		return next
	}
	repeat(&out.controlAt, message.BulkPiece{Kind: message.BulkAnnounce, Total: uint32(out.size), ChunkSize: bulkChunk, Unknown: 5})
	for i := out.base; i < min(len(out.due), out.base+bulkWindow); i++ {
		repeat(&out.due[i], message.BulkPiece{Kind: message.BulkFragment, Index: uint32(i), Data: out.fragments[i]})
	}
	return next
}
