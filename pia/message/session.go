package message

import (
	"net/netip"

	"airbridge/pia/packet"
)

// The types of the Session Protocol, which seats Pia 6 stations.
const (
	sessionJoin          = 0
	sessionJoinAck       = 1
	sessionJoinResponse  = 2
	sessionLeave         = 3
	sessionLeaveResponse = 4
	sessionUpdate        = 5
	sessionUpdateAck     = 6
	sessionKick          = 0x0d
)

// migrationType is the type of a SessionMigration. Its ack has the next.
func (l layout) migrationType() uint8 {
	if l.late {
		return 9
	}
	return 7
}

// The statuses of a SessionJoinResponse.
const (
	StatusAccepted        = 1
	StatusProtocolVersion = 3
	// StatusDenied is, in family 16, for the application's version.
	StatusDenied       = 4
	StatusNotAccepting = 5
)

// MaxName is the most bytes of a Player's name.
const MaxName = 40

// Player is a player at a Pia 6 station.
type Player struct {
	ID   [16]byte
	Name packet.Name
}

func (p *Player) code(c *coder) {
	c.array("player_id", p.ID[:])
	size := c.count("", 4, len(p.Name.Bytes), MaxName)
	number(c, "encoding", 1, &p.Name.Encoding)
	c.text("name", size, &p.Name)
}

// Party is what a Pia 6 station says of itself, which the host repeats to all.
type Party struct {
	NATMapping, PrivateIPv6 uint8
	Token                   [32]byte
	Participants            uint8
	Players                 []Player
}

func (p *Party) head(c *coder) {
	number(c, "nat_mapping", 1, &p.NATMapping)
	number(c, "private_ipv6", 1, &p.PrivateIPv6)
	c.array("token", p.Token[:])
}

// players has some fields between the counts and the list.
func (p *Party) players(c *coder, between func()) {
	count := c.count("", 1, len(p.Players), MaxPlayers)
	number(c, "participant_count", 1, &p.Participants)
	if c.late {
		between()
	}
	objects(c, "players", count, &p.Players, (*Player).code)
}

// kindedAddress is an address after a byte that says whether it is IPv6.
func kindedAddress(c *coder, v *netip.AddrPort) {
	size, is6 := 4, v.Addr().Is6()
	if c.flag("", &is6); is6 {
		size = 16
	}
	c.address("address", size, 0, v)
}

// SessionJoin asks the host for a seat.
type SessionJoin struct {
	Protocols []Version
	// AppVersion is family 16's.
	AppVersion   uint16
	Random       uint32
	Source, Host ID
	Address      netip.AddrPort
	Party
}

func (m *SessionJoin) code(c *coder) {
	c.constant("type", 1, sessionJoin)
	if versions(c, &m.Protocols); c.late {
		number(c, "app_version", 2, &m.AppVersion)
	}
	id(c, "random", 4, &m.Random)
	m.Source.object(c, "source")
	if m.head(c); !c.late {
		kindedAddress(c, &m.Address)
	}
	m.Host.object(c, "host")
	m.players(c, func() { kindedAddress(c, &m.Address) })
}

// SessionJoinAck says that a SessionJoin has arrived. Arceus wants one, and Scarlet leaves on one.
type SessionJoinAck struct{ Host, Joiner ID }

func (m *SessionJoinAck) code(c *coder) {
	c.constant("type", 1, sessionJoinAck)
	m.Host.object(c, "host")
	m.Joiner.object(c, "joiner")
}

// Place is a station's place in a session.
type Place struct {
	// Route is in a Routed dialect.
	Route     uint16
	Index     uint8
	JoinOrder uint16
}

func (p *Place) fields(c *coder) {
	if c.Routed {
		id(c, "route", 2, &p.Route)
	}
	number(c, "station_index", 1, &p.Index)
	number(c, "join_order", 2, &p.JoinOrder)
}

// SessionJoinResponse gives or refuses a seat.
type SessionJoinResponse struct {
	// Version is that of the Session Protocol, or with StatusProtocolVersion the host's of the one that differs.
	Version      Version
	Status       uint8
	Random       uint32
	Host, Joiner ID
	Place
	// Sequence is that of the update that the joiner waits for.
	Sequence uint16
}

func (m *SessionJoinResponse) code(c *coder) {
	c.constant("type", 1, sessionJoinResponse)
	number(c, "protocol", 1, &m.Version.Protocol)
	number(c, "version", 1, &m.Version.Version)
	number(c, "status", 1, &m.Status)
	c.zeros(4)
	id(c, "random", 4, &m.Random)
	m.Host.object(c, "host")
	m.Joiner.object(c, "joiner")
	m.fields(c)
	number(c, "update_sequence", 2, &m.Sequence)
}

// SessionLeave gives a seat back.
type SessionLeave struct {
	Random  uint32
	Source  ID
	Address netip.AddrPort
}

func (m *SessionLeave) code(c *coder) {
	c.constant("type", 1, sessionLeave)
	id(c, "random", 4, &m.Random)
	m.Source.object(c, "source")
	kindedAddress(c, &m.Address)
}

// SessionLeaveResponse answers a SessionLeave.
type SessionLeaveResponse struct {
	Random uint32
	Leaver ID
}

func (m *SessionLeaveResponse) code(c *coder) {
	c.constant("type", 1, sessionLeaveResponse)
	id(c, "random", 4, &m.Random)
	m.Leaver.object(c, "leaver")
}

// SessionMigration says that the host is leaving, and who is to follow it.
type SessionMigration struct {
	Host, Next ID
	Address    netip.AddrPort
	// Tail is 1.
	Tail uint16
}

func (m *SessionMigration) code(c *coder) {
	c.constant("type", 1, int(c.migrationType()))
	m.Host.object(c, "host")
	kindedAddress(c, &m.Address)
	m.Next.object(c, "next_host")
	number(c, "tail", 2, &m.Tail)
}

// SessionMigrationAck is the next host's answer.
type SessionMigrationAck struct{ Source, Host ID }

func (m *SessionMigrationAck) code(c *coder) {
	c.constant("type", 1, int(c.migrationType())+1)
	m.Source.object(c, "source")
	m.Host.object(c, "host")
}

// SessionKick removes its receiver, in family 16.
type SessionKick struct {
	HostConstant uint64
	Reason       uint8
}

func (m *SessionKick) code(c *coder) {
	c.constant("type", 1, sessionKick)
	id(c, "constant_id", 8, &m.HostConstant)
	number(c, "reason", 1, &m.Reason)
}
