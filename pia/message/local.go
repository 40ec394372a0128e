package message

// The types of the Local Protocol, by which a Pia 5 host over LDN makes itself known.
const (
	localUpdate    = 0x11
	LocalDestroy   = 0x12
	LocalMigration = 0x13
	localAck       = 0x21
)

// LocalNodes is the number of nodes in a LocalUpdate.
const LocalNodes = 8

func localHeader(c *coder, kind *uint8, size int) {
	c.little = true
	c.constant("", 1, 1)
	number(c, "type", 1, kind)
	c.constant("payload_size", 2, size)
	c.zeros(8)
}

// LocalUpdate is the host's table of the network, repeated until every member acknowledges it.
type LocalUpdate struct {
	Sequence uint32
	// NetworkID is random, and not the advertised one.
	NetworkID           uint32
	Host                ID
	HostServiceVariable uint32
	AllowParticipation  bool
	// Nodes has LocalNodes entries.
	Nodes     []Node
	Migrating bool
}

func (m *LocalUpdate) code(c *coder) {
	localHeader(c, new(uint8(localUpdate)), 9*LocalNodes+1)
	number(c, "sequence_id", 4, &m.Sequence)
	id(c, "local_network_id", 4, &m.NetworkID)
	id(c, "host_variable_id", 4, &m.Host.Variable)
	id(c, "host_service_variable_id", 4, &m.HostServiceVariable)
	c.zeros(4)
	id(c, "host_constant_id", 8, &m.Host.Constant)
	c.flag("allow_participation", &m.AllowParticipation)
	c.zeros(7)
	objects(c, "nodes", LocalNodes, &m.Nodes, func(n *Node, c *coder) {
		c.address("address", 4, 0, &n.Address)
		c.zeros(2)
		number(c, "ranking", 1, &n.Ranking)
	})
	c.flag("host_migration_state", &m.Migrating)
}

// LocalAck answers a LocalUpdate.
type LocalAck struct{ Sequence uint32 }

func (m *LocalAck) code(c *coder) {
	localHeader(c, new(uint8(localAck)), 0)
	number(c, "sequence_id", 4, &m.Sequence)
	c.zeros(4)
}

// LocalEnd tells the members to leave the network. Its type is LocalMigration or LocalDestroy.
type LocalEnd struct{ Type uint8 }

func (m *LocalEnd) code(c *coder) {
	localHeader(c, &m.Type, 0)
	c.zeros(4)
}
