package console

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const ldnPort = 12345

// wire is how a game reaches its peer.
type wire struct {
	socket    ldn.Socket
	datagrams chan ldn.Datagram
	codec     packet.Codec
	keys      *packet.Session
	lan       bool

	self, other             packet.Sender
	ownAddress, peerAddress netip.AddrPort
	broadcast               netip.Addr
	// The ids are those that the addresses give.
	ownIDs, peerIDs packet.StationIDs
	idLearnt        bool
	// tags has that of each recent nonce of the peer's.
	tags map[uint64][16]byte

	nonce, lastNonce uint64
	// The packet ids are by whether the destination is the session.
	nextID, lastID map[bool]uint16
}

// listen reads the station's socket, and others, and returns how to close them.
func (w *wire) listen(sockets ...ldn.Socket) (stop func()) {
	w.socket, w.datagrams, w.nonce = sockets[0], make(chan ldn.Datagram, ldn.MaxQueue), rand.Uint64N(1<<62)
	// The ids wrap within a few seconds.
	w.nextID, w.lastID = map[bool]uint16{false: 0xfff8, true: 0xfff8}, map[bool]uint16{}
	w.tags = map[uint64][16]byte{}
	var readers sync.WaitGroup
	for _, socket := range sockets {
		readers.Go(func() {
			for buffer := make([]byte, 2*ldn.MTU); ; {
				n, from, err := socket.ReadFromUDPAddrPort(buffer)
				if err != nil {
					return
				}
				select {
				case w.datagrams <- ldn.Datagram{Source: from, Payload: slices.Clone(buffer[:n])}:
				default:
				}
			}
		})
	}
	return func() {
		for _, socket := range sockets {
			_ = socket.Close() // The game is over.
		}
		readers.Wait()
	}
}

// route is one of the ways in which a console addresses a message.
type route uint8

const (
	// open is for when the stations do not know each other: Local, LAN and Net.
	open route = iota
	greeting
	toAll
	toOne
)

// routeOf returns how a message travels, if that has been recorded.
func (g *game) routeOf(protocol message.Protocol, m message.Message) (_ route, recorded bool) {
	switch m.(type) {
	case *message.ConnectionRequest, *message.ConnectionResponse, *message.StationAck, *message.MeshJoin, *message.MeshJoinResponse, *message.SessionJoin:
		return greeting, true
	case *message.MeshUpdate, *message.SessionUpdate:
		return toAll, true
	case *message.DisconnectRequest, *message.DisconnectResponse, *message.MeshLeaveResponse, *message.MeshMigrationResponse:
		return toOne, false
	case *message.SessionMigrationAck:
		if g.family == packet.V16 {
			return greeting, true
		}
	}
	switch protocol {
	case message.Local, message.LAN, message.Net:
		return open, true
	case message.RTT, message.Broadcast, message.Stream, message.Bulk:
		return toAll, true
	case message.Unreliable:
		return toAll, !g.family.IsPia6()
	}
	return toOne, protocol != message.KeepAlive
}

func (g *game) say(protocol message.Protocol, m message.Message) { g.sayOn(protocol, 0, 0, m) }

func (g *game) sayOn(protocol message.Protocol, port uint32, flags uint8, m message.Message) {
	r, _ := g.routeOf(protocol, m)
	g.transmit(r, protocol, packet.Message{Flags: flags, Port: port, Payload: g.dialect.Append(nil, m)})
}

// transmit sends as a console does: by broadcast where it may, and compressed where it does that.
func (g *game) transmit(r route, protocol message.Protocol, m packet.Message) {
	g.nonce++
	h := packet.Header{Format: g.family, Encrypted: true, Nonce: g.nonce}
	m.Protocol, _ = g.dialect.ID(protocol)
	m.Source, m.Extra = g.own.Constant, packet.DefaultExtra
	asksForHost := isHostRequest(protocol, &m)
	if asksForHost {
		m.Source = 0 // As from a retail Sword.
	}
	var footer []uint16
	if g.family >= packet.V9 {
		h.Source, h.Destination = g.own.Variable, [...]uint32{toAll: 1, toOne: g.peer.Variable}[r]
		if r == toAll || r == toOne && g.family == packet.V16 {
			footer = []uint16{uint16(g.peer.Variable)}
		}
		if r >= toAll {
			g.nextID[r == toAll] = max(g.nextID[r == toAll]+1, 1)
			h.PacketID = g.nextID[r == toAll]
		}
	}
	switch {
	case g.family == packet.V16:
		if r < toAll {
			h.Flags = packet.FlagSkipDestinationCheck
		}
		if len(m.Payload) >= 62 {
			h.Flags |= packet.FlagCompressed
		}
	case g.family == packet.V11:
		m.Flags |= [...]uint8{open: 0x11, greeting: 1, toOne: 0}[r]
	case r == open:
		m.Flags = g.noticeFlags()
	case r == greeting:
		m.Flags = 1
	default:
		m.Flags, m.Destination = 1, 1<<g.peerIndex
	}
	if len(m.Payload) > 40 && (g.family == packet.V4 && r == toAll && protocol != message.Mesh || g.family == packet.V11 && (r == open || m.Flags&0x80 != 0)) {
		m = packet.Deflate(g.family, m)
	}
	if b, err := g.codec.Seal(nil, &packet.Packet{Header: h, Messages: []packet.Message{m}, Footer: footer}, g.keys, g.self); err == nil {
		_, _ = g.socket.WriteToUDPAddrPort(b, g.destination(r, protocol, asksForHost)) // What is lost shows in the peer's silence.
	}
}

func (g *game) destination(r route, protocol message.Protocol, asksForHost bool) netip.AddrPort {
	switch {
	case asksForHost:
		return netip.AddrPortFrom(g.broadcast, g.peerAddress.Port())
	case g.lan && protocol == message.Broadcast:
		return netip.AddrPortFrom(g.broadcast, lanBroadcastPort)
	case !g.lan && (r == open || r == toAll):
		return netip.AddrPortFrom(g.broadcast, ldnPort)
	}
	return g.peerAddress
}

func (g *game) noticeFlags() uint8 {
	if g.family == packet.V9 {
		return 0x11
	}
	return 0x09
}

// hear drops in silence what a bad air could cause too, and takes anything else that a console drops for a broken rule.
func (g *game) hear(d ldn.Datagram) {
	if g.lan && !g.peerAddress.IsValid() && d.Source != g.ownAddress {
		g.meetOnLAN(d.Source)
	}
	if d.Source != g.peerAddress {
		return
	}
	p, err := g.codec.Open(d.Payload, g.keys, g.other)
	if errors.Is(err, packet.ErrUnverified) || err == nil && !p.Encrypted {
		return
	}
	longest := packet.MaxSize
	if g.family == packet.V16 {
		longest -= 20
	}
	if g.require(err == nil && p.Format == g.family && len(d.Payload) <= longest, ErrPacket); g.broken != nil {
		return
	}
	session := p.Destination == 1
	g.require(g.namesUsBoth(p), ErrAddressing)
	if last := g.lastID[session]; p.PacketID != 0 && last != 0 && int16(p.PacketID-last) < 1 || g.family == packet.V16 && p.Nonce <= g.lastNonce {
		return
	}
	g.lastID[session], g.lastNonce = cmp.Or(p.PacketID, g.lastID[session]), p.Nonce
	g.met(ErrSilence)
	g.checkNonce(&p.Header)
	header, footer, messages := p.Header, len(p.Footer), slices.Clone(p.Messages)
	for _, m := range messages {
		m, err := g.codec.Inflate(g.family, m)
		m.Payload = slices.Clone(m.Payload)
		protocol := g.dialect.Protocol(m.Protocol)
		parsed, malformed := g.dialect.Parse(protocol, m.Port, m.Payload)
		g.require(err == nil && !errors.Is(malformed, message.ErrMalformed), ErrPacket)
		g.require(protocol != map[bool]message.Protocol{false: message.LAN, true: message.Local}[g.lan], ErrOtherMode)
		g.learnID(m.Source)
		if g.require(g.wellAddressed(&header, footer, &m, protocol, parsed), ErrAddressing); g.broken == nil {
			g.answer(protocol, m, parsed)
		}
	}
}

// checkNonce lets a packet come twice, but not two with one nonce.
func (g *game) checkNonce(h *packet.Header) {
	const most = 1 << 16
	if len(g.tags) >= most {
		clear(g.tags)
	}
	tag, used := g.tags[h.Nonce]
	g.require(!used || tag == h.Tag, ErrNonce)
	g.tags[h.Nonce] = h.Tag
}

func (g *game) namesUsBoth(p *packet.Packet) bool {
	return p.Source != 1 && (p.Destination < 2 || p.Destination == g.own.Variable) && (p.Destination == 0 || p.Source == g.peer.Variable) &&
		(p.Destination != 1 || slices.Contains(p.Footer, uint16(g.own.Variable))) && p.ConnectionID < 2
}

func (g *game) wellAddressed(h *packet.Header, footer int, m *packet.Message, protocol message.Protocol, parsed message.Message) bool {
	r, recorded := g.routeOf(protocol, parsed)
	destination := [...]uint32{toAll: 1, toOne: g.own.Variable}[r]
	switch {
	case !recorded:
		return true
	case g.family >= packet.V9 && h.Destination != destination:
		return false
	case g.family == packet.V11:
		return m.Destination == 0 && (r >= toAll || m.Flags&1 != 0)
	case g.family == packet.V16:
		return g.wellAddressed16(h, footer, m, r, parsed)
	case g.family < packet.V9 && m.Source != g.peerIDs.Constant && (m.Source != 0 || !isHostRequest(protocol, m)):
		return false
	case r == open:
		return m.Flags == g.noticeFlags() && m.Destination == 0
	}
	return m.Flags == 1 && (r == greeting && m.Destination == 0 || r != greeting && m.Destination>>g.ownIndex&1 != 0)
}

func (g *game) wellAddressed16(h *packet.Header, footer int, m *packet.Message, r route, parsed message.Message) bool {
	waived := h.Flags&packet.FlagSkipDestinationCheck != 0
	switch parsed := parsed.(type) {
	case *message.NetMigration:
		return h.Source == 0
	case *message.NetProperty:
		return waived
	case *message.NetPropertyAck:
		return waived && h.PacketID != 0
	case *message.Segment:
		return footer > 0 && parsed.IsAck() == (m.Flags == 0x40)
	}
	return r >= toAll && footer > 0 || waived && h.PacketID == 0
}
