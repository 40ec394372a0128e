package mitm

import (
	"io"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

// These let the tests that need package mitmtest play a peer.

func ScanPacket() []byte { return packet{kind: scan}.bytes() }

func ConnectPacket(m ldn.Member) []byte {
	return packet{connect, netinfo.Append(nil, netinfo.NewNode(m))}.bytes()
}

func ScanResponsePacket(n *ldn.Network) []byte { return networkPacket(scanResponse, netinfo.New(n)) }

func SyncPacket(n *ldn.Network) []byte { return networkPacket(syncNetwork, netinfo.New(n)) }

func ReadTable(r io.Reader) (ldn.Network, error) {
	p, err := readPacket(r)
	if err != nil {
		return ldn.Network{}, err
	}
	return p.network()
}
