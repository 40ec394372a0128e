package console

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

func (g *game) party() message.Party {
	return message.Party{Token: [32]byte{g.token}, Participants: 1, Players: []message.Player{{ID: [16]byte{7: 1}, Name: packet.Name{Encoding: 1, Bytes: "Console"}}}}
}

func (g *game) checkParty(p *message.Party) {
	g.require(p.Token == [32]byte{g.token} && p.Participants == 1 && len(p.Players) == 1 && p.Players[0].Name.Bytes != "", ErrIntroduction)
}

// tellStatus repeats the status until it is acknowledged.
func (g *game) tellStatus(sequence uint32, migrating bool, limit time.Duration, rule error) {
	nodes := append([]message.Node{{Address: g.ownAddress}, {Address: g.peerAddress, Ranking: 1}}, slices.Repeat([]message.Node{message.EmptyNode}, g.slots-2)...)
	expect(g, limit, rule, func() {
		g.say(message.Net, &message.NetStatus{Sequence: sequence, Host: g.own, NetworkID: uint64(g.networkID), Open: 1, Migrating: migrating, Nodes: nodes})
	}, func(a *message.NetStatusAck) bool { return a.Sequence == sequence })
}

func (g *game) hostNet(ctx context.Context, n ldn.Network) {
	g.tellStatus(2, false, 9*time.Second, ErrNoNoticeAck)
	join, _ := expect[message.SessionJoin](g, 8*time.Second, ErrHandshake, nil, nil)
	g.peer = join.Source
	g.require(join.Host == g.own && g.peer.Variable > 1 && join.Address == g.peerAddress, ErrIdentity)
	g.require(slices.Equal(join.Protocols, g.versions()) && (g.family == packet.V11 || join.AppVersion == g.appVersion), ErrProtocols)
	g.checkParty(&join.Party)
	// A searching Arceus never answers a join. The others seat their member, and then hand over.
	if !g.Searching || !g.routed {
		g.seatJoiner(join)
	}
	if !g.Searching {
		header, data := n.AppData[:0x5c], n.AppData[0x5c:]
		g.demand(ErrNoProperty, patience, true)
		g.every(500*time.Millisecond, func() {
			if !g.duties[ErrNoProperty].met {
				g.say(message.Net, &message.NetProperty{Sequence: 1, NetworkID: uint64(g.networkID), Stations: 2, Slots: uint16(g.slots), Open: 1, Flag: 1, Header: header, GameData: data})
			}
		})
		if !g.stay(ctx, func() bool { return has[*message.SessionLeave](g) }) {
			expect(g, 0, ErrParting, nil, func(m *message.SessionLeave) bool { return m.Source == g.peer && m.Address == g.peerAddress })
			g.say(message.Session, &message.SessionLeaveResponse{Random: rand.Uint32(), Leaver: g.peer})
			return
		}
	}
	expect(g, 5*time.Second, ErrMigration, func() {
		g.say(message.Session, &message.SessionMigration{Host: g.own, Address: g.ownAddress, Next: g.peer, Tail: 1})
	}, func(a *message.SessionMigrationAck) bool {
		return *a == message.SessionMigrationAck{Source: g.peer, Host: g.own}
	})
	g.tellStatus(3, true, 4*time.Second, ErrMigration)
	g.callToLeave(4*time.Second, message.Net, &message.NetMigration{})
}

// seatJoiner sends the update before the response, as Scarlet does, and for FireRed no response, as its Mystery Gift host does.
func (g *game) seatJoiner(join *message.SessionJoin) {
	place := message.Place{Route: 1, Index: 1, JoinOrder: 1}
	update := message.NewSessionUpdate(g.firstUpdate, g.own, []message.SessionStation{
		{ID: g.own, Address: g.ownAddress, Party: g.party()}, {ID: g.peer, Address: g.peerAddress, Place: place, Party: join.Party},
	})
	expect(g, patience, ErrHandshake, func() {
		for _, fragment := range g.dialect.Fragments(update, map[bool]int{false: 1000, true: 100}[g.token != 0]) {
			g.say(message.Session, fragment)
		}
		if g.Title.Key != "frlg" {
			g.say(message.Session, &message.SessionJoinResponse{Status: 1, Host: g.own, Joiner: g.peer, Place: place, Sequence: g.firstUpdate})
		}
	}, func(a *message.SessionUpdateAck) bool {
		return a.Constant == g.peer.Constant && a.Sequence == g.firstUpdate && (g.family == packet.V11 || a.ListSequence == 1)
	})
}

func (g *game) joinNet(ctx context.Context) {
	status, _ := expect[message.NetStatus](g, 8*time.Second, ErrNoNotice, nil, nil)
	if g.peer = status.Host; g.own.Variable == g.peer.Variable {
		g.own.Variable ^= 1
	}
	g.require(len(status.Nodes) == g.slots, ErrSlots)
	g.require(status.NetworkID == uint64(g.networkID) && g.peer.Variable > 1 && status.Sequence >= 2 &&
		slices.Contains(status.Nodes, message.Node{Address: g.ownAddress, Ranking: 1}), ErrIdentity)
	g.enterSession()
	if g.secondUpdate != 0 {
		g.demand(ErrNoUpdate, g.secondUpdate+time.Second, true)
	}
	if g.property {
		g.demand(ErrNoProperty, patience, true)
		if i := find[*message.NetProperty](g, nil); i >= 0 {
			g.acknowledge(g.inbox[i].Message)
		}
	}
	if g.stay(ctx, func() bool { return has[*message.SessionMigration](g) }) {
		expect(g, 2*time.Second, ErrParting, func() {
			g.say(message.Session, &message.SessionLeave{Random: rand.Uint32(), Source: g.own, Address: g.ownAddress})
		}, func(m *message.SessionLeaveResponse) bool { return m.Leaver == g.own })
		return
	}
	expect(g, 0, ErrParting, nil, func(m *message.SessionMigration) bool {
		return m.Next == g.own && m.Host == g.peer && m.Address == g.peerAddress
	})
	expect(g, 5*time.Second, ErrParting, func() {
		g.say(message.Session, &message.SessionMigrationAck{Source: g.own, Host: g.peer})
	}, func(s *message.NetStatus) bool { return s.Migrating && s.Sequence > status.Sequence })
	expect[message.NetMigration](g, 4*time.Second, ErrParting, nil, nil)
}

func (g *game) enterSession() {
	request := func() {
		g.say(message.Session, &message.SessionJoin{
			Protocols: g.versions(), AppVersion: g.Title.AppVersion, Random: rand.Uint32(), Source: g.own, Host: g.peer, Address: g.ownAddress, Party: g.party(),
		})
	}
	g.await(8*time.Second, ErrHandshake, 500*time.Millisecond, request, func() bool { return has[*message.SessionUpdate](g) || has[*message.SessionJoinResponse](g) })
	// FireRed, given only the update, leaves after 3 s.
	response, size := expect[message.SessionJoinResponse](g, 3*time.Second, ErrJoinResponse, request, nil)
	g.require(response.Status != 3 && response.Status != 4, ErrProtocols)
	g.require(has[*message.SessionJoinAck](g) == g.joinAck, ErrJoinAck)
	wanted := map[bool]int{false: 37, true: 41}[g.family == packet.V11] + 2*int(flagIf(g.routed))
	g.require(size == wanted && response.Status == 1 && response.Index == 1 && response.JoinOrder == 1 && response.Sequence == g.firstUpdate &&
		response.Route == uint16(flagIf(g.routed)), ErrJoinResponse)
	g.require(response.Host == g.peer && response.Joiner == g.own, ErrIdentity)
	update, _ := expect(g, 8*time.Second, ErrHandshake, request, func(u *message.SessionUpdate) bool { return u.Sequence >= response.Sequence })
	if g.require(len(update.Stations) == 2 && update.Stations[0].ID == g.peer && update.Stations[1].ID == g.own, ErrIdentity); g.broken == nil {
		g.checkParty(&update.Stations[0].Party)
		g.require(slices.Equal(update.Stations[1].Players, g.party().Players), ErrIntroduction)
	}
}
