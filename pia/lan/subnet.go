// Package lan is Pia's LAN mode, in which a game plays over an ordinary IPv4 subnet: browsing for sessions, answering
// those who browse, and the transport on which package pia joins and hosts. Of Pia 6 only the browsing is published.
package lan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
)

// Errors that a caller can act on. They may arrive wrapped; test with errors.Is.
var (
	ErrInterface = errors.New("no interface for LAN mode")
	ErrPort      = errors.New("cannot open a port of LAN mode")
	ErrNoLANMode = errors.New("the title has no LAN mode")
	// ErrDiscoveryOnly is returned for joining or hosting a title of Pia 6.
	ErrDiscoveryOnly = errors.New("the title's sessions in LAN mode can be listed, but how to join one is not published")
)

// Check returns an error unless a title's sessions can be browsed for and, with play, joined and hosted.
func Check(title titles.Title, play bool) error {
	switch err := pia.Check(title); {
	case err != nil:
		return err
	case title.Pia.LANVersion == 0:
		return ErrNoLANMode
	case play && pia.Dialect(title.Pia).Family.IsPia6():
		return ErrDiscoveryOnly
	}
	return nil
}

// Subnet is our place on an IPv4 subnet.
type Subnet struct {
	// Address is our own, with the subnet's length.
	Address netip.Prefix
	// Listen opens a UDP port, or with zero any, that also hears broadcasts. A shared one may be open in other programs too.
	Listen func(port uint16, shared bool) (ldn.Socket, error)
}

// Broadcast returns the subnet's broadcast address. It is in the challenge's IV, so all must agree on the netmask.
func (s Subnet) Broadcast() netip.Addr {
	b := s.Address.Addr().As4()
	binary.BigEndian.PutUint32(b[:], binary.BigEndian.Uint32(b[:])|(1<<32-1)>>s.Address.Bits())
	return netip.AddrFrom4(b)
}

func (s Subnet) listen(port uint16, shared bool) (ldn.Socket, error) {
	socket, err := s.Listen(port, shared)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrPort, err)
	}
	return socket, nil
}

// Open returns the subnet of one of this machine's interfaces, given its name or its address.
// With neither it takes the only one that is connected and can broadcast.
func Open(name string) (Subnet, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return Subnet{}, fmt.Errorf("%w: %w", ErrInterface, err)
	}
	const connected = net.FlagUp | net.FlagRunning | net.FlagBroadcast
	var found, all []string
	subnet := Subnet{Listen: listenUDP}
	for _, i := range interfaces {
		if address, ok := firstIPv4(i); ok && i.Flags&net.FlagUp != 0 {
			all = append(all, fmt.Sprintf("%s (%s)", i.Name, address))
			if name == i.Name || name == address.Addr().String() || name == "" && i.Flags&connected == connected {
				subnet.Address, found = address, append(found, i.Name)
			}
		}
	}
	if len(found) != 1 {
		return Subnet{}, fmt.Errorf("%w: %d would do, of those that are up with an IPv4 address: %s", ErrInterface, len(found), strings.Join(all, ", "))
	}
	return subnet, nil
}

// firstIPv4 returns the address that the system sends from, which is in every IV.
func firstIPv4(i net.Interface) (netip.Prefix, bool) {
	const longest = 30        // A longer prefix has no broadcast address.
	addresses, _ := i.Addrs() // An interface that has vanished has none.
	for _, a := range addresses {
		if address, err := netip.ParsePrefix(a.String()); err == nil && address.Addr().Is4() && address.Bits() <= longest {
			return address, true
		}
	}
	return netip.Prefix{}, false
}

// listenUDP listens on all addresses, as only such a socket hears broadcasts. Its readers pass over other subnets.
func listenUDP(port uint16, shared bool) (ldn.Socket, error) {
	address := &net.UDPAddr{Port: int(port)}
	if shared {
		// For a multicast address, package net binds all addresses with SO_REUSEADDR, and joins no group.
		address.IP = net.IPv4allsys
	}
	return net.ListenUDP("udp4", address)
}
