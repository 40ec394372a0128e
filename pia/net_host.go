package pia

// Pia 6 has no connections between guests. The host tells each member of itself with the Net Protocol,
// and seats it with the Session Protocol.

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

// updateFragment is how much of an update goes in one packet.
const updateFragment = 1200

// netPeer is what a Pia 6 host keeps for a member.
type netPeer struct {
	party message.Party
	// The sequence numbers that it has acknowledged. One that is updated has the latest table.
	status, property uint32
	updated          bool
	// When each is sent again, and when a joiner that never acknowledges its seat loses it.
	statusAt, propertyAt, updateAt, giveUp time.Duration
}

func firstName(p *message.Party) string {
	if len(p.Players) == 0 {
		return ""
	}
	return p.Players[0].Name.String()
}

type netHost struct {
	*engine
	listed []message.Node
	closed bool
	// The sequence numbers. There is no property while that is zero.
	status, property uint32
	update, joins    uint16
	// againAt is when the first table is sent a second time.
	againAt   time.Duration
	migrating bool
	// next is the station that we hand over to, until it has answered.
	next *peer
}

func newNetHost(e *engine) *netHost {
	return &netHost{engine: e, listed: e.nodes(e.slots(1)), status: 1, update: e.profile.FirstUpdate, againAt: never}
}

func (h *netHost) membersChanged() {
	if nodes := h.nodes(h.slots(1)); !slices.Equal(nodes, h.listed) || h.closed != h.network.Closed {
		h.listed, h.status = nodes, h.status+1
	}
	if h.closed != h.network.Closed {
		h.closed = h.network.Closed
		h.reviseProperty()
	}
}

func (h *netHost) stationsChanged() {
	h.reviseTable()
	h.reviseProperty()
}

func (h *netHost) reviseTable() {
	h.update, h.againAt = h.update+1, never
	for _, p := range h.peers {
		p.net.updated, p.net.updateAt = false, h.now
	}
}

func (h *netHost) reviseProperty() {
	if h.property != 0 {
		h.dataChanged()
	}
}

// dataChanged sends the property for the first time, in a title that waits with that until its game starts.
func (h *netHost) dataChanged() { h.property++ }

func (h *netHost) dismiss(p *peer) {
	if h.family.checksApp {
		h.send(p, classDirect, message.Session, &message.SessionKick{HostConstant: h.id.Constant, Reason: 1})
	}
}

func (h *netHost) handle(p *peer, m message.Message) Drop {
	switch m := m.(type) {
	case *message.NetStatusAck:
		if m.Sequence == h.status {
			p.net.status, p.net.statusAt = m.Sequence, h.now
		}
	case *message.NetPropertyAck:
		if m.Sequence == h.property {
			p.net.property, p.net.propertyAt = m.Sequence, h.now
		}
	case *message.SessionJoin:
		return h.onJoin(p, m)
	case *message.SessionUpdateAck:
		return h.onUpdateAck(p, m)
	case *message.SessionLeave:
		if m.Source != p.id {
			return DropSource
		}
		h.send(p, classDirect, message.Session, &message.SessionLeaveResponse{Random: h.random(), Leaver: p.id})
		h.unseat(p, nil)
	case *message.SessionMigrationAck:
		if p == h.next {
			h.next = nil
		}
	default:
		return DropUnexpected
	}
	return ""
}

func (h *netHost) onJoin(p *peer, m *message.SessionJoin) Drop {
	switch {
	case m.Host != h.id:
		return DropNotForUs
	case len(m.Protocols) != len(h.versions()):
		return DropProtocols
	case m.Source == p.id && p.listed():
		h.welcome(p)
		return ""
	case m.Source == p.id && p.gone, m.Source.Variable <= sessionID:
		return DropSource
	}
	refusal, taken := h.response(p), h.isTaken(p, m.Source)
	h.identify(p, m.Source)
	refusal.Joiner, refusal.Place = p.id, message.Place{Index: message.NoIndex}
	index, free := h.freeIndex()
	switch ours, order := h.compareVersions(m.Protocols); {
	case order != 0:
		refusal.Status, refusal.Version = message.StatusProtocolVersion, ours
	case taken, h.family.checksApp && m.AppVersion != h.network.AppVersion:
		refusal.Status = message.StatusDenied
	case !free:
		refusal.Status = message.StatusNotAccepting
	default:
		if h.joins++; h.joins > 1 {
			h.stationsChanged()
		}
		p.index, p.joinOrder, p.name = index, h.joins, firstName(&m.Party)
		p.net.party, p.net.giveUp = m.Party, h.now+silenceLimit
		h.welcome(p)
		return ""
	}
	h.send(p, classDirect, message.Session, refusal)
	return ""
}

func place(p *peer) message.Place {
	return message.Place{Route: uint16(p.index), Index: p.index, JoinOrder: p.joinOrder}
}

func (h *netHost) response(p *peer) *message.SessionJoinResponse {
	return &message.SessionJoinResponse{
		Version: h.versionOf(uint8(h.protocolIDs[message.Session])), Status: message.StatusAccepted, Random: h.random(),
		Host: h.id, Joiner: p.id, Place: place(p), Sequence: h.update,
	}
}

// welcome sends both the table and the response, in the order that each title is known to take: FireRed leaves if it gets the table alone.
func (h *netHost) welcome(p *peer) {
	p.net.updateAt = h.now + retryPeriod
	if h.profile.JoinAck {
		h.send(p, classDirect, message.Session, &message.SessionJoinAck{Host: h.id, Joiner: p.id})
		defer h.sendTable(p)
	} else {
		h.sendTable(p)
	}
	h.send(p, classDirect, message.Session, h.response(p))
}

func (h *netHost) sendTable(to *peer) {
	stations := []message.SessionStation{{ID: h.id, Address: h.network.Self, Party: h.party}}
	for _, p := range h.where((*peer).listed) {
		stations = append(stations, message.SessionStation{ID: p.id, Address: p.address, Place: place(p), Party: p.net.party})
	}
	for _, fragment := range h.dialect.Fragments(message.NewSessionUpdate(h.update, h.id, stations), updateFragment) {
		h.send(to, classGroup, message.Session, fragment)
	}
}

func (h *netHost) onUpdateAck(p *peer, m *message.SessionUpdateAck) Drop {
	if !p.listed() || m.Constant != p.id.Constant {
		return DropUnexpected
	}
	if p.net.updated = p.net.updated || m.Sequence == h.update; p.seated {
		return ""
	}
	if h.seat(p); h.profile.SecondUpdateMS != 0 && h.update == h.profile.FirstUpdate {
		h.againAt = h.now + time.Duration(h.profile.SecondUpdateMS)*time.Millisecond
	}
	if h.profile.PropertyAtOnce {
		h.property = max(h.property, 1)
	}
	return ""
}
