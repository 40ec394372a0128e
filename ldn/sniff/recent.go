package sniff

import (
	"hash/maphash"
	"time"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// A copy is recognised for at least this long, or this many marks, after the first.
// That covers retries, tcpdump's second copy, relays, and two cards whose clocks differ.
const (
	recentTime  = 10 * time.Second
	recentMarks = 1 << 15
)

// recent remembers frames by their content. A live link's replay window would not do: a reader wants every packet that
// verifies, also from a sender that started again at a lower packet number.
type recent struct {
	newer, older map[uint64]struct{}
	since        time.Time
}

// mark is one way to recognise content again.
type mark struct {
	content, number uint64
	sender          ldn.MAC
	by              byte
	// index is the place in an A-MSDU.
	index uint8
}

// What a mark's number is.
const (
	bySequence = iota
	byPacketNumber
	byRelay
)

var seed = maphash.MakeSeed()

// age forgets the older half when the newer is old or large enough.
func (r *recent) age(now time.Time) {
	if r.newer == nil {
		r.newer, r.older, r.since = map[uint64]struct{}{}, map[uint64]struct{}{}, now
	}
	if len(r.newer) >= recentMarks || now.Sub(r.since) > recentTime {
		clear(r.older)
		r.newer, r.older, r.since = r.older, r.newer, now
	}
}

func (r *recent) has(m mark) bool {
	sum := maphash.Comparable(seed, m)
	_, newer := r.newer[sum]
	_, older := r.older[sum]
	return newer || older
}

func (r *recent) add(m mark) { r.newer[maphash.Comparable(seed, m)] = struct{}{} }

// isCopy reports whether a frame that is not data was heard before, and remembers it.
func (r *recent) isCopy(f *dot11.Frame) bool {
	// The start of the body is enough, and has no FCS in it.
	m := mark{maphash.Bytes(seed, f.Body[:min(len(f.Body), 2)]), uint64(f.Kind)<<16 | uint64(f.Sequence), f.Transmitter, bySequence, 0}
	m.content ^= maphash.Comparable(seed, f.Receiver)
	defer r.add(m)
	return r.has(m)
}

// isCopiedPacket reports whether a packet of a data frame was heard before, whether the frame was, and remembers both.
func (r *recent) isCopiedPacket(f *dot11.Frame, opened *dot11.Opened, index int, packet *dot11.Ethernet) (packetCopied, frameCopied bool) {
	payload := packet.Payload
	if ip, ok := ldn.ParsePacket(payload); ok {
		payload = ip.Bytes
	}
	sequenced := mark{maphash.Bytes(seed, payload), uint64(f.Sequence), f.Transmitter, bySequence, uint8(index)}
	own, numbered := sequenced, opened.Shape != dot11.Stripped
	if numbered {
		own.by, own.number = byPacketNumber, opened.PN
	}
	frameCopied = r.has(own) || numbered && f.Flags&dot11.Retry != 0 && r.has(sequenced)
	if r.add(own); numbered && !f.Receiver.IsGroup() {
		r.add(sequenced) // A card may decrypt one copy and not the other.
	}
	// What a station sends by way of the host, the host puts on the air again.
	switch relayed, bssid := (mark{content: own.content, sender: packet.Source, by: byRelay}), f.BSSID(); {
	case f.DS() == dot11.ToDS && packet.Destination != bssid:
		r.add(relayed)
	case f.DS() == dot11.FromDS && packet.Source != bssid && r.has(relayed):
		return true, frameCopied
	}
	return frameCopied, frameCopied
}
