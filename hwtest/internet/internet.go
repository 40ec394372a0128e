// Package internet is a network in memory, with delay, loss, NATs and a path MTU, for tests in fake time.
package internet

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/bridge/lan"
)

// pathMTU is the least that IPv6 allows, less its header and UDP's. A longer datagram is lost.
const pathMTU = 1280 - 48

// NAT is what a home's router does.
type NAT int

// The kinds of router.
const (
	// None is a public address.
	None NAT = iota
	// Cone keeps one port for all destinations, and lets in only those that were sent to.
	Cone
	// Symmetric takes a new port for each destination.
	Symmetric
	// NoUDP lets only TCP through.
	NoUDP
)

// Internet connects machines. Set its fields before it is used.
type Internet struct {
	// Delay is that of each machine's own line, one way, and Loss the chance that a datagram is lost on it.
	Delay time.Duration
	Loss  float64
	// Jitter is the most that a datagram takes on top, so they can be reordered.
	Jitter time.Duration
	Seed   uint64
	// Tap, if set, is shown every datagram that is sent, and returns how many copies of it arrive.
	Tap func(from, to netip.AddrPort, b []byte) int

	mu        sync.Mutex
	random    *rand.Rand
	machines  []*Machine
	listeners map[netip.AddrPort]*lan.Listener
}

// Machine is a host with one UDP socket, behind its router. The internet's lock guards it.
type Machine struct {
	*Internet
	addr   netip.Addr
	nat    NAT
	public bool
	socket *Socket
	// sentTo has the public port of each destination.
	sentTo map[netip.AddrPort]uint16
}

// Add connects a machine with a public address.
func (i *Internet) Add(addr string, nat NAT) *Machine {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.random == nil {
		i.random, i.listeners = rand.New(rand.NewPCG(i.Seed, 0)), map[netip.AddrPort]*lan.Listener{}
	}
	m := &Machine{Internet: i, addr: netip.MustParseAddr(addr), nat: nat, public: nat == None, sentTo: map[netip.AddrPort]uint16{}}
	i.machines = append(i.machines, m)
	return m
}

// Move gives the machine another public address. Its connections fall silent, with no reset.
func (m *Machine) Move(addr string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addr = netip.MustParseAddr(addr)
	clear(m.sentTo)
}

// Unplug cuts the machine off for good.
func (m *Machine) Unplug() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addr, m.nat = netip.Addr{}, NoUDP
}

// Socket is a machine's UDP socket.
type Socket struct {
	machine *Machine
	port    uint16
	inbox   chan datagram
	closed  chan struct{}
	once    sync.Once
}

type datagram struct {
	from  netip.AddrPort
	bytes []byte
}

// ListenUDP opens the machine's socket, in place of any other.
func (m *Machine) ListenUDP(port uint16) *Socket {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.socket = &Socket{machine: m, port: port, inbox: make(chan datagram, 4096), closed: make(chan struct{})}
	return m.socket
}

// LocalAddr returns the port.
func (s *Socket) LocalAddr() net.Addr { return &net.UDPAddr{Port: int(s.port)} }

// Close closes the socket.
func (s *Socket) Close() error {
	s.once.Do(func() { close(s.closed) })
	return nil
}

// ReadFromUDPAddrPort waits for a datagram.
func (s *Socket) ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error) {
	select {
	case d := <-s.inbox:
		return copy(b, d.bytes), d.from, nil
	case <-s.closed:
		return 0, netip.AddrPort{}, net.ErrClosed
	}
}

// WriteToUDPAddrPort sends a datagram.
func (s *Socket) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	m := s.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sentTo[to] == 0 {
		if m.sentTo[to] = s.port; m.nat == Symmetric {
			m.sentTo[to] += uint16(len(m.sentTo))
		}
	}
	d, copies := datagram{netip.AddrPortFrom(m.addr, m.sentTo[to]), slices.Clone(b)}, 1
	if m.Tap != nil {
		copies = m.Tap(d.from, to, d.bytes)
	}
	if m.nat == NoUDP || len(b) > pathMTU || m.nat != None && m.random.Float64() < m.Loss {
		return len(b), nil
	}
	for range copies {
		time.AfterFunc(m.lineDelay()+time.Duration(m.random.Int64N(int64(m.Jitter)+1)), func() { m.arrive(d, to) })
	}
	return len(b), nil
}

// lineDelay is next to nothing for a public address, which stands in a data centre.
func (m *Machine) lineDelay() time.Duration {
	if m.public {
		return time.Microsecond
	}
	return m.Delay
}

func (i *Internet) arrive(d datagram, to netip.AddrPort) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, m := range i.machines {
		s := m.socket
		if m.addr != to.Addr() || s == nil || m.nat == NoUDP {
			continue
		}
		if m.nat == None && to.Port() == s.port || m.sentTo[d.from] == to.Port() && i.random.Float64() >= i.Loss {
			time.AfterFunc(m.lineDelay(), func() {
				select {
				case s.inbox <- d:
				default:
				}
			})
		}
	}
}
