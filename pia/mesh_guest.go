package pia

import (
	"fmt"
	"slices"
	"time"

	"airbridge/pia/message"
)

const (
	// meetingDelay is how long a newcomer leaves it to the others to connect to it.
	meetingDelay = 3 * time.Second
	// disconnections is how often a console asks for one.
	disconnections = 8
	// migrationLimit is the longest that a console takes to leave. In LAN mode nothing marks the end, so we stay only for our answer to arrive.
	migrationLimit, lanMigrationLimit = 25 * time.Second, 2 * time.Second
)

type meshGuest struct {
	mesh
	seeker
	asked   bool
	counter uint32
	// succeeding says that we are the next host, and send our table at updateAt.
	succeeding bool
	updateAt   time.Duration
	// The host's answers to our leaving.
	released, disconnected bool
}

func newMeshGuest(e *engine) *meshGuest { return &meshGuest{mesh: newMesh(e)} }

func (g *meshGuest) handle(p *peer, m message.Message) Drop {
	switch m := m.(type) {
	case *message.ConnectionRequest:
		return g.onRequest(p, m)
	case *message.ConnectionResponse:
		drop, err := g.onResponse(p, m)
		if err != nil && p == g.host && !g.seated {
			g.end(err)
		}
		return drop
	case *message.StationAck:
		p.mesh.acknowledged(m)
		return ""
	case *message.DisconnectResponse:
		g.disconnected = g.disconnected || g.leaving && p == g.host
		return ""
	case *message.DisconnectRequest:
		if g.send(p, classParting, message.Station, &message.DisconnectResponse{}); p == g.host {
			g.end(ErrKicked)
		}
		return ""
	case *message.LocalAck, *message.LANKeepAlive, *message.LANHostRequest, *message.LANSessionRequest,
		*message.MeshMigrationResponse, *message.MeshMigrationFinish:
		return "" // Other guests' words, which need no answer.
	}
	if p != g.host {
		return DropUnexpected
	}
	return g.fromHost(m)
}

func (g *meshGuest) fromHost(m message.Message) Drop {
	switch m := m.(type) {
	case *message.MeshJoinResponse:
		return g.onJoinResponse(m)
	case *message.MeshUpdate:
		return g.onUpdate(m)
	case *message.MeshMigration:
		return g.onMigration(m)
	case *message.MeshLeaveResponse:
		g.released = g.leaving && m.HostIndex == g.host.index
	case *message.Other:
		switch m.Type {
		case message.MeshKick:
			g.end(ErrKicked)
		case message.MeshDestroy, message.MeshMultiMigration:
			g.end(ErrHostLeft)
		default:
			return DropUnexpected
		}
	default:
		return g.onNotice(m)
	}
	return ""
}

func (g *meshGuest) onJoinResponse(m *message.MeshJoinResponse) Drop {
	switch {
	case m.Stations == 0 && !g.seated:
		g.end(fmt.Errorf("%w: it is full or closed (reason %d)", ErrRefused, m.Reason))
	case !slices.ContainsFunc(m.Entries, func(e message.MeshEntry) bool { return e.Index == m.JoinerIndex && e.Location.ID == g.id }):
		return DropNotForUs
	default:
		g.acknowledge(g.host, m.AckID)
		if settleAll[*message.MeshJoin](&g.host.mesh); !g.seated {
			return g.follow(&m.MeshTable, g.now+meetingDelay)
		}
	}
	return ""
}

func (g *meshGuest) onUpdate(m *message.MeshUpdate) Drop {
	switch {
	case !g.seated || int32(m.Counter-g.counter) < 0:
		return DropUnexpected
	case m.Counter == g.counter:
		return ""
	case m.FragmentCount <= 1 && !slices.ContainsFunc(m.Entries, func(e message.MeshEntry) bool { return e.Location.ID == g.id }):
		if g.released = g.leaving; !g.leaving {
			g.end(ErrKicked)
		}
		return ""
	}
	return g.follow(&m.MeshTable, g.now)
}

// follow adopts the host's table. We connect at a time to those that are new in it.
func (g *meshGuest) follow(t *message.MeshTable, connectAt time.Duration) Drop {
	table := make([]seatEntry, len(t.Entries))
	for i, e := range t.Entries {
		table[i] = seatEntry{e.Location.ID, e.Index, e.Location.Private}
	}
	if t.FragmentCount > 1 { // Only more than MaxStations would need that.
		return DropMalformed
	}
	peers := g.adopt(table)
	if peers == nil {
		return DropMalformed
	}
	for i, p := range peers {
		if p != nil {
			p.mesh.location, p.mesh.connectAt = t.Entries[i].Location, connectAt
		}
	}
	g.counter = t.Counter
	g.seat(g.host)
	g.seatConnected()
	return ""
}

func (g *meshGuest) seatConnected() {
	for _, p := range g.peers {
		if p.listed() && p.mesh.connected {
			g.seat(p)
		}
	}
}

func (g *meshGuest) onMigration(m *message.MeshMigration) Drop {
	if !g.seated || g.succeeding || m.HostIndex != g.host.index {
		return DropUnexpected
	}
	if g.network.LAN != nil {
		g.hostLeaves(ErrHostLeft, lanMigrationLimit)
	}
	g.hostLeaves(ErrHostLeft, migrationLimit)
	// Sword shows an error if its successor sends a response, or finishes without a table after it.
	g.succeeding = g.family.finishes && m.NextIndex == g.index
	for _, p := range g.where(isSeated) {
		switch {
		case g.succeeding:
			g.sendInMeshWindow(p, &message.MeshMigrationFinish{HostIndex: g.index, Success: true})
		case g.family.finishes && p.index == m.NextIndex, !g.family.finishes && p == g.host:
			g.send(p, classDirect, message.Mesh, &message.MeshMigrationResponse{Index: g.index})
		}
	}
	return ""
}

func (g *meshGuest) tend() {
	g.seek()
	if g.host.mesh.connected && !g.asked {
		g.asked = true
		r := &message.MeshJoin{Index: message.NoIndex}
		g.insist(g.host, message.Mesh, r, &r.AckID)
	}
	for _, p := range g.peers {
		switch gaveUp := g.repeat(p); {
		case p == g.host && !g.seated && gaveUp:
			g.end(ErrNoAnswer)
		case p != g.host && p.listed() && !p.mesh.connected && g.due(&p.mesh.connectAt, silenceLimit):
			p.mesh = meshPeer{location: p.mesh.location, connectAt: p.mesh.connectAt}
			g.request(p, false)
		}
	}
	if g.seatConnected(); g.succeeding && g.due(&g.updateAt, retryPeriod) {
		g.update(g.counter + 1)
	}
}

func (g *meshGuest) farewell() []stage {
	return []stage{
		{
			limit: partingLimit, done: func() bool { return g.released || g.cause != nil },
			begin: func() { g.sendInMeshWindow(g.host, &message.MeshLeave{Index: g.index}) },
		},
		{
			limit: disconnections * retryPeriod, done: func() bool { return g.disconnected || g.cause != nil }, period: retryPeriod,
			repeat: func() {
				for _, p := range g.where(isSeated) {
					g.send(p, classParting, message.Station, &message.DisconnectRequest{})
				}
			},
		},
	}
}
