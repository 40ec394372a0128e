package hwtest

import (
	"context"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
	"airbridge/hwtest/internet"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/radio/heaptest"
	"airbridge/sunrise/relay"
)

func TestASitesLastPacketsCome(t *testing.T) {
	for _, nat := range []internet.NAT{internet.Cone, internet.Symmetric, internet.NoUDP} {
		inWorld(t, func(t *testing.T, w *world) {
			sites := []site{w.enter(internet.None), w.enter(nat), w.enter(nat)}
			host, leaver := pair(t, sites[0], sites[1])
			stayer := mediumtest.Join(t, sites[2], host.Network().ID.Session, ldn.Member{})
			time.Sleep(2 * time.Second)
			for i, links := range [][]ldn.Link{{leaver, host, stayer}, {host, stayer}} {
				last := mediumtest.Packet(links[0].Self().Addr, host.Self().Broadcast(), 1)
				check(t, errors.Join(links[0].WritePacket(last), links[0].Close()))
				sites[1-i].close()
				for _, link := range links[1:] {
					mediumtest.Expect(t, link, last)
				}
			}
		})
	}
}

// The server forgets a site that leaves, perhaps before its relay has read the site's farewell.
func TestASiteThatLeavesIsMissedAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		leaver := w.enter(internet.None, func(config *room.Config) {
			config.RelayOnly, config.Socket = true, detour{config.Socket, netip.MustParseAddr("192.0.2.1")}
		})
		stayer := w.enter(internet.None)
		time.Sleep(2 * time.Second)
		before := len(stayer.Sites())
		leaver.close()
		if time.Sleep(time.Second); before != 2 || len(stayer.Sites()) != 1 {
			t.Errorf("%d sites, and then %d", before, len(stayer.Sites()))
		}
	})
}

// The way between two guests may be slower than that by the host's site, which brings the news of a departure.
func TestAGuestsLastPacketIsNotOvertakenByWayOfTheHost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		slow := func(config *room.Config) { config.Socket = detour{config.Socket, netip.MustParseAddr("198.51.100.3")} }
		host, leaver := pair(t, w.enter(internet.None), w.enter(internet.None, slow))
		stayer := mediumtest.Join(t, w.enter(internet.None), host.Network().ID.Session, ldn.Member{})
		time.Sleep(2 * time.Second)
		last := mediumtest.Packet(leaver.Self().Addr, stayer.Self().Addr, 1)
		check(t, errors.Join(leaver.WritePacket(last), leaver.Close()))
		mediumtest.Expect(t, stayer, last)
	})
}

// detour is a socket whose datagrams to one address take 100 ms longer.
type detour struct {
	relay.Conn
	to netip.Addr
}

func (d detour) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	if to.Addr() != d.to {
		return d.Conn.WriteToUDPAddrPort(b, to)
	}
	b = slices.Clone(b)
	time.AfterFunc(100*time.Millisecond, func() { _, _ = d.Conn.WriteToUDPAddrPort(b, to) })
	return len(b), nil
}

// A bridge that is killed and started again hosts the same network as its former self, which is missed only later.
func TestANetworkOutlivesItsFormerSite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		killed, far, n := w.enter(internet.Cone), w.enter(internet.Cone), gameNetwork()
		mediumtest.Host(t, killed, n, nil)
		mediumtest.Find(t, far, n.ID.Session)
		killed.machine.Unplug()
		mediumtest.Host(t, w.enter(internet.Cone), n, nil)
		time.Sleep(2 * time.Second)
		for range 6 {
			check(t, mediumtest.Join(t, far, n.ID.Session, ldn.Member{}).Close())
		}
		time.Sleep(15 * time.Second)
		mediumtest.Find(t, far, n.ID.Session)
	})
}

func TestASiteCannotTakeASeatThatWasGivenAnotherMAC(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		given := ldn.Member{MAC: ldn.MAC{2, 9}}
		host := mediumtest.Host(t, w.enter(internet.Cone), gameNetwork(), func(context.Context, ldn.Request) (ldn.Member, error) { return given, nil })
		guest := mediumtest.Join(t, w.enter(internet.Cone), host.Network().ID.Session, ldn.Member{})
		if _, err := mediumtest.TryJoin(t, w.enter(internet.Cone), host.Network().ID.Session, given); !errors.Is(err, ldn.ErrRefused) {
			t.Error(err)
		}
		mediumtest.Talk(t, host, guest)
	})
}

// member holds the invite, and is a bare tunnel that can say anything. It keeps the longest state that it is told.
type member struct {
	*tunnel.Tunnel
	mu   sync.Mutex
	told []byte
}

func (*member) Met(*tunnel.Peer)            {}
func (*member) Lost(*tunnel.Peer)           {}
func (*member) Packet(*tunnel.Peer, []byte) {}
func (*member) Failed(error)                {}

func (m *member) State(_ *tunnel.Peer, state []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(state) > len(m.told) {
		m.told = slices.Clone(state)
	}
}

func (m *member) say(state []byte) {
	for _, p := range m.Peers() {
		p.SetState(state)
	}
}

// withMember has a game under way between two sites, and a member beside them. The game must go on when that has left.
func withMember(t *testing.T, act func(t *testing.T, m *member, host ldn.Hosted, guests site)) {
	inWorld(t, func(t *testing.T, w *world) {
		n, guests := gameNetwork(), w.enter(internet.None)
		n.ID.Session, n.Members[0].Addr = memberSession, netip.MustParseAddr("169.254.1.1")
		host := mediumtest.Host(t, w.enter(internet.None), n, nil)
		guest := mediumtest.Join(t, guests, n.ID.Session, ldn.Member{MAC: ldn.MAC{2, 1}})
		m, machine := new(member), w.Add("203.0.113.1", internet.None)
		var err error
		m.Tunnel, err = tunnel.Open(t.Context(), w.invite, tunnel.Config{Socket: machine.ListenUDP(40000), DialContext: machine.DialContext, RelayOnly: true}, m)
		check(t, err)
		time.Sleep(time.Second)
		if synctest.Wait(); len(m.Peers()) != 2 {
			t.Error("the member has not met both sites")
		}
		act(t, m, host, guests)
		check(t, m.Close())
		mediumtest.Agree(t, 0, host, guest)
		for _, link := range []ldn.Link{host, guest} {
			for buffer, err := make([]byte, ldn.MTU), error(nil); err == nil; {
				ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
				var size int
				size, err = link.ReadPacket(ctx, buffer)
				cancel()
				if p, _ := ldn.ParsePacket(buffer[:size]); p.Source == host.Self().Addr || p.Source == guest.Self().Addr {
					t.Errorf("the member has sent as %s", p.Source)
				}
			}
		}
		mediumtest.Find(t, guests, n.ID.Session)
		mediumtest.Talk(t, host, guest)
	})
}

var memberSession = ldn.SessionID{1, 2, 3, 4}

// asking returns a state that asks for seats, with requests numbered from one on.
func asking(first uint32, seats byte) []byte {
	const afterMAC = 0x40 - 10 + 1 + 2 + ldn.MaxPassphrase
	state := []byte{0, 0, seats, 0}
	for i := range seats {
		state = slices.Concat(binary.LittleEndian.AppendUint32(state, first+uint32(i)), memberSession[:], []byte{4: 2, 5: 2, 9: i}, make([]byte, afterMAC))
	}
	return state
}

func TestAFloodOfStatesIsNotHeld(t *testing.T) {
	withMember(t, func(t *testing.T, m *member, host ldn.Hosted, _ site) {
		heaptest.Cap(t, 2<<20, func() {
			for i := range uint32(100) {
				m.say(asking(i*ldn.MaxMembers, ldn.MaxMembers))
				time.Sleep(time.Millisecond)
			}
			time.Sleep(time.Second)
		})
		if n := host.Network(); !n.IsFull() {
			t.Errorf("%d members", len(n.Members))
		}
	})
}

// FuzzRoom has a member tell any state, send any packet, and then host the honest host's network with any changes,
// in which the other site tries to take a seat.
func FuzzRoom(f *testing.F) {
	from, to := netip.MustParseAddr("169.254.1.3"), netip.MustParseAddr("169.254.1.255")
	f.Add(asking(1, 2), slices.Concat(memberSession[:4], mediumtest.Packet(from, to, 0)), []byte{}, []byte{})
	f.Add(asking(1, 1), []byte{}, []byte{3: 1, 0x14: 9}, []byte{2, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, state, packet, changes, rest []byte) {
		if max(len(state), len(packet), len(rest)) > 2*ldn.MTU {
			return
		}
		withMember(t, func(t *testing.T, m *member, _ ldn.Hosted, guests site) {
			hosting := slices.Clone(m.told)
			subtle.XORBytes(hosting, hosting, changes)
			for _, state := range [][]byte{state, append(hosting, rest...)} {
				m.say(state)
				time.Sleep(100 * time.Millisecond)
				for _, p := range m.Peers() {
					for _, host := range m.Peers() { // A packet begins with the id of its network's site.
						p.Send(host.ID[:], packet)
					}
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			n, err := ldn.Find(ctx, guests, func(n ldn.Network) bool { return n.ID.Session != memberSession })
			if err != nil {
				return
			}
			time.AfterFunc(100*time.Millisecond, func() { m.say(append(slices.Concat(hosting, rest), 0)) })
			if link, err := guests.Join(ctx, n, ldn.Member{}); err == nil {
				n = link.Network()
				check(t, errors.Join(n.Validate(), link.WritePacket(mediumtest.Packet(link.Self().Addr, link.Self().Broadcast(), 0)), link.Close()))
			}
		})
	})
}
