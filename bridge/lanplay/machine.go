package lanplay

import (
	"context"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/netip"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

// addressTries is how many addresses are asked after, and portTries how many ports are drawn.
const addressTries, portTries = 4, 16

// Machine is one address on a relay, with UDP sockets. It is for a game's own LAN mode, which needs no ldn_mitm.
type Machine struct {
	link    *machineLink
	sockets *ldn.Sockets
}

// DialMachine enters the relay at HOST:PORT, and takes a free address there.
func DialMachine(ctx context.Context, relay string, config Config) (*Machine, error) {
	conn, err := connect(ctx, relay)
	if err != nil {
		return nil, err
	}
	w, err := enter(ctx, conn, config)
	if err != nil {
		return nil, err
	}
	for range addressTries {
		addr := w.Addr().Addr()
		if w.moveOn(); w.IsFree(ctx, addr) {
			link := &machineLink{LinkState: ldn.NewLinkState(), wire: w}
			link.PublishSeating(ldn.GuestSeating(ldn.Network{}, ldn.Member{Addr: addr}))
			w.running.Go(func() { link.Failed(w.Run(link)) })
			return &Machine{link, ldn.NewSockets(link)}, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("%w in %s", mitm.ErrNoAddress, Subnet), w.Close())
}

// Addr returns our address, with the relay's mask.
func (m *Machine) Addr() netip.Prefix { return netip.PrefixFrom(m.link.Self().Addr, Subnet.Bits()) }

// Listen opens a UDP port, or with zero any, that also hears broadcasts. It fails when the relay puts us out.
func (m *Machine) Listen(port uint16) (socket ldn.Socket, err error) {
	const firstFree, freePorts = 50000, 10000
	if port != 0 {
		return m.sockets.Listen(port)
	}
	for range portTries {
		if socket, err = m.sockets.Listen(firstFree + mathrand.N[uint16](freePorts)); err == nil {
			break
		}
	}
	return socket, err
}

// Close leaves the relay.
func (m *Machine) Close() error { return m.link.Close() }

// machineLink is the relay as the ldn.Link of some sockets, and the mitm.Handler of its wire.
type machineLink struct {
	*ldn.LinkState
	wire *wire
}

func (l *machineLink) Owns(addr netip.Addr) bool       { return addr == l.Self().Addr }
func (l *machineLink) Failed(err error)                { l.End(err) }
func (l *machineLink) WritePacket(packet []byte) error { return l.wire.WritePacket(packet) }

func (l *machineLink) Receive(p ldn.Packet) {
	if p.Destination == ldn.Broadcast(Subnet) {
		p.Redirect(l.Self().Broadcast()) // A link's subnet is a /24.
	}
	if l.Self().Hears(p.Destination) && (p.Source != directory || l.wire.config.Publish) {
		l.Deliver(p.Bytes)
	}
}

func (l *machineLink) Close() error {
	l.End(net.ErrClosed)
	return l.wire.Close()
}
