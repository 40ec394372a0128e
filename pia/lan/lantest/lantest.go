// Package lantest is a wire in memory, for tests of LAN mode. It works under testing/synctest.
package lantest

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"airbridge/ldn"
	"airbridge/pia/lan"
)

// Wire carries UDP between the subnets that it has given out. Its zero value is ready.
type Wire struct {
	// Carry, if it is set, stands between a datagram and each of its receivers: it calls deliver any number of times, at any time.
	Carry func(d ldn.Datagram, deliver func())

	mu      sync.Mutex
	sockets []*socket
}

type socket struct {
	wire      *Wire
	local     netip.AddrPort
	broadcast netip.Addr
	shared    bool
	queue     chan ldn.Datagram
	closed    chan struct{}
}

// Subnet returns a machine on the wire, given its address such as "192.168.1.2/24".
func (w *Wire) Subnet(address string) lan.Subnet {
	subnet := lan.Subnet{Address: netip.MustParsePrefix(address)}
	subnet.Listen = func(port uint16, shared bool) (ldn.Socket, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		s := &socket{w, netip.AddrPortFrom(subnet.Address.Addr(), port), subnet.Broadcast(), shared, make(chan ldn.Datagram, ldn.MaxQueue), make(chan struct{})}
		taken := func(other *socket) bool { return other.local == s.local && (!shared || !other.shared) }
		for free := uint16(50000); port == 0 && (s.local.Port() == 0 || slices.ContainsFunc(w.sockets, taken)); free++ {
			s.local = netip.AddrPortFrom(s.local.Addr(), free)
		}
		if slices.ContainsFunc(w.sockets, taken) {
			return nil, errors.New("the port is in use")
		}
		w.sockets = append(w.sockets, s)
		return s, nil
	}
	return subnet
}

func (s *socket) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	d := ldn.Datagram{Source: s.local, Destination: to, Payload: slices.Clone(b)}
	for _, other := range s.wire.sockets {
		if other.local != to && netip.AddrPortFrom(other.broadcast, other.local.Port()) != to {
			continue
		}
		deliver := func() {
			select {
			case other.queue <- d:
			default:
			}
		}
		if s.wire.Carry == nil {
			deliver()
		} else {
			s.wire.Carry(d, deliver)
		}
	}
	return len(b), nil
}

func (s *socket) ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error) {
	select {
	case d := <-s.queue:
		return copy(b, d.Payload), d.Source, nil
	case <-s.closed:
		return 0, netip.AddrPort{}, net.ErrClosed
	}
}

func (s *socket) Close() error {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	i := slices.Index(s.wire.sockets, s)
	if i < 0 {
		return net.ErrClosed
	}
	s.wire.sockets = slices.Delete(s.wire.sockets, i, i+1)
	close(s.closed)
	return nil
}
