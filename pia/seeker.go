package pia

import (
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// seeker is how a Pia 5 guest learns of its host: the other side of a herald. Only LAN mode needs any state.
type seeker struct {
	seekAt, keepAliveAt time.Duration
	session             message.Assembly
	informed            bool
	sequence            uint16
}

// found opens the connection to the host, once its ids are known.
func (g *meshGuest) found(id message.ID) {
	if g.host.id == (message.ID{}) {
		g.host.id = id
		g.request(g.host, false)
	}
}

// seek asks for what a host in LAN mode does not say unasked.
func (g *meshGuest) seek() {
	if g.network.LAN == nil {
		return
	}
	switch g.keepLANAlive(&g.keepAliveAt); {
	case g.host.id == (message.ID{}) && g.due(&g.seekAt, retryPeriod):
		g.broadcast(message.LAN, &message.LANHostRequest{NetworkID: g.network.ID})
	case g.seated && !g.informed && g.due(&g.seekAt, retryPeriod):
		g.send(g.host, classNotice, message.LAN, &message.LANSessionRequest{NetworkID: g.network.ID})
	}
}

func (g *meshGuest) onNotice(m message.Message) Drop {
	switch m := m.(type) {
	case *message.LocalUpdate:
		if g.broadcast(message.Local, &message.LocalAck{Sequence: m.Sequence}); m.Migrating {
			g.hostLeaves(ErrHostLeft, migrationLimit)
		} else {
			g.found(m.Host)
		}
	case *message.LocalEnd:
		g.end(ErrHostLeft)
	case *message.LANHost:
		if m.NetworkID != g.network.ID {
			return DropNotForUs
		}
		g.found(m.Location.ID)
	case *message.LANSession:
		if g.informed && int16(m.Sequence-g.sequence) < 1 {
			return ""
		}
		if session := packet.ParseSession5(g.session.Add(m.Sequence, m.Index, m.Count, m.Data)); session != nil {
			g.informed, g.sequence, g.gameData = g.seated, m.Sequence, session.AppData
		}
	default:
		return DropUnexpected
	}
	return ""
}
