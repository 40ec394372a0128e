package message

// The types of the Mesh Protocol, which seats Pia 5 stations.
const (
	meshJoin              = 0x01
	meshJoinResponse      = 0x02
	meshLeave             = 0x04
	meshLeaveResponse     = 0x08
	meshUpdate            = 0x20
	meshMigrationFinish   = 0x41
	meshMigration         = 0x44
	meshMigrationResponse = 0x48

	// The layouts of these are not published; they are read as Other.

	MeshDestroy        = 0x10
	MeshKick           = 0x21
	MeshMultiMigration = 0x49
)

// NoIndex is the index of a station that has no seat.
const NoIndex = 253

// MeshSeats is the number of entries that a MeshUpdate has room for.
const MeshSeats = 8

// MeshEntry is a seat.
type MeshEntry struct {
	Location Location
	Index    uint8
	// JoinOrder is family 9's.
	JoinOrder uint16
}

func (l layout) meshEntrySize() int {
	if l.early {
		return 64
	}
	return 68
}

func (e *MeshEntry) code(c *coder) {
	if c.early {
		e.Location.padded(c, 62)
		number(c, "station_index", 1, &e.Index)
	} else {
		e.Location.padded(c, 64)
		number(c, "station_index", 1, &e.Index)
		number(c, "join_order", 2, &e.JoinOrder)
	}
	c.zeros(1)
}

// MeshTable is the seats of a mesh, or a fragment of them. Eight fit in one.
type MeshTable struct {
	Stations, HostIndex                     uint8
	FragmentCount, FragmentIndex, BaseIndex uint8
	// Counter rises with each change.
	Counter uint32
	Entries []MeshEntry
}

// fragment returns the number of entries.
func (t *MeshTable) fragment(c *coder) int {
	number(c, "fragment_count", 1, &t.FragmentCount)
	number(c, "fragment_index", 1, &t.FragmentIndex)
	count := c.count("entry_count", 1, len(t.Entries), MaxListed)
	number(c, "base_index", 1, &t.BaseIndex)
	if c.early && t.FragmentCount <= 1 {
		return min(int(t.Stations), MaxListed)
	}
	return count
}

func (t *MeshTable) head(c *coder, kind int) {
	c.constant("type", 1, kind)
	number(c, "station_count", 1, &t.Stations)
	number(c, "host_index", 1, &t.HostIndex)
}

// MeshJoin asks the host for a seat. Its Index is NoIndex.
type MeshJoin struct {
	Index uint8
	AckID uint32
}

func (m *MeshJoin) code(c *coder) {
	indexed(c, meshJoin, "station_index", &m.Index)
	id(c, "ack_id", 4, &m.AckID)
}

// MeshJoinResponse gives a seat. A refusal has no Stations, 0xff as both indexes, and a Reason.
type MeshJoinResponse struct {
	MeshTable
	JoinerIndex, Reason            uint8
	MaxActive, MaxBuffer, MaxTotal uint8
	AckID                          uint32
}

func (m *MeshJoinResponse) code(c *coder) {
	m.head(c, meshJoinResponse)
	if number(c, "joiner_index", 1, &m.JoinerIndex); m.Stations == 0 {
		number(c, "reason", 1, &m.Reason)
		return
	}
	count := m.fragment(c)
	number(c, "max_active", 1, &m.MaxActive)
	number(c, "max_buffer", 1, &m.MaxBuffer)
	number(c, "max_total", 1, &m.MaxTotal)
	c.zeros(1)
	number(c, "update_counter", 4, &m.Counter)
	objects(c, "entries", count, &m.Entries, (*MeshEntry).code)
	id(c, "ack_id", 4, &m.AckID)
}

// MeshUpdate is the host's table, sent every second or two and never acknowledged.
type MeshUpdate struct{ MeshTable }

func (m *MeshUpdate) code(c *coder) {
	m.head(c, meshUpdate)
	c.zeros(1)
	number(c, "update_counter", 4, &m.Counter)
	objects(c, "entries", m.fragment(c), &m.Entries, (*MeshEntry).code)
	c.fill(12+MeshSeats*c.meshEntrySize(), 0)
}

func indexed(c *coder, kind int, name string, index *uint8) {
	c.constant("type", 1, kind)
	number(c, name, 1, index)
}

// MeshLeave gives a seat back. It travels on MeshWindowPort.
type MeshLeave struct{ Index uint8 }

func (m *MeshLeave) code(c *coder) { indexed(c, meshLeave, "station_index", &m.Index) }

// MeshLeaveResponse answers a MeshLeave. A console ignores one that has the leaver's index.
type MeshLeaveResponse struct{ HostIndex uint8 }

func (m *MeshLeaveResponse) code(c *coder) { indexed(c, meshLeaveResponse, "host_index", &m.HostIndex) }

// MeshMigration says that the host is leaving. It travels on MeshWindowPort.
type MeshMigration struct{ HostIndex, NextIndex uint8 }

func (m *MeshMigration) code(c *coder) {
	indexed(c, meshMigration, "host_index", &m.HostIndex)
	number(c, "next_host_index", 1, &m.NextIndex)
}

// MeshMigrationResponse answers a MeshMigration.
type MeshMigrationResponse struct{ Index uint8 }

func (m *MeshMigrationResponse) code(c *coder) {
	indexed(c, meshMigrationResponse, "station_index", &m.Index)
}

// MeshMigrationFinish is the next host's answer in family 4. It travels on MeshWindowPort.
type MeshMigrationFinish struct {
	HostIndex uint8
	Success   bool
}

func (m *MeshMigrationFinish) code(c *coder) {
	indexed(c, meshMigrationFinish, "host_index", &m.HostIndex)
	c.flag("success", &m.Success)
}
