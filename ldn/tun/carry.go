package tun

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"airbridge/ldn"
)

// Link is the part of an ldn.Link that an interface uses.
type Link interface {
	ReadPacket(ctx context.Context, buffer []byte) (int, error)
	WritePacket(packet []byte) error
}

// Carry moves packets both ways until ctx or the link ends, closes the interface, and returns the cause.
// If the link is a whole ldn.Link, members outside our /24, as on a LAN, are given routes too.
func (i *Interface) Carry(ctx context.Context, link Link) error {
	ctx, stop := context.WithCancelCause(ctx)
	var (
		others sync.WaitGroup
		routed sync.Map
	)
	others.Go(func() { stop(i.carryOut(link)) })
	if whole, ok := link.(ldn.Link); ok {
		others.Go(func() { i.routeMembers(ctx, whole, &routed) })
	}
	stop(i.carryIn(ctx, link, &routed))
	_ = i.Close() // It ends the other direction, and the cause is known.
	others.Wait()
	return context.Cause(ctx)
}

// routeMembers keeps a route to each member that needs one and may have one. The others stay out of reach.
func (i *Interface) routeMembers(ctx context.Context, link ldn.Link, routed *sync.Map) {
	var current []netip.Addr
	for n := range link.Changes(ctx) {
		current = slices.DeleteFunc(current, func(addr netip.Addr) bool {
			_, stays := n.ByAddr(addr)
			if !stays {
				routed.Delete(addr)
				_ = route(i.name, addr, false) // It goes with the interface in any case.
			}
			return !stays
		})
		for _, m := range n.Members {
			if !i.self.Subnet().Contains(m.Addr) && !slices.Contains(current, m.Addr) &&
				i.checkRoute(netip.PrefixFrom(m.Addr, m.Addr.BitLen())) == nil && route(i.name, m.Addr, true) == nil {
				routed.Store(m.Addr, true)
				current = append(current, m.Addr)
			}
		}
	}
}

func (i *Interface) carryIn(ctx context.Context, link Link, routed *sync.Map) error {
	isMember := func(addr netip.Addr) bool {
		if i.self.Subnet().Contains(addr) {
			return true
		}
		_, ok := routed.Load(addr)
		return ok
	}
	for buffer := make([]byte, ldn.MTU); ; {
		n, err := link.ReadPacket(ctx, buffer)
		if err != nil {
			return err
		}
		if packet, ok := ldn.ParsePacket(buffer[:n]); ok && i.self.Hears(packet.Destination) && isMember(packet.Source) {
			i.Write(packet.Bytes)
		}
	}
}

func (i *Interface) carryOut(link Link) error {
	return i.Read(func(packet ldn.Packet) error {
		if packet.Source != i.self.Addr {
			return nil
		}
		if err := link.WritePacket(packet.Bytes); !errors.Is(err, ldn.ErrUndeliverable) {
			return err
		}
		return nil
	})
}
