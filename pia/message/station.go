package message

import "airbridge/pia/packet"

// The types of the Station Protocol, which connects two Pia 5 stations.
const (
	connectionRequest  = 1
	connectionResponse = 2
	disconnectRequest  = 3
	disconnectResponse = 4
	stationAck         = 5
)

// StationVersion is the version of the Station Protocol in families 3 and 4.
const StationVersion = 9

// The results of a ConnectionResponse.
const (
	ResultAccepted = 0
	ResultDenied   = 1
	ResultTooOld   = 2
	ResultTooNew   = 3
	// ResultTaken is family 9's answer to a variable id that it still holds.
	ResultTaken = 7
)

// MaxPlayers is the most players of one station.
const MaxPlayers = 4

const platformSwitch = 4

// PlayerInfo is a player at a Pia 5 station.
type PlayerInfo struct {
	Name, Account packet.Name
	Language      uint8
	HistoryKey    [64]byte
	PrincipalID   uint64
}

func (p *PlayerInfo) code(c *coder) {
	name := func(key string, size int, v *packet.Name) {
		if c.early {
			c.paddedText(key, size, v)
		}
		if number(c, key+"_encoding", 1, &v.Encoding); !c.early {
			c.paddedText(key, size, v)
		}
	}
	name("name", 80, &p.Name)
	name("account", 40, &p.Account)
	number(c, "language", 1, &p.Language)
	c.array("history_key", p.HistoryKey[:])
	id(c, "principal_id", 8, &p.PrincipalID)
}

// Introduction is what a Pia 5 station says of its players.
type Introduction struct {
	Token                     [32]byte
	NetworkID                 uint32
	PlayerCount, Participants uint8
	Players                   []PlayerInfo
}

func (m *Introduction) fields(c *coder) {
	c.array("token", m.Token[:])
	id(c, "network_id", 4, &m.NetworkID)
	number(c, "player_count", 1, &m.PlayerCount)
	number(c, "participant_count", 1, &m.Participants)
	objects(c, "players", c.count("", 1, len(m.Players), MaxPlayers), &m.Players, (*PlayerInfo).code)
}

// Greeting is the body of a request and of an accepting response. Families 3 and 4 have no Protocols,
// and put the Location in the request and the Introduction in the response.
type Greeting struct {
	Target    ID
	Protocols []Version
	Location  Location
	Introduction
	AckID uint32
}

// whole is the body in family 9, and its end in all.
func (m *Greeting) whole(c *coder, total int) {
	if !c.early {
		versions(c, &m.Protocols)
		m.Location.padded(c, c.count("", 2, m.Location.size(), 0x40))
	}
	m.fields(c)
	c.fill(total, 4)
	id(c, "ack_id", 4, &m.AckID)
}

// ConnectionRequest opens a connection. In families 3 and 4 it is answered with an inverse one.
type ConnectionRequest struct {
	ConnectionID, Version uint8
	Inverse               bool
	// InverseID repeats the ConnectionID of the request that is answered.
	InverseID uint8
	Greeting
}

func (m *ConnectionRequest) code(c *coder) {
	c.constant("type", 1, connectionRequest)
	if !c.early {
		c.constant("result", 1, 0)
		c.constant("platform", 1, platformSwitch)
		m.Target.code(c, "target_")
		m.whole(c, 0)
		return
	}
	number(c, "connection_id", 1, &m.ConnectionID)
	number(c, "version", 1, &m.Version)
	c.flag("is_inverse", &m.Inverse)
	m.Target.code(c, "target_")
	number(c, "inverse_connection_id", 1, &m.InverseID)
	m.Location.code(c)
	id(c, "ack_id", 4, &m.AckID)
}

// ConnectionResponse accepts or refuses a connection. A refusal has only its Target.
type ConnectionResponse struct {
	Result uint8
	Greeting
}

func (m *ConnectionResponse) code(c *coder) {
	c.constant("type", 1, connectionResponse)
	number(c, "result", 1, &m.Result)
	// A shorter response may seat a station and still leave the game mute.
	platform, total := platformSwitch, 949
	if m.Result != ResultAccepted {
		platform = 0
	}
	if c.early {
		c.constant("version", 1, StationVersion)
		c.constant("platform", 1, platform)
		c.constant("fragment_id", 1, 0)
		total = 840
	} else {
		c.constant("platform", 1, platform)
	}
	if m.Target.code(c, "target_"); m.Result == ResultAccepted {
		m.whole(c, total)
	}
}

// DisconnectRequest ends a connection.
type DisconnectRequest struct{}

func (*DisconnectRequest) code(c *coder) { c.constant("type", 1, disconnectRequest) }

// DisconnectResponse answers a DisconnectRequest.
type DisconnectResponse struct{}

func (*DisconnectResponse) code(c *coder) { c.constant("type", 1, disconnectResponse) }

// StationAck answers any Station or Mesh message that ends in an ack id.
type StationAck struct{ AckID uint32 }

func (m *StationAck) code(c *coder) {
	c.constant("type", 1, stationAck)
	c.zeros(3)
	id(c, "ack_id", 4, &m.AckID)
}
