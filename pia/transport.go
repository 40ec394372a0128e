package pia

import (
	"context"
	"iter"
	"net/netip"

	"airbridge/ldn"
	"airbridge/pia/packet"
)

// The UDP ports of stations.
const (
	LDNPort = ldn.GamePort
	// In LAN mode a station takes the first free one of LANPorts ports from LANPort.
	LANPort  = 49152
	LANPorts = 4
)

// Transport is what a session runs on. It is safe for concurrent use.
type Transport interface {
	// Sockets returns the sockets to read, which fail when the transport ends. The first is the station's own.
	Sockets() []ldn.Socket
	// Network returns the network as it is now.
	Network() Network
	// Changes yields the network as it is now and after each change, until ctx ends, or the link under the transport.
	Changes(ctx context.Context) iter.Seq[Network]
	// Advertise tells a host's searchers of its stations, itself first, and of the game's own application data.
	Advertise(stations []Station, gameData []byte) error
	// Remove takes a member out of a host's network, if the transport can.
	Remove(member netip.Addr) error
	// Close closes the sockets. A link is left open.
	Close() error
}

// Network is what a session needs to know of its transport.
type Network struct {
	Self, Host netip.AddrPort
	Broadcast  netip.Addr
	// Keys is nil for a host in LAN mode until it is first browsed.
	Keys *packet.Session
	ID   uint32
	// Limit is the most stations.
	Limit int
	// GameData is the game's own part of the application data.
	GameData []byte

	// LAN is nil over LDN. In LAN mode, Subnet holds every station, and nothing is sent outside it.
	LAN    *packet.Session5
	Subnet netip.Prefix

	// The rest is zero in LAN mode.

	// Members includes ourselves.
	Members []packet.Sender
	// Header is Pia's part of the application data.
	Header            []byte
	Scene, AppVersion uint16
	Closed            bool
}

// sender returns what the IVs of an address are made from.
func (n *Network) sender(address netip.AddrPort) (packet.Sender, bool) {
	if n.LAN != nil {
		return packet.Sender{Addr: address.Addr()}, n.Subnet.Contains(address.Addr())
	}
	for _, m := range n.Members {
		if m.Addr == address.Addr() {
			return m, address.Port() == LDNPort
		}
	}
	return packet.Sender{}, false
}

// ownIDs returns the ids that come from our address.
func (n *Network) ownIDs() packet.StationIDs {
	if n.LAN != nil {
		return packet.LANStationIDs(n.Self)
	}
	self, _ := n.sender(n.Self)
	return packet.LDNStationIDs(self.MAC)
}
