package pia

import (
	"time"

	"airbridge/pia/message"
)

func (h *netHost) tend() {
	if h.past(h.againAt) {
		h.reviseTable()
	}
	for _, p := range h.peers {
		if p.listed() && !p.seated && h.past(p.net.giveUp) {
			h.evict(p, ErrSilent)
		}
	}
	open := uint8(message.NetOpen)
	if h.closed {
		open = message.NetClosed
	}
	for _, p := range h.peers {
		if !p.gone && p.net.status != h.status && h.due(&p.net.statusAt, retryPeriod) {
			h.send(p, classNotice, message.Net, &message.NetStatus{
				Sequence: h.status, Host: h.id, NetworkID: uint64(h.network.ID), Open: open, Migrating: h.migrating, Nodes: h.listed,
			})
		}
		switch {
		case !p.listed() || p.net.updated || !h.due(&p.net.updateAt, retryPeriod):
		case p.seated:
			h.sendTable(p)
		default:
			h.welcome(p)
		}
		if p.seated && p.net.property != h.property && h.due(&p.net.propertyAt, retryPeriod) {
			stations := 1 + len(h.where((*peer).listed))
			h.send(p, classProperty, message.Net, &message.NetProperty{
				Sequence: h.property, NetworkID: uint64(h.network.ID), Stations: uint16(stations), Slots: uint16(len(h.listed)), Scene: uint64(h.network.Scene),
				Open: open, Flag: 1, Header: withPlayers(h.network.Header, stations), GameData: h.gameData,
			})
		}
	}
}

// farewell hands the session over as a console does, although the network ends with us.
func (h *netHost) farewell() []stage {
	return []stage{
		// Any sooner, and the station would take us for a searching console, and host in our place.
		{limit: searchLimit, done: func() bool {
			return h.toldGame || h.all(func(p *peer) bool { return !p.seated || h.past(p.seatedAt+searchLimit) })
		}},
		{
			limit: partingLimit, period: time.Second, done: func() bool { return h.next == nil || !h.next.seated },
			begin: func() {
				if seated := h.where(isSeated); len(seated) > 0 {
					h.next = seated[0]
				}
			},
			repeat: func() {
				for _, p := range h.where(isSeated) {
					h.send(p, classDirect, message.Session, &message.SessionMigration{Host: h.id, Address: h.network.Self, Next: h.next.id, Tail: 1})
				}
			},
		},
		{
			limit: noticeLimit, begin: func() { h.status, h.migrating = h.status+1, true },
			done: func() bool { return h.all(func(p *peer) bool { return p.gone || p.net.status == h.status }) },
		},
		h.closing(func() {
			for _, p := range h.peers {
				h.send(p, classClosing, message.Net, &message.NetMigration{})
			}
		}),
	}
}
