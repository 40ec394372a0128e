package tun

import (
	"errors"
	"net"
	"net/netip"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"
	wireguard "golang.zx2c4.com/wireguard/tun"

	"airbridge/ldn"
)

func create(name string) (wireguard.Device, error) {
	if len(name) >= unix.IFNAMSIZ {
		return nil, errors.New("a name has at most 15 characters")
	}
	return wireguard.CreateTUN(name, ldn.MTU)
}

func withRouting(name string, work func(routing *rtnetlink.Conn, index uint32) error) error {
	i, err := net.InterfaceByName(name)
	if err != nil {
		return err
	}
	routing, err := rtnetlink.Dial(nil)
	if err != nil {
		return err
	}
	defer routing.Close()
	return work(routing, uint32(i.Index))
}

// configure replaces an address, which need not be valid, by another.
func configure(name string, old, addr netip.Prefix) error {
	return withRouting(name, func(routing *rtnetlink.Conn, index uint32) error {
		message := func(p netip.Prefix) *rtnetlink.AddressMessage {
			return &rtnetlink.AddressMessage{
				Family: unix.AF_INET, PrefixLength: uint8(p.Bits()), Scope: unix.RT_SCOPE_LINK, Index: index,
				Attributes: &rtnetlink.AddressAttributes{Address: p.Addr().AsSlice(), Local: p.Addr().AsSlice(), Broadcast: ldn.Broadcast(p).AsSlice()},
			}
		}
		if old.IsValid() {
			if err := routing.Address.Delete(message(old)); err != nil && !errors.Is(err, unix.EADDRNOTAVAIL) {
				return err
			}
		}
		if err := routing.Address.New(message(addr)); err != nil {
			return err
		}
		return routing.Link.Set(&rtnetlink.LinkMessage{Index: index, Flags: unix.IFF_UP, Change: unix.IFF_UP})
	})
}

// route adds or removes the route to one address.
func route(name string, to netip.Addr, wanted bool) error {
	return withRouting(name, func(routing *rtnetlink.Conn, index uint32) error {
		message := &rtnetlink.RouteMessage{
			Family: unix.AF_INET, DstLength: uint8(to.BitLen()), Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT,
			Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST, Attributes: rtnetlink.RouteAttributes{Dst: to.AsSlice(), OutIface: index},
		}
		if wanted {
			return routing.Route.Add(message)
		}
		return routing.Route.Delete(message)
	})
}
