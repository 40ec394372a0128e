package console

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

// transfers is one block each way. A block travels on the port that has its sender's index.
type transfers struct {
	block    []byte
	percents []uint8
	complete bool
	// posted is the peer's request for a stream's block.
	posted *message.Chunk

	announced *message.BulkPiece
	fragments map[uint32][]byte
	// sequence is by port.
	sequence [2]uint16
	// The bulk that we send: how many fragments the peer has, whether it has confirmed the end, and when to send again.
	outgoing  []byte
	taken     int
	confirmed bool
	bulkAt    time.Duration
}

// echoChunk is the size of our fragments, which is the sender's to choose.
const echoChunk = 1000

func (g *game) beginTransfers() {
	if g.post != 0 {
		g.sendChunk(uint32(g.peerIndex), &message.Chunk{Capacity: g.post})
	}
	if g.exchange {
		g.demand(ErrNoExchange, 10200*time.Millisecond, true)
	}
}

func (g *game) sendChunk(port uint32, c *message.Chunk) {
	g.sendReliably(lane{message.Stream, port}, g.dialect.Append(nil, c))
}

func (g *game) hearChunk(l lane, data []byte) {
	c := new(message.Chunk)
	if g.require(g.dialect.Read(c, data) == nil, ErrTransfer); c.Kind == 0 {
		g.require(l.port == uint32(g.ownIndex), ErrTransfer)
		g.posted = c
	} else {
		g.require(l.port == uint32(g.peerIndex) && c.Transfer == 0 && c.Capacity == 0 && len(c.Data) <= 1384 && (c.Kind == 1) == (g.block == nil), ErrTransfer)
		g.block, g.percents, g.complete = append(g.block, c.Data...), append(g.percents, c.Percent), c.Percent == 100
	}
	if !g.complete {
		return
	}
	g.require(len(g.block) <= int(g.post) && int(g.percents[0]) == 100*min(1384, len(g.block))/len(g.block), ErrTransfer)
	if g.met(ErrNoExchange); g.posted == nil {
		return
	}
	sent := 0
	for data := range slices.Chunk(g.block, 1384) {
		kind := 1 + flagIf(sent > 0)
		sent += len(data)
		g.sendChunk(uint32(g.ownIndex), &message.Chunk{Kind: kind, Transfer: g.posted.Transfer, Percent: uint8(100 * sent / len(g.block)), Data: data})
	}
	g.posted = nil
}

func (g *game) sendBulk(port uint8, p message.BulkPiece) {
	p.Sequence, p.PeerSequence = g.sequence[port], 0xffff
	g.sequence[port]++
	g.sayOn(message.Bulk, uint32(port), 0, &p)
}

func (g *game) hearBulk(port uint32, p *message.BulkPiece) {
	fromSender := p.Kind != 0x21 && p.Kind != 0x28
	g.require(port == uint32(map[bool]uint8{true: g.peerIndex, false: g.ownIndex}[fromSender]), ErrTransfer)
	switch {
	case g.broken != nil:
	case p.Kind == 0x11 && g.announced == nil:
		g.announced, g.fragments = p, map[uint32][]byte{}
		g.require(p.Unknown == 5 && p.ChunkSize > 0, ErrTransfer)
	case p.Kind == 0x12 && g.announced != nil:
		ack := message.BulkPiece{Kind: 0x21}
		for g.fragments[p.Index], g.block = p.Data, nil; g.fragments[ack.Index] != nil; ack.Index++ {
			g.require(len(g.block) == int(ack.Index)*int(g.announced.ChunkSize), ErrTransfer)
			g.block = append(g.block, g.fragments[ack.Index]...)
		}
		g.sendBulk(g.peerIndex, ack)
	case p.Kind == 0x19:
		g.require(g.announced != nil && len(g.block) == int(g.announced.Total), ErrTransfer)
		if !g.Gateway {
			g.outgoing = g.block
		} else if !g.complete {
			g.hearPayload(lane{message.Bulk, 0}, g.block)
		}
		g.complete = true
		g.sendBulk(g.peerIndex, message.BulkPiece{Kind: 0x28})
	case p.Kind == 0x21:
		g.taken = max(g.taken, int(p.Index))
	case p.Kind == 0x28:
		g.confirmed = true
	}
}

func (g *game) flushBulk() {
	if g.outgoing == nil || g.confirmed || g.now() < g.bulkAt {
		return
	}
	g.bulkAt = g.now() + 200*time.Millisecond
	pieces := slices.Collect(slices.Chunk(g.outgoing, echoChunk))
	if g.taken >= len(pieces) {
		g.sendBulk(g.ownIndex, message.BulkPiece{Kind: 0x19})
		return
	}
	g.sendBulk(g.ownIndex, message.BulkPiece{Kind: 0x11, Total: uint32(len(g.outgoing)), ChunkSize: echoChunk, Unknown: 5})
	for i := min(len(pieces), g.taken+16) - 1; i >= g.taken; i-- {
		g.sendBulk(g.ownIndex, message.BulkPiece{Kind: 0x12, Index: uint32(i), Data: pieces[i]})
	}
}
