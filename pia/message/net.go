package message

import "airbridge/pia/packet"

// The types of the Net Protocol, by which a Pia 6 host makes itself known.
const (
	netStatus      = 0x11
	netStatusAck   = 0x12
	netMigration   = 0x40
	netProperty    = 0x50
	netPropertyAck = 0x51
)

// Whether a network takes members, as NetStatus and NetProperty say it.
const (
	NetOpen   = 1
	NetClosed = 2
)

// netHeader has the size of the message's tail, not of the message.
func netHeader(c *coder, kind, tail int, sequence *uint32) {
	c.constant("", 1, 1)
	c.constant("type", 1, kind)
	if c.constant("size", 2, tail); sequence != nil {
		number(c, "sequence_id", 4, sequence)
	}
}

// NetStatus is the host's table of the network, repeated until it is acknowledged.
type NetStatus struct {
	Sequence  uint32
	Host      ID
	NetworkID uint64
	Open      uint8
	Migrating bool
	// Nodes has an entry for each of the title's slots. Scarlet leaves if there are too few.
	Nodes []Node
}

func (m *NetStatus) code(c *coder) {
	gap := 1
	if c.late {
		gap = 2
	}
	netHeader(c, netStatus, len(m.Nodes)*(20+gap), &m.Sequence)
	id(c, "host_variable_id", 2, &m.Host.Variable)
	id(c, "host_constant_id", 8, &m.Host.Constant)
	id(c, "network_id", 8, &m.NetworkID)
	number(c, "open", 1, &m.Open)
	slots := c.count("slots", 2, len(m.Nodes), MaxListed)
	c.flag("migrating", &m.Migrating)
	objects(c, "stations", slots, &m.Nodes, func(n *Node, c *coder) {
		number(c, "migration_state", 1, &n.MigrationState)
		number(c, "ranking", 1, &n.Ranking)
		c.zeros(gap)
		c.address("address", 4, 12, &n.Address)
	})
}

// NetStatusAck answers a NetStatus.
type NetStatusAck struct{ Sequence uint32 }

func (m *NetStatusAck) code(c *coder) { netHeader(c, netStatusAck, 0, &m.Sequence) }

// NetProperty repeats the advertisement inside the session, until it is acknowledged.
type NetProperty struct {
	Sequence        uint32
	NetworkID       uint64
	Stations, Slots uint16
	Scene           uint64
	Open, Flag      uint8
	// Header is a packet.AppHeader6.
	Header, GameData []byte
}

func (m *NetProperty) code(c *coder) {
	netHeader(c, netProperty, len(m.Header)+len(m.GameData), &m.Sequence)
	id(c, "network_id", 8, &m.NetworkID)
	number(c, "station_count", 2, &m.Stations)
	number(c, "slots", 2, &m.Slots)
	number(c, "scene_id", 8, &m.Scene)
	number(c, "accept_state", 1, &m.Open)
	number(c, "flag", 1, &m.Flag)
	header, game := c.count("", 4, len(m.Header), packet.MaxSize), c.count("", 4, len(m.GameData), packet.MaxSize)
	c.bytes("system_property", header, &m.Header)
	c.bytes("game_data", game, &m.GameData)
}

// NetPropertyAck answers a NetProperty.
type NetPropertyAck struct{ Sequence uint32 }

func (m *NetPropertyAck) code(c *coder) { netHeader(c, netPropertyAck, 0, &m.Sequence) }

// NetMigration tells the members to leave the network.
type NetMigration struct{}

func (*NetMigration) code(c *coder) { netHeader(c, netMigration, 0, nil) }
