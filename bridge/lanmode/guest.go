package lanmode

import (
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// joiner is what a lanGuest keeps for a wireless station.
type joiner struct {
	// These follow one another: the host has answered its host request, it has spoken to the host, the host has seated
	// it in the mesh, and has then sent it the session.
	located, connecting, meshed, informed bool
	askAt                                 time.Time
	session                               message.Assembly
	// acknowledged is the last of our Local Protocol's updates that it has.
	acknowledged uint32
	// meshSent is the last id in the host's window to it on the mesh's port.
	meshSent uint32
}

// lanGuest is our role when the game hosts in LAN mode: we join it in the name of each wireless station.
type lanGuest struct {
	*crossing
	herald
	// links counts those that Join has given out. The Medium's joining guards it.
	links int
	// mesh is the host's latest table, and described the sequence of its latest session, if there has been one.
	mesh      *message.MeshTable
	described *uint16
}

// stranger does nothing: another guest is known by the host's table.
func (*lanGuest) stranger(netip.AddrPort, message.Message) {}

func (g *lanGuest) notice(from, to *station, m message.Message) {
	switch m := m.(type) {
	case *message.LocalAck:
		if m.Sequence == g.sequence {
			from.acknowledged = m.Sequence
		}
	case *message.LANHost:
		if from == g.host && m.NetworkID == g.networkIDs[wired] && !to.located {
			to.located, to.askAt, g.host.id = true, time.Time{}, m.Location.ID
			g.proclaim()
		}
	case *message.LANSession:
		if from == g.host {
			g.inform(to, m)
		}
	}
}

func (g *lanGuest) inform(to *station, fragment *message.LANSession) {
	s := packet.ParseSession5(to.session.Add(fragment.Sequence, fragment.Index, fragment.Count, fragment.Data))
	if s == nil {
		return
	}
	if to.informed = to.meshed; g.described == nil || int16(fragment.Sequence-*g.described) > 0 {
		g.described = &fragment.Sequence
		_ = g.table.Update(func(n *ldn.Network) { g.medium.describe(n, s) }) // With data that does not fit, the last stays.
	}
}

func (g *lanGuest) observe(from, to *station, m message.Message) message.Message {
	if to == g.host {
		from.connecting = true
	}
	if from != g.host {
		g.observeGuest(m)
		return nil
	}
	switch m := m.(type) {
	case *message.MeshJoinResponse:
		if m.Stations > 0 {
			to.meshed = true
			g.adopt(m.MeshTable)
		}
	case *message.MeshUpdate:
		g.adopt(m.MeshTable)
	}
	return g.observeHost(to, m)
}

// adopt makes the network's wired members those of the host's mesh.
func (g *lanGuest) adopt(mesh message.MeshTable) {
	if mesh.FragmentCount > 1 || g.mesh != nil && int32(mesh.Counter-g.mesh.Counter) < 0 {
		return
	}
	mesh.Entries = slices.Clone(mesh.Entries) // They are about to be rewritten.
	g.mesh = &mesh
	for _, s := range g.at(wired) {
		if s != g.host && !slices.ContainsFunc(mesh.Entries, func(e message.MeshEntry) bool { return g.locate(&e.Location, wired) == s }) {
			_ = g.table.Kick(s.member.MAC) // It fails only once the network is closed.
			g.remove(func(other *station) bool { return other == s })
		}
	}
	for _, e := range mesh.Entries {
		// A location with the id of a console in local wireless, and our address, is of a guest that has just left us.
		address := e.Location.Private
		isOurs := address.Addr() == g.medium.subnet.Address.Addr() && e.Location.Constant != packet.LANStationIDs(address).Constant
		if g.locate(&e.Location, wired) != nil || !g.medium.isStation(address) || isOurs {
			continue
		}
		var member ldn.Member
		var full error
		if g.table.Update(func(n *ldn.Network) { member, full = seatWired(n, address) }) == nil && full == nil {
			g.addWired(member, address, g.table).id.Constant = e.Location.Constant
		}
	}
}

func (g *lanGuest) tend() {
	awaited := false
	for _, s := range g.at(wireless) {
		awaited = awaited || !s.located || s.connecting
		switch {
		case !s.located && due(&s.askAt, retryPeriod):
			g.announce(s, &message.LANHostRequest{NetworkID: g.networkIDs[wired]})
		case s.meshed && !s.informed && due(&s.askAt, retryPeriod):
			g.tell(s, g.host.lan, &message.LANSessionRequest{NetworkID: g.networkIDs[wired]})
		}
	}
	if !awaited { // A host owes nothing to a seat whose player has not come.
		g.host.heard = time.Now()
	}
	if time.Since(g.host.heard) >= silenceLimit {
		g.advance(migrating)
	}
	g.proclaim()
}
