package pia

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

const (
	localPeriod        = 100 * time.Millisecond
	lanKeepAlivePeriod = 2 * time.Second
)

// localHerald runs a host's Local Protocol.
type localHerald struct {
	*mesh
	sequence, networkID uint32
	listed              []message.Node
	migrating           bool
	at                  time.Duration
}

func (l *localHerald) membersChanged() {
	if nodes := l.nodes(message.LocalNodes); !slices.Equal(nodes, l.listed) {
		l.listed, l.sequence = nodes, l.sequence+1
	}
}

func (l *localHerald) handle(p *peer, m message.Message) Drop {
	ack, ok := m.(*message.LocalAck)
	if !ok {
		return DropUnexpected
	}
	if ack.Sequence == l.sequence {
		p.mesh.sequence = ack.Sequence
	}
	return ""
}

func (l *localHerald) heardByAll() bool {
	return l.all(func(p *peer) bool { return p.gone || p.mesh.sequence == l.sequence })
}

func (l *localHerald) tend() {
	if !l.heardByAll() && l.due(&l.at, localPeriod) {
		l.broadcast(message.Local, &message.LocalUpdate{
			Sequence: l.sequence, NetworkID: l.networkID, Host: l.id, HostServiceVariable: l.location.ServiceVariable,
			AllowParticipation: true, Nodes: l.listed[:message.LocalNodes], Migrating: l.migrating,
		})
	}
}

func (l *localHerald) farewell() []stage {
	return []stage{
		{limit: noticeLimit, done: l.heardByAll, begin: func() { l.sequence, l.migrating = l.sequence+1, true }},
		l.closing(func() { l.broadcast(message.Local, &message.LocalEnd{Type: message.LocalMigration}) }),
	}
}

// lanHerald runs a host's side of the LAN protocol.
type lanHerald struct {
	*mesh
	told        message.LANTelling
	keepAliveAt time.Duration
}

// membersChanged tells the subnet of a change in the session.
func (l *lanHerald) membersChanged() {
	if l.network.Keys == nil {
		return
	}
	for _, fragment := range l.told.Update(l.network.LAN.Block(), l.random) {
		l.broadcast(message.LAN, fragment)
	}
}

func (l *lanHerald) handle(p *peer, m message.Message) Drop {
	switch m := m.(type) {
	case *message.LANHostRequest:
		if m.NetworkID != l.network.ID {
			return DropNotForUs
		}
		l.send(p, classNotice, message.LAN, &message.LANHost{NetworkID: m.NetworkID, Location: l.location})
	case *message.LANSessionRequest:
		if m.NetworkID != l.network.ID {
			return DropNotForUs
		}
		for _, fragment := range l.told.Messages() {
			l.send(p, classNotice, message.LAN, fragment)
		}
	case *message.LANKeepAlive:
	default:
		return DropUnexpected
	}
	return ""
}

func (l *lanHerald) tend()             { l.keepLANAlive(&l.keepAliveAt) }
func (l *lanHerald) farewell() []stage { return nil }

func (m *mesh) keepLANAlive(at *time.Duration) {
	if m.due(at, lanKeepAlivePeriod) {
		m.broadcast(message.LAN, &message.LANKeepAlive{})
	}
}
