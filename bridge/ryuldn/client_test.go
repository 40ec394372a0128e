package ryuldn

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"airbridge/bridge/internal/netinfo"
	"airbridge/bridge/lan"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/radio/heaptest"
)

var check = mediumtest.Check

// lobby is a server at which we host.
type lobby struct {
	*testing.T
	server   *Server
	listener *lan.Listener
	host     ldn.Hosted
}

func inLobby(t *testing.T, test func(*testing.T, *lobby)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lobby{T: t, listener: lan.NewListener(netip.AddrPort{}, func() {})}
		l.server = Serve(l.listener, Config{})
		t.Cleanup(func() { l.server.Close() })
		l.host = mediumtest.Host(t, l.server, ldn.NewNetwork(1, nil, ldn.Member{}), nil)
		test(t, l)
	})
}

func (l *lobby) write(conn net.Conn, messages []byte) {
	_, err := conn.Write(messages)
	check(l, err)
}

// join asks for a seat, and reads nothing.
func (l *lobby) join(conn net.Conn) net.Conn {
	l.write(conn, message(connectPrivate, connectPrivateRequest{Parameter: parameter{Session: l.host.Network().ID.Session}}))
	return conn
}

func (l *lobby) broadcast() {
	check(l, l.host.WritePacket(mediumtest.Packet(l.host.Self().Addr, l.host.Self().Broadcast(), 0)))
}

// kinds reads a connection to its end.
func kinds(conn net.Conn) (list []kind) {
	for {
		k, _, err := readMessage(conn, nil)
		if err != nil {
			return list
		}
		list = append(list, k)
	}
}

func TestTheHostsLastPacketsComeBeforeTheEnd(t *testing.T) {
	const packets = 100
	inLobby(t, func(t *testing.T, l *lobby) {
		conn := l.join(connectTo(l.listener))
		mediumtest.Agree(t, 1, l.host)
		synctest.Wait()
		for range packets {
			l.broadcast()
		}
		check(t, l.host.Close())
		go l.server.Close()
		synctest.Wait()
		if got := kinds(conn); !slices.Equal(got, slices.Concat([]kind{proxyConfig, connected}, slices.Repeat([]kind{proxyData}, packets), []kind{reject, disconnect})) {
			t.Error(got)
		}
	})
}

// unwritable is the connection of a client that has closed its socket, with its last words still to be read.
type unwritable struct{ net.Conn }

func (unwritable) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }
func (unwritable) RemoteAddr() net.Addr      { return &net.TCPAddr{IP: net.IPv6loopback} }

func TestAClientsLastPacketIsReadThoughItReadsNoMore(t *testing.T) {
	inLobby(t, func(t *testing.T, l *lobby) {
		conn, servers := net.Pipe()
		l.listener.Offer(unwritable{servers})
		l.join(conn)
		synctest.Wait()
		to := netip.AddrPortFrom(l.host.Self().Addr, ldn.GamePort)
		l.write(conn, appendData(nil, ldn.Datagram{Source: netip.MustParseAddrPort("0.0.0.0:12345"), Destination: to, Payload: make([]byte, ldn.MaxPayload)}))
		conn.Close()
		mediumtest.Expect(t, l.host, mediumtest.Packet(to.Addr().Next(), to.Addr(), 0))
	})
}

func TestAGamesTCPIsRefusedAtOnce(t *testing.T) {
	inLobby(t, func(t *testing.T, l *lobby) {
		conn := connectTo(l.listener)
		l.write(conn, message(proxyConnect, [routeSize]byte{0: 1, 6: 2, 12: 6}))
		if k, body, err := readMessage(conn, nil); k != proxyDisconnect || !bytes.Equal(body, []byte{0: 2, 6: 1, 12: 6, 19: 0}) {
			t.Errorf("%d, %x, %v", k, body, err)
		}
	})
}

func TestAClientThatComesAgainKeepsItsMACUnlessItIsTaken(t *testing.T) {
	inLobby(t, func(t *testing.T, l *lobby) {
		last := identity{[16]byte{1}, ldn.MAC{2, 1}}
		for _, kept := range []bool{true, false} {
			conn := connectTo(l.listener)
			l.write(conn, message(initialize, last))
			_, body, err := readMessage(conn, nil)
			if given, _, _ := netinfo.Parse[identity](body); err != nil || (given == last) != kept || !given.MAC.IsStation() {
				t.Errorf("%+v, %v", given, err)
			}
		}
	})
}

func TestPingsThatAreNeverAnsweredAreNotKept(t *testing.T) {
	inLobby(t, func(t *testing.T, l *lobby) {
		conn, pings := connectTo(l.listener), 0
		synctest.Wait()
		before := runtime.NumGoroutine()
		for ; pings < 1000; pings++ {
			if k, _, err := readMessage(conn, nil); k != ping {
				t.Fatal(k, err)
			}
			l.write(conn, appendHeader(nil, disconnect, 0))
		}
		if grown := runtime.NumGoroutine() - before; grown > pings/10 {
			t.Errorf("%d more goroutines", grown)
		}
	})
}

func TestFloodsAreNotHeld(t *testing.T) {
	inLobby(t, func(t *testing.T, l *lobby) {
		slow, scanner := l.join(connectTo(l.listener)), connectTo(l.listener)
		synctest.Wait()
		heaptest.Cap(t, 3<<20, func() {
			for range 40 * maxPacketBacklog / ldn.MTU {
				l.broadcast()
			}
			for range 100 * MaxClients {
				connectTo(l.listener)
			}
			var err error
			for scans := 0; err == nil && scans < 10*maxBacklog/1000; scans++ {
				_, err = scanner.Write(message(scan, filter{}))
			}
			if !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("a client that reads no answers is kept: %v", err)
			}
		})
		if _, _, err := readMessage(slow, nil); err != nil || len(l.host.Network().Members) != 2 {
			t.Errorf("a client that is behind with packets is dropped: %v", err)
		}
	})
}

func TestSendingOnASocketAllocatesNothing(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp4", listener.Addr().String())
	check(t, err)
	var failed atomic.Bool
	o, b := newOutbox(conn, func() { failed.Store(true) }), []byte{1}
	defer o.close()
	if o.atOnce == nil {
		t.Skip("every write may wait here")
	}
	if allocations := testing.AllocsPerRun(100, func() { o.send(b) }); allocations > 0 || failed.Load() {
		t.Error(allocations)
	}
}
