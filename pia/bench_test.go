package pia_test

import (
	"context"
	"iter"
	"net"
	"net/netip"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// loopback is a transport of LAN mode on one of the kernel's sockets. It turns a broadcast into a packet to its one peer.
type loopback struct {
	*net.UDPConn
	network pia.Network
	peer    netip.AddrPort
}

func (l *loopback) Sockets() []ldn.Socket                 { return []ldn.Socket{l} }
func (l *loopback) Network() pia.Network                  { return l.network }
func (l *loopback) Advertise([]pia.Station, []byte) error { return nil }
func (l *loopback) Remove(netip.Addr) error               { return nil }

func (l *loopback) Changes(context.Context) iter.Seq[pia.Network] {
	return func(yield func(pia.Network) bool) { yield(l.network) }
}

func (l *loopback) WriteToUDPAddrPort(b []byte, _ netip.AddrPort) (int, error) {
	return l.UDPConn.WriteToUDPAddrPort(b, l.peer)
}

func newLoopbacks(b *testing.B) (pair [2]*loopback) {
	var addresses [2]netip.AddrPort
	for i := range pair {
		pair[i] = &loopback{UDPConn: must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))}
		addresses[i] = pair[i].LocalAddr().(*net.UDPAddr).AddrPort()
		b.Cleanup(func() { _ = pair[i].Close() })
	}
	for i, l := range pair {
		l.peer, l.network = addresses[1-i], pia.Network{
			Self: addresses[i], Host: addresses[0], Subnet: netip.MustParsePrefix("127.0.0.0/8"), Broadcast: addresses[i].Addr(),
			Keys: packet.DeriveLANSession(packet.Key{}, packet.KeyParameter{}), Limit: 2, LAN: new(packet.Session5),
		}
	}
	return pair
}

// BenchmarkLoopback times one full packet that arrives: of a reliable window, and of bare UDP.
func BenchmarkLoopback(b *testing.B) {
	b.Run("reliable", func(b *testing.B) {
		title, _ := titles.Builtin().ByKey("swsh")
		pair, config := newLoopbacks(b), pia.Config{Title: title}
		host := must(pia.Host(pair[0], config))
		defer host.Close()
		guest := must(pia.Join(b.Context(), pair[1], config))
		defer guest.Close()
		must(host.Receive(b.Context()))
		m := pia.Message{Protocol: message.Reliable, Payload: make([]byte, reliable.SegmentSize(packet.V4))}
		b.ResetTimer()
		go func() {
			for range b.N {
				must(0, guest.Send(b.Context(), m))
			}
		}()
		for range b.N {
			must(host.Receive(b.Context()))
		}
	})
	// The sender is held to what the socket's buffer takes, in memory, so that nothing is lost and nothing is sent back.
	b.Run("udp", func(b *testing.B) {
		const batch = 16
		pair, room := newLoopbacks(b), make(chan struct{}, 4)
		go func() {
			for i, out := 0, make([]byte, packet.MaxSize); i < b.N; i++ {
				if i%batch == 0 {
					room <- struct{}{}
				}
				must(pair[1].WriteToUDPAddrPort(out, pair[1].peer))
			}
		}()
		must(0, pair[0].SetReadDeadline(time.Now().Add(time.Minute)))
		for i, in := 1, make([]byte, packet.MaxSize); i <= b.N; i++ {
			if must(pair[0].Read(in)); i%batch == 0 {
				<-room
			}
		}
	})
}
