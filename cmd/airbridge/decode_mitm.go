package main

import (
	"cmp"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/sniff"
	"airbridge/radio/dot11"
)

// mitmTimeline is a timeline that finds the networks of a wire in ldn_mitm's tables, and gives packets theirs.
type mitmTimeline struct {
	*timeline
	// ahead has the tables that come after packets which need them.
	observer, ahead mitm.Observer
}

func ipOf(e dot11.Ethernet) (ldn.Packet, bool) {
	if e.Type != dot11.IPv4 {
		return ldn.Packet{}, false
	}
	return ldn.ParsePacket(e.Payload)
}

func (t *mitmTimeline) networkOf(p ldn.Packet) *ldn.Network {
	return cmp.Or(t.observer.Network(p.Source), t.ahead.Network(p.Source))
}

// Packet implements sniff.Handler.
func (t *mitmTimeline) Packet(at *sniff.Origin, e dot11.Ethernet) {
	if at.Network == nil {
		if p, ok := ipOf(e); ok {
			export := t.export
			t.export = nil // The packet is written once, below.
			for _, at.Network = range t.observer.Add(p) {
				t.Network(at, ldn.Sighting{Network: *at.Network})
			}
			t.export, at.Network = export, t.networkOf(p)
		}
	}
	t.timeline.Packet(at, e)
}

// Lacks implements sniff.Wire.
func (t *mitmTimeline) Lacks(e dot11.Ethernet) bool {
	p, ok := ipOf(e)
	return ok && t.networkOf(p) == nil && t.dissector.Lacks(e)
}

// Announces implements sniff.Wire.
func (t *mitmTimeline) Announces(e dot11.Ethernet) bool {
	p, ok := ipOf(e)
	return ok && new(mitm.Observer).Add(p) != nil || t.dissector.Announces(e)
}

// Learn implements sniff.Wire.
func (t *mitmTimeline) Learn(e dot11.Ethernet) {
	if p, ok := ipOf(e); ok {
		t.ahead.Add(p)
	}
	t.dissector.Learn(e)
}
