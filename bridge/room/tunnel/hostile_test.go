package tunnel

import (
	"encoding/binary"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio/heaptest"
	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
)

var (
	home      = netip.MustParseAddrPort("198.51.100.1:40000")
	bystander = netip.MustParseAddrPort("203.0.113.1:40000")
)

// site is a tunnel without its goroutines, whose socket keeps the last datagram for each address.
type site struct {
	*Tunnel
	relay.Conn

	mu   sync.Mutex
	sent map[netip.AddrPort][]byte
	// peers counts those that are met and not lost.
	peers int
}

func (s *site) Met(*Peer)            { s.peers++ }
func (s *site) Lost(*Peer)           { s.peers-- }
func (s *site) State(*Peer, []byte)  {}
func (s *site) Packet(*Peer, []byte) {}
func (s *site) Failed(error)         {}
func (s *site) LocalAddr() net.Addr  { return net.UDPAddrFromAddrPort(home) }
func (s *site) Close() error         { return nil }

func (s *site) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent[to] = slices.Clone(b)
	return len(b), nil
}

func newSite(t *testing.T) *site {
	s := &site{sent: map[netip.AddrPort][]byte{}}
	var err error
	if s.Tunnel, err = newTunnel(rooms.Invite{}, Config{Socket: s}, s); err != nil {
		t.Fatal(err)
	}
	s.relayAddr.Store(new(netip.MustParseAddrPort("192.0.2.1:30974")))
	t.Cleanup(s.end)
	return s
}

// introduce has the server list two sites, and returns first the one that begins.
func introduce(a, b *site) (first, second *site) {
	for _, s := range []*site{a, b} {
		listener{s.Tunnel}.Sites([]rooms.Key{rooms.Key(a.keys.Public), rooms.Key(b.keys.Public)})
	}
	if a.begins(b.id) {
		return a, b
	}
	return b, a
}

// shake carries the two messages of a handshake, and reports whether both sites then have a peer.
func shake(first, second *site) bool {
	listener{second.Tunnel}.Signal(first.id, first.strangers[second.id].greeting)
	listener{first.Tunnel}.Signal(second.id, second.strangers[first.id].answer)
	return first.Peer(second.id) != nil && second.Peer(first.id) != nil
}

// met returns a site, its peer, and a function by which that sends it anything from any address.
func met(t *testing.T) (s *site, p *Peer, theirs *Peer, send func(k kind, message []byte, from netip.AddrPort)) {
	s, other := introduce(newSite(t), newSite(t))
	if !shake(s, other) {
		t.Fatal("the sites do not meet")
	}
	theirs = other.Peer(s.id)
	return s, s.Peer(other.id), theirs, func(k kind, message []byte, from netip.AddrPort) {
		theirs.out.seal(k, nil, message, func(b []byte) { s.receive(b, from) })
	}
}

func pingFrom(addresses ...netip.AddrPort) []byte {
	b := make([]byte, 8)
	for _, at := range addresses {
		addr := at.Addr().As16()
		b = binary.BigEndian.AppendUint16(append(b, addr[:]...), at.Port())
	}
	return b
}

func TestAPathIsUsedOnlyIfThePeerReceivesThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, theirs, send := met(t)
		send(kindPing, pingFrom(home, bystander), viaRelay)
		p.pingAll()
		_, ping, _ := theirs.in.open(s.sent[home])
		for _, number := range [][]byte{make([]byte, 8), ping[:8]} {
			if send(kindPong, number, bystander); p.way() != viaRelay {
				t.Fatal("a forged source address becomes the path")
			}
		}
		if send(kindPong, ping[:8], home); p.way() != home {
			t.Error("the address that answers does not")
		}
	})
}

func TestFloodsFromAMemberAreNotHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, theirs, send := met(t)
		heaptest.Cap(t, 400<<10, func() {
			for i := range uint16(10 * maxBacklog) {
				var stated []netip.AddrPort
				for j := range uint16(10 * maxCandidates) {
					stated = append(stated, netip.AddrPortFrom(home.Addr(), 2000+i+j))
				}
				send(kindPing, pingFrom(stated...), viaRelay) // Each answer waits for the link.
				part := 0
				theirs.out.seal(kindState, nil, make([]byte, 2*maxPart), func(b []byte) {
					if part++; part == 1 {
						s.receive(b, viaRelay)
					}
				})
			}
		})
		if p.pingAll(); len(s.sent) != maxCandidates {
			t.Errorf("%d addresses are tried", len(s.sent))
		}
	})
}

// Sites that the server no longer lists are kept while they are heard.
func TestAFloodOfSitesIsNotHeld(t *testing.T) {
	s, others := newSite(t), make([]*site, 10*maxPeers)
	for i := range others {
		others[i] = newSite(t)
	}
	heaptest.Cap(t, 1<<20, func() {
		for _, other := range others {
			shake(introduce(s, other))
		}
	})
	if runtime.KeepAlive(others); s.peers != maxPeers || len(s.strangers) != 1 {
		t.Errorf("%d peers, and %d handshakes", s.peers, len(s.strangers))
	}
}

// FuzzHandshake has the server forge a signal to each site. They must not take it for the other's, and must still meet.
func FuzzHandshake(f *testing.F) {
	f.Add(make([]byte, 48), make([]byte, 48)) // It is a key of low order.
	f.Add([]byte{9, 47: 0}, []byte{9, 47: 0})
	f.Fuzz(func(t *testing.T, greeting, answer []byte) {
		synctest.Test(t, func(t *testing.T) {
			first, second := introduce(newSite(t), newSite(t))
			listener{second.Tunnel}.Signal(first.id, greeting)
			listener{first.Tunnel}.Signal(second.id, answer)
			if first.peers+second.peers > 0 {
				t.Fatal("a forged signal makes a peer")
			}
			time.Sleep(greetingPeriod)
			if first.greet(); !shake(first, second) {
				t.Error("the sites no longer meet")
			}
		})
	})
}

// FuzzPeer has a member send any messages from any of three ways, between our timers. It reads nothing, so no address
// may become its path, and only those that a site can have may be tried.
func FuzzPeer(f *testing.F) {
	f.Add(append([]byte{byte(kindPing), 0}, pingFrom(home)...), []byte{byte(kindPong), 1, 9: 0}, []byte{byte(kindState), 2, 9: 1, 10: 0})
	f.Add([]byte{byte(kindStateAck), 0, 9: 9}, []byte{byte(kindPacket), 0}, []byte{byte(kindBye), 0})
	f.Fuzz(func(t *testing.T, one, two, three []byte) {
		synctest.Test(t, func(t *testing.T) {
			s, p, _, send := met(t)
			p.SetState([]byte{1})
			ways := []netip.AddrPort{viaRelay, home, bystander}
			for _, b := range [][]byte{one, two, three} {
				if len(b) >= 2 {
					send(kind(b[0]), b[2:min(len(b), MaxMessage)], ways[int(b[1])%len(ways)])
				}
				p.tick(0)
				time.Sleep(pingPeriod)
			}
			synctest.Wait()
			for to := range s.sent {
				if to.Port() < 1024 || to.Addr().IsLoopback() || to.Addr().IsMulticast() || to.Addr().IsLinkLocalUnicast() {
					t.Errorf("%s is tried", to)
				}
			}
			if p.way() != viaRelay || p.acknowledged > p.version {
				t.Errorf("the path is %s, and state %d of %d is acknowledged", p.way(), p.acknowledged, p.version)
			}
		})
	})
}
