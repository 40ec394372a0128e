package pia

import (
	"net/netip"
	"slices"

	"airbridge/pia/message"
)

// seatEntry is a line of a host's table.
type seatEntry struct {
	id      message.ID
	index   uint8
	address netip.AddrPort
}

// adopt makes a guest's peers those of its host's table, and returns the peer of each line, or nil for our own.
// It changes nothing, and returns nil, unless the table lists us and the host and has no seat or address twice.
func (e *engine) adopt(table []seatEntry) []*peer {
	var own, host *seatEntry
	for i, line := range table {
		switch line.id {
		case e.id:
			own, table[i].address = &table[i], e.network.Self
		case e.host.id:
			host, table[i].address = &table[i], e.host.address
		}
		if line.index >= MaxStations || slices.ContainsFunc(table[:i], func(s seatEntry) bool { return s.index == line.index || s.address == table[i].address }) {
			return nil
		}
	}
	if own == nil || host == nil || e.seated && (own.index != e.index || host.index != e.host.index) {
		return nil
	}
	for _, p := range e.where((*peer).listed) {
		if !slices.Contains(table, seatEntry{p.id, p.index, p.address}) {
			e.forget(p, nil)
		}
	}
	e.index, e.seated = own.index, true
	peers := make([]*peer, len(table))
	for i, line := range table {
		if &table[i] != own {
			peers[i] = e.peerAt(line.address)
			e.identify(peers[i], line.id)
			peers[i].index = line.index
		}
	}
	return peers
}
