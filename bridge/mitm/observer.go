package mitm

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
)

// maxObserved bounds the addresses and the connections that an Observer follows. Past it, they start again.
const maxObserved = 4096

// Observer follows the networks in a capture of ldn_mitm play. The zero value is ready.
type Observer struct {
	// networks has the latest table that lists each address.
	networks map[netip.Addr]*ldn.Network
	streams  map[[2]netip.AddrPort]*stream
}

// stream is what a host has sent on one connection, and is not yet a whole packet.
type stream struct {
	next    uint32
	pending []byte
}

// Network returns the network in which a member has an address, or nil.
func (o *Observer) Network(member netip.Addr) *ldn.Network { return o.networks[member] }

// Add takes an IPv4 packet, and returns the networks that it shows to be new or changed.
func (o *Observer) Add(ip ldn.Packet) (news []*ldn.Network) {
	if from, _, ok := ip.Ports(); !ok || from != Port {
		return nil
	}
	if o.networks == nil || len(o.networks) >= maxObserved || len(o.streams) >= maxObserved {
		o.networks, o.streams = map[netip.Addr]*ldn.Network{}, map[[2]netip.AddrPort]*stream{}
	}
	for _, p := range o.packets(ip) {
		if n, err := p.network(); err == nil && (p.kind == scanResponse || p.kind == syncNetwork) && o.record(&n) {
			news = append(news, &n)
		}
	}
	return news
}

func (o *Observer) record(n *ldn.Network) (isNews bool) {
	old := o.networks[n.Host().Addr]
	if !n.Host().Addr.IsValid() || old != nil && isTwin(n, old) || reflect.DeepEqual(old, n) {
		return false
	}
	for _, m := range n.Members {
		o.networks[m.Addr] = n
	}
	return true
}

// packets returns the packets that a datagram holds, or that a segment completes.
func (o *Observer) packets(ip ldn.Packet) (list []packet) {
	if d, ok := new(ldn.Reassembler).Add(ip.Bytes, time.Time{}); ok {
		if p, err := readPacket(bytes.NewReader(d.Payload)); err == nil {
			list = append(list, p)
		}
		return list
	}
	var tcp layers.TCP
	if ip.Protocol() != layers.IPProtocolTCP || tcp.DecodeFromBytes(ip.Transport(), gopacket.NilDecodeFeedback) != nil || len(tcp.Payload) == 0 {
		return nil
	}
	key := [2]netip.AddrPort{netip.AddrPortFrom(ip.Source, Port), netip.AddrPortFrom(ip.Destination, uint16(tcp.DstPort))}
	s := o.streams[key]
	// Each table is whole in itself, so after a gap it is enough to start again.
	if s == nil || s.next-tcp.Seq > 1<<16 {
		s = &stream{next: tcp.Seq}
		o.streams[key] = s
	}
	fresh := tcp.Payload[min(int(s.next-tcp.Seq), len(tcp.Payload)):]
	s.next, s.pending = s.next+uint32(len(fresh)), append(s.pending, fresh...)
	for {
		r := bytes.NewReader(s.pending)
		switch p, err := readPacket(r); {
		case err == nil:
			list, s.pending = append(list, p), s.pending[len(s.pending)-r.Len():]
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			s.pending = bytes.Clone(s.pending) // The rest of a long segment is let go.
			return list
		default:
			s.pending = nil
			return list
		}
	}
}
