package mitm

import (
	"bytes"
	"context"
	"fmt"
	mathrand "math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/internal/cow"
	"airbridge/ldn"
)

// port is the medium on one LAN.
type port struct {
	medium   *Medium
	lan      LAN
	links    cow.List[*link]
	scanPort atomic.Uint32
	// probes wait for echo replies, by their identifier.
	probes ldn.Answers[uint32]
	// joining lets one member at a time choose an address.
	joining sync.Mutex

	mu    sync.Mutex
	heard []*heard
}

// Owns implements Handler.
func (p *port) Owns(addr netip.Addr) bool {
	return slices.ContainsFunc(p.links.All(), func(l *link) bool {
		_, ours := l.state.Seating().Our(addr)
		return ours
	})
}

// Failed implements Handler.
func (p *port) Failed(err error) {
	p.medium.board.Fail(err)
	for _, l := range p.links.All() {
		l.end(err)
	}
}

// Receive implements Handler.
func (p *port) Receive(packet ldn.Packet) {
	if _, to, ok := packet.Ports(); ok && packet.Protocol() == layers.IPProtocolUDP && (to == Port || uint32(to) == p.scanPort.Load()) {
		p.hearControl(packet)
		return
	}
	if p.hearProbe(packet) {
		return
	}
	toAll := packet.Destination == ldn.Broadcast(p.lan.Addr())
	for _, l := range p.links.All() {
		l.receive(&packet, toAll)
	}
}

func (p *port) hearControl(ip ldn.Packet) {
	d, ok := new(ldn.Reassembler).Add(ip.Bytes, time.Time{})
	message, err := readPacket(bytes.NewReader(d.Payload))
	switch {
	case !ok || err != nil:
	case message.kind == scanResponse && (ip.Destination == p.lan.Addr().Addr() || ip.Destination.IsLoopback()):
		if n, err := message.network(); err == nil {
			p.hearNetwork(n)
		}
	case message.kind == scan && ip.Source != p.lan.Addr().Addr() && p.lan.Addr().Contains(ip.Source):
		for _, l := range p.links.All() {
			if l.host != nil {
				l.host.answer(d.Source)
			}
		}
	}
}

// send sends a control packet. One that is lost is asked for again, and a LAN that fails says so itself.
func (p *port) send(from, to netip.AddrPort, message []byte) {
	if b, err := (ldn.Datagram{Source: from, Destination: to, Payload: message}).Packet(0); err == nil {
		_ = p.lan.WritePacket(b)
	}
}

// claim finds an address for a member. A console expects its own in the host's /24, and the low ones in a network of
// its own; on a shared LAN those are the likeliest to be taken.
func (p *port) claim(ctx context.Context, n *ldn.Network, wanted netip.Addr) (netip.Addr, error) {
	subnet, near := p.lan.Addr(), n.Host().Addr.As4()
	taken := func(addr netip.Addr) bool {
		_, listed := n.ByAddr(addr)
		return listed || p.Owns(addr) || p.hasHeard(addr)
	}
	var candidates []netip.Addr
	for near[3] = 1; near[3] < 255; near[3]++ {
		candidates = append(candidates, netip.AddrFrom4(near))
	}
	if wanted.IsValid() {
		candidates = []netip.Addr{wanted}
	} else if !subnet.Addr().IsLinkLocalUnicast() {
		const high = 100
		slices.Reverse(candidates)
		mathrand.Shuffle(high, func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	candidates = slices.DeleteFunc(candidates, func(addr netip.Addr) bool {
		return !subnet.Contains(addr) || addr == subnet.Masked().Addr() || addr == ldn.Broadcast(subnet) || addr == subnet.Addr() || taken(addr)
	})
	addr, err := p.lan.Claim(ctx, candidates)
	if err == nil && (p.Owns(addr) || wanted.IsValid() && addr != wanted) {
		err = fmt.Errorf("%w: this LAN gives us only %s", ErrNoAddress, addr)
	}
	return addr, err
}
