package pia

import (
	"net/netip"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// outbound is the packet that is being filled.
type outbound struct {
	sealer      packet.Codec
	protocolIDs map[message.Protocol]uint16
	nonce       uint64

	packet packet.Packet
	// peer is nil for a broadcast.
	peer    *peer
	address netip.AddrPort
	class   class
	size    int
	// payloads holds those of the packet's messages.
	payloads, sealed []byte
}

// send adds a message to what goes to a peer.
func (e *engine) send(p *peer, c class, protocol message.Protocol, m message.Message) {
	e.post(p, c, e.encode(protocol, 0, m))
}

// broadcast sends a notice to the whole subnet, on every port that a station may have.
func (e *engine) broadcast(protocol message.Protocol, m message.Message) {
	first, count := uint16(LDNPort), uint16(1)
	if e.network.LAN != nil {
		first, count = LANPort, LANPorts
	}
	for i := range count {
		e.flush()
		e.address, e.peer, e.class = netip.AddrPortFrom(e.network.Broadcast, first+i), nil, classNotice
		e.add(e.encode(protocol, 0, m))
	}
}

// encode returns a message that is valid until the step ends.
func (e *engine) encode(protocol message.Protocol, port uint8, m message.Message) packet.Message {
	start := len(e.payloads)
	e.payloads = e.dialect.Append(e.payloads, m)
	return packet.Message{Protocol: e.protocolIDs[protocol], Port: uint32(port), Payload: e.payloads[start:]}
}

// post bundles a message with those before it, if they are addressed alike and there is room.
func (e *engine) post(p *peer, c class, m packet.Message) {
	if p != e.peer || c != e.class || c < classGroup || e.size+e.family.overhead+len(m.Payload) > e.family.room {
		e.seal()
	}
	e.address, e.peer, e.class = p.address, p, c
	e.add(m)
}

func (e *engine) add(m packet.Message) {
	envelope := &e.family.envelopes[e.class]
	m.Flags, m.Source, m.Extra = m.Flags|envelope.flags, e.id.Constant, packet.DefaultExtra
	switch {
	case envelope.allBits:
		m.Destination = 1<<32 - 1
	case envelope.bit:
		m.Destination = 1 << e.peer.index
	}
	e.packet.Messages, e.size = append(e.packet.Messages, m), e.size+e.family.overhead+len(m.Payload)
}

// flush sends the packet that is being filled, and ends the life of what has been encoded.
func (e *engine) flush() {
	e.seal()
	e.payloads = e.payloads[:0]
}

func (e *engine) seal() {
	out, envelope := &e.packet, &e.family.envelopes[e.class]
	if len(out.Messages) == 0 {
		return
	}
	e.nonce++
	// Families 3 and 4 take connection id 0 and packet id 0 throughout, and so is every packet of Sword's.
	out.Header = packet.Header{Format: e.dialect.Family, Encrypted: e.network.Keys != nil, Flags: envelope.packetFlags, Nonce: e.nonce}
	if e.dialect.Family >= packet.V9 && !envelope.anonymous && (e.seated || !envelope.early) {
		out.Source = e.id.Variable
	}
	switch envelope.to {
	case toSession:
		out.Destination = sessionID
	case toPeer:
		out.Destination = e.peer.id.Variable
	}
	if out.Footer = out.Footer[:0]; envelope.footer {
		out.Footer = append(out.Footer, uint16(e.peer.id.Variable))
	}
	if envelope.numbered {
		next := &e.peer.nextID[counter(out.Destination)]
		*next = max(*next+1, 1)
		out.PacketID = *next
	}
	self, _ := e.network.sender(e.network.Self)
	sealed, err := e.sealer.Seal(e.sealed[:0], out, e.network.Keys, self)
	e.sealed, out.Messages, e.size = sealed, out.Messages[:0], 0
	// A write fails for a member that has just left, or whose seat we have yet to hear of. That is loss like any other.
	if err != nil || e.network.LAN != nil && !e.network.Subnet.Contains(e.address.Addr()) || e.write(sealed, e.address) != nil {
		e.count(DropUnsendable)
	} else {
		e.stats.PacketsSent++
	}
}
