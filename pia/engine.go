package pia

// The engine is a session without its goroutines: it takes datagrams and the time, and writes datagrams.
//
//	receive → the receiver's rules (inbound.go) → the role, a clock, or a channel → the inbox
//	step → the timers of the role, the peers and their channels → bundling and sealing (outbound.go) → write

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"time"

	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

const (
	// retryPeriod is that of every message that is repeated until it is answered.
	retryPeriod = 500 * time.Millisecond
	// silenceLimit is how long a station may go unheard, and an unanswered message is repeated.
	silenceLimit = 10 * time.Second
	never        = reliable.Never
)

// role is a guest's or a host's part in the protocols that seat stations.
type role interface {
	handle(p *peer, m message.Message) Drop
	// tend sends what is due.
	tend()
	// farewell returns the steps of leaving.
	farewell() []stage
}

// hostRole is a host's.
type hostRole interface {
	role
	// membersChanged, stationsChanged and dataChanged are called after the change.
	membersChanged()
	stationsChanged()
	dataChanged()
	// dismiss tells a station that it is being removed.
	dismiss(p *peer)
}

type engine struct {
	profile *titles.Profile
	dialect message.Dialect
	family  *family
	network Network
	write   func(b []byte, to netip.AddrPort) error
	random  func() uint32

	// now counts from the session's start. The next step is wanted at wake.
	now, wake time.Duration
	role      role
	// hosting is the role of a host, and host the peer of a guest.
	hosting hostRole
	host    *peer

	id   message.ID
	name packet.Name
	// party is what we say of ourselves in Pia 6.
	party  message.Party
	index  uint8
	seated bool
	// peers are in the order of their age.
	peers    []*peer
	gameData []byte

	inbound
	outbound
	inbox
	clock
	ending
	stats Stats

	// What the transport is yet to be told.
	readvertise bool
	evicted     []netip.Addr
}

// newEngine returns an engine that has yet to be given a role.
func newEngine(c Config, n Network, write func([]byte, netip.AddrPort) error) *engine {
	d := Dialect(c.Title.Pia)
	e := &engine{
		profile: c.Title.Pia, dialect: d, family: families[d.Family], network: n, write: write, random: rand.Uint32,
		name: playerName(c.Name), index: message.NoIndex, gameData: n.GameData, stats: Stats{Drops: map[Drop]uint64{}},
	}
	e.party = message.Party{Participants: 1, Players: []message.Player{{ID: [16]byte{7: 1}, Name: e.name}}}
	copy(e.party.Token[:], e.profile.Token)
	e.drawID()
	// The count must rise, and in LAN mode only its low 56 bits reach the IV.
	e.nonce, e.closeAt = rand.Uint64N(1<<63), never
	e.protocolIDs = map[message.Protocol]uint16{}
	for id := range e.protocols {
		e.protocols[id] = d.Protocol(uint16(id))
		e.protocolIDs[e.protocols[id]] = uint16(id)
	}
	return e
}

func (e *engine) drawID() {
	ids := uint32(1<<32 - 1)
	if e.dialect.Family.IsPia6() {
		ids = 1<<16 - 1
	}
	e.id = message.ID{Constant: e.network.ownIDs().Constant, Variable: sessionID + 1 + rand.Uint32N(ids-sessionID)}
}

func (e *engine) becomeHost() {
	if e.dialect.Family.IsPia6() {
		e.hosting = newNetHost(e)
	} else {
		e.hosting = newMeshHost(e)
	}
	e.role, e.index, e.seated = e.hosting, 0, true
	e.setNetwork(e.network)
}

func (e *engine) becomeGuest() {
	if e.host = e.peerAt(e.network.Host); e.dialect.Family.IsPia6() {
		e.role = &netGuest{engine: e, giveUp: never}
	} else {
		e.role = newMeshGuest(e)
	}
}

// versions returns the title's list of protocols.
func (e *engine) versions() (list []message.Version) {
	for pairs := e.profile.Protocols; len(pairs) > 0; pairs = pairs[2:] {
		list = append(list, message.Version{Protocol: pairs[0], Version: pairs[1]})
	}
	return list
}

// versionOf returns ours of a protocol. Like a console, it has version 0 of any that it lacks.
func (e *engine) versionOf(protocol uint8) message.Version {
	for _, v := range e.versions() {
		if v.Protocol == protocol {
			return v
		}
	}
	return message.Version{Protocol: protocol}
}

// compareVersions returns our version of the first protocol in which a joiner differs, and whether its own is lower or higher.
func (e *engine) compareVersions(theirs []message.Version) (ours message.Version, order int) {
	for _, v := range theirs {
		if ours = e.versionOf(v.Protocol); v != ours {
			return ours, cmp.Compare(v.Version, ours.Version)
		}
	}
	return ours, 0
}

// slots returns the title's count of stations, unless there are more than that.
func (e *engine) slots(stations int) int { return max(int(e.profile.Slots), stations) }

// past reports whether a time has come, and otherwise wakes the engine then.
func (e *engine) past(at time.Duration) bool {
	if at > e.now {
		e.wake = min(e.wake, at)
	}
	return at <= e.now
}

// due is past for something that is repeated.
func (e *engine) due(at *time.Duration, period time.Duration) bool {
	if !e.past(*at) {
		return false
	}
	*at = e.now + period
	e.past(*at)
	return true
}

// step sends all that is due, and sets wake.
func (e *engine) step() {
	if e.wake = never; e.err != nil {
		e.flush()
		return
	}
	e.dropSilent()
	e.tendEnding()
	e.role.tend()
	e.askTime()
	for _, p := range e.peers {
		if p.seated {
			e.probe(p)
		}
		for _, c := range p.channels {
			e.flushChannel(p, c)
		}
	}
	e.flush()
}

func (e *engine) count(drop Drop) {
	if drop != "" {
		e.stats.Drops[drop]++
	}
}
