package tun

import (
	"errors"
	"net"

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

func configure(name string, self ldn.Member) error {
	i, err := net.InterfaceByName(name)
	if err != nil {
		return err
	}
	routing, err := rtnetlink.Dial(nil)
	if err != nil {
		return err
	}
	defer routing.Close()
	index, addr := uint32(i.Index), self.Addr.AsSlice()
	if err := routing.Address.New(&rtnetlink.AddressMessage{
		Family: unix.AF_INET, PrefixLength: uint8(self.Subnet().Bits()), Scope: unix.RT_SCOPE_LINK, Index: index,
		Attributes: &rtnetlink.AddressAttributes{Address: addr, Local: addr, Broadcast: self.Broadcast().AsSlice()},
	}); err != nil {
		return err
	}
	return routing.Link.Set(&rtnetlink.LinkMessage{Index: index, Flags: unix.IFF_UP, Change: unix.IFF_UP})
}
