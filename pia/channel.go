package pia

import (
	"cmp"
	"slices"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// defaultWindow is below the 44 segments that Scarlet is known to take at once. No title's capacity is published.
const defaultWindow = 32

// channel is reliable delivery between us and one peer, on one protocol and port.
type channel struct {
	protocol message.Protocol
	port     uint8
	// It has a window, or else bulk.
	window *reliable.Window
	stream reliable.Stream
	bulk   *reliable.Bulk
	// compress is for the fragments of bulk, which are compressed as they are sent.
	compress bool
}

func (c *channel) idle() bool {
	return c.window != nil && c.window.Idle() || c.bulk != nil && c.bulk.Idle()
}

func (c *channel) full() bool {
	return c.window != nil && c.window.Full() || c.bulk != nil && c.bulk.Full()
}

// settle has the next flush acknowledge all that has come.
func (c *channel) settle() {
	if c.window != nil {
		c.window.Acknowledge()
	}
}

// carries reports whether the title has one of the reliable protocols.
func (e *engine) carries(protocol message.Protocol) bool {
	listed := func(v message.Version) bool { return uint16(v.Protocol) == e.protocolIDs[protocol] }
	return protocol == message.Reliable ||
		slices.Contains(e.family.carries, protocol) && (len(e.profile.Protocols) == 0 || slices.ContainsFunc(e.versions(), listed))
}

// channel returns one of a listed peer's, which is made when it is first used.
func (e *engine) channel(p *peer, protocol message.Protocol, port uint8) *channel {
	for _, c := range p.channels {
		if c.port == port && c.protocol == protocol {
			return c
		}
	}
	c := &channel{protocol: protocol, port: port}
	if p.channels = append(p.channels, c); protocol == message.Bulk {
		c.bulk = &reliable.Bulk{Allowance: &p.allowance}
		return c
	}
	c.window = reliable.NewWindow(reliable.Config{
		Family: e.dialect.Family, Own: reliable.End{Index: e.index, Constant: e.id.Constant}, Peer: reliable.End{Index: p.index, Constant: p.id.Constant},
		Size: int(cmp.Or(e.profile.Window, defaultWindow)), Broadcast: protocol == message.Broadcast || protocol == message.Stream,
		Bits: int(e.profile.DestinationBits), Slots: int(e.profile.Slots), Allowance: &p.allowance,
	})
	return c
}

func (e *engine) flushChannel(p *peer, c *channel) {
	timeout := reliable.Timeout(p.roundTrips.median)
	if c.bulk != nil {
		e.past(c.bulk.Flush(e.now, timeout, func(piece *message.BulkPiece) {
			e.post(p, classGroup, e.deflate(e.encode(message.Bulk, c.port, piece), c.compress && piece.Kind == message.BulkFragment))
		}))
		return
	}
	class := classGroup
	if c.protocol == message.Reliable || c.protocol == message.Mesh {
		class = classDirect
	}
	e.past(c.window.Flush(e.now, timeout, func(s *message.Segment, again bool) {
		m := e.encode(c.protocol, c.port, s)
		if again {
			m.Flags = e.family.resentFlag
			e.stats.Resent++
		} else if s.IsAck() {
			m.Flags = e.family.ackFlag
		}
		e.post(p, class, m)
	}))
}

// deflate compresses a message if that is wanted and saves room.
func (e *engine) deflate(m packet.Message, wanted bool) packet.Message {
	if wanted {
		if short := packet.Deflate(e.dialect.Family, m); len(short.Payload) < len(m.Payload) {
			return short
		}
	}
	return m
}

func (e *engine) receiveSegment(p *peer, protocol message.Protocol, port uint8, s *message.Segment) Drop {
	switch {
	case protocol == message.Mesh && e.seated && p.index != message.NoIndex:
		return e.receiveMeshSegment(p, s)
	case !p.seated:
		return DropUnseated
	case e.full() && !s.IsAck():
		return DropBacklog
	}
	c := e.channel(p, protocol, port)
	return c.window.Receive(s, e.now, func(data []byte) {
		m := Message{Station: Index(p.index), Protocol: protocol, Port: port, Payload: data}
		if protocol == message.Stream {
			e.count(e.receiveChunk(c, m))
		} else {
			e.deliver(m)
		}
	})
}

// receiveMeshSegment acknowledges before it answers. Sword ends a mesh whose window goes unacknowledged for 4 s.
func (e *engine) receiveMeshSegment(p *peer, s *message.Segment) Drop {
	var payloads [][]byte
	c := e.channel(p, message.Mesh, message.MeshWindowPort)
	drop := c.window.Receive(s, e.now, func(data []byte) { payloads = append(payloads, data) })
	for _, payload := range payloads {
		c.settle()
		e.flushChannel(p, c)
		if m, err := e.dialect.Parse(message.Mesh, 0, payload); err != nil {
			e.count(DropMalformed)
		} else {
			e.count(e.role.handle(p, m))
		}
	}
	return drop
}

// sendInMeshWindow queues a Mesh message on the port that has a window.
func (e *engine) sendInMeshWindow(p *peer, m message.Message) {
	c := e.channel(p, message.Mesh, message.MeshWindowPort)
	c.window.Send(e.dialect.Append(nil, m), false)
	e.flushChannel(p, c)
}

func (e *engine) receiveChunk(c *channel, m Message) Drop {
	var chunk message.Chunk
	if e.dialect.Read(&chunk, m.Payload) != nil {
		return DropMalformed
	}
	o := c.stream.Receive(&chunk)
	if o.Answer != nil && !c.full() {
		e.sendChunk(c, o.Answer)
	}
	switch m.Payload = o.Block; {
	case o.Completed != nil:
		m.Transfer = o.Completed.Transfer
		e.deliver(m)
	case o.Posted != nil:
		m.Transfer = o.Posted.Transfer
		e.announce(Event{Kind: Posted, Message: m, Capacity: o.Posted.Capacity})
	case o.Cancelled != nil:
		m.Transfer = o.Cancelled.Transfer
		e.announce(Event{Kind: Cancelled, Message: m, Capacity: o.Cancelled.Capacity})
	}
	return o.Drop
}

// sendChunk compresses data, as a console does.
func (e *engine) sendChunk(c *channel, chunk *message.Chunk) {
	c.window.Send(e.dialect.Append(nil, chunk), len(chunk.Data) > 0)
}

func (e *engine) receiveBulk(p *peer, port uint8, piece *message.BulkPiece) Drop {
	switch {
	case !p.seated:
		return DropUnseated
	case e.full() && piece.Kind == message.BulkFragment:
		return DropBacklog
	}
	return e.channel(p, message.Bulk, port).bulk.Receive(piece, func(block []byte) {
		e.deliver(Message{Station: Index(p.index), Protocol: message.Bulk, Port: port, Payload: block})
	})
}
