package ldn

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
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

func TestAPacketIsWhatGopacketBuilds(t *testing.T) {
	address := rapid.Custom(func(t *rapid.T) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address"))), rapid.Uint16().Draw(t, "port"))
	})
	rapid.Check(t, func(t *rapid.T) {
		payload := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 0, 60).Draw(t, "payload"), rapid.SampledFrom([]int{1, 1000}).Draw(t, "times"))
		d, id := Datagram{address.Draw(t, "source"), address.Draw(t, "destination"), payload}, rapid.Uint16().Draw(t, "id")
		ip := layers.IPv4{Version: 4, Id: id, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: d.Source.Addr().AsSlice(), DstIP: d.Destination.Addr().AsSlice()}
		udp, want := layers.UDP{SrcPort: layers.UDPPort(d.Source.Port()), DstPort: layers.UDPPort(d.Destination.Port())}, gopacket.NewSerializeBuffer()
		got, err := d.Packet(id)
		err = errors.Join(err, udp.SetNetworkLayerForChecksum(&ip), gopacket.SerializeLayers(want, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &ip, &udp, gopacket.Payload(payload)))
		if err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("%.40x, want %.40x: %v", got, want.Bytes(), err)
		}
	})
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
