package pia

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"airbridge/pia/message"
)

const (
	// requestLimit is how long a join is asked for, and again from the host's acknowledgement.
	requestLimit = 8 * time.Second
	leaveTries   = 4
	// searchLimit is how soon after seating us a console can hand over for having been in search of a partner.
	searchLimit = 3 * time.Second
)

type netGuest struct {
	*engine
	requestAt, giveUp time.Duration
	extended, redrawn bool
	update            uint16
	fragments         message.Assembly
	released          bool
}

var statuses = map[uint8]string{
	message.StatusProtocolVersion: "our protocols are of another version", message.StatusDenied: "it denies us, or has another version of the game",
	message.StatusNotAccepting: "it is full or closed",
}

func (g *netGuest) handle(p *peer, m message.Message) Drop {
	switch m.(type) {
	case *message.NetStatusAck, *message.NetPropertyAck, *message.SessionJoin:
		return DropNotForUs // Another guest's broadcast.
	}
	if p != g.host {
		return DropUnexpected
	}
	switch m := m.(type) {
	case *message.NetStatus:
		if g.send(p, classNoticeAck, message.Net, &message.NetStatusAck{Sequence: m.Sequence}); m.Migrating {
			g.hostMigrates(false)
		}
		if p.id == (message.ID{}) {
			p.id, g.giveUp = m.Host, g.now+requestLimit
		}
	case *message.NetProperty:
		g.send(p, classPropertyAck, message.Net, &message.NetPropertyAck{Sequence: m.Sequence})
	case *message.NetMigration:
		g.hostMigrates(false)
		g.end(ErrHostLeft)
	case *message.SessionUpdate:
		return g.onUpdate(m)
	case *message.SessionKick:
		g.end(ErrKicked)
	default:
		return g.onAnswer(m)
	}
	return ""
}

// onAnswer takes the host's messages that name a station.
func (g *netGuest) onAnswer(m message.Message) Drop {
	switch m := m.(type) {
	case *message.SessionJoinAck:
		if m.Joiner == g.id && !g.extended {
			g.extended, g.giveUp = true, g.now+requestLimit
		}
	case *message.SessionJoinResponse:
		switch {
		case m.Joiner != g.id || m.Status == message.StatusAccepted || g.seated:
			// It is the update that seats us, and FireRed has been seen to send no response.
		case m.Status == message.StatusDenied && !g.redrawn:
			// Of 16 bits, our variable id may be another station's.
			g.drawID()
			g.redrawn, g.requestAt = true, g.now
		default:
			g.end(fmt.Errorf("%w: %s", ErrRefused, cmp.Or(statuses[m.Status], fmt.Sprint("status ", m.Status))))
		}
	case *message.SessionLeaveResponse:
		g.released = g.released || g.leaving && m.Leaver == g.id
	case *message.SessionMigration:
		if g.hostMigrates(m.Next == g.id); m.Next == g.id {
			g.send(g.host, classParting, message.Session, &message.SessionMigrationAck{Source: g.id, Host: m.Host})
		}
	default:
		return DropUnexpected
	}
	return ""
}

// hostMigrates tells a console that was only searching from one whose player has left.
func (g *netGuest) hostMigrates(toUs bool) {
	cause := ErrHostLeft
	if !g.leaving && (!g.seated || toUs && !g.heardGame && g.now < g.host.seatedAt+searchLimit) {
		cause = ErrHandedOver
	}
	g.hostLeaves(cause, migrationLimit)
}

func (g *netGuest) onUpdate(m *message.SessionUpdate) Drop {
	if m.Count > 1 {
		data := g.fragments.Add(m.Sequence, m.Index, m.Count, m.Fragment)
		if data == nil {
			return ""
		}
		var err error
		if m, err = g.dialect.WholeUpdate(m.Sequence, data); err != nil {
			return DropMalformed
		}
	}
	ahead, listsUs := int16(m.Sequence-g.update), slices.ContainsFunc(m.Stations, func(s message.SessionStation) bool { return s.ID == g.id })
	switch {
	case g.seated && ahead < 0, !g.seated && !listsUs:
		return DropUnexpected
	case !listsUs:
		g.end(ErrKicked)
		return ""
	case g.host.id == (message.ID{}):
		g.host.id = m.Host
	}
	table := make([]seatEntry, len(m.Stations))
	for i, s := range m.Stations {
		table[i] = seatEntry{s.ID, s.Index, s.Address}
	}
	peers := g.adopt(table)
	if peers == nil {
		return DropMalformed
	}
	g.update = m.Sequence
	g.send(g.host, classDirect, message.Session, &message.SessionUpdateAck{Constant: g.id.Constant, Sequence: m.Sequence, ListSequence: m.ListSequence})
	for i, p := range peers {
		if p != nil {
			p.name = firstName(&m.Stations[i].Party)
			g.seat(p)
		}
	}
	return ""
}

func (g *netGuest) tend() {
	switch {
	case g.seated, g.host.id == (message.ID{}), g.cause != nil:
	case g.past(g.giveUp):
		g.end(ErrNoAnswer)
	case g.due(&g.requestAt, retryPeriod):
		g.send(g.host, classHandshake, message.Session, &message.SessionJoin{
			Protocols: g.versions(), AppVersion: g.network.AppVersion, Random: g.random(), Source: g.id, Host: g.host.id, Address: g.network.Self, Party: g.party,
		})
	}
}

func (g *netGuest) farewell() []stage {
	return []stage{{
		limit: leaveTries * retryPeriod, period: retryPeriod, done: func() bool { return g.released || g.cause != nil },
		repeat: func() {
			g.send(g.host, classDirect, message.Session, &message.SessionLeave{Random: g.random(), Source: g.id, Address: g.network.Self})
		},
	}}
}
