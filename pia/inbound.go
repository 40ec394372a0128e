package pia

import (
	"errors"
	"net/netip"
	"slices"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

type inbound struct {
	opener packet.Codec
	// protocols is by number.
	protocols [256]message.Protocol
}

// receive takes a datagram. A step must follow.
func (e *engine) receive(b []byte, from netip.AddrPort) {
	if from == e.network.Self || e.err != nil { // A LAN gives our broadcasts back.
		return
	}
	e.stats.PacketsReceived++
	in, p, drop := e.open(b, from)
	if drop != "" {
		e.count(drop)
		return
	}
	// The notices of LAN mode also reach a station that has lost its seat, and so do not keep one.
	if !p.seated || slices.ContainsFunc(in.Messages, func(m packet.Message) bool { return e.protocols[uint8(m.Protocol)] != message.LAN }) {
		p.heard = e.now
	}
	for _, m := range in.Messages {
		if e.err == nil {
			e.count(e.dispatch(p, m))
		}
	}
}

// open applies the rules by which a console takes or drops a whole packet.
func (e *engine) open(b []byte, from netip.AddrPort) (*packet.Packet, *peer, Drop) {
	sender, known := e.network.sender(from)
	switch {
	case !known:
		return nil, nil, DropStranger
	case len(b) > packet.MaxSize:
		return nil, nil, reliable.DropTooLong
	}
	in, err := e.opener.Open(b, e.network.Keys, sender)
	switch {
	case errors.Is(err, packet.ErrUnverified):
		return nil, nil, DropUnverified
	case err != nil:
		return nil, nil, DropMalformed
	case !in.Encrypted:
		return nil, nil, DropClear
	case families[in.Format] != e.family:
		return nil, nil, DropFamily
	case in.Destination > sessionID && in.Destination != e.id.Variable,
		in.Destination == sessionID && len(in.Footer) > 0 && !slices.Contains(in.Footer, uint16(e.id.Variable)):
		return nil, nil, DropNotForUs
	}
	p := e.peerAt(from)
	switch {
	case in.Source != 0 && in.Source != p.id.Variable && (in.Destination > sessionID || len(in.Footer) > 0) && p.id.Variable != 0:
		return nil, nil, DropSource
	case in.ConnectionID >= 2 && p.mesh.connectionID >= 2 && in.ConnectionID != p.mesh.connectionID && in.ConnectionID != p.mesh.ownConnectionID:
		return nil, nil, DropConnection
	case p.mesh.predates(in.Nonce):
		return nil, nil, DropPacketID
	}
	if last := &p.lastID[counter(in.Destination)]; in.PacketID != 0 && p.index != message.NoIndex {
		if *last != 0 && int16(in.PacketID-*last) < 1 {
			return nil, nil, DropPacketID
		}
		*last = in.PacketID
	}
	return in, p, ""
}

// counter returns which of the two runs of packet ids a destination has.
func counter(destination uint32) int {
	if destination == sessionID {
		return 1
	}
	return 0
}

// isForUs applies the destination of a Pia 5 message, which is a bitmap or a constant id.
func (e *engine) isForUs(m *packet.Message) bool {
	const bitmap = 1
	switch {
	case m.Destination == 0, e.dialect.Family.IsPia6():
		return true
	case m.Flags&bitmap != 0:
		return m.Destination>>e.index&1 != 0
	}
	return m.Destination == e.id.Constant
}

func (e *engine) dispatch(p *peer, m packet.Message) Drop {
	if !e.isForUs(&m) {
		return DropNotForUs
	}
	if m.Port > MaxPort {
		return DropPort
	}
	m, err := e.opener.Inflate(e.dialect.Family, m)
	if err != nil {
		return DropMalformed
	}
	protocol, port := e.protocols[uint8(m.Protocol)], uint8(m.Port)
	parsed, err := e.dialect.Parse(protocol, m.Port, m.Payload)
	switch {
	case protocol == message.KeepAlive:
		return e.keepAlive(p)
	case errors.Is(err, message.ErrOpaque):
		return e.receiveUnreliable(p, protocol, port, m.Payload)
	case err != nil:
		return DropMalformed
	}
	switch parsed := parsed.(type) {
	case *message.Segment:
		return e.receiveSegment(p, protocol, port, parsed)
	case *message.BulkPiece:
		return e.receiveBulk(p, port, parsed)
	case *message.RoundTrip:
		return e.receiveRoundTrip(p, parsed)
	case *message.Sync:
		return e.receiveSync(p, parsed)
	case *message.Clone:
		return e.receiveClone(p, port, parsed)
	case *message.Other:
		if protocol != message.Mesh {
			return DropUnexpected
		}
	}
	return e.role.handle(p, parsed)
}

func (e *engine) receiveUnreliable(p *peer, protocol message.Protocol, port uint8, payload []byte) Drop {
	switch {
	case !p.seated:
		return DropUnseated
	case e.full():
		return DropBacklog
	}
	e.deliver(Message{Station: Index(p.index), Protocol: protocol, Port: port, Payload: slices.Clone(payload)})
	return ""
}
