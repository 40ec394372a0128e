// Package lan has the LANs that ldn_mitm runs on: the machine's own address on one (System), addresses of ours beside
// it (Ethernet), an interface for an emulator on this machine (Local), and any other carrier of IPv4 packets (Stack).
package lan

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

// maxProbes is how many addresses are tried for one member.
const maxProbes = 8

// Wire carries IPv4 packets for a Stack. The methods that it shares with mitm.LAN do the same.
type Wire interface {
	Addr() netip.Prefix
	// Run lends a handler the packets that arrive, until the wire is closed or fails.
	Run(mitm.Handler) error
	WritePacket(packet []byte) error
	// IsFree reports whether nobody else has an address.
	IsFree(ctx context.Context, addr netip.Addr) bool
	Fit(n *ldn.Network) error
	Close() error
}

// Stack is a mitm.LAN with a TCP of its own. The machine has none of its addresses, and no part in its traffic.
type Stack struct {
	Wire
	*tcpStack
	running sync.WaitGroup
}

// NewStack returns a Stack that owns a wire.
func NewStack(wire Wire) *Stack {
	return &Stack{Wire: wire, tcpStack: newTCPStack(func(packet []byte) { _ = wire.WritePacket(packet) })} // TCP sends it again.
}

// Attach implements mitm.LAN.
func (s *Stack) Attach(h mitm.Handler) {
	s.running.Go(func() { h.Failed(s.Run(splitter{h, s.tcpStack})) })
}

// splitter takes ldn_mitm's connections out of a wire's packets.
type splitter struct {
	mitm.Handler
	tcp *tcpStack
}

func (s splitter) Receive(p ldn.Packet) {
	if from, to, _ := p.Ports(); p.Protocol() == layers.IPProtocolTCP && (from == mitm.Port || to == mitm.Port) {
		s.tcp.receive(p, s.Owns(p.Destination))
	} else {
		s.Handler.Receive(p)
	}
}

// Open implements mitm.LAN. All ports are open.
func (s *Stack) Open(port uint16) (uint16, func(), error) {
	return cmp.Or(port, mitm.Port), func() {}, nil
}

// Claim implements mitm.LAN.
func (s *Stack) Claim(ctx context.Context, candidates []netip.Addr) (netip.Addr, error) {
	for _, addr := range candidates[:min(len(candidates), maxProbes)] {
		if s.IsFree(ctx, addr) && ctx.Err() == nil {
			return addr, nil
		}
	}
	return netip.Addr{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w in %s", mitm.ErrNoAddress, s.Addr().Masked()))
}

// Close implements mitm.LAN.
func (s *Stack) Close() error {
	s.close()
	defer s.running.Wait()
	return s.Wire.Close()
}
