// Package mitm is the ldn.Medium of ldn_mitm, which modified consoles and Ryujinx speak on an ordinary LAN.
//
// The protocol carries only membership. Game packets go straight between the members' addresses:
//
//	LAN → port.Receive → each link that stands for a receiver → ReadPacket
//	WritePacket → ldn.Seating → the LAN's broadcast address for the network's → LAN
package mitm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/ldn"
)

// Errors that a caller can act on.
var (
	// ErrNotTransparent is returned for hosting a network whose addresses the LAN's peers cannot have.
	ErrNotTransparent = errors.New("an ldn_mitm peer keeps its own address, and the host gives out others")
	// ErrNoAddress is returned when a LAN has no address left for a member.
	ErrNoAddress = errors.New("there is no free address for a member")
)

// OwnID is what some games give as their communication id, meaning their own. ldn_mitm passes it on as it is,
// and so does Watch.
const OwnID = ^ldn.CommunicationID(0)

// LAN is a subnet with ldn_mitm peers on it. Package lan has several.
type LAN interface {
	// Addr returns the address that we scan from, with the subnet's mask.
	Addr() netip.Prefix
	// Attach is called once, before the methods below.
	Attach(Handler)
	// Open lets the UDP packets for a port arrive, until the result is closed. For port 0 it chooses one.
	Open(port uint16) (opened uint16, closer func(), err error)
	// WritePacket sends an IPv4 packet from Addr or from an address that the Handler owns. It does not block.
	WritePacket(packet []byte) error
	Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error)
	Listen(at netip.AddrPort) (net.Listener, error)
	// Claim returns an address for a member: the first of some candidates that is free, unless the LAN has only one.
	Claim(ctx context.Context, candidates []netip.Addr) (netip.Addr, error)
	// Fit makes the LAN ready for a peer to join a network, or says why it cannot. It is called again and again
	// while the network has no guest, and with nil while there is no network.
	Fit(n *ldn.Network) error
	Close() error
}

// FitSubnet is the Fit of a LAN whose peers have addresses of their own.
func FitSubnet(subnet netip.Prefix, n *ldn.Network) error {
	if n != nil && slices.ContainsFunc(n.Members, func(m ldn.Member) bool { return !subnet.Contains(m.Addr) }) {
		return fmt.Errorf("%w: peers are in %s, and the host is at %s", ErrNotTransparent, subnet.Masked(), n.Host().Addr)
	}
	return nil
}

// Handler is the medium, as a LAN sees it.
type Handler interface {
	// Owns reports whether we stand for a member at an address.
	Owns(addr netip.Addr) bool
	// Receive is lent each IPv4 packet that is not the LAN's own TCP. It may change it.
	Receive(packet ldn.Packet)
	// Failed says that the LAN can no longer be used.
	Failed(err error)
}

// Config describes a Medium.
type Config struct {
	// ScanPeriod is by default 200 ms: if it is longer, consoles join turns of hosting that have ended.
	ScanPeriod time.Duration
	// Misses is how many scans a network may leave unanswered before it is gone; by default 2.
	Misses int
	// Directory is an address whose scans are published. They are answered only with Publish.
	Directory netip.Addr
	Publish   bool
	// Logger is warned of joiners that could not be seated. It may be nil.
	Logger *slog.Logger
}

// Medium is ldn_mitm on some LANs. It watches and joins on all of them, and hosts on the first.
type Medium struct {
	config Config
	ports  []*port
	board  ldn.Board

	mu       sync.Mutex
	watchers int
	// stopScans ends the scanning, and waits for that.
	stopScans func()
}

var _ ldn.Medium = (*Medium)(nil)

// New returns a Medium that owns some LANs.
func New(config Config, first LAN, others ...LAN) *Medium {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.ScanPeriod, config.Misses = cmp.Or(config.ScanPeriod, 200*time.Millisecond), cmp.Or(config.Misses, 2)
	m := &Medium{config: config}
	for _, lan := range append([]LAN{first}, others...) {
		p := &port{medium: m, lan: lan}
		m.ports = append(m.ports, p)
		lan.Attach(p)
	}
	return m
}

// Close closes the LANs. End the medium's links and watches first.
func (m *Medium) Close() error {
	var errs []error
	for _, p := range m.ports {
		errs = append(errs, p.lan.Close())
	}
	return errors.Join(errs...)
}

// Subnet returns that of the first LAN.
func (m *Medium) Subnet() netip.Prefix { return m.ports[0].lan.Addr().Masked() }

// HostAddr returns a free address for the host of a new network, which peers on the first LAN can reach.
func (m *Medium) HostAddr(ctx context.Context) (netip.Addr, error) {
	p := m.ports[0]
	return p.claim(ctx, &ldn.Network{Members: []ldn.Member{{Addr: p.lan.Addr().Addr()}}}, netip.Addr{})
}

// Watch implements ldn.Medium.
func (m *Medium) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] {
	return func(yield func(ldn.Sighting, error) bool) {
		m.addWatchers(1)
		defer m.addWatchers(-1)
		m.board.Watch(ctx)(yield)
	}
}

// addWatchers keeps the scans going for as long as someone watches.
func (m *Medium) addWatchers(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watchers == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		var scans sync.WaitGroup
		for _, p := range m.ports {
			scans.Go(func() { p.scan(ctx) })
		}
		m.stopScans = func() { cancel(); scans.Wait() }
	}
	if m.watchers += count; m.watchers == 0 {
		m.stopScans()
	}
}
