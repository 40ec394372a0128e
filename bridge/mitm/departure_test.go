package mitm_test

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

// overtaken is how far a packet is behind the TCP that was sent after it.
const overtaken = 10 * time.Millisecond

// guestOfPeer returns a station in a network that the peer hosts, which has a third member, and the peer's connection.
func (l *lab) guestOfPeer() (link ldn.Link, n ldn.Network, conn net.Conn) {
	self := joiner(netip.MustParseAddr("10.13.3.3"))
	n = ldn.NewNetwork(1, nil, joiner(peerAddr))
	n.ID.Session, self.Slot = ldn.SessionID{1}, 2
	third := joiner(hostAddr)
	third.Slot = 1
	seen := n.Clone()
	n.Members = append(n.Members, third, self)
	listener, err := l.Listen(netip.AddrPortFrom(peerAddr, mitm.Port))
	check(l, err)
	go func() {
		conn, _ = listener.Accept()
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		_, _ = conn.Write(mitm.SyncPacket(&n))
	}()
	link, err = l.medium(mitm.Config{}).Join(l.Context(), seen, self)
	check(l, err)
	l.Cleanup(func() { link.Close() })
	synctest.Wait()
	return link, n, conn
}

// expectLast has a packet come late, and checks that a link has it while it still lists the sender.
func (l *lab) expectLast(link ldn.Link, from netip.Addr) {
	l.Helper()
	time.Sleep(overtaken)
	last := mediumtest.Packet(from, link.Self().Addr, 1)
	check(l, errors.Join(link.Err(), l.peer.WritePacket(last)))
	mediumtest.Expect(l, link, last)
}

func (l *lab) hangUpOnceSeated() {
	conn := l.dial(peerAddr, mitm.ConnectPacket(joiner(peerAddr)))
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	time.Sleep(time.Second)
	conn.Close()
	synctest.Wait()
}

func TestAGuestsLastPacketComes(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		l.hangUpOnceSeated()
		l.expectLast(h, peerAddr)
		mediumtest.Agree(t, 0, h)
	})
}

func TestASeatThatIsKeptForLastPacketsKeepsNobodyOut(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		h := l.host(mitm.Config{}, "Host")
		check(t, h.Update(func(n *ldn.Network) { n.Limit = 2 }))
		l.hangUpOnceSeated()
		_, err := mitm.ReadTable(l.dial(peerAddr.Next(), mitm.ConnectPacket(joiner(peerAddr.Next()))))
		check(t, err)
	})
}

func TestAnotherGuestsAndTheHostsLastPacketsCome(t *testing.T) {
	inLab(t, func(t *testing.T, l *lab) {
		link, n, conn := l.guestOfPeer()
		n.Unseat(joiner(hostAddr).MAC)
		_, err := conn.Write(mitm.SyncPacket(&n))
		check(t, err)
		l.expectLast(link, hostAddr)
		mediumtest.Agree(t, 1, link)
		conn.Close()
		l.expectLast(link, peerAddr)
		if err := mediumtest.AwaitEnd(t, link); !errors.Is(err, ldn.ReasonClosed) {
			t.Error(err)
		}
	})
}

// Ryujinx does not tell its game that a host has hung up, and ldn_mitm may be one table behind.
func TestTheLastTableShowsTheEnd(t *testing.T) {
	for gone, end := range map[netip.Addr]func(ldn.Hosted) error{
		hostAddr: ldn.Hosted.Close, peerAddr: func(h ldn.Hosted) error { return h.Kick(joiner(peerAddr).MAC) },
	} {
		inLab(t, func(t *testing.T, l *lab) {
			h := l.host(mitm.Config{}, "Host")
			conn := l.dial(peerAddr, mitm.ConnectPacket(joiner(peerAddr)))
			time.AfterFunc(time.Second, func() { _ = end(h) })
			told := 0
			for n, err := mitm.ReadTable(conn); err == nil; n, err = mitm.ReadTable(conn) {
				if _, listed := n.ByAddr(gone); !listed && len(n.Members) == 1 {
					told++
					time.Sleep(300 * time.Millisecond) // The machine is busy.
				}
			}
			if told != 2 {
				t.Errorf("it is told %d times that %s has gone", told, gone)
			}
		})
	}
}
