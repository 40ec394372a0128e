// Package snifftest makes up captures, frame by frame, for tests and benchmarks.
package snifftest

import (
	"bytes"
	"net/netip"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// Port is the UDP port of the datagrams.
const Port = 12345

// Network is a made-up network with a host and a guest. Its methods panic if it is edited into an invalid one.
type Network struct {
	ldn.Network
	// Key is its CCMP key.
	Key dot11.Key

	keys         *keys.Set
	transmitters map[ldn.MAC]*dot11.Transmitter
	id           uint16
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewNetwork seats a guest in a network.
func NewNetwork(n ldn.Network, set *keys.Set) *Network {
	must(n.Seat(ldn.Member{MAC: dot11.RandomMAC(), Name: "Guest"}))
	n.Air.BSSID = n.Host().MAC
	key := dot11.Key(must(set.For(n.Protocol)).Data(n.ServerRandom, n.Passphrase))
	return &Network{Network: n, Key: key, keys: set, transmitters: map[ldn.MAC]*dot11.Transmitter{}}
}

// Restart gives a member a packet number to follow, as a new association does.
func (n *Network) Restart(member ldn.MAC, pn uint64) {
	n.transmitters[member] = dot11.NewTransmitter(&n.Key, pn)
}

// Send numbers a frame, and protects it if it is data.
func (n *Network) Send(f dot11.Frame) dot11.Frame {
	if n.transmitters[f.Transmitter] == nil {
		n.Restart(f.Transmitter, 0)
	}
	return must(dot11.Parse(n.transmitters[f.Transmitter].Append(nil, f)))
}

// Advertisement returns the host's next one.
func (n *Network) Advertisement() dot11.Frame {
	return n.Send(dot11.Frame{
		Header: dot11.Header{Kind: dot11.Action, Receiver: dot11.Broadcast, Transmitter: n.Air.BSSID, Address3: dot11.Broadcast},
		Body:   must(frame.Advertisement(n.Network, n.keys)),
	})
}

// Broadcast returns the packet in which the member in a slot says something to all.
func (n *Network) Broadcast(slot int, payload []byte) dot11.Ethernet {
	m := n.Members[slot]
	n.id++
	d := ldn.Datagram{Source: netip.AddrPortFrom(m.Addr, Port), Destination: netip.AddrPortFrom(m.Broadcast(), Port), Payload: payload}
	return dot11.Ethernet{Destination: dot11.Broadcast, Source: m.MAC, Type: dot11.IPv4, Payload: must(d.Packet(n.id))}
}

// Carry returns the data frame for a packet.
func (n *Network) Carry(e dot11.Ethernet, ds dot11.Flags) dot11.Frame {
	return n.Send(dot11.Frame{Header: e.Header(n.Air.BSSID, ds), Body: e.AppendBody(nil)})
}

// Say returns the frame in which a member broadcasts a payload, as a console would.
func (n *Network) Say(slot int, payload []byte) dot11.Frame {
	if slot == 0 {
		return n.Carry(n.Broadcast(slot, payload), dot11.FromDS)
	}
	return n.Carry(n.Broadcast(slot, payload), 0)
}

// Time returns that of a capture's packet, a millisecond after the one before.
func Time(number int) time.Time { return time.Unix(1.7e9, int64(number)*1e6) }

// Packet returns a frame as a capture's packet of a number.
func Packet(number int, f dot11.Frame) pcap.Packet {
	return pcap.Packet{
		Number: number, Time: Time(number), Link: layers.LinkTypeIEEE80211Radio,
		Data: f.Append(dot11.Radiotap{Channel: 6, Signal: -40}.Append(nil)),
	}
}

// Packets returns frames as a capture's packets.
func Packets(frames ...dot11.Frame) (packets []pcap.Packet) {
	for i, f := range frames {
		packets = append(packets, Packet(i+1, f))
	}
	return packets
}

// File returns packets as pcapng.
func File(packets ...pcap.Packet) []byte {
	var file bytes.Buffer
	w := must(pcap.NewWriter(&file, layers.LinkTypeIEEE80211Radio))
	for _, p := range packets {
		must(0, w.Write(p, ""))
	}
	return must(&file, w.Flush()).Bytes()
}
