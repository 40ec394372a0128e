package lanplay

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

var check = mediumtest.Check

// entered returns a member, the relay's end of its connection, and the times at which it has sent each type.
func entered(t *testing.T) (*wire, net.Conn, func(kind byte) []time.Duration) {
	ours, relay := net.Pipe()
	sent, start := map[byte][]time.Duration{}, time.Now()
	go func() {
		for buffer := make([]byte, 2048); ; {
			n, err := relay.Read(buffer)
			if err != nil {
				return
			}
			// Rust's relay answers only a ping of five bytes, and Node's with only four.
			if sent[buffer[0]] = append(sent[buffer[0]], time.Since(start)); buffer[0] == typePing && n == 5 {
				_, _ = relay.Write(buffer[:4])
			}
		}
	}()
	w, err := enter(t.Context(), ours, Config{})
	check(t, err)
	t.Cleanup(func() { w.Close() })
	return w, relay, func(kind byte) []time.Duration {
		synctest.Wait()
		return sent[kind]
	}
}

func TestAQuietMemberIsNeitherForgottenNorIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, sent := entered(t)
		time.Sleep(time.Hour)
		for kind, patience := range map[byte]time.Duration{typeKeepAlive: 30 * time.Second, typeIPv4: 5 * time.Minute} {
			last := time.Duration(0)
			for _, at := range append(sent(kind), time.Hour) {
				if at-last > patience/2 {
					t.Fatalf("nothing of type %d from %v to %v", kind, last, at)
				}
				last = at
			}
		}
	})
}

func TestWhichAddressesAreFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, relay, _ := entered(t)
		first := w.Addr().Addr()
		_, err := relay.Write(datagramsOf(mitm.Probe(first, directory, 0), maxUnit, 0)[0])
		check(t, err)
		if synctest.Wait(); w.Addr().Addr() == first || w.IsFree(t.Context(), first) {
			t.Error("we keep an address that someone else has")
		}
		time.Sleep(idlePeriod + time.Second)
		if !w.IsFree(t.Context(), first) || w.IsFree(t.Context(), directory) || w.IsFree(t.Context(), gateway) {
			t.Error("an address that has fallen silent is not free, or the relay's own are")
		}
	})
}

// FuzzMember has a relay send anything to a member that hosts. Each datagram comes again with its checksums right.
func FuzzMember(f *testing.F) {
	us, other := netip.MustParseAddr("10.13.1.1"), netip.MustParseAddr("10.13.2.2")
	scan, _ := ldn.Datagram{
		Source: netip.AddrPortFrom(other, mitm.Port), Destination: netip.AddrPortFrom(ldn.Broadcast(Subnet), mitm.Port),
		Payload: []byte("\x00\x14\x45\x11\x00\x00\x00\x00\x00\x00\x00\x00"),
	}.Packet(0)
	syn := gopacket.NewSerializeBuffer()
	check(f, gopacket.SerializeLayers(syn, gopacket.SerializeOptions{FixLengths: true},
		&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: other.AsSlice(), DstIP: us.AsSlice()},
		&layers.TCP{SrcPort: 4000, DstPort: mitm.Port, SYN: true, Window: 999}))
	parts := datagramsOf(scan, 24, 0)
	f.Add(parts[0], parts[1])
	f.Add(datagramsOf(syn.Bytes(), maxUnit, 0)[0], datagramsOf(mitm.Probe(other, us, 0), maxUnit, 0)[0])
	f.Add([]byte("\x04\x00challenge"), []byte("\x10Error when login: No such user"))
	f.Fuzz(func(t *testing.T, one, two []byte) {
		ours, relay := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, relay) }()
		w := newWire(ours, Config{User: "user"})
		m := mitm.New(mitm.Config{}, lan.NewStack(w))
		defer m.Close()
		h := mediumtest.Host(t, m, ldn.NewNetwork(1, nil, ldn.Member{Addr: us}), nil)
		defer h.Close()
		for w.handler.Load() == nil {
			time.Sleep(time.Microsecond)
		}
		for _, b := range [][]byte{one, two, mended(one), mended(two)} {
			w.handle(slices.Clone(b))
		}
		if n := h.Network(); len(n.Members) != 1 || !Subnet.Contains(w.Addr().Addr()) || h.Err() != nil && w.ended.Err() == nil {
			t.Errorf("we are at %s, in %+v: %v", w.Addr(), n, h.Err())
		}
	})
}

// mended returns a datagram with the checksums of the TCP in it made right, or nil.
func mended(datagram []byte) []byte {
	var (
		ip  layers.IPv4
		tcp layers.TCP
	)
	buffer := gopacket.NewSerializeBuffer()
	if len(datagram) == 0 || ip.DecodeFromBytes(datagram[1:], gopacket.NilDecodeFeedback) != nil || tcp.DecodeFromBytes(ip.Payload, gopacket.NilDecodeFeedback) != nil ||
		tcp.SetNetworkLayerForChecksum(&ip) != nil {
		return nil
	}
	ip.Options, ip.Padding = nil, nil
	if gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &ip, &tcp, gopacket.Payload(tcp.Payload)) != nil {
		return nil
	}
	return append([]byte{typeIPv4}, buffer.Bytes()...)
}
