package console

import (
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// A console asks seven times, and gives up after 6.5 s.
const (
	arpTries    = 7
	arpPatience = 6500 * time.Millisecond

	arpRequest = 1
	arpReply   = 2
)

type arp struct {
	operation      byte
	sender, target ldn.Member
}

func (a arp) ethernet(to ldn.MAC) dot11.Ethernet {
	return dot11.Ethernet{Destination: to, Source: a.sender.MAC, Type: dot11.ARP, Payload: slices.Concat(
		[]byte{0, 1, 8, 0, 6, 4, 0, a.operation}, a.sender.MAC[:], a.sender.Addr.AsSlice(), a.target.MAC[:], a.target.Addr.AsSlice(),
	)}
}

func parseARP(e dot11.Ethernet) (a arp) {
	if b := e.Payload; e.Type == dot11.ARP && len(b) >= 28 {
		a.operation = b[7]
		a.sender = ldn.Member{MAC: ldn.MAC(b[8:]), Addr: netip.AddrFrom4([4]byte(b[14:]))}
		a.target = ldn.Member{MAC: ldn.MAC(b[18:]), Addr: netip.AddrFrom4([4]byte(b[24:]))}
	}
	return a
}

func (a arp) answers(asker, peer ldn.Member) bool {
	return a.operation == arpReply && a.sender.MAC == peer.MAC && a.sender.Addr == peer.Addr && a.target.Addr == asker.Addr
}

// inquiry asks for a peer's hardware address until it is answered.
type inquiry struct {
	asked    int
	next     time.Time
	answered bool
}

// step asks again when that is due, and returns ErrNoARP when it has asked enough.
func (q *inquiry) step(c *Console, peer ldn.Member, send func(dot11.Ethernet)) error {
	switch {
	case q.answered || time.Now().Before(q.next):
	case q.asked == arpTries:
		return ErrNoARP
	default:
		q.asked, q.next = q.asked+1, time.Now().Add(c.deadline(arpPatience/arpTries))
		send(arp{arpRequest, c.self, ldn.Member{Addr: peer.Addr}}.ethernet(dot11.Broadcast))
	}
	return nil
}

// hearPacket delivers IPv4 and answers ARP, by broadcast as a console does. It returns any ARP packet.
func (c *Console) hearPacket(e dot11.Ethernet, send func(dot11.Ethernet)) arp {
	a := parseARP(e)
	if e.Type == dot11.IPv4 {
		c.Deliver(e.Payload)
	} else if a.operation == arpRequest && a.target.Addr == c.self.Addr {
		send(arp{arpReply, c.self, a.sender}.ethernet(dot11.Broadcast))
	}
	return a
}
