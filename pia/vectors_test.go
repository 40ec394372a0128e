package pia

import (
	"bytes"
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/pia/internal/sessionvec"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

var (
	titleWords = map[string]string{
		"Let's Go": "lgpe", "Sword": "swsh", "Shield": "swsh", "Diamond": "bdsp", "Pearl": "bdsp", "Arceus": "pla",
		"Scarlet": "sv", "Violet": "sv", "Z-A": "za", "FireRed": "frlg", "LeafGreen": "frlg",
	}
	parts = map[string]int{"host": hostPart, "requester": hostPart, "joiner": guestPart, "responder": guestPart}
)

type step struct {
	sessionvec.Message
	part   int
	parsed message.Message
}

// actor is what an exchange shows of a station: all that it drew at random, or that its user gave.
type actor struct {
	id           message.ID
	address      netip.AddrPort
	location     *message.Location
	introduction *message.Introduction
	party        *message.Party
	protocols    []message.Version
	connectionID uint8
	firstAckID   uint32
	random       uint32
}

type cast struct {
	actors                          [2]actor
	networkID, localID, localNumber uint32
	appVersion                      uint16
	lan                             bool
}

func (a *actor) at(l *message.Location) { a.location, a.id, a.address = l, l.ID, l.Private }

// learn5 takes from a message of Pia 5. An early handshake has two acknowledged messages before the mesh's, and a late one has one.
func (c *cast) learn5(s step) {
	own, other, host, guest := &c.actors[s.part], &c.actors[1-s.part], &c.actors[hostPart], &c.actors[guestPart]
	early := uint32(0)
	if s.Family < packet.V9 {
		early = 1
	}
	greet := func(g *message.Greeting, before uint32) {
		if other.id, own.protocols, own.firstAckID = g.Target, g.Protocols, g.AckID-before; g.Location.Constant != 0 {
			own.at(&g.Location)
		}
		if g.Players != nil {
			own.introduction = &g.Introduction
		}
	}
	seats := func(t *message.MeshTable) {
		host.at(&t.Entries[0].Location)
		guest.at(&t.Entries[len(t.Entries)-1].Location)
	}
	switch m := s.parsed.(type) {
	case *message.LocalUpdate:
		host.at(new(message.NewLocation(m.Nodes[0].Address, m.Host, m.HostServiceVariable)))
		guest.address, c.localID, c.localNumber = m.Nodes[1].Address, m.NetworkID, m.Sequence
	case *message.LANHostRequest:
		c.lan, c.networkID = true, m.NetworkID
	case *message.LANHost:
		c.lan, c.networkID = true, m.NetworkID
		host.at(&m.Location)
	case *message.ConnectionRequest:
		if own.connectionID = m.ConnectionID; m.Inverse {
			other.connectionID = m.InverseID
		}
		greet(&m.Greeting, 0)
	case *message.ConnectionResponse:
		greet(&m.Greeting, early)
	case *message.MeshJoin:
		own.firstAckID = m.AckID - 1 - early
	case *message.MeshJoinResponse:
		own.firstAckID = m.AckID - 1 - early
		seats(&m.MeshTable)
	case *message.MeshUpdate:
		seats(&m.MeshTable)
	}
}

func (c *cast) learn6(s step) {
	host, guest := &c.actors[hostPart], &c.actors[guestPart]
	switch m := s.parsed.(type) {
	case *message.RoundTrip:
		if requester := &c.actors[1-s.part]; m.Response {
			requester.id.Variable = cmp.Or(m.Target, uint32(m.Requester), requester.id.Variable)
		}
	case *message.NetStatus:
		host.id, host.address, guest.address, c.networkID = m.Host, m.Nodes[0].Address, m.Nodes[1].Address, uint32(m.NetworkID)
	case *message.SessionJoin:
		host.id, c.appVersion = m.Host, m.AppVersion
		guest.id, guest.address, guest.party, guest.protocols, guest.random = m.Source, m.Address, &m.Party, m.Protocols, m.Random
	case *message.SessionJoinResponse:
		host.id, guest.id, host.random = m.Host, m.Joiner, m.Random
	case *message.SessionUpdate:
		for part, station := range m.Stations[:2] {
			a := &c.actors[part]
			a.id, a.address, a.party = station.ID, station.Address, &station.Party
		}
	case *message.SessionLeave:
		guest.id, guest.address, guest.random = m.Source, m.Address, m.Random
	case *message.SessionMigration:
		host.id, host.address, guest.id = m.Host, m.Address, m.Next
	}
}

// stage returns engines that are the exchange's stations.
func (c *cast) stage(d *duet) {
	d.place([2]netip.AddrPort{cmp.Or(c.actors[0].address, d.networks[0].Self), cmp.Or(c.actors[1].address, d.networks[1].Self)})
	for part := range d.networks {
		n := &d.networks[part]
		n.ID, n.AppVersion = c.networkID, cmp.Or(c.appVersion, n.AppVersion)
	}
	if c.lan {
		d.inLANMode()
	}
	d.start(func(part int, e *engine) {
		a := &c.actors[part]
		e.id = message.ID{Constant: cmp.Or(a.id.Constant, e.id.Constant), Variable: cmp.Or(a.id.Variable, e.id.Variable)}
		if e.random = func() uint32 { return a.random }; a.party != nil {
			e.party = *a.party
		}
		if e.profile = new(*e.profile); a.protocols != nil {
			e.profile.Protocols = nil
			for _, v := range a.protocols {
				e.profile.Protocols = append(e.profile.Protocols, v.Protocol, v.Version)
			}
		}
	})
	for part, e := range d.engines {
		var m *mesh
		switch role := e.role.(type) {
		case *meshHost:
			if local, ok := role.herald.(*localHerald); ok {
				local.networkID, local.sequence = c.localID, cmp.Or(c.localNumber, local.sequence)
			}
			m = &role.mesh
		case *meshGuest:
			m = &role.mesh
		default:
			continue
		}
		a := &c.actors[part]
		m.location, m.introduction = *cmp.Or(a.location, &m.location), *cmp.Or(a.introduction, &m.introduction)
		m.connectionID, m.ackID = a.connectionID, a.firstAckID
	}
}

// begins reports whether a message is among the first of a join.
func begins(m message.Message) bool {
	switch m.(type) {
	case *message.LocalUpdate, *message.LANHostRequest, *message.ConnectionRequest, *message.NetStatus, *message.SessionJoin:
		return true
	}
	return false
}

// takesLeave reports whether a message is the first of leaving.
func takesLeave(s step) bool {
	switch m := s.parsed.(type) {
	case *message.SessionLeave, *message.SessionMigration:
		return true
	case *message.Segment:
		return s.Layout == "reliable_mesh" && len(m.Data) > 0 && (m.Data[0] == 0x04 || m.Data[0] == 0x44)
	}
	return false
}

// asks reports whether a message is one that a station sends when it likes, and so answers nothing.
func asks(s step) bool {
	switch m := s.parsed.(type) {
	case *message.RoundTrip:
		return !m.Response
	case *message.Sync:
		return m.Milliseconds == 0
	case *message.Segment:
		return s.Layout != "reliable_mesh" && !m.IsAck()
	}
	return false
}

func (s step) matches(got said) bool {
	payload := slices.Clone(got.Payload)
	if s.Free != nil && len(payload) == len(s.Payload) {
		copy(payload[s.Free[0]:s.Free[1]], s.Payload[s.Free[0]:])
	}
	return got.Protocol == s.Protocol && got.Port == s.Port && bytes.Equal(payload, s.Payload) &&
		(s.Flags == nil || got.Flags == *s.Flags) && (s.Destination == nil || got.Destination == uint64(*s.Destination))
}

// perform has one engine play its part against the other part's bytes, and returns how many steps it gave.
// The other engine only fills in what was never published.
func perform(t *testing.T, d *duet, steps []step, part int) (given int) {
	published := func(m said) bool {
		return slices.ContainsFunc(steps, func(s step) bool {
			_, isAck := m.parsed.(*message.StationAck)
			return s.part != part && reflect.TypeOf(s.parsed) == reflect.TypeOf(m.parsed) && (!isAck || s.matches(m))
		})
	}
	if !begins(steps[0].parsed) {
		d.seated()
	}
	var sent []said
	for i, s := range steps {
		switch {
		case s.part != part:
			if i > 0 && steps[i-1].part == part {
				sent = nil
			}
			d.pass(s.part, packet.Message{Protocol: s.Protocol, Port: s.Port, Payload: s.Payload})
			continue
		case takesLeave(s):
			d.engines[part].leave()
		case asks(s), i == 0 && !begins(s.parsed):
			continue
		}
		for end := d.now + 15*time.Second; !slices.ContainsFunc(sent, s.matches); {
			switch own, other := &d.outbox[part], &d.outbox[1-part]; {
			case len(*own) > 0:
				sent = append(sent, (*own)[0])
				d.pass(part, (*own)[0].Message)
				*own = (*own)[1:]
			case len(*other) > 0:
				if m := (*other)[0]; !published(m) {
					d.pass(1-part, m.Message)
				}
				*other = (*other)[1:]
			case d.now > end:
				for _, m := range sent[:min(len(sent), 8)] {
					t.Logf("sent %#x, flags %#x: %x", m.Protocol, m.Flags, m.Payload)
				}
				t.Fatalf("the engine never sent %s: %x; %v", s.Name, []byte(s.Payload), d.engines[part].stats)
			default:
				d.tick()
			}
		}
		given++
	}
	return given
}

// TestExchangeVectors runs each exchange twice, with the engine in either part.
func TestExchangeVectors(t *testing.T) {
	sessionvec.EachFamily(t, func(t *testing.T, f sessionvec.Family) {
		testvec.Each(t, f.Exchanges, func(x sessionvec.Exchange) string { return x.Name }, func(t *testing.T, x sessionvec.Exchange) {
			var (
				steps []step
				c     cast
				key   string
			)
			for _, s := range x.Steps {
				v := f.Messages[slices.IndexFunc(f.Messages, func(m sessionvec.Message) bool { return m.Name == s.Message })]
				parsed, err := v.Parse()
				part, known := parts[s.From]
				for word, title := range titleWords {
					if strings.Contains(v.Title, word) {
						key = title
					}
				}
				if err != nil || !known || key == "" {
					t.Fatalf("cannot run %s of %q from %q: %v", v.Name, v.Title, s.From, err)
				}
				steps = append(steps, step{v, part, parsed})
				c.learn5(steps[len(steps)-1])
				c.learn6(steps[len(steps)-1])
			}
			given := 0
			for part := range 2 {
				d := newDuet(t, key)
				c.stage(d)
				given += perform(t, d, steps, part)
			}
			if t.Logf("the engine gave %d of the %d steps", given, len(steps)); given == 0 {
				t.Error("no step answers another")
			}
		})
	})
}
