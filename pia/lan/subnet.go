// Package lan is Pia's LAN mode, in which a game plays over an ordinary IPv4 subnet: browsing for sessions, answering
// those who browse, and the transport on which package pia joins and hosts. Of Pia 6 only the browsing is published.
package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/libp2p/go-reuseport"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
)

// BroadcastPort is where a console broadcasts the messages of its broadcast windows.
const BroadcastPort = 40000

// Errors that a caller can act on. They may arrive wrapped; test with errors.Is.
var (
	ErrInterface = errors.New("cannot use the interface for LAN mode")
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
func (s Subnet) Broadcast() netip.Addr { return ldn.Broadcast(s.Address) }

func (s Subnet) listen(port uint16, shared bool) (ldn.Socket, error) {
	socket, err := s.Listen(port, shared)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrPort, err)
	}
	return socket, nil
}

// OpenStation takes the first free station port, as a console does.
func (s Subnet) OpenStation() (socket ldn.Socket, address netip.AddrPort, err error) {
	for port := uint16(pia.LANPort); IsStationPort(port); port++ {
		if socket, err = s.listen(port, false); err == nil {
			return socket, netip.AddrPortFrom(s.Address.Addr(), port), nil
		}
	}
	return nil, address, err
}

// IsStationPort reports whether a station can have a port.
func IsStationPort(port uint16) bool { return port >= pia.LANPort && port < pia.LANPort+pia.LANPorts }

// OpenShared opens a port that every station on this machine listens on.
func (s Subnet) OpenShared(port uint16) (ldn.Socket, error) { return s.listen(port, true) }

// Holds reports whether a machine of the subnet can have an address.
func (s Subnet) Holds(addr netip.Addr) bool { return s.Address.Contains(addr) && addr != s.Broadcast() }

// Read lends a function what comes to a socket from the subnet, until the socket fails.
func (s Subnet) Read(socket ldn.Socket, take func(payload []byte, from netip.AddrPort)) error {
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return err
		}
		if s.Holds(from.Addr()) {
			take(buffer[:n], from)
		}
	}
}

// System returns the subnet of one of this machine's addresses, which must be the one that it sends from there.
// Its sockets are on all addresses, as only those hear broadcasts; their readers pass over other subnets.
func System(address netip.Prefix) Subnet {
	return Subnet{address, func(port uint16, shared bool) (ldn.Socket, error) {
		var config net.ListenConfig
		if shared {
			config.Control = reuseport.Control
		}
		conn, err := config.ListenPacket(context.Background(), "udp4", fmt.Sprint(":", port))
		if err != nil {
			return nil, err
		}
		return conn.(*net.UDPConn), nil
	}}
}
