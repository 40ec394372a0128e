package mitm_test

import (
	"context"
	"io"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/radio/heaptest"
)

// scanner is the address of a lab's first medium.
var scanner = netip.MustParseAddr("10.13.7.7")

func stranger(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 13, byte(100 + i/200), byte(1 + i%200)})
}

// watch has a medium scan until the test ends, and returns a function that tells what it has in sight.
func (l *lab) watch(m *mitm.Medium) func() ldn.Sightings {
	ctx, stop := context.WithCancel(l.Context())
	var (
		mu   sync.Mutex
		seen ldn.Sightings
	)
	go func() {
		for news, err := range m.Watch(ctx) {
			mu.Lock()
			seen.Add(news)
			if mu.Unlock(); err != nil {
				l.Error(err)
			}
		}
	}()
	l.Cleanup(func() { stop(); synctest.Wait() })
	synctest.Wait()
	return func() ldn.Sightings {
		synctest.Wait()
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func TestAFloodOfConnectionsIsNotHeld(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		heaptest.Cap(t, 1<<20, func() {
			for i := range 100 * mitm.MaxConnections {
				_, err := l.Dial(t.Context(), stranger(i), netip.AddrPortFrom(hostAddr, mitm.Port))
				check(t, err)
			}
			synctest.Wait()
		})
		time.Sleep(6 * time.Second)
		mediumtest.Join(t, l.medium(mitm.Config{}), h.Network().ID.Session, ldn.Member{})
	})
}

func TestAFloodOfNetworksIsNotHeld(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		seen := l.watch(l.medium(mitm.Config{}))
		heaptest.Cap(t, 3<<19, func() {
			for i := range 10 * ldn.MaxNetworks {
				n := ldn.NewNetwork(1, nil, ldn.Member{Addr: stranger(i)})
				l.post(peerAddr, scanner, mitm.ScanResponsePacket(&n))
				if i%ldn.MaxNetworks == 0 {
					synctest.Wait()
				}
			}
			synctest.Wait()
		})
		flooded := len(seen())
		time.Sleep(time.Second)
		if flooded != ldn.MaxNetworks || len(seen()) != 0 {
			t.Errorf("%d networks, and then %d", flooded, len(seen()))
		}
	})
}

// FuzzHost has two peers say anything to a host. A guest must keep its seat, and they must leave nothing behind.
func FuzzHost(f *testing.F) {
	f.Add(mitm.ConnectPacket(joiner(peerAddr)), mitm.ConnectPacket(joiner(peerAddr)), mitm.ScanPacket(), false)
	f.Add(mitm.ConnectPacket(joiner(peerAddr)), mitm.ConnectPacket(joiner(peerAddr.Next())), []byte{}, true)
	f.Fuzz(func(t *testing.T, one, two, datagram []byte, reads bool) {
		inLab(t, func(t *testing.T, l *lab) {
			h := l.host(mitm.Config{}, "Host")
			guest, err := l.medium(mitm.Config{}).Join(t.Context(), h.Network(), ldn.Member{Addr: peerAddr.Prev()})
			check(t, err)
			defer guest.Close()
			first, second := l.dial(peerAddr, one), l.dial(peerAddr, two)
			if reads {
				go func() { _, _ = io.Copy(io.Discard, second) }()
			}
			l.send(peerAddr, everyone, datagram[:min(len(datagram), ldn.MaxPayload)])
			time.Sleep(time.Second)
			n := h.Network()
			check(t, n.Validate())
			first.Close()
			second.Close()
			mediumtest.Agree(t, 0, h, guest)
			mediumtest.Talk(t, h, guest)
		})
	})
}

// FuzzGuest has a host say anything to a station that scans and has a seat. That must stay the same seat, or end.
func FuzzGuest(f *testing.F) {
	n := ldn.NewNetwork(1, nil, joiner(peerAddr))
	self := joiner(netip.MustParseAddr("10.13.3.3"))
	n.ID.Session, self.Slot = ldn.SessionID{1}, 2
	n.Members = append(n.Members, self)
	f.Add(mitm.SyncPacket(&n), mitm.ScanResponsePacket(&n), mitm.Probe(peerAddr, self.Addr, 1))
	f.Add([]byte{}, []byte{}, mediumtest.Packet(peerAddr, everyone, 0))
	f.Fuzz(func(t *testing.T, stream, datagram, packet []byte) {
		inLab(t, func(t *testing.T, l *lab) {
			link, _, conn := l.guestOfPeer()
			seen := l.watch(l.medium(mitm.Config{}))
			go func() { _, _ = conn.Write(stream) }() // The station may hang up.
			l.send(peerAddr, scanner.Next(), datagram[:min(len(datagram), ldn.MaxPayload)])
			for _, s := range seen() {
				if !l.peer.Addr().Contains(s.Network.Host().Addr) {
					t.Errorf("a network is shown whose host is not on the LAN: %+v", s)
				}
			}
			time.Sleep(time.Second)
			check(t, l.peer.WritePacket(packet))
			_ = link.WritePacket(packet)
			if now := link.Network(); !link.Self().SameSeat(self) || now.ID != n.ID || !now.Host().Addr.IsValid() {
				t.Errorf("%+v in %+v", link.Self(), now)
			}
			conn.Close()
			_ = mediumtest.AwaitEnd(t, link)
		})
	})
}
