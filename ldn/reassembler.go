package ldn

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/ip4defrag"
	"github.com/gopacket/gopacket/layers"
)

// Limits on the fragments that a Reassembler holds. Past the first, it forgets them all. One that is longer than the MTU,
// as in a capture of loopback, counts as several.
const (
	maxFragments = 1024
	fragmentLife = 30 * time.Second
)

// Reassembler finds the UDP datagrams in a run of IPv4 packets. The zero value is ready; it is not safe for concurrent use.
type Reassembler struct {
	ip        layers.IPv4
	udp       layers.UDP
	fragments *ip4defrag.IPv4Defragmenter
	// partial follows what fragments holds, which does not tell.
	partial    map[datagramID]progress
	held, lost int
}

type datagramID struct {
	source, destination netip.Addr
	id                  uint16
}

type progress struct {
	fragments int
	last      time.Time
}

// Lost returns how many datagrams so far were malformed, or lack a fragment.
func (r *Reassembler) Lost() int { return r.lost + len(r.partial) }

// Add takes a packet heard at a time, and reports whether it completes a datagram. The payload may point into the packet.
func (r *Reassembler) Add(b []byte, now time.Time) (Datagram, bool) {
	packet, ok := ParsePacket(b)
	if !ok || r.ip.DecodeFromBytes(packet.Bytes, gopacket.NilDecodeFeedback) != nil || r.ip.Protocol != layers.IPProtocolUDP {
		return Datagram{}, false
	}
	content := r.ip.Payload
	if r.ip.Flags&layers.IPv4MoreFragments != 0 || r.ip.FragOffset != 0 {
		if content = r.addFragment(packet, now); content == nil {
			return Datagram{}, false
		}
	}
	if r.udp.DecodeFromBytes(content, gopacket.NilDecodeFeedback) != nil || int(r.udp.Length) > len(content) {
		r.lost++
		return Datagram{}, false
	}
	return Datagram{
		netip.AddrPortFrom(packet.Source, uint16(r.udp.SrcPort)),
		netip.AddrPortFrom(packet.Destination, uint16(r.udp.DstPort)),
		r.udp.Payload,
	}, true
}

// addFragment returns the content of the packet that a fragment completes, or nil.
func (r *Reassembler) addFragment(packet Packet, now time.Time) []byte {
	if r.fragments == nil || r.held >= maxFragments {
		r.lost += len(r.partial)
		r.fragments, r.partial, r.held = ip4defrag.NewIPv4Defragmenter(), map[datagramID]progress{}, 0
	}
	oldest := now.Add(-fragmentLife)
	if r.fragments.DiscardOlderThan(oldest) > 0 {
		maps.DeleteFunc(r.partial, func(_ datagramID, p progress) bool {
			if p.last.Before(oldest) {
				r.held, r.lost = r.held-p.fragments, r.lost+1
			}
			return p.last.Before(oldest)
		})
	}
	id, kept := datagramID{packet.Source, packet.Destination, r.ip.Id}, new(layers.IPv4)
	_ = kept.DecodeFromBytes(slices.Clone(packet.Bytes), gopacket.NilDecodeFeedback) // The same bytes have just been decoded.
	weight := (len(packet.Bytes) + MTU - 1) / MTU
	r.partial[id], r.held = progress{r.partial[id].fragments + weight, now}, r.held+weight
	whole, err := r.fragments.DefragIPv4WithTimestamp(kept, now)
	if err != nil || whole == nil {
		return nil
	}
	r.held -= r.partial[id].fragments
	delete(r.partial, id)
	return whole.Payload
}
