package tun

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
)

// ErrNotTheGames is a packet that a Guard stops.
var ErrNotTheGames = fmt.Errorf("%w: its port is not the game's", ldn.ErrUndeliverable)

// Guard keeps a network's members to the game, on a machine or a LAN that runs other services too. They reach the
// ports that are opened to them, and can answer what is sent to one of them. Other broadcasts stay in, since many
// services announce themselves on every interface.
type Guard struct {
	open []uint16
	// foreign is nil unless TrustBroadcasts has been called.
	foreign map[uint16]bool

	mu   sync.RWMutex
	used map[socket]bool
}

type socket struct {
	protocol layers.IPProtocol
	port     uint16
}

// NewGuard returns a guard that opens the game's usual port and some others, for UDP and TCP.
func NewGuard(open ...uint16) *Guard {
	return &Guard{open: append(slices.Clone(open), ldn.GamePort), used: map[socket]bool{}}
}

// TrustBroadcasts must precede any packet. It takes a broadcast for the game's unless its UDP port is in use on this
// machine already. Games with ports of their own then work unaided, but a service that starts later is exposed.
func (g *Guard) TrustBroadcasts() error {
	bound, err := BoundUDP()
	g.foreign = map[uint16]bool{}
	for _, at := range bound {
		g.foreign[at.Port()] = true
	}
	return err
}

// LetsOut reports whether a packet from the machine may reach the members.
func (g *Guard) LetsOut(p ldn.Packet) bool {
	const firstUserPort = 1024
	port, to, ok := p.Ports()
	toAll := p.Destination.As4()[3] == 255 || p.Destination.IsMulticast()
	switch s := (socket{p.Protocol(), port}); {
	case !ok:
		return isHarmless(p)
	case slices.Contains(g.open, port):
	case port < firstUserPort, s.protocol == layers.IPProtocolUDP && g.foreign[port], toAll && g.foreign == nil && !slices.Contains(g.open, to):
		return false
	case !g.hasUsed(s):
		g.mu.Lock()
		defer g.mu.Unlock()
		g.used[s] = true
	}
	return true
}

// LetsIn reports whether a packet from a member may reach the machine.
func (g *Guard) LetsIn(p ldn.Packet) bool {
	const flagsAt, syn, ack = 13, 0x02, 0x10
	_, port, ok := p.Ports()
	if !ok {
		return isHarmless(p)
	}
	connects := p.Protocol() == layers.IPProtocolTCP && p.Transport()[flagsAt]&(syn|ack) == syn
	return slices.Contains(g.open, port) || !connects && g.hasUsed(socket{p.Protocol(), port})
}

func (g *Guard) hasUsed(s socket) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.used[s]
}

// isHarmless reports whether a packet is a ping, or a later fragment, which comes to nothing without its first.
func isHarmless(p ldn.Packet) bool {
	t := p.Transport()
	return t == nil || p.Protocol() == layers.IPProtocolICMPv4 && len(t) > 0 &&
		(t[0] == layers.ICMPv4TypeEchoRequest || t[0] == layers.ICMPv4TypeEchoReply)
}

// BoundUDP returns the addresses of the machine's UDP sockets. One of IPv6 has only its port.
func BoundUDP() (bound []netip.AddrPort, err error) {
	four, err := os.ReadFile("/proc/net/udp")
	six, _ := os.ReadFile("/proc/net/udp6") // A kernel may lack IPv6.
	for line := range strings.Lines(string(four) + string(six)) {
		var (
			addr string
			port uint16
			ip   uint32
		)
		if _, err := fmt.Sscanf(strings.Replace(line, ":", " ", 2), "%d %s %x", new(int), &addr, &port); err != nil {
			continue // A heading.
		}
		_, _ = fmt.Sscanf(addr, "%x", &ip) // It stays zero for IPv6.
		bound = append(bound, netip.AddrPortFrom(netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, ip))), port))
	}
	return bound, err
}
