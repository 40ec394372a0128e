package lanmode

import (
	"crypto/sha256"
	"net/netip"
	"time"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// side is one of the two modes.
type side int

const (
	wireless side = iota
	wired
	sides
)

func (s side) other() side { return wired - s }

// IDMap decides what a station's constant id is on the side where it is not. The gateway applies that to all of Pia's
// own messages, but never to the game's, which hold such ids too.
type IDMap interface {
	// Abroad is given a station's own id, and the one that its address on the other side would give it.
	Abroad(own, derived uint64) uint64
}

// Unchanged is the IDMap that needs no knowledge of the game. It works only if a console takes an id that does not
// come from its peer's address.
type Unchanged struct{}

// Abroad implements IDMap.
func (Unchanged) Abroad(own, _ uint64) uint64 { return own }

// station is a console, with an address on each side. At its home that is real, and on the other side we stand for it.
type station struct {
	home   side
	member ldn.Member
	lan    netip.AddrPort
	// We speak for a wireless station on a socket, and for a wired one on a link.
	socket ldn.Socket
	link   ldn.Link

	// id is its own. The variable id is known only of a host.
	id message.ID
	// alias, unless it is zero, is its variable id abroad.
	alias uint32
	// location is as it was last written at home, where it must come back so.
	location message.Location

	heard, keepAliveAt time.Time
	visitor
	joiner
}

func newStation(home side, member ldn.Member, lan netip.AddrPort) *station {
	s := &station{home: home, member: member, lan: lan, heard: time.Now()}
	s.id.Constant = s.derived(home).Constant
	return s
}

func (s *station) address(at side) netip.AddrPort {
	if at == wired {
		return s.lan
	}
	return netip.AddrPortFrom(s.member.Addr, ldn.GamePort)
}

// derived returns the ids that the station's address on a side gives.
func (s *station) derived(at side) packet.StationIDs {
	if at == wired {
		return packet.LANStationIDs(s.lan)
	}
	return packet.LDNStationIDs(s.member.MAC)
}

// sender returns what the station's IVs on a side are made from.
func (s *station) sender(at side) packet.Sender {
	return packet.Sender{MAC: s.member.MAC, Addr: s.address(at).Addr()}
}

// idAt returns what the station is called on a side.
func (s *station) idAt(at side, ids IDMap) message.ID {
	id := s.id
	if at == s.home {
		return id
	}
	if id.Constant = ids.Abroad(id.Constant, s.derived(at).Constant); s.alias != 0 {
		id.Variable = s.alias
	}
	return id
}

// madeUpMAC returns the MAC address of a station on the LAN. It is the same each time, and does not show the address.
func madeUpMAC(address netip.AddrPort) ldn.MAC {
	const multicast, locallyAdministered = 1, 2
	sum := sha256.Sum256([]byte(address.String()))
	sum[0] = sum[0]&^multicast | locallyAdministered
	return ldn.MAC(sum[:])
}
