package pia

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// maxPeers bounds the addresses that are kept track of, with or without a seat.
const maxPeers = 32

// peer is an address that has been heard from, or is listed.
type peer struct {
	address netip.AddrPort
	sender  packet.Sender
	// id is zero until it has told us, and index is NoIndex until it has been given one.
	id        message.ID
	index     uint8
	joinOrder uint16
	name      string
	// seated says that the game can talk to it. One that is gone keeps its index only for the last words.
	seated, gone    bool
	heard, seatedAt time.Duration

	// The packet ids are by whether the packet is to the session.
	lastID, nextID [2]uint16
	roundTrips     samples
	// The next times for a round trip, for idle acknowledgements, and at the earliest for a keep-alive.
	probeAt, idleAt, echoAt time.Duration
	channels                []*channel
	allowance               reliable.Allowance

	mesh meshPeer
	net  netPeer
}

// listed reports whether the peer has a place in the table.
func (p *peer) listed() bool { return p.index != message.NoIndex && !p.gone }

// idle reports whether the peer has acknowledged every message of the game's.
func (p *peer) idle() bool {
	return !slices.ContainsFunc(p.channels, func(c *channel) bool { return c.protocol != message.Mesh && !c.idle() })
}

// peerAt returns the peer with an address, which is made if need be: at worst in place of the longest silent one without a seat.
func (e *engine) peerAt(address netip.AddrPort) *peer {
	for _, p := range e.peers {
		if p.address == address {
			return p
		}
	}
	if len(e.peers) >= maxPeers {
		strangers := e.where(func(p *peer) bool { return !p.listed() && p != e.host })
		e.forget(slices.MinFunc(strangers, func(a, b *peer) int { return cmp.Compare(a.heard, b.heard) }), nil)
	}
	sender, _ := e.network.sender(address)
	p := &peer{address: address, sender: sender, index: message.NoIndex, heard: e.now}
	e.peers = append(e.peers, p)
	return p
}

// identify gives a peer its id. With another than it had it is a new station, whose predecessor has left.
func (e *engine) identify(p *peer, id message.ID) {
	if p.id != id && p.id != (message.ID{}) {
		e.unseat(p, ErrSilent)
		*p = peer{address: p.address, sender: p.sender, index: message.NoIndex, heard: e.now}
	}
	p.id = id
}

// isTaken reports whether an id cannot be a peer's.
func (e *engine) isTaken(p *peer, id message.ID) bool {
	return id.Variable <= sessionID || id.Variable == e.id.Variable ||
		slices.ContainsFunc(e.peers, func(other *peer) bool { return other != p && !other.gone && other.id.Variable == id.Variable })
}

// freeIndex returns the lowest seat that a host has to give.
func (e *engine) freeIndex() (uint8, bool) {
	for index := uint8(1); int(index) < min(e.network.Limit, MaxStations) && !e.leaving; index++ {
		if !slices.ContainsFunc(e.peers, func(p *peer) bool { return p.listed() && p.index == index }) {
			return index, true
		}
	}
	return 0, false
}

// where returns the peers of which something holds, by index.
func (e *engine) where(holds func(*peer) bool) []*peer {
	list := slices.DeleteFunc(slices.Clone(e.peers), func(p *peer) bool { return !holds(p) })
	slices.SortStableFunc(list, func(a, b *peer) int { return int(a.index) - int(b.index) })
	return list
}

func isSeated(p *peer) bool { return p.seated }

func (e *engine) seat(p *peer) {
	if !p.seated {
		p.seated, p.seatedAt, e.readvertise = true, e.now, e.hosting != nil
		e.announce(Event{Kind: Joined, Station: e.station(p)})
	}
}

// unseat takes a peer out of the session, and still lets it finish leaving.
func (e *engine) unseat(p *peer, why error) {
	if p.seated {
		e.announce(Event{Kind: Left, Station: e.station(p), Err: why})
	}
	e.undelivered = e.undelivered || !p.idle()
	p.channels = slices.DeleteFunc(p.channels, func(c *channel) bool { return c.protocol != message.Mesh })
	wasListed := p.listed()
	// A goodbye from an address that has not said who it is comes late, from a station that is forgotten.
	if p.seated, p.gone = false, p.id != (message.ID{}); wasListed && e.hosting != nil {
		e.readvertise = true
		e.hosting.stationsChanged()
	}
}

func (e *engine) forget(p *peer, why error) {
	e.unseat(p, why)
	// Not in place: a caller may be going through the peers.
	e.peers = slices.DeleteFunc(slices.Clone(e.peers), func(other *peer) bool { return other == p })
}

// evict removes a peer from a host's session and from its network.
func (e *engine) evict(p *peer, why error) {
	if p.listed() {
		e.hosting.dismiss(p)
	}
	e.forget(p, why)
	e.evicted = append(e.evicted, p.address.Addr())
}

// dropSilent acts on those that are no longer heard. Of another guest's seat, the host decides.
func (e *engine) dropSilent() {
	for _, p := range e.peers {
		switch {
		case e.hosting == nil && p != e.host && p.listed(), !e.past(p.heard + silenceLimit):
		case p == e.host:
			e.end(e.silence())
		case e.hosting != nil:
			e.evict(p, ErrSilent)
		default:
			e.forget(p, nil)
		}
	}
}

// silence returns what a silent host means.
func (e *engine) silence() error {
	switch {
	case e.seated:
		return ErrSilent
	case e.host.id == (message.ID{}) && e.stats.Drops[DropUnverified] > 0:
		return ErrWrongKey
	}
	return ErrNoAnswer
}

// setNetwork takes a change of the transport. To a host, a member that has left the network has left the session.
func (e *engine) setNetwork(n Network) {
	if e.network = n; e.hosting == nil {
		if n.LAN == nil {
			e.gameData = n.GameData
		}
		return
	}
	for _, p := range e.peers {
		if sender, present := n.sender(p.address); !present || sender != p.sender {
			e.forget(p, ErrSilent)
		}
	}
	for _, m := range n.Members {
		if m.Addr != n.Self.Addr() {
			e.peerAt(netip.AddrPortFrom(m.Addr, LDNPort))
		}
	}
	e.hosting.membersChanged()
}

// nodes returns the members as a host lists them, filled up to a count.
func (e *engine) nodes(count int) []message.Node {
	nodes := []message.Node{{Address: e.network.Self}}
	for _, p := range e.peers {
		nodes = append(nodes, message.Node{Address: p.address, Ranking: uint8(len(nodes))})
	}
	return append(nodes, slices.Repeat([]message.Node{message.EmptyNode}, max(count-len(nodes), 0))...)
}

func (e *engine) station(p *peer) Station {
	return Station{Index(p.index), p == e.host, p.name, p.address, p.id, p.roundTrips.median}
}

func (e *engine) self() Station {
	return Station{Index: Index(e.index), Host: e.hosting != nil, Name: e.name.Bytes, Address: e.network.Self, ID: e.id}
}

// stations returns ourselves, and then the others by index.
func (e *engine) stations() []Station {
	list := []Station{e.self()}
	for _, p := range e.where(isSeated) {
		list = append(list, e.station(p))
	}
	return list
}
