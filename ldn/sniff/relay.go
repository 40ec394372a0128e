package sniff

import (
	"hash/maphash"
	"slices"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// relays remembers the last packets that stations sent by way of the host, which puts each on the air again.
type relays struct {
	sums [64]uint64
	next int
}

var relaySeed = maphash.MakeSeed()

// isRelayed reports whether a packet is the host's copy of one already heard from its source.
func (s *session) isRelayed(f *dot11.Frame, packet *dot11.Ethernet) bool {
	sum := func(source ldn.MAC) uint64 {
		return maphash.Bytes(relaySeed, packet.Payload) ^ maphash.Comparable(relaySeed, source)
	}
	switch r, bssid := &s.relays, f.BSSID(); {
	case f.DS() == dot11.ToDS && packet.Destination != bssid:
		r.sums[r.next], r.next = sum(packet.Source), (r.next+1)%len(r.sums)
	case f.DS() == dot11.FromDS && packet.Source != bssid:
		return slices.Contains(r.sums[:], sum(packet.Source))
	}
	return false
}
