package mitm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/mitm"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

var (
	check              = mediumtest.Check
	hostAddr, peerAddr = netip.MustParseAddr("10.13.1.10"), netip.MustParseAddr("10.13.2.20")
	everyone           = netip.MustParseAddr("10.13.255.255")
)

// lab is a LAN with a peer that the test plays by hand.
type lab struct {
	*testing.T
	mitmtest.Switch
	peer     *mitmtest.Port
	heard    chan ldn.Datagram
	machines int
}

func inLab(t *testing.T, test func(*testing.T, *lab)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, heard: make(chan ldn.Datagram, 1000)}
		l.peer = l.Plug(peerAddr.String() + "/16")
		l.peer.Attach(handler{l.heard})
		t.Cleanup(func() { l.peer.Close() })
		test(t, l)
	})
}

type handler struct{ heard chan ldn.Datagram }

func (handler) Owns(netip.Addr) bool { return false }
func (handler) Failed(error)         {}

func (h handler) Receive(p ldn.Packet) {
	if d, ok := new(ldn.Reassembler).Add(p.Bytes, time.Now()); ok && len(h.heard) < cap(h.heard) {
		h.heard <- d
	}
}

func (l *lab) medium(config mitm.Config) *mitm.Medium {
	m := mitm.New(config, l.Plug(fmt.Sprintf("10.13.7.%d/16", 7+l.machines)))
	l.machines++
	l.Cleanup(func() { m.Close() })
	return m
}

func (l *lab) host(config mitm.Config, name string) ldn.Hosted {
	return mediumtest.Host(l, l.medium(config), ldn.NewNetwork(7, nil, ldn.Member{Name: name, Addr: hostAddr}), nil)
}

func (l *lab) send(from, to netip.Addr, payload []byte) {
	l.post(from, to, payload)
	synctest.Wait()
}

func (l *lab) post(from, to netip.Addr, payload []byte) {
	packet, err := ldn.Datagram{Source: netip.AddrPortFrom(from, mitm.Port), Destination: netip.AddrPortFrom(to, mitm.Port), Payload: payload}.Packet(0)
	check(l, errors.Join(err, l.peer.WritePacket(packet)))
}

func (l *lab) scan(from netip.Addr) (found []ldn.Network) {
	for l.send(from, everyone, mitm.ScanPacket()); len(l.heard) > 0; {
		n, err := mitm.ReadTable(bytes.NewReader((<-l.heard).Payload))
		check(l, err)
		found = append(found, n)
	}
	return found
}

func (l *lab) dial(from netip.Addr, first []byte) net.Conn {
	conn, err := l.Dial(l.Context(), from, netip.AddrPortFrom(hostAddr, mitm.Port))
	check(l, err)
	l.Cleanup(func() { conn.Close() })
	if first != nil {
		go func() { _, _ = conn.Write(first) }() // A host may hang up first.
	}
	synctest.Wait()
	return conn
}

func joiner(addr netip.Addr) ldn.Member {
	return ldn.Member{Addr: addr, MAC: ldn.MAC{2, 0, 10, 13, addr.As4()[2], addr.As4()[3]}, Name: "Peer"}
}

func TestAScanIsAnsweredWithBothIDsAndAName(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		l.host(mitm.Config{}, "")
		found := l.scan(peerAddr)
		if len(found) != 2 || found[0].ID.Communication != 7 || found[1].ID.Communication != mitm.OwnID ||
			found[0].Air.BSSID == found[1].Air.BSSID || found[0].Host().Name == "" {
			t.Errorf("%+v", found)
		}
	})
}

func TestADirectoryIsAnsweredOnlyIfAskedFor(t *testing.T) {
	for want, publish := range []bool{false, true} {
		inLab(t, func(t *testing.T, l *lab) {
			l.host(mitm.Config{Directory: peerAddr, Publish: publish}, "Host")
			if found := l.scan(peerAddr); len(found) != want {
				t.Errorf("publish %v: %+v", publish, found)
			}
		})
	}
}

func TestTablesAreSpacedAndTheLastIsSentTwice(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		conn := l.dial(peerAddr, mitm.ConnectPacket(joiner(peerAddr)))
		go func() {
			for i := range byte(100) {
				time.Sleep(3 * time.Millisecond)
				check(t, h.Update(func(n *ldn.Network) { n.AppData = []byte{i} }))
			}
		}()
		check(t, conn.SetReadDeadline(time.Now().Add(time.Second)))
		var data []byte
		for last := (time.Time{}); ; last = time.Now() {
			n, err := mitm.ReadTable(conn)
			if err != nil {
				break
			}
			if data = append(data, n.AppData...); time.Since(last) < 50*time.Millisecond {
				t.Errorf("two tables are %v apart", time.Since(last))
			}
		}
		if len(data) > 9 || !bytes.HasSuffix(data, []byte{99, 99}) || bytes.Count(data, []byte{99}) != 2 {
			t.Errorf("the states sent are %v", data)
		}
	})
}

func TestBadPeersHarmNobody(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		guest := mediumtest.Join(t, l.medium(mitm.Config{}), h.Network().ID.Session, ldn.Member{Name: "Guest"})
		thief := joiner(peerAddr)
		thief.MAC = guest.Self().MAC
		for name, first := range map[string][]byte{
			"garbage": bytes.Repeat([]byte{0xa5}, 99), "a scan": mitm.ScanPacket(), "silence": nil, "half": mitm.ConnectPacket(thief)[:20],
			"a member's MAC": mitm.ConnectPacket(thief), "the host's address": mitm.ConnectPacket(joiner(hostAddr)),
			"a member's address": mitm.ConnectPacket(joiner(guest.Self().Addr)), "another LAN": mitm.ConnectPacket(joiner(netip.MustParseAddr("192.0.2.1"))),
		} {
			conn := l.dial(peerAddr, first)
			start := time.Now()
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || time.Since(start) > 5*time.Second {
				t.Errorf("%s: %v", name, err)
			}
		}
		l.send(peerAddr, everyone, []byte("garbage"))
		check(t, l.peer.WritePacket(mediumtest.Packet(peerAddr, everyone, 9))) // It is no member.

		l.dial(peerAddr, mitm.ConnectPacket(joiner(peerAddr))) // It never reads.
		mediumtest.Agree(t, 1, h, guest)
		for range 2 * mitm.MaxConnections {
			l.dial(peerAddr, nil)
		}
		late := mediumtest.Join(t, l.medium(mitm.Config{}), h.Network().ID.Session, ldn.Member{Name: "Late"})
		mediumtest.Agree(t, 0, h, guest, late)
		mediumtest.Talk(t, h, guest, late)
	})
}

func TestAPeerThatComesAgainTakesItsOldSeat(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		for range 2 {
			n, err := mitm.ReadTable(l.dial(peerAddr, mitm.ConnectPacket(joiner(peerAddr))))
			if self, _ := n.ByAddr(peerAddr); err != nil || self.Slot != 1 || len(h.Network().Members) != 2 {
				t.Errorf("%+v, %v", n, err)
			}
		}
	})
}

func TestANetworkIsGoneAfterTwoMisses(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		n, elsewhere := ldn.NewNetwork(mitm.OwnID, nil, ldn.Member{Addr: peerAddr}), ldn.NewNetwork(1, nil, ldn.Member{Addr: netip.MustParseAddr("192.0.2.1")})
		go func() {
			<-l.heard
			for _, n := range []*ldn.Network{&elsewhere, &n, &n} {
				packet, _ := ldn.Datagram{
					Source: netip.AddrPortFrom(peerAddr, mitm.Port), Destination: netip.MustParseAddrPort("10.13.7.7:11452"), Payload: mitm.ScanResponsePacket(n),
				}.Packet(0)
				check(t, l.peer.WritePacket(packet))
			}
		}()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var times []time.Duration
		start := time.Now()
		for news, err := range l.medium(mitm.Config{}).Watch(ctx) {
			if times = append(times, time.Since(start)); err != nil || news.Network.ID != n.ID || news.Gone != (len(times) == 2) {
				t.Errorf("%+v, %v", news, err)
			}
		}
		if len(times) != 2 || times[1] != 600*time.Millisecond {
			t.Errorf("news at %v", times)
		}
	})
}

// A host seats whoever connects, and may name a listener in slot 0 of its answer to a scan.
func TestAStationTakesTheTrueTableAndKeepsToTheLimit(t *testing.T) {
	for limit, want := range map[int]error{2: ldn.ErrFull, 3: nil} {
		inLab(t, func(t *testing.T, l *lab) {
			n := ldn.NewNetwork(1, nil, ldn.Member{Addr: peerAddr})
			n.Limit = limit
			listener, err := l.Listen(netip.AddrPortFrom(peerAddr, mitm.Port))
			check(t, err)
			seen, self := n.Clone(), netip.MustParseAddr("10.13.3.3")
			go func() {
				conn, _ := listener.Accept()
				l.Cleanup(func() { conn.Close() })
				_, _ = conn.Read(make([]byte, 99))
				n.Members[0].Addr = hostAddr
				n.Members = append(n.Members, ldn.Member{Slot: 2, Addr: hostAddr.Next()}, ldn.Member{Slot: 5, Addr: self})
				_, _ = conn.Write(mitm.SyncPacket(&n))
			}()
			link, err := l.medium(mitm.Config{}).Join(t.Context(), seen, ldn.Member{Addr: self})
			if !errors.Is(err, want) {
				t.Fatal(err)
			} else if err != nil {
				return
			}
			defer link.Close()
			if table := link.Network(); link.Self().Slot != 5 || table.Host().Addr != hostAddr {
				t.Errorf("%+v", table)
			}
			check(t, link.WritePacket(mediumtest.Packet(self, link.Self().Broadcast(), 1)))
			if d := <-l.heard; d.Destination.Addr() != everyone {
				t.Errorf("a broadcast went to %s", d.Destination)
			}
		})
	}
}

func TestAConsolesNetworkCannotBeHostedAmongOtherAddresses(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		if _, err := l.medium(mitm.Config{}).Host(t.Context(), ldn.NewNetwork(1, nil, ldn.Member{}), nil); !errors.Is(err, mitm.ErrNotTransparent) {
			t.Error(err)
		}
	})
}
