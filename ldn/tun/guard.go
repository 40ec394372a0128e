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

// Guard keeps a network's members to the game, on a machine that runs other services too. They reach the ports that
// are opened to them, and get answers to those that the machine sends from. The UDP ports that are in use when the guard
// is made belong to other programs, which announce themselves on every interface; nothing passes from or to those.
type Guard struct {
	open    []uint16
	foreign map[uint16]bool

	mu   sync.RWMutex
	used map[socket]bool
}

type socket struct {
	protocol layers.IPProtocol
	port     uint16
}

// NewGuard returns a guard that opens the game's usual port and some others, for UDP and TCP.
func NewGuard(open ...uint16) (*Guard, error) {
	bound, err := BoundUDP()
	g := &Guard{open: append(slices.Clone(open), ldn.GamePort), foreign: map[uint16]bool{}, used: map[socket]bool{}}
	for _, at := range bound {
		g.foreign[at.Port()] = true
	}
	return g, err
}

// LetsOut reports whether a packet from the machine may reach the members.
func (g *Guard) LetsOut(p ldn.Packet) bool {
	const firstUserPort = 1024
	port, _, ok := p.Ports()
	switch s := (socket{p.Protocol(), port}); {
	case !ok:
		return isHarmless(p)
	case slices.Contains(g.open, port):
	case port < firstUserPort, s.protocol == layers.IPProtocolUDP && g.foreign[port]:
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
