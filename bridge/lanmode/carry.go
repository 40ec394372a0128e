package lanmode

import (
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// arrival is a packet that one of our links has received, with what puts that link's fragments together.
type arrival struct {
	packet      []byte
	link        ldn.Link
	reassembler *ldn.Reassembler
}

// listen carries the packets of a link that we hold, until it ends. They wait in a queue while the lock is taken, as their
// sender may be ourselves.
func (c *crossing) listen(link ldn.Link) {
	reassembler := new(ldn.Reassembler)
	queue := func(b []byte) {
		select {
		case c.arrivals <- arrival{slices.Clone(b), link, reassembler}:
		default:
		}
		if c.mu.TryLock() {
			defer c.mu.Unlock()
			c.drain()
			return
		}
		select {
		case c.stirred <- struct{}{}:
		default:
		}
	}
	link.(ldn.Diverter).Divert(queue) // Forward would do that too late.
	c.working.Go(func() { ldn.Forward(link, queue) })
}

// drain carries what is queued. It comes before any station is forgotten, so that its last words cross.
func (c *crossing) drain() {
	for range len(c.arrivals) {
		a := <-c.arrivals
		if d, ok := a.reassembler.Add(a.packet, time.Now()); ok && d.Destination.Port() == ldn.GamePort {
			c.hearLink(d, a.link)
		}
	}
}

func (c *crossing) hearLink(d ldn.Datagram, link ldn.Link) {
	from, to := c.byAddress(wireless, d.Source), c.byAddress(wireless, d.Destination)
	if from == nil || from.home != wireless {
		return
	}
	if in := c.open(wireless, d.Payload, from.sender(wireless)); in != nil {
		c.carry(in, from, func(s *station) bool { return s.link == link && (to == nil || s == to) })
	}
}

// hearLAN takes a datagram for a wireless station, or with nil for all.
func (c *crossing) hearLAN(payload []byte, source netip.AddrPort, to *station) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := c.byAddress(wired, source)
	if c.ended.Err() != nil || from != nil && from.home != wired { // A LAN gives our broadcasts back.
		return
	}
	switch in := c.open(wired, payload, packet.Sender{Addr: source.Addr()}); {
	case in == nil:
	case from != nil:
		c.carry(in, from, func(s *station) bool { return to == nil || s == to })
	default:
		for _, raw := range in.Messages {
			if m := c.parse(raw); m != nil {
				c.role.stranger(source, m)
			}
		}
	}
}

// open returns nil for what is not a packet of the session.
func (c *crossing) open(at side, payload []byte, from packet.Sender) *packet.Packet {
	in, err := c.opener.Open(payload, c.keys[at], from)
	if err != nil || !in.Encrypted || in.Format != c.dialect.Family {
		return nil
	}
	return in
}

// carry takes a packet across. A broadcast becomes a packet for each receiver: consoles take that, and on the air it is
// acknowledged.
func (c *crossing) carry(in *packet.Packet, from *station, receives func(*station) bool) {
	from.heard = time.Now()
	for _, to := range c.at(from.home.other()) {
		if !receives(to) {
			continue
		}
		// The connection id and the packet id are between the two stations.
		out := packet.Packet{Header: in.Header}
		for _, raw := range in.Messages {
			if raw.Source != 0 {
				from.id.Constant = raw.Source
			}
			if crossed, ok := c.translate(from, to, raw); ok {
				out.Messages = append(out.Messages, crossed)
			}
		}
		if len(out.Messages) > 0 {
			c.send(&out, from, to.address(to.home))
		}
	}
}

// send seals a packet in a station's name on the side where it is not. Like any datagram it may be lost.
func (c *crossing) send(p *packet.Packet, from *station, to netip.AddrPort) {
	at := from.home.other()
	if !slices.Contains(c.stations, from) {
		return
	}
	p.Nonce = c.medium.nonces[at].Add(1)
	sealed, err := c.sealer.Seal(c.sealed[:0], p, c.keys[at], from.sender(at))
	if err != nil || len(sealed) > packet.MaxSize {
		return
	}
	if c.sealed = sealed; at == wired {
		_, _ = from.socket.WriteToUDPAddrPort(sealed, to)
		return
	}
	c.packetID++
	if b, err := (ldn.Datagram{Source: from.address(at), Destination: to, Payload: sealed}).Packet(c.packetID); err == nil {
		_ = from.link.WritePacket(b)
	}
}

// tell sends a message of our own making in a station's name: of the Local Protocol or of LAN mode's, by the side.
func (c *crossing) tell(from *station, to netip.AddrPort, m message.Message) {
	const noticeFlags = 0x09
	at := from.home.other()
	protocol, _ := c.dialect.ID(notices[at])
	c.send(&packet.Packet{
		Header:   packet.Header{Format: c.dialect.Family, Encrypted: true},
		Messages: []packet.Message{{Flags: noticeFlags, Protocol: protocol, Source: c.idOf(from, at).Constant, Payload: c.dialect.Append(nil, m)}},
	}, from, to)
}

// announce is tell for everyone on that side, on every port that a station may have.
func (c *crossing) announce(from *station, m message.Message) {
	if from.home == wired {
		c.tell(from, netip.AddrPortFrom(from.member.Broadcast(), ldn.GamePort), m)
		return
	}
	for i := range uint16(pia.LANPorts) {
		c.tell(from, netip.AddrPortFrom(c.medium.subnet.Broadcast(), pia.LANPort+i), m)
	}
}
