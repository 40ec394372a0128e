package ldn

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var from, to = netip.AddrPortFrom(addr(1), 1), netip.AddrPortFrom(addr(2), 2)

// fragments splits a datagram as a console's IP stack would.
func fragments(id uint16, payload []byte) (packets [][]byte) {
	empty, _ := Datagram{from, to, nil}.Packet(id)
	content := append(slices.Clone(empty[ipHeaderSize:]), payload...)
	binary.BigEndian.PutUint16(content[4:], uint16(len(content)))
	for at := 0; at < len(content); at += MTU - ipHeaderSize {
		end := min(len(content), at+MTU-ipHeaderSize)
		packet := slices.Concat(empty[:ipHeaderSize], content[at:end])
		binary.BigEndian.PutUint16(packet[2:], uint16(len(packet)))
		if binary.BigEndian.PutUint16(packet[6:], uint16(at/8)); end < len(content) {
			packet[6] |= 0x20
		}
		packets = append(packets, packet)
	}
	return packets
}

func TestFragmentsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		payload := bytes.Repeat([]byte("0123456"), rapid.IntRange(0, 9000).Draw(t, "sevens"))
		packets := rapid.Permutation(fragments(1, payload)).Draw(t, "order")
		var r Reassembler
		buffer := make([]byte, MTU)
		for i, packet := range packets {
			d, ok := r.Add(buffer[:copy(buffer, packet)], time.Now())
			if ok != (i == len(packets)-1) || ok && (d.Source != from || d.Destination != to || !bytes.Equal(d.Payload, payload)) {
				t.Fatalf("fragment %d of %d: %v", i, len(packets), ok)
			}
		}
	})
}

func TestFragmentsAreHeldWithinLimits(t *testing.T) {
	var r Reassembler
	now, payload := time.Now(), make([]byte, 2000)
	completes := func(id uint16, between func()) bool {
		parts := fragments(id, payload)
		r.Add(parts[0], now)
		between()
		_, ok := r.Add(parts[1], now)
		return ok
	}
	for id := range uint16(3 * maxFragments) {
		if !completes(id, func() {}) {
			t.Fatalf("datagram %d was lost", id)
		}
	}
	if completes(1, func() { now = now.Add(fragmentLife + time.Second) }) {
		t.Error("a stale fragment was kept")
	}
	if r.Lost() != 2 { // Its first half, and now its second.
		t.Errorf("%d lost", r.Lost())
	}
	if completes(2, func() {
		for id := range uint16(maxFragments) {
			r.Add(fragments(100+id, payload)[0], now)
		}
	}) {
		t.Error("a flood was kept whole")
	}
}

func FuzzReassembler(f *testing.F) {
	parts := fragments(1, make([]byte, 1500))
	f.Add(parts[0], parts[1])
	f.Fuzz(func(t *testing.T, a, b []byte) {
		var r Reassembler
		for _, packet := range [][]byte{a, b} {
			if d, ok := r.Add(packet, time.Time{}); ok && len(d.Payload) > len(a)+len(b) {
				t.Errorf("%d bytes out of nowhere", len(d.Payload))
			}
		}
	})
}
