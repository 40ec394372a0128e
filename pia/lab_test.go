package pia_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/radio/sim"
)

// lanMode stands in a list of titles for Sword in LAN mode.
const lanMode = "swsh-lan"

var (
	everyProfile = []string{"lgpe", "swsh", "bdsp", "pla", "sv", "za", "frlg", lanMode}
	everyFamily  = []string{"lgpe", "swsh", "bdsp", "sv", "za"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// weather spoils packets above the link, where neither 802.11's retries nor CCMP's replay check can undo it.
type weather struct {
	mu     sync.Mutex
	random *rand.Rand
	// loss is the chance of that. With any, a tenth of the rest comes late, and a tenth twice.
	loss float64
}

func (w *weather) set(loss float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.loss = loss
}

func (w *weather) carry(deliver func()) {
	w.mu.Lock()
	loss, lost, fate, delay := w.loss, w.random.Float64(), w.random.IntN(10), time.Duration(1+w.random.IntN(40))*time.Millisecond
	w.mu.Unlock()
	switch {
	case lost < loss:
	case loss > 0 && fate == 0:
		time.AfterFunc(delay, deliver)
	case loss > 0 && fate == 1:
		time.AfterFunc(delay, deliver)
		fallthrough
	default:
		deliver()
	}
}

// seat is a link in the weather.
type seat struct {
	ldn.Link
	weather *weather
	mute    atomic.Bool
	// cut, if it is set, picks packets that are lost.
	cut atomic.Pointer[func(ldn.Packet) bool]
}

func (s *seat) WritePacket(packet []byte) error {
	if parsed, _ := ldn.ParsePacket(packet); s.cut.Load() != nil && (*s.cut.Load())(parsed) {
		return nil
	}
	if packet = slices.Clone(packet); !s.mute.Load() {
		s.weather.carry(func() { _ = s.Link.WritePacket(packet) })
	}
	return nil
}

func (s *seat) Update(edit func(*ldn.Network)) error { return s.Link.(ldn.Hosted).Update(edit) }
func (s *seat) Kick(member ldn.MAC) error            { return s.Link.(ldn.Hosted).Kick(member) }

// player is a session, and over LDN its seat.
type player struct {
	*pia.Session
	seat *seat
	t    *testing.T
}

// lab is a simulated air, or a wire, with one title's players on it.
type lab struct {
	*testing.T
	title   titles.Title
	weather weather
	ether   *sim.Air
	wire    *lantest.Wire
	players []player
	count   int
}

func inLab(t *testing.T, keys []string, test func(*lab)) {
	for _, key := range keys {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				l := &lab{T: t, weather: weather{random: rand.New(rand.NewPCG(1, 2))}, ether: sim.New(sim.Config{Delay: time.Millisecond})}
				if l.title, _ = titles.Builtin().ByKey(key); key == lanMode {
					l.title, _ = titles.Builtin().ByKey("swsh")
					l.wire = &lantest.Wire{Carry: func(_ ldn.Datagram, deliver func()) {
						l.weather.carry(func() { time.AfterFunc(time.Millisecond, deliver) })
					}}
				}
				test(l)
			})
		})
	}
}

func (l *lab) medium() *air.Medium {
	return air.New(air.Config{Keys: keys.MadeUp("pia")}, l.ether.NewCard())
}

func (l *lab) next() (name string, subnet lan.Subnet) {
	if l.count++; l.wire != nil {
		subnet = l.wire.Subnet(fmt.Sprintf("10.13.%d.7/16", l.count))
	}
	return fmt.Sprint("player ", l.count-1), subnet
}

func (l *lab) sit(link ldn.Link) (*seat, pia.Transport) {
	l.Cleanup(func() { _ = link.Close() })
	s := &seat{Link: link, weather: &l.weather}
	return s, must(pia.OverLDN(s, l.title))
}

func (l *lab) add(session *pia.Session, s *seat) player {
	l.Cleanup(session.Close)
	l.players = append(l.players, player{session, s, l.T})
	return l.players[len(l.players)-1]
}

func (l *lab) host(limit int) player {
	name, subnet := l.next()
	if l.wire != nil {
		return l.add(must(pia.Host(must(lan.Host(subnet, l.title, lan.Room{Limit: limit})), pia.Config{Title: l.title, Name: name})), nil)
	}
	n := l.title.NewNetwork(ldn.Member{Name: name})
	n.Limit, n.Air.Channel = limit, 1
	l.check(pia.Advertise(&n, l.title, pia.Room{}))
	s, transport := l.sit(must(l.medium().Host(l.Context(), n, nil)))
	return l.add(must(pia.Host(transport, pia.Config{Title: l.title, Name: name})), s)
}

// arrive returns a guest's transport.
func (l *lab) arrive() (*seat, pia.Transport, pia.Config) {
	name, subnet := l.next()
	config := pia.Config{Title: l.title, Name: name}
	if l.wire != nil {
		for found, err := range lan.Watch(l.Context(), subnet, l.title) {
			return nil, must(lan.Join(subnet, must(found, err))), config
		}
	}
	medium := l.medium()
	found := must(ldn.Find(l.Context(), medium, func(ldn.Network) bool { return true }))
	found.Passphrase = l.title.Passphrase
	s, transport := l.sit(must(medium.Join(l.Context(), found, ldn.Member{Name: name})))
	return s, transport, config
}

func (l *lab) tryJoin() (player, error) {
	s, transport, config := l.arrive()
	session, err := pia.Join(l.Context(), transport, config)
	if err != nil {
		return player{}, err
	}
	return l.add(session, s), nil
}

// gather returns a session whose stations all know one another, and have no events waiting.
func (l *lab) gather(stations int) []player {
	l.Helper()
	l.host(pia.MaxStations)
	for range stations - 1 {
		_, err := l.tryJoin()
		l.check(err)
	}
	for _, p := range l.players {
		for range stations - 1 {
			p.expect(pia.Joined)
		}
	}
	return l.players
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// expect returns the next event, which must come within a minute and be of a kind.
func (p player) expect(kind pia.EventKind) pia.Event {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	e, err := p.Receive(ctx)
	if err != nil || e.Kind != kind {
		p.t.Fatalf("station %d got %+v and %v, want kind %d; %v", p.Self().Index, e, err, kind, p.Stats())
	}
	return e
}

func (p player) send(m pia.Message) {
	p.t.Helper()
	if err := p.Send(p.t.Context(), m); err != nil {
		p.t.Fatal(err)
	}
}

// noise returns bytes that do not compress.
func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(b)
	return b
}
