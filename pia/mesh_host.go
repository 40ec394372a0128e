package pia

import (
	"time"

	"airbridge/pia/message"
)

// herald is how a Pia 5 host makes itself known: by the Local Protocol, or in LAN mode by its own.
type herald interface {
	role
	membersChanged()
}

type meshHost struct {
	mesh
	herald
	counter  uint32
	joins    uint16
	updateAt time.Duration
}

func newMeshHost(e *engine) *meshHost {
	h := &meshHost{mesh: newMesh(e)}
	if e.network.LAN != nil {
		h.herald = &lanHerald{mesh: &h.mesh}
	} else {
		h.herald = &localHerald{mesh: &h.mesh, sequence: 1, networkID: e.random(), listed: e.nodes(message.LocalNodes)}
	}
	return h
}

func (h *meshHost) stationsChanged() { h.counter, h.updateAt = h.counter+1, h.now }
func (h *meshHost) dataChanged()     {}

// dismiss is a guess, as no kick has been captured.
func (h *meshHost) dismiss(p *peer) {
	h.send(p, classParting, message.Station, &message.DisconnectRequest{})
}

func (h *meshHost) handle(p *peer, m message.Message) (drop Drop) {
	switch m := m.(type) {
	case *message.ConnectionRequest:
		return h.onRequest(p, m)
	case *message.ConnectionResponse:
		drop, _ = h.onResponse(p, m) // A joiner that refuses us falls silent.
	case *message.StationAck:
		if _, seats := p.mesh.acknowledged(m).(*message.MeshJoinResponse); seats && p.listed() {
			h.seat(p)
			h.stationsChanged()
		}
	case *message.MeshJoin:
		return h.onJoin(p, m)
	case *message.MeshLeave:
		for range 2 {
			h.send(p, classParting, message.Mesh, &message.MeshLeaveResponse{HostIndex: h.index})
		}
		h.unseat(p, nil)
	case *message.DisconnectRequest:
		h.send(p, classParting, message.Station, &message.DisconnectResponse{})
		h.unseat(p, nil)
	case *message.MeshMigrationResponse, *message.MeshMigrationFinish:
		p.mesh.migrated = true
	case *message.DisconnectResponse, *message.MeshUpdate: // The last comes from the next host.
	default:
		return h.herald.handle(p, m)
	}
	return drop
}

func (h *meshHost) onJoin(p *peer, request *message.MeshJoin) Drop {
	if !p.mesh.connected || p.gone {
		return DropUnexpected
	}
	if h.acknowledge(p, request.AckID); p.listed() {
		return ""
	}
	index, free := h.freeIndex()
	if !free {
		h.send(p, classHandshake, message.Mesh, &message.MeshJoinResponse{MeshTable: message.MeshTable{HostIndex: 0xff}, JoinerIndex: 0xff, Reason: 1})
		return ""
	}
	h.joins++
	p.index, p.joinOrder = index, h.joins
	table := h.table(h.counter, append(h.where(isSeated), p))
	r := &message.MeshJoinResponse{MeshTable: table, JoinerIndex: index, MaxActive: uint8(h.slots(int(index) + 1)), MaxTotal: MaxStations}
	r.MaxActive = max(r.MaxActive, table.Stations)
	h.insist(p, message.Mesh, r, &r.AckID)
	return ""
}

func (h *meshHost) tend() {
	h.herald.tend()
	for _, p := range h.peers {
		if h.repeat(p) && !p.seated {
			h.evict(p, ErrSilent)
		}
	}
	if !h.leaving && h.due(&h.updateAt, h.family.meshPeriod) {
		h.update(h.counter)
	}
}

// farewell names the next host, as a console does, although the network ends with us.
func (h *meshHost) farewell() []stage {
	var next *peer
	return append([]stage{{
		limit: partingLimit,
		begin: func() {
			for _, p := range h.where(isSeated) {
				if next == nil {
					next = p
				}
				h.sendInMeshWindow(p, &message.MeshMigration{HostIndex: h.index, NextIndex: next.index})
			}
		},
		done: func() bool {
			return h.all(func(p *peer) bool {
				// In family 4 the others answer the next host.
				return !p.seated || p.mesh.migrated || h.family.finishes && p != next && h.channel(p, message.Mesh, message.MeshWindowPort).idle()
			})
		},
	}}, h.herald.farewell()...)
}
