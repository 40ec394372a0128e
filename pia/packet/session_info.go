package packet

import (
	"net/netip"
	"slices"
	"strings"
)

// Era is a layout of Session5. The zero value is the latest.
type Era uint8

// The layouts, by the Pia version that begins them.
const (
	Since511 Era = iota
	Since510
	Since57
	// Since52 has no key parameter. In Pia 5.2 itself, the two versions are the upper half of the session type.
	Since52
)

// eras gives the size of each layout, and where its port and its stations are.
var eras = [...]struct{ size, port, stations int }{
	Since511: {0x511, 0x1bf, 0x1d1}, Since510: {0x505, 0x1b3, 0x1c5}, Since57: {0x512, 0x1b3, 0x1d2}, Since52: {0x4f2, 0x1b3, 0x1d2},
}

const (
	maxStations = 16
	stationSize = 50
	maxAppData5 = 384
	hostIDsSize = 2 + 8 + 4 + 4
)

// Station is a player in a Session5.
type Station struct {
	// Role is 1 for the host and 2 for a player.
	Role       uint8
	Name       Name
	ConstantID uint64
}

// Session5 describes a Pia 5 session in LAN mode.
type Session5 struct {
	Era                                            Era
	GameMode, NetworkID                            uint32
	Attributes                                     [6]uint32
	Participants, MinParticipants, MaxParticipants uint16
	// SystemVersion is not the one of LDN's application data.
	SystemVersion, AppVersion uint8
	SessionType               uint16
	AppData                   []byte
	Opened                    bool
	Host                      netip.AddrPort
	HostIDs                   StationIDs
	HostVariableID            uint32
	// Location is the rest of the host's location, up to Pia 5.9: how it is reached through a NAT or a relay.
	Location     [13]byte
	Stations     []Station
	KeyParameter KeyParameter
}

// ParseSession5 reads the block of a browse reply or of session messages. It returns nil for a block of an unknown size.
func ParseSession5(b []byte) *Session5 {
	era := slices.IndexFunc(eras[:], func(e struct{ size, port, stations int }) bool { return e.size == len(b) })
	if era < 0 {
		return nil
	}
	e := eras[era]
	host := b[e.port:e.stations]
	s := &Session5{
		Era: Era(era), GameMode: be.Uint32(b), NetworkID: be.Uint32(b[4:]),
		Participants: be.Uint16(b[0x20:]), MinParticipants: be.Uint16(b[0x22:]), MaxParticipants: be.Uint16(b[0x24:]),
		SystemVersion: b[0x26], AppVersion: b[0x27], SessionType: be.Uint16(b[0x28:]),
		AppData: slices.Clone(b[0x2a:][:min(be.Uint32(b[0x1aa:]), maxAppData5)]), Opened: b[0x1ae] != 0,
		Host:    netip.AddrPortFrom(addrAt(b[0x1af:]), be.Uint16(host)),
		HostIDs: StationIDs{be.Uint64(host[2:]), be.Uint32(host[14:])}, HostVariableID: be.Uint32(host[10:]),
	}
	for i := range s.Attributes {
		s.Attributes[i] = be.Uint32(b[8+4*i:])
	}
	copy(s.Location[:], host[hostIDsSize:])
	for station := range slices.Chunk(b[e.stations:][:maxStations*stationSize], stationSize) {
		if station[0] != 0 {
			name := Name{station[1], strings.TrimRight(string(station[2:42]), "\x00")}
			s.Stations = append(s.Stations, Station{station[0], name, be.Uint64(station[42:])})
		}
	}
	copy(s.KeyParameter[:], b[e.stations+maxStations*stationSize:])
	return s
}

// Block is the reverse of ParseSession5. It cuts the application data, the stations and their names to the room that there is.
func (s *Session5) Block() []byte {
	e := eras[min(s.Era, Since52)]
	b := be.AppendUint32(be.AppendUint32(make([]byte, 0, e.size), s.GameMode), s.NetworkID)
	for _, attribute := range s.Attributes {
		b = be.AppendUint32(b, attribute)
	}
	b = be.AppendUint16(be.AppendUint16(be.AppendUint16(b, s.Participants), s.MinParticipants), s.MaxParticipants)
	b = be.AppendUint16(append(b, s.SystemVersion, s.AppVersion), s.SessionType)[:e.size]
	be.PutUint32(b[0x1aa:], uint32(copy(b[0x2a:][:maxAppData5], s.AppData)))
	b[0x1ae] = flag(s.Opened)
	be.PutUint32(b[0x1af:], addrBits(s.Host.Addr()))
	host := be.AppendUint64(be.AppendUint16(nil, s.Host.Port()), s.HostIDs.Constant)
	host = be.AppendUint32(be.AppendUint32(host, s.HostVariableID), s.HostIDs.ServiceVariable)
	copy(b[e.port:e.stations], append(host, s.Location[:]...))
	for i, station := range s.Stations[:min(len(s.Stations), maxStations)] {
		entry := b[e.stations+i*stationSize:]
		entry[0], entry[1] = station.Role, station.Name.Encoding
		copy(entry[2:42], station.Name.Bytes)
		be.PutUint64(entry[42:], station.ConstantID)
	}
	copy(b[e.stations+maxStations*stationSize:], s.KeyParameter[:])
	return b
}

const (
	session6Size = 557
	// lanHeader6Size is the application header and the key parameter.
	lanHeader6Size = header6Size + 32
	maxAppData6    = 388
)

// Session6 describes a Pia 6 session in LAN mode.
type Session6 struct {
	NetworkID uint64
	// Header has LAN mode's own system version.
	Header                 AppHeader6
	KeyParameter           KeyParameter
	AppData                []byte
	MatchmakeKey           uint64
	Stations, StationLimit uint16
	Opened, PlayerLimit    bool
	Players                uint8
	Host                   netip.AddrPort
}

func parseSession6(b []byte) *Session6 {
	used := min(max(be.Uint32(b[0x208:]), lanHeader6Size)-lanHeader6Size, maxAppData6)
	return &Session6{
		NetworkID: be.Uint64(b), Header: parseHeader6(b[8:]), KeyParameter: KeyParameter(b[0x64:]), AppData: slices.Clone(b[0x84:][:used]),
		MatchmakeKey: be.Uint64(b[0x20c:]), Stations: be.Uint16(b[0x214:]), StationLimit: be.Uint16(b[0x216:]),
		Opened: b[0x218] != 0, PlayerLimit: b[0x219] != 0, Players: b[0x21a],
		Host: netip.AddrPortFrom(addrAt(b[0x21b:]), be.Uint16(b[0x22b:])),
	}
}

func (s *Session6) block() []byte {
	var data [maxAppData6]byte
	used := lanHeader6Size + copy(data[:], s.AppData)
	b := slices.Concat(s.Header.append(be.AppendUint64(nil, s.NetworkID), lanHeader6Size), s.KeyParameter[:], data[:])
	b = be.AppendUint16(be.AppendUint16(be.AppendUint64(be.AppendUint32(b, uint32(used)), s.MatchmakeKey), s.Stations), s.StationLimit)
	b = be.AppendUint32(append(b, flag(s.Opened), flag(s.PlayerLimit), s.Players), addrBits(s.Host.Addr()))
	return be.AppendUint16(append(b, make([]byte, 12)...), s.Host.Port())
}
