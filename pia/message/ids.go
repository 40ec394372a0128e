package message

import "net/netip"

// MaxListed is the most stations, and protocols, that a message may list.
const MaxListed = 32

// ID names a station. The constant id comes from its address, and the variable id is drawn for each join.
type ID struct {
	Constant uint64
	// Variable has 16 bits in Pia 6.
	Variable uint32
}

func (v *ID) code(c *coder, prefix string) {
	id(c, prefix+"constant_id", 8, &v.Constant)
	c.zeros(c.idPadding)
	id(c, prefix+"variable_id", c.idSize, &v.Variable)
}

func (v *ID) object(c *coder, name string) { c.object(name, func() { v.code(c, "") }) }

// Version is an entry of the list of protocols that a joiner presents.
type Version struct{ Protocol, Version uint8 }

func versions(c *coder, v *[]Version) {
	list(c, "protocols", c.count("", 1, len(*v), MaxListed), v, func(p *Version) {
		c.nest("", "[]", func() {
			for _, field := range []*uint8{&p.Protocol, &p.Version} {
				number(c, "", 1, field)
				c.element("%d", uint64(*field))
			}
		})
	})
}

// Location is where a Pia 5 station is, and who.
type Location struct {
	// Public has only a port, of zero, in a console's own location.
	Public, Private, Relay netip.AddrPort
	ID
	ServiceVariable                                    uint32
	NATFlags, NATLocation, ProbeInit, PrivateAvailable uint8
}

// NewLocation returns a location as a console writes its own.
func NewLocation(address netip.AddrPort, station ID, serviceVariable uint32) Location {
	return Location{
		Private: address, Relay: netip.AddrPortFrom(netip.IPv4Unspecified(), 0), ID: station, ServiceVariable: serviceVariable, PrivateAvailable: 1,
	}
}

func addressSize(a netip.AddrPort) int { return a.Addr().BitLen()/8 + 2 }

func (l *Location) size() int { return 28 + addressSize(l.Public) + addressSize(l.Private) }

func (l *Location) code(c *coder) {
	c.object("location", func() {
		public, private := c.count("", 1, addressSize(l.Public), 18)-2, c.count("", 1, addressSize(l.Private), 18)-2
		for _, size := range []int{public, private} {
			c.require(size == 0 || size == 4 || size == 16)
		}
		c.address("public", public, 0, &l.Public)
		c.address("private", private, 0, &l.Private)
		c.address("relay", 4, 0, &l.Relay)
		l.ID.code(c, "")
		id(c, "service_variable_id", 4, &l.ServiceVariable)
		number(c, "nat_flags", 1, &l.NATFlags)
		number(c, "nat_location", 1, &l.NATLocation)
		number(c, "probe_init", 1, &l.ProbeInit)
		number(c, "private_available", 1, &l.PrivateAvailable)
	})
}

// padded is a location in a field of a size.
func (l *Location) padded(c *coder, size int) {
	l.code(c)
	c.require(size >= l.size())
	c.zeros(max(size-l.size(), 0))
}

// NoRanking marks an empty Node.
const NoRanking = 0xff

// Node is a member of the network, as the Local and Net protocols list it.
type Node struct {
	Address netip.AddrPort
	// Ranking is 0 for the host, and then goes by age.
	Ranking uint8
	// MigrationState is Pia 6's.
	MigrationState uint8
}

// EmptyNode is an empty seat.
var EmptyNode = Node{Address: netip.AddrPortFrom(netip.IPv4Unspecified(), 0), Ranking: NoRanking}
