package lan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"sync"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/packet"
)

// Room is what a game looks at to decide whether a session is for it.
type Room struct {
	// GameMode is what the scene is over LDN. Zero stands for the title's.
	GameMode   uint32
	Attributes [6]uint32
	// Limit is the most stations, which a searcher matches exactly. Zero stands for the profile's slots.
	Limit    int
	GameData []byte
}

type transport struct {
	subnet  Subnet
	game    packet.Key
	self    netip.AddrPort
	sockets []ldn.Socket
	// browsed is a host's socket for requests.
	browsed   ldn.Socket
	answering sync.WaitGroup

	mu sync.Mutex
	// session is never changed once stored.
	session *packet.Session5
	keys    *packet.Session
	changed chan struct{}
}

// Join returns the transport on which to join a session that Watch has found.
func Join(subnet Subnet, found Sighting) (pia.Transport, error) {
	switch err, s := Check(found.Title, true), found.Session5; {
	case err != nil:
		return nil, err
	case !subnet.Holds(s.Host.Addr()):
		return nil, fmt.Errorf("%w: no machine of the subnet can have the host's address, %v", pia.ErrInvalid, s.Host.Addr())
	case !s.Opened:
		return nil, ldn.ErrRefused
	case s.Participants >= s.MaxParticipants:
		return nil, ldn.ErrFull
	}
	t, err := open(subnet, found.Title)
	if err != nil {
		return nil, err
	}
	t.session, t.keys = found.Session5, packet.DeriveLANSession(t.game, found.Session5.KeyParameter)
	return t, nil
}

// Host returns the transport on which to host a session. It answers searchers from when pia.Host is given it.
func Host(subnet Subnet, title titles.Title, room Room) (pia.Transport, error) {
	if err := Check(title, true); err != nil {
		return nil, err
	}
	if room.Limit < 0 || room.Limit > pia.MaxStations || len(room.GameData) > ldn.MaxAppData {
		return nil, fmt.Errorf("%w: a session has up to %d stations, and %d bytes of the game's data", pia.ErrInvalid, pia.MaxStations, ldn.MaxAppData)
	}
	t, err := open(subnet, title)
	if err != nil {
		return nil, err
	}
	if t.browsed, err = subnet.OpenShared(BrowsePort(title)); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	ids := packet.LANStationIDs(t.self)
	t.session = &packet.Session5{
		GameMode: cmp.Or(room.GameMode, uint32(title.Scene)), NetworkID: ids.ServiceVariable, Attributes: room.Attributes,
		MaxParticipants: uint16(cmp.Or(room.Limit, int(title.Pia.Slots), pia.MaxStations)), SystemVersion: title.Pia.LANVersion, AppVersion: uint8(title.AppVersion),
		AppData: slices.Clone(room.GameData), Opened: true, Host: t.self, HostIDs: ids,
	}
	t.answering.Go(func() { subnet.Serve(t.browsed, t.reply) })
	return t, nil
}

func open(subnet Subnet, title titles.Title) (_ *transport, err error) {
	t := &transport{subnet: subnet, game: packet.Key(title.GameKey), sockets: make([]ldn.Socket, 2), changed: make(chan struct{})}
	if t.sockets[0], t.self, err = subnet.OpenStation(); err != nil {
		return nil, err
	}
	if t.sockets[1], err = subnet.OpenShared(BroadcastPort); err != nil {
		return nil, errors.Join(err, t.sockets[0].Close())
	}
	return t, nil
}

// reply returns nil for a request that gets none.
func (t *transport) reply(request *packet.BrowseRequest) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session.Participants == 0 {
		return nil
	}
	session := new(*t.session)
	reply := Reply(session, request, t.game, t.subnet.Broadcast())
	if reply != nil && t.keys == nil {
		t.keys = packet.DeriveLANSession(t.game, session.KeyParameter)
		t.publish(session)
	}
	return reply
}

func (t *transport) publish(s *packet.Session5) {
	close(t.changed)
	t.session, t.changed = s, make(chan struct{})
}

func (t *transport) Advertise(stations []pia.Station, gameData []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := *t.session
	s.Participants, s.HostVariableID, s.AppData, s.Stations = uint16(len(stations)), stations[0].ID.Variable, gameData, nil
	for _, station := range stations {
		s.Stations = append(s.Stations, Player(station.Name, station.ID.Constant, station.Host))
	}
	t.publish(&s)
	return nil
}

func (t *transport) Sockets() []ldn.Socket { return t.sockets }

// Remove can do nothing: anyone may stay on a LAN.
func (t *transport) Remove(netip.Addr) error { return nil }

func (t *transport) Network() pia.Network {
	n, _ := t.network()
	return n
}

func (t *transport) network() (n pia.Network, changed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return pia.Network{
		Self: t.self, Host: t.session.Host, Subnet: t.subnet.Address.Masked(), Broadcast: t.subnet.Broadcast(),
		Keys: t.keys, ID: t.session.NetworkID, Limit: int(t.session.MaxParticipants), GameData: t.session.AppData, LAN: t.session,
	}, t.changed
}

func (t *transport) Changes(ctx context.Context) iter.Seq[pia.Network] {
	return func(yield func(pia.Network) bool) {
		for n, changed := t.network(); ctx.Err() == nil && yield(n); n, changed = t.network() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

func (t *transport) Close() (err error) {
	if t.browsed != nil {
		err = t.browsed.Close()
	}
	t.answering.Wait()
	return errors.Join(err, t.sockets[0].Close(), t.sockets[1].Close())
}
