package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"time"

	"airbridge/ldn"
	"airbridge/pia/lan"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// What Sword has in LAN mode for a trade.
const (
	lanPort    = 49153
	tradeMode  = 60001
	lanVersion = 7

	lanBroadcastPort = 40000
)

// PlayLAN is Play for Sword in LAN mode, which hosts a trade or searches for one.
func PlayLAN(ctx context.Context, subnet lan.Subnet, hosting bool, config GameConfig) error {
	g, err := newGame(config, hosting)
	if err != nil {
		return err
	}
	g.lan, g.broadcast, g.ownAddress = true, subnet.Broadcast(), netip.AddrPortFrom(subnet.Address.Addr(), lanPort)
	g.self, g.ownIDs = packet.Sender{Addr: g.ownAddress.Addr()}, packet.LANStationIDs(g.ownAddress)
	g.own.Constant = g.ownIDs.Constant
	station, errStation := subnet.Listen(lanPort, false)
	browsing, errBrowsing := subnet.Listen(packet.BrowsePort5, false)
	broadcasts, errBroadcasts := subnet.Listen(lanBroadcastPort, true)
	if err := errors.Join(errStation, errBrowsing, errBroadcasts); err != nil {
		return err
	}
	var browse wire
	defer browse.listen(browsing)()
	defer g.listen(station, broadcasts)()
	if hosting {
		g.hostLAN(ctx, &browse)
	} else {
		g.joinLAN(ctx, &browse)
	}
	return g.broken
}

func (g *game) meetOnLAN(peer netip.AddrPort) {
	if g.keys != nil && peer.Port() >= 49152 && peer.Port() <= 49155 {
		g.peerAddress, g.other, g.peerIDs = peer, packet.Sender{Addr: peer.Addr()}, packet.LANStationIDs(peer)
	}
}

func isHostRequest(protocol message.Protocol, m *packet.Message) bool {
	return protocol == message.LAN && len(m.Payload) > 0 && m.Payload[0] == 3
}

func poll(w *wire) (d ldn.Datagram) {
	select {
	case d = <-w.datagrams:
	default:
	}
	return d
}

func (g *game) hostLAN(ctx context.Context, browse *wire) {
	key := packet.Key(g.Title.GameKey)
	g.networkID = g.ownIDs.ServiceVariable
	session := &packet.Session5{
		GameMode: tradeMode, NetworkID: g.networkID, Participants: 1, MaxParticipants: 2, SystemVersion: lanVersion, AppVersion: lanVersion, Opened: true,
		Host: g.ownAddress, HostIDs: g.ownIDs, HostVariableID: g.own.Variable,
		Stations: []packet.Station{{Role: 1, Name: packet.Name{Encoding: 1, Bytes: "Console"}, ConstantID: g.own.Constant}},
	}
	answer := func() {
		d := poll(browse)
		request, err := packet.ParseBrowseRequest(d.Payload)
		if err != nil || request.Search5 == nil || request.Challenge == nil || !request.Search5.Matches(session) {
			return
		}
		reply := packet.BrowseReply{Session5: session, Answer: &packet.Challenge{Version: 2, Counter: request.Challenge.Counter}}
		if rand.Read(reply.Answer.Key[:]); request.Challenge.Version != 2 || reply.Answer.Answer(request.Challenge, key, g.broadcast) != nil {
			return
		}
		if g.keys == nil {
			session.KeyParameter = reply.Answer.KeyParameter(request.Challenge)
			g.keys = packet.DeriveLANSession(key, session.KeyParameter)
		}
		_, _ = browse.socket.WriteToUDPAddrPort(reply.Append(nil), d.Source) // The searcher asks again.
	}
	for !has[*message.LANHostRequest](g) && g.broken == nil {
		if ctx.Err() != nil {
			return
		}
		answer()
		g.step()
	}
	asked, _ := expect[message.LANHostRequest](g, 0, ErrHandshake, nil, nil)
	g.require(asked.NetworkID == g.networkID, ErrIdentity)
	g.await(patience, ErrHandshake, 500*time.Millisecond, func() { g.say(message.LAN, &message.LANHost{NetworkID: g.networkID, Location: g.location()}) },
		func() bool { return has[*message.ConnectionRequest](g) })
	sessionAsked := false
	g.every(100*time.Millisecond, func() {
		if has[*message.LANSessionRequest](g) {
			asked, _ := expect[message.LANSessionRequest](g, 0, ErrHandshake, nil, nil)
			g.require(asked.NetworkID == g.networkID, ErrIdentity)
			sessionAsked = true
			for _, fragment := range message.LANSessions(1, 0, session.Block()) {
				g.say(message.LAN, fragment)
			}
		}
		if sessionAsked {
			g.met(ErrNoSession)
		}
	})
	g.hostMesh(ctx)
}

func (g *game) joinLAN(ctx context.Context, browse *wire) {
	key, two := packet.Key(g.Title.GameKey), packet.Range{Max: 2, Min: 2}
	request := packet.BrowseRequest{
		Search5:   &packet.Search5{MinParticipants: packet.OpenRange, MaxParticipants: two, OpenedOnly: true, VacantOnly: true, ResultSize: 8, GameMode: tradeMode, Flags: 0x12},
		Challenge: &packet.Challenge{Version: 2},
	}
	var found *packet.Session5
	g.await(patience, ErrNoNetwork, time.Second, func() {
		request.Challenge.Counter++
		rand.Read(request.Challenge.Key[:])
		request.Challenge.Ask(key, g.broadcast, [packet.SecretSize]byte{1})
		_, _ = browse.socket.WriteToUDPAddrPort(request.Append(nil), netip.AddrPortFrom(g.broadcast, packet.BrowsePort5)) // It is sent again.
	}, func() bool {
		reply, err := packet.ParseBrowseReply(poll(browse).Payload)
		if err == nil && reply.Answer != nil && reply.Answer.Verify(request.Challenge, key, g.broadcast) == nil {
			found = reply.Session5
		}
		return found != nil
	})
	found = cmp.Or(found, new(packet.Session5))
	g.require(found.SystemVersion == lanVersion && found.AppVersion == lanVersion && found.GameMode == tradeMode && found.MaxParticipants == 2, ErrAdvertisement)
	g.keys, g.networkID = packet.DeriveLANSession(key, found.KeyParameter), found.NetworkID
	g.meetOnLAN(found.Host)
	g.learnID(found.HostIDs.Constant)
	host, _ := expect[message.LANHost](g, patience, ErrNoNotice, func() { g.say(message.LAN, &message.LANHostRequest{NetworkID: g.networkID}) }, nil)
	g.peer = host.Location.ID
	g.checkLocation(&host.Location)
	g.require(found.HostIDs == g.peerIDs && found.HostVariableID == g.peer.Variable && g.networkID == g.peerIDs.ServiceVariable, ErrIdentity)
	g.enterMesh()
	g.inbox = nil
	var block []byte
	for index := range uint8(2) {
		fragment, _ := expect(g, 5*time.Second, ErrNoSession, func() { g.say(message.LAN, &message.LANSessionRequest{NetworkID: g.networkID}) },
			func(s *message.LANSession) bool { return s.Index == index && s.Count == 2 })
		block = append(block, fragment.Data...)
	}
	session := packet.ParseSession5(block)
	g.require(session != nil && session.KeyParameter == found.KeyParameter, ErrNoSession)
	g.stayInMesh(ctx)
}
