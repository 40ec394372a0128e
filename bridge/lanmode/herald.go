package lanmode

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

// phase is how far a host on the LAN has come in leaving, as a host in local wireless would show it.
type phase int

const (
	staying phase = iota
	// handingOver lasts while the guests answer its start of migration.
	handingOver
	// migrating is told in the Local Protocol's table, and then calling tells the guests to leave the network.
	migrating
	calling
	gone
)

// phaseLimits is the longest that each lasts. The first is a console's own.
var phaseLimits = [gone + 1]time.Duration{handingOver: 5 * time.Second, migrating: 2 * time.Second, calling: 2 * time.Second}

const callPeriod = 300 * time.Millisecond

// herald is the Local Protocol that we run in the name of a host on the LAN.
type herald struct {
	sequence, networkID uint32
	nodes               []message.Node
	phase               phase
	phaseEnd, callAt    time.Time
}

// advance moves on to a phase, unless that has been reached.
func (h *herald) advance(to phase) {
	if to <= h.phase {
		return
	}
	if h.phase, h.phaseEnd = to, time.Now().Add(phaseLimits[to]); to == migrating {
		h.sequence++
	}
}

// proclaim sends what the Local Protocol has due.
func (g *lanGuest) proclaim() {
	nodes := slices.Repeat([]message.Node{message.EmptyNode}, message.LocalNodes)
	for i, s := range g.stations[:min(len(g.stations), len(nodes))] {
		nodes[i] = message.Node{Address: s.address(wireless), Ranking: uint8(i)}
	}
	if !slices.Equal(nodes, g.nodes) {
		g.nodes, g.sequence = nodes, g.sequence+1
	}
	if g.phase != staying && time.Now().After(g.phaseEnd) {
		g.advance(g.phase + 1)
	}
	owed := slices.ContainsFunc(g.at(wireless), func(s *station) bool { return s.located && s.acknowledged != g.sequence })
	if g.phase == migrating && !owed {
		g.advance(calling)
	}
	switch {
	case g.phase == gone, g.phase == calling && len(g.at(wireless)) == 0:
		g.table.Close()
	case g.phase == calling:
		if due(&g.callAt, callPeriod) {
			g.announce(g.host, &message.LocalEnd{Type: message.LocalMigration})
		}
	case owed:
		g.announce(g.host, &message.LocalUpdate{
			Sequence: g.sequence, NetworkID: g.networkID, Host: g.idOf(g.host, wireless), HostServiceVariable: g.host.derived(wireless).ServiceVariable,
			AllowParticipation: true, Nodes: nodes, Migrating: g.phase == migrating,
		})
	}
}

// observeGuest ends the handing over soon after the answer that completes it, which needs time for its acknowledgement.
func (g *lanGuest) observeGuest(m message.Message) {
	if _, succeeds := m.(*message.MeshUpdate); succeeds && g.phase == handingOver && time.Until(g.phaseEnd) > retryPeriod {
		g.phaseEnd = time.Now().Add(retryPeriod)
	}
}

// observeHost notices that the host is leaving. In LAN mode it says so with a message that no console in local wireless
// has been seen to get, so the one that such a console expects takes its place in the window.
func (g *lanGuest) observeHost(to *station, m message.Message) message.Message {
	segment, windowed := m.(*message.Segment)
	if windowed {
		data, err := segment.Content()
		if err != nil || segment.Flags&message.FlagData == 0 {
			return nil
		}
		to.meshSent = max(to.meshSent, segment.Sequence)
		m, _ = g.dialect.Parse(message.Mesh, 0, data) // What cannot be read crosses as it is.
	}
	other, _ := m.(*message.Other)
	_, migrates := m.(*message.MeshMigration)
	switch {
	case migrates, other != nil && other.Type == message.MeshDestroy:
		g.advance(handingOver)
	case other != nil && other.Type == message.MeshMultiMigration:
		g.advance(handingOver)
		if !windowed { // Which port it has is not published.
			segment = &message.Segment{Sequence: to.meshSent + 1, Pending: to.meshSent + 1}
			if to.meshSent == 0 {
				segment.Flags = message.FlagOpening
			}
		}
		segment.Flags = segment.Flags&message.FlagOpening | message.FlagData | message.FlagStart | message.FlagEnd
		segment.Data = g.dialect.Append(nil, g.migration())
		return segment
	}
	return nil
}

// migration names the guest with the lowest index as the next host.
func (g *lanGuest) migration() *message.MeshMigration {
	m := &message.MeshMigration{NextIndex: 1}
	if g.mesh != nil {
		m.HostIndex, m.NextIndex = g.mesh.HostIndex, message.NoIndex
		for _, e := range g.mesh.Entries {
			if e.Index != m.HostIndex {
				m.NextIndex = min(m.NextIndex, e.Index)
			}
		}
	}
	return m
}
