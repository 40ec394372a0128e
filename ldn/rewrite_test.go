package ldn

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"pgregory.net/rapid"
)

func anyAddr(t *rapid.T, label string) netip.Addr {
	return netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, label)))
}

func anyDatagram(t *rapid.T, longest int) Datagram {
	pattern := rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "pattern")
	size := rapid.IntRange(0, longest).Draw(t, "size")
	return Datagram{netip.AddrPortFrom(anyAddr(t, "from"), 1), netip.AddrPortFrom(anyAddr(t, "to"), 2), bytes.Repeat(pattern, size)[:size]}
}

func TestARedirectedPacketIsAsIfBuiltSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := anyDatagram(t, MaxPayload)
		b, _ := d.Packet(7)
		p, _ := ParsePacket(b)
		d.Destination = netip.AddrPortFrom(anyAddr(t, "new"), 2)
		want, _ := d.Packet(7)
		if p.Redirect(d.Destination.Addr()); !bytes.Equal(b, want) || p.Destination != d.Destination.Addr() {
			t.Fatalf("%.28x, not %.28x", b, want)
		}
	})
}

func TestAChecksumLeftToHardwareIsFinished(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, _ := anyDatagram(t, MaxPayload).Packet(7)
		p, _ := ParsePacket(slices.Clone(want))
		if rapid.Bool().Draw(t, "left") {
			binary.BigEndian.PutUint16(p.Bytes[26:], ^gopacket.FoldChecksum(gopacket.ComputeChecksum(slices.Concat(want[12:20], []byte{0, 17}, want[24:26]), 0)))
		}
		if p.FinishChecksum(); !bytes.Equal(p.Bytes, want) {
			t.Fatalf("%.28x, not %.28x", p.Bytes, want)
		}
	})
}

func TestFragmentsComeTogetherAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := anyDatagram(t, 20000)
		fragments, err := d.Fragments(7)
		var (
			r   Reassembler
			got Datagram
		)
		for _, b := range fragments {
			if got, _ = r.Add(b, time.Time{}); len(b) > MTU || gopacket.FoldChecksum(gopacket.ComputeChecksum(b[:ipHeaderSize], 0)) != 0 {
				t.Fatalf("%d bytes: %.20x", len(b), b)
			}
		}
		if err != nil || got.Source != d.Source || !bytes.Equal(got.Payload, d.Payload) {
			t.Fatalf("%d of %d bytes: %v", len(got.Payload), len(d.Payload), err)
		}
	})
}

func FuzzRewrite(f *testing.F) {
	at := netip.MustParseAddrPort("10.0.0.1:1")
	seed, _ := Datagram{at, at, []byte{1}}.Packet(0)
	f.Add(seed)
	f.Add(ARP{From: Member{Addr: at.Addr()}, To: Member{Addr: at.Addr()}}.Bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, ok := ParseARP(b); ok {
			if again, _ := ParseARP(a.Bytes()); again != a {
				t.Errorf("%+v, then %+v", a, again)
			}
		}
		if p, ok := ParsePacket(b); ok {
			p.FinishChecksum()
			p.Redirect(at.Addr())
			if again, ok := ParsePacket(b); !ok || again.Destination != at.Addr() {
				t.Errorf("%x", b)
			}
		}
	})
}
