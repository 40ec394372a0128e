package console

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// swordHistory begins the play history key of every Sword.
const swordHistory = "\x00\x01\x01\x02\x01\x01"

var meshLane = lane{message.Mesh, message.MeshWindowPort}

func (g *game) location() message.Location {
	return message.NewLocation(g.ownAddress, g.own, g.ownIDs.ServiceVariable)
}

func (g *game) greeting() message.Greeting {
	player := message.PlayerInfo{Name: packet.Name{Encoding: 1, Bytes: "Console"}, Language: 3}
	if g.fixedName != "" {
		player.Account, player.Name.Bytes = player.Name, g.fixedName
	}
	if g.family == packet.V4 {
		copy(player.HistoryKey[:], swordHistory)
	}
	return message.Greeting{
		Target: g.peer, Protocols: g.versions(), Location: g.location(), AckID: rand.Uint32(),
		Introduction: message.Introduction{NetworkID: g.networkID, PlayerCount: 1, Participants: 1, Players: []message.PlayerInfo{player}},
	}
}

// insist repeats a message until it is acknowledged, which must be before the peer's next step, if that is of type Next.
func insist[Next message.Message](g *game, protocol message.Protocol, m message.Message, ackID uint32) {
	isAck := func(a *message.StationAck) bool { return a.AckID == ackID }
	g.await(patience, ErrHandshake, 500*time.Millisecond, func() { g.say(protocol, m) }, func() bool { return find(g, isAck) >= 0 })
	g.require(!has[Next](g) || find[Next](g, nil) > find(g, isAck), ErrAckOrder)
}

func (g *game) checkLocation(l *message.Location) {
	g.require(l.ID == g.peer && l.Constant == g.peerIDs.Constant && l.Variable > 1 && l.ServiceVariable == g.peerIDs.ServiceVariable && l.Private == g.peerAddress, ErrIdentity)
}

func (g *game) checkRequest(r *message.ConnectionRequest) {
	g.checkLocation(&r.Location)
	g.require(r.Target.Constant == g.own.Constant && (r.Target == g.own || g.family != packet.V9 && !r.Inverse), ErrIdentity)
	g.require(slices.Equal(r.Protocols, g.versions()) && (r.Version == 9 || g.family == packet.V9), ErrProtocols)
}

func (g *game) expectResponse(repeat func()) {
	r, size := expect[message.ConnectionResponse](g, patience, ErrHandshake, repeat, nil)
	g.require(r.Result == 0 && slices.Equal(r.Protocols, g.versions()), ErrProtocols)
	g.require(r.Target == g.own && r.NetworkID == g.networkID, ErrIdentity)
	g.require(size == map[bool]int{false: 840, true: 949}[g.family == packet.V9] && r.PlayerCount == 1 && len(r.Players) == 1 &&
		(g.fixedName == "" || r.Players[0].Name.Bytes == g.fixedName) &&
		(g.family != packet.V4 || string(r.Players[0].HistoryKey[:6]) == swordHistory), ErrIntroduction)
}

func (g *game) table(counter uint32, peer message.Location) message.MeshTable {
	entries := []message.MeshEntry{{Location: g.location(), Index: g.ownIndex}, {Location: peer, Index: g.peerIndex, JoinOrder: 1}}
	return message.MeshTable{Stations: 2, HostIndex: g.ownIndex, FragmentCount: 1, Counter: counter, Entries: entries}
}

// announce broadcasts the update session until it is acknowledged.
func (g *game) announce(sequence uint32, migrating bool, rule error) {
	update := &message.LocalUpdate{
		Sequence: sequence, NetworkID: 0x1234, Host: g.own, HostServiceVariable: g.ownIDs.ServiceVariable, AllowParticipation: true, Migrating: migrating,
		Nodes: append([]message.Node{{Address: g.ownAddress}, {Address: g.peerAddress, Ranking: 1}}, slices.Repeat([]message.Node{message.EmptyNode}, 6)...),
	}
	g.await(patience, rule, 100*time.Millisecond, func() { g.say(message.Local, update) }, func() bool {
		return find(g, func(a *message.LocalAck) bool { return a.Sequence == sequence }) >= 0
	})
}

func (g *game) hostLocal(ctx context.Context) {
	if g.announce(2, false, ErrNoNoticeAck); g.hostMesh(ctx) {
		g.announce(3, true, ErrMigration)
		g.callToLeave(patience, message.Local, &message.LocalEnd{Type: 0x13})
	}
}

func (g *game) callToLeave(limit time.Duration, protocol message.Protocol, call message.Message) {
	g.await(limit, ErrMigration, 300*time.Millisecond, func() { g.say(protocol, call) }, func() bool { return !g.present() })
}

// hostMesh seats the peer and plays. It reports whether it is we who leave.
func (g *game) hostMesh(ctx context.Context) bool {
	request, _ := expect[message.ConnectionRequest](g, patience, ErrHandshake, nil, nil)
	g.peer = request.Location.ID
	if g.checkRequest(request); g.family != packet.V9 {
		inverse := &message.ConnectionRequest{ConnectionID: 0xde, Version: 9, Inverse: true, InverseID: request.ConnectionID, Greeting: g.greeting()}
		insist[*message.ConnectionResponse](g, message.Station, inverse, inverse.AckID)
		g.expectResponse(nil)
	}
	response := &message.ConnectionResponse{Greeting: g.greeting()}
	insist[*message.MeshJoin](g, message.Station, response, response.AckID)
	expect(g, patience, ErrHandshake, nil, func(j *message.MeshJoin) bool { return j.Index == 253 })
	seat := &message.MeshJoinResponse{MeshTable: g.table(0, request.Location), JoinerIndex: 1, MaxActive: uint8(g.slots), MaxTotal: 8, AckID: rand.Uint32()}
	insist[*message.MeshLeave](g, message.Mesh, seat, seat.AckID)
	g.every(g.meshPeriod, func() { g.say(message.Mesh, &message.MeshUpdate{MeshTable: g.table(1, request.Location)}) })
	if g.stay(ctx, func() bool { return has[*message.MeshLeave](g) }) {
		g.migrate()
		return true
	}
	expect(g, 0, ErrParting, nil, func(m *message.MeshLeave) bool { return m.Index == 1 })
	expect[message.DisconnectRequest](g, 5*time.Second, ErrParting, func() { g.say(message.Mesh, &message.MeshLeaveResponse{}) }, nil)
	g.say(message.Station, &message.DisconnectResponse{})
	return false
}

func (g *game) migrate() {
	g.inbox = nil
	start := []byte{0x44, 0, 1}
	if g.lan && g.Gateway {
		start = []byte{0x49, 0, 0, 0} // Only its type is published.
	}
	g.sendReliably(meshLane, start)
	g.await(4*time.Second, ErrNoWindowAck, 0, nil, func() bool { return g.window(meshLane).acked == 1 })
	if g.family != packet.V4 {
		expect(g, 5*time.Second, ErrMigration, nil, func(m *message.MeshMigrationResponse) bool { return m.Index == 1 })
		return
	}
	expect(g, 5*time.Second, ErrMigration, nil, func(m *message.MeshMigrationFinish) bool { return m.HostIndex == 1 && m.Success })
	expect(g, 5*time.Second, ErrMigration, nil, func(m *message.MeshUpdate) bool { return m.HostIndex == 1 })
	g.require(!has[*message.MeshMigrationResponse](g), ErrMigration)
}

func (g *game) joinLocal(ctx context.Context) {
	update, _ := expect(g, patience, ErrNoNotice, nil, func(u *message.LocalUpdate) bool {
		return u.Nodes[0].Address == g.peerAddress && u.Nodes[1] == message.Node{Address: g.ownAddress, Ranking: 1} && u.AllowParticipation
	})
	g.peer = update.Host
	g.require(g.peer.Constant == g.peerIDs.Constant && update.HostServiceVariable == g.peerIDs.ServiceVariable, ErrIdentity)
	if g.enterMesh(); !g.stayInMesh(ctx) {
		expect(g, patience, ErrParting, nil, func(u *message.LocalUpdate) bool { return u.Migrating && u.Sequence > update.Sequence })
		expect[message.LocalEnd](g, patience, ErrParting, nil, nil)
	}
}

func (g *game) enterMesh() {
	request := &message.ConnectionRequest{ConnectionID: 0x5a, Version: 9, Greeting: g.greeting()}
	if g.family == packet.V9 {
		g.expectResponse(func() { g.say(message.Station, request) })
	} else {
		insist[*message.ConnectionRequest](g, message.Station, request, request.AckID)
		inverse, _ := expect[message.ConnectionRequest](g, patience, ErrHandshake, nil, nil)
		g.checkRequest(inverse)
		g.require(inverse.Inverse && inverse.InverseID == request.ConnectionID, ErrIdentity)
		response := &message.ConnectionResponse{Greeting: g.greeting()}
		insist[*message.ConnectionResponse](g, message.Station, response, response.AckID)
		g.expectResponse(nil)
	}
	join := &message.MeshJoin{Index: 253, AckID: rand.Uint32()}
	insist[*message.MeshJoinResponse](g, message.Mesh, join, join.AckID)
	seat, _ := expect[message.MeshJoinResponse](g, patience, ErrHandshake, nil, nil)
	if g.require(len(seat.Entries) == 2 && seat.JoinerIndex == 1 && seat.HostIndex == 0 && seat.Entries[1].Location == g.location(), ErrJoinResponse); g.broken == nil {
		g.checkLocation(&seat.Entries[0].Location)
		g.require(int(seat.MaxActive) == g.slots && seat.MaxTotal == 8, ErrSlots)
	}
}

// stayInMesh plays, and reports whether it is we who leave.
func (g *game) stayInMesh(ctx context.Context) bool {
	g.demand(ErrNoUpdate, patience, false)
	if g.stay(ctx, func() bool { return has[*message.MeshMigration](g) }) {
		g.sendReliably(meshLane, []byte{4, 1})
		expect(g, 5*time.Second, ErrParting, nil, func(m *message.MeshLeaveResponse) bool { return m.HostIndex == 0 })
		g.require(g.window(meshLane).acked == 1, ErrNoWindowAck)
		expect[message.DisconnectResponse](g, 4*time.Second, ErrParting, func() { g.say(message.Station, &message.DisconnectRequest{}) }, nil)
		return true
	}
	expect(g, 0, ErrParting, nil, func(m *message.MeshMigration) bool { return *m == message.MeshMigration{NextIndex: 1} })
	if g.family == packet.V4 {
		g.sendReliably(meshLane, []byte{0x41, 1, 1})
		g.await(4*time.Second, ErrNoWindowAck, 0, nil, func() bool { return g.window(meshLane).acked == 1 })
		alone := &message.MeshUpdate{MeshTable: message.MeshTable{
			Stations: 1, HostIndex: 1, FragmentCount: 1, Counter: 2, Entries: []message.MeshEntry{{Location: g.location(), Index: 1}},
		}}
		g.say(message.Mesh, alone)
		g.every(500*time.Millisecond, func() { g.say(message.Mesh, alone) })
	} else {
		g.say(message.Mesh, &message.MeshMigrationResponse{Index: 1})
	}
	return false
}
