package lanplay

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"airbridge/ldn"
	"airbridge/radio/heaptest"
	"airbridge/radio/testvec"
)

func datagramsOf(packet []byte, unit int, id uint16) (datagrams [][]byte) {
	p, _ := ldn.ParsePacket(packet)
	split(p, unit, id, func(b []byte) { datagrams = append(datagrams, slices.Clone(b)) })
	return datagrams
}

// packetsIn returns the packets that some datagrams complete.
func packetsIn(j *joiner, datagrams ...[]byte) (packets [][]byte) {
	for _, b := range datagrams {
		if b[0] == typeIPv4 {
			packets = append(packets, b[1:])
		} else if packet := j.add(b[1:], time.Now()); packet != nil {
			packets = append(packets, packet)
		}
	}
	return packets
}

// The vectors that describe a relay are run in hwtest/relay.
func TestLanPlayVectors(t *testing.T) {
	type ipv4 struct {
		Hex      testvec.Hex
		Src, Dst netip.Addr
		Protocol uint8
		SrcPort  uint16 `json:"src_port"`
		DstPort  uint16 `json:"dst_port"`
	}
	type fragments struct {
		PMTU      int
		Packet    testvec.Hex
		Datagrams []testvec.Hex
	}
	type login struct {
		Username, Password string
		Challenge          testvec.Hex
		Datagrams          []struct{ Hex testvec.Hex }
	}
	file := testvec.Load[struct {
		IPv4      []ipv4
		Fragments []fragments
		Auth      []login
	}](t, testvec.Path(t, "bridging/lan-play.json"))
	testvec.Each(t, file.IPv4, func(v ipv4) string { return v.Src.String() }, func(t *testing.T, v ipv4) {
		p, _ := ldn.ParsePacket(v.Hex[1:])
		from, to, _ := p.Ports()
		if p.Source != v.Src || p.Destination != v.Dst || uint8(p.Protocol()) != v.Protocol || from != v.SrcPort || to != v.DstPort ||
			!bytes.Equal(datagramsOf(p.Bytes, ldn.MTU, 0)[0], v.Hex) {
			t.Errorf("%+v", p)
		}
	})
	testvec.Each(t, file.Fragments, func(v fragments) string { return fmt.Sprint(len(v.Packet)) }, func(t *testing.T, v fragments) {
		var theirs [][]byte
		for _, b := range v.Datagrams {
			theirs = append(theirs, b)
		}
		if ours := datagramsOf(v.Packet, v.PMTU, binary.BigEndian.Uint16(theirs[0][9:])); !slices.EqualFunc(ours, theirs, bytes.Equal) {
			t.Errorf("split as %x", ours)
		}
		if packets := packetsIn(new(joiner), theirs...); len(packets) != 1 || !bytes.Equal(packets[0], v.Packet) {
			t.Errorf("joined as %x", packets)
		}
	})
	testvec.Each(t, file.Auth, func(v login) string { return v.Password }, func(t *testing.T, v login) {
		answer := loginAnswer(v.Username, v.Password, v.Challenge)
		if !slices.ContainsFunc(v.Datagrams, func(d struct{ Hex testvec.Hex }) bool { return bytes.Equal(d.Hex, answer) }) {
			t.Errorf("answered %x", answer)
		}
	})
}

func packetOf(size int) []byte {
	at := netip.MustParseAddrPort("10.13.1.1:1")
	packet, _ := ldn.Datagram{Source: at, Destination: at, Payload: bytes.Repeat([]byte("lanplay"), size)[:size-28]}.Packet(0)
	return packet
}

func TestEverySizeFitsThePathAndTheRelay(t *testing.T) {
	const path, headers, shortestRelayed = 1280, 48, 22
	for size := 28; size <= ldn.MTU; size++ {
		datagrams := datagramsOf(packetOf(size), unitFor(size), 1)
		slices.Reverse(datagrams)
		if packets := packetsIn(new(joiner), datagrams...); len(packets) != 1 || !bytes.Equal(packets[0], packetOf(size)) ||
			slices.ContainsFunc(datagrams, func(b []byte) bool { return len(b) > path-headers || len(b) < shortestRelayed }) {
			t.Fatalf("%d bytes: %x", size, datagrams)
		}
	}
}

func TestFragmentsAreBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var j joiner
		for id := range rapid.Uint16Max(3*maxPartial).Draw(t, "unfinished") {
			packetsIn(&j, datagramsOf(packetOf(1500), 500, id+1)[0])
		}
		datagrams := rapid.Permutation(datagramsOf(packetOf(1500), rapid.IntRange(188, 1499).Draw(t, "unit"), 0)).Draw(t, "order")
		if packets := packetsIn(&j, datagrams...); len(packets) != 1 || !bytes.Equal(packets[0], packetOf(1500)) || len(j.partial) > maxPartial {
			t.Fatalf("%d packets, and %d held", len(packets), len(j.partial))
		}
	})
}

func TestAFloodOfFragmentsIsNotHeld(t *testing.T) {
	var j joiner
	heaptest.Cap(t, 512<<10, func() {
		for id := range uint16(20 * maxPartial) {
			packetsIn(&j, datagramsOf(packetOf(1500), 500, id)[0])
		}
	})
	if len(packetsIn(&j, datagramsOf(packetOf(1500), 500, 0)...)) != 1 {
		t.Error("a packet is lost")
	}
}

func TestAFragmentExpires(t *testing.T) {
	var j joiner
	parts, now := datagramsOf(packetOf(99), 50, 0), time.Now()
	if j.add(parts[0][1:], now); j.add(parts[1][1:], now.Add(partialLife+1)) != nil {
		t.Error("it is joined to one that reuses its id")
	}
}

func FuzzFragments(f *testing.F) {
	parts := datagramsOf(packetOf(99), 50, 0)
	f.Add(parts[0][1:], parts[1][1:])
	f.Fuzz(func(t *testing.T, one, two []byte) {
		var j joiner
		if size := max(len(j.add(one, time.Time{})), len(j.add(two, time.Time{}))); size > ldn.MTU {
			t.Error(size)
		}
	})
}
