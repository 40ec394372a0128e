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
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/packet"
)

const (
	// broadcastPort is where a console broadcasts the messages of its broadcast windows.
	broadcastPort = 40000
	// replyCopies is how often a console sends each reply.
	replyCopies = 3
	// MaxAnswers is the most browse requests that are answered in a second.
	MaxAnswers = 100

	roleHost, rolePlayer = 1, 2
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
	if t.browsed, err = subnet.listen(BrowsePort(title), true); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	ids := packet.LANStationIDs(t.self)
	t.session = &packet.Session5{
		GameMode: cmp.Or(room.GameMode, uint32(title.Scene)), NetworkID: ids.ServiceVariable, Attributes: room.Attributes,
		MaxParticipants: uint16(cmp.Or(room.Limit, int(title.Pia.Slots), pia.MaxStations)), SystemVersion: title.Pia.LANVersion, AppVersion: uint8(title.AppVersion),
		AppData: slices.Clone(room.GameData), Opened: true, Host: t.self, HostIDs: ids,
	}
	t.answering.Go(t.answer)
	return t, nil
}

// open takes the first free station port, as a console does.
func open(subnet Subnet, title titles.Title) (_ *transport, err error) {
	t := &transport{subnet: subnet, game: packet.Key(title.GameKey), sockets: make([]ldn.Socket, 2), changed: make(chan struct{})}
	for port := uint16(pia.LANPort); port < pia.LANPort+pia.LANPorts && t.sockets[0] == nil; port++ {
		t.self = netip.AddrPortFrom(subnet.Address.Addr(), port)
		t.sockets[0], err = subnet.listen(port, false)
	}
	if err != nil {
		return nil, err
	}
	if t.sockets[1], err = subnet.listen(broadcastPort, true); err != nil {
		return nil, errors.Join(err, t.sockets[0].Close())
	}
	return t, nil
}

func (t *transport) answer() {
	var second time.Time
	answered := 0
	_ = readSubnet(t.browsed, t.subnet, func(payload []byte, from netip.AddrPort) { // It ends with Close.
		if time.Since(second) >= time.Second {
			second, answered = time.Now(), 0
		}
		request, err := packet.ParseBrowseRequest(payload)
		if err != nil || answered >= MaxAnswers {
			return
		}
		if reply := t.reply(&request); reply != nil {
			answered++
			for range replyCopies {
				_, _ = t.browsed.WriteToUDPAddrPort(reply, from) // The searcher asks again.
			}
		}
	})
}

// reply returns nil for a request that gets none. Like a console, it makes the session's key of its first answer.
func (t *transport) reply(request *packet.BrowseRequest) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	reply := packet.BrowseReply{Session5: new(*t.session)}
	if t.session.Participants == 0 || Answer(&reply, request, t.game, t.subnet.Broadcast()) != nil {
		return nil
	}
	if t.keys == nil {
		parameter := reply.Answer.KeyParameter(request.Challenge)
		parameter[len(parameter)-1] = min(parameter[len(parameter)-1], 0xfe) // See challengeKey.
		reply.Session5.KeyParameter, t.keys = parameter, packet.DeriveLANSession(t.game, parameter)
		t.publish(reply.Session5)
	}
	return reply.Append(nil)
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
		role := uint8(rolePlayer)
		if station.Host {
			role = roleHost
		}
		s.Stations = append(s.Stations, packet.Station{Role: role, Name: packet.Name{Encoding: packet.UTF8, Bytes: station.Name}, ConstantID: station.ID.Constant})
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
