package hwtest

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge"
	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/console"
	"airbridge/hwtest/internet"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/mediumtest"
	"airbridge/radio"
	"airbridge/radio/sim"
	"airbridge/sunrise"
	"airbridge/sunrise/rooms"
)

// world is an internet with a server that has one room.
type world struct {
	*testing.T
	*internet.Internet
	machine *internet.Machine
	config  sunrise.Config
	db      *rooms.Store
	server  *rooms.Server
	stop    func()
	invite  rooms.Invite
	homes   int
}

// newWorld must be called in fake time. The round trip between two homes is 100 ms.
func newWorld(t *testing.T, net *internet.Internet) *world {
	text, err := sunrise.NewCertificate()
	check(t, err)
	certificate, err := tls.X509KeyPair(text, text)
	check(t, err)
	net.Delay = 25 * time.Millisecond
	w := &world{T: t, Internet: net, machine: net.Add("192.0.2.1", internet.None), config: sunrise.Config{Certificate: &certificate, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}}
	w.invite = rooms.Invite{Address: "192.0.2.1:30974", Pin: sunrise.PinOf(certificate.Leaf), Secret: rooms.NewSecret()}
	w.db, err = rooms.OpenStore(filepath.Join(t.TempDir(), "rooms"))
	check(t, errors.Join(err, w.db.Create("owner", "room", w.invite.Secret.Lock())))
	w.start()
	t.Cleanup(func() {
		w.stop()
		time.Sleep(time.Second) // What is on its way arrives.
		check(t, w.db.Close())
	})
	return w
}

func (w *world) start() {
	ctx, cancel := context.WithCancel(context.Background())
	server, done := rooms.NewServer(w.machine.Listen(sunrise.DefaultPort), w.machine.ListenUDP(sunrise.DefaultPort), w.db, w.config), make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(ctx)
	}()
	w.server, w.stop = server, func() {
		cancel()
		<-done
	}
}

type site struct {
	*room.Medium
	machine *internet.Machine
	close   func()
}

func (w *world) tryEnter(invite rooms.Invite, nat internet.NAT, edits ...func(*room.Config)) (site, error) {
	w.homes++
	machine := w.Add(fmt.Sprint("198.51.100.", w.homes), nat)
	config := room.Config{Seats: w.homes, NoCard: air.ErrNoFreeCard, Config: tunnel.Config{
		Socket: machine.ListenUDP(40000), DialContext: machine.DialContext,
		LocalAddrs: func() []netip.Addr { return []netip.Addr{netip.MustParseAddr("192.168.1.2")} },
	}}
	for _, edit := range edits {
		edit(&config)
	}
	m, err := room.Enter(w.Context(), invite, config)
	s := site{m, machine, sync.OnceFunc(func() { check(w, m.Close()) })}
	if err == nil {
		w.Cleanup(s.close)
	}
	return s, err
}

func (w *world) enter(nat internet.NAT, edits ...func(*room.Config)) site {
	w.Helper()
	s, err := w.tryEnter(w.invite, nat, edits...)
	check(w, err)
	return s
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, new(internet.Internet))) })
}

func TestRoomConforms(t *testing.T) {
	for name, nat := range map[string]internet.NAT{"direct": internet.Cone, "relayed": internet.Symmetric, "no UDP": internet.NoUDP} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) mediumtest.Place {
				w := newWorld(t, new(internet.Internet))
				return mediumtest.Place{New: func() ldn.Medium { return w.enter(nat) }}
			})
		})
	}
}

// pair has one site host and another join, and gives them time to find their path.
func pair(t *testing.T, a, b site) (ldn.Hosted, ldn.Link) {
	host := mediumtest.Host(t, a, gameNetwork(), nil)
	guest := mediumtest.Join(t, b, host.Network().ID.Session, ldn.Member{Name: "Secret name"})
	time.Sleep(2 * time.Second)
	return host, guest
}

func TestTheBestPathIsFound(t *testing.T) {
	for _, c := range []struct {
		a, b      internet.NAT
		relayOnly bool
		want      string
	}{
		{internet.Cone, internet.Cone, false, "direct 100ms, direct"},
		{internet.Cone, internet.Cone, true, "relayed 100ms, relayed"},
		{internet.Cone, internet.Symmetric, false, "relayed 100ms, relayed"},
		{internet.None, internet.Symmetric, false, "direct 50ms, direct"},
		{internet.NoUDP, internet.Cone, false, "relayed over TLS 100ms, relayed"},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			a, b := w.enter(c.a, func(config *room.Config) { config.RelayOnly = c.relayOnly }), w.enter(c.b)
			host, guest := pair(t, a, b)
			mediumtest.Talk(t, host, guest)
			there, back := a.Sites()[1], b.Sites()[1]
			if got := fmt.Sprintf("%s %v, %s", there.Path, there.RoundTrip.Round(10*time.Millisecond), back.Path); got != c.want || there.Seats != 2 || back.Seats != 1 || there.Loss > 0 {
				t.Errorf("%s, not %s: %+v", got, c.want, there)
			}
		})
	}
}

// longestGap has a guest send 50 packets a second while something happens, and returns the longest that none came.
func longestGap(t *testing.T, host ldn.Hosted, guest ldn.Link, happen func()) (longest time.Duration) {
	const period = 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var playing sync.WaitGroup
	var mu sync.Mutex
	for _, ends := range [][2]ldn.Link{{host, guest}, {guest, host}} {
		playing.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(period) {
				check(t, ends[0].WritePacket(mediumtest.Packet(ends[0].Self().Addr, ends[1].Self().Addr, 1)))
			}
		})
		playing.Go(func() {
			time.Sleep(time.Second)
			for last, err := time.Now(), error(nil); err == nil; last = time.Now() {
				_, err = ends[1].ReadPacket(ctx, make([]byte, ldn.MTU))
				mu.Lock()
				longest = max(longest, time.Since(last)-period)
				mu.Unlock()
			}
		})
	}
	time.Sleep(5*time.Second + 7*time.Millisecond)
	happen()
	playing.Wait()
	return longest
}

func TestAGameOutlivesTheServerAndItsAddress(t *testing.T) {
	restart := func(down time.Duration) func(*world, site) {
		return func(w *world, _ site) {
			w.stop()
			time.Sleep(down)
			w.start()
		}
	}
	move := func(_ *world, s site) { s.machine.Move("203.0.113.9") }
	for name, c := range map[string]struct {
		nat    internet.NAT
		happen func(*world, site)
		most   time.Duration
	}{
		"direct, the server is away": {internet.Cone, restart(20 * time.Second), 0},
		"relayed, a restart":         {internet.Symmetric, restart(time.Second), 3 * time.Second},
		"no UDP, a restart":          {internet.NoUDP, restart(time.Second), 3 * time.Second},
		"direct, a move":             {internet.Cone, move, 3 * time.Second},
		"relayed, a move":            {internet.Symmetric, move, 3 * time.Second},
		"no UDP, a move":             {internet.NoUDP, move, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				a, b := w.enter(c.nat), w.enter(c.nat)
				host, guest := pair(t, a, b)
				before := b.Sites()[1].Path
				gap := longestGap(t, host, guest, func() { c.happen(w, b) })
				if t.Log(gap); gap > c.most || b.Sites()[1].Path != before {
					t.Errorf("nothing came for %v; the path was %s, and is %s", gap, before, b.Sites()[1].Path)
				}
				mediumtest.Agree(t, 0, host, guest, mediumtest.Join(t, w.enter(c.nat), host.Network().ID.Session, ldn.Member{}))
			})
		})
	}
}

func TestASiteThatVanishesLosesItsSeatsAndItsNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cut atomic.Bool
		w := newWorld(t, &internet.Internet{Tap: func(from, _ netip.AddrPort, _ []byte) int {
			if cut.Load() && from.Addr().As4()[3] == 2 {
				return 0
			}
			return 1
		}})
		a, b := w.enter(internet.Cone), w.enter(internet.Cone)
		host, guest := pair(t, a, b)
		w.stop()
		cut.Store(true)
		mediumtest.Agree(t, 0, host)
		if err := mediumtest.AwaitEnd(t, guest); len(a.Sites()) != 1 || !errors.Is(err, ldn.ReasonLost) && !errors.Is(err, ldn.ReasonDropped) {
			t.Error(err, a.Sites())
		}
		// Once they can, the two meet again.
		cut.Store(false)
		w.start()
		mediumtest.Talk(t, host, mediumtest.Join(t, b, host.Network().ID.Session, ldn.Member{}))
	})
}

func TestOnlyTheInviteLetsIn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		wrong, impostor := w.invite, w.invite
		wrong.Secret[0]++
		impostor.Pin[0]++
		for invite, want := range map[rooms.Invite]error{wrong: rooms.ErrInvite, impostor: sunrise.ErrWrongPin} {
			if _, err := w.tryEnter(invite, internet.Cone); !errors.Is(err, want) {
				t.Error(err)
			}
		}
		host, guest := pair(t, w.enter(internet.Cone), w.enter(internet.Cone))
		for range rooms.MaxSites - 2 {
			w.enter(internet.Cone)
		}
		if _, err := w.tryEnter(w.invite, internet.Cone); !errors.Is(err, rooms.ErrRoomFull) {
			t.Error(err)
		}
		_, err := w.server.Obey("owner", rooms.Order{Verb: rooms.Reinvite, Name: "room", Lock: wrong.Secret.Lock()})
		check(t, err)
		start := time.Now()
		for _, link := range []ldn.Link{host, guest} {
			if err := mediumtest.AwaitEnd(t, link); !errors.Is(err, rooms.ErrInvite) || time.Since(start) > time.Second {
				t.Error(err, time.Since(start))
			}
		}
		if s, err := w.tryEnter(wrong, internet.Cone); err != nil || len(s.Sites()) != 1 {
			t.Error(err)
		}
	})
}

func TestThePathCanNeitherReadNorReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recorded []byte
		w := newWorld(t, &internet.Internet{Tap: func(_, _ netip.AddrPort, b []byte) int {
			recorded = append(recorded, b...)
			return 2
		}})
		host, guest := pair(t, w.enter(internet.Symmetric), w.enter(internet.Symmetric))
		mediumtest.Talk(t, host, guest)
		w.Add("203.0.113.1", internet.None) // It takes the lock that guards the recording.
		session, mac := host.Network().ID.Session, guest.Self().MAC
		for _, secret := range [][]byte{[]byte("Secret name"), mac[:], session[:], mediumtest.Passphrase, bytes.Repeat([]byte{2}, 8), w.invite.Secret[:]} {
			if len(recorded) < 4*ldn.MTU || bytes.Contains(recorded, secret) {
				t.Errorf("%q is in the %d bytes on the path", secret, len(recorded))
			}
		}
	})
}

func TestASiteCannotTakeAnothersPlayer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		host, guest := pair(t, w.enter(internet.Cone), w.enter(internet.Cone))
		for _, member := range []ldn.Member{{MAC: guest.Self().MAC}, {Addr: guest.Self().Addr}, {MAC: host.Self().MAC}} {
			if _, err := mediumtest.TryJoin(t, w.enter(internet.Cone), host.Network().ID.Session, member); !errors.Is(err, ldn.ErrRefused) {
				t.Errorf("%+v: %v", member, err)
			}
		}
		mediumtest.Talk(t, host, guest)
	})
}

func TestEightSitesInBadWeather(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, &internet.Internet{Loss: 0.15})
		host := mediumtest.Host(t, w.enter(internet.Cone), gameNetwork(), nil)
		links := []ldn.Link{host}
		for i := range 7 {
			links = append(links, mediumtest.Join(t, w.enter(internet.NAT(i%4)), host.Network().ID.Session, ldn.Member{Platform: ldn.Switch2}))
		}
		check(t, host.Update(func(n *ldn.Network) { n.AppData = bytes.Repeat([]byte{7}, ldn.MaxAppData) }))
		time.Sleep(30 * time.Second)
		mediumtest.Agree(t, 0, links...)
		if n := links[7].Network(); n.Protocol != ldn.Protocol1 || !bytes.Equal(n.Passphrase, mediumtest.Passphrase) {
			t.Errorf("%+v", n)
		}
	})
}

// TestTwoHomes has 100 ms of round trip, and 5% of the datagrams each way lost, between two stand-in consoles.
func TestTwoHomes(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, &internet.Internet{Loss: 0.0253, Seed: seed})
			homes, verdicts := []*sim.Air{sim.New(sim.Config{}), sim.New(sim.Config{})}, make(chan error, 99)
			var bridges []*running
			for _, home := range homes {
				bridges = append(bridges, mirror(t, w.enter(internet.NAT(1+seed%2)), onAir(home, radio.Anchored, 1)))
			}
			config, _ := standIn(homes[0], verdicts)
			host, err := console.Host(config, gameNetwork())
			check(t, err)
			defer host.Close()
			time.Sleep(5 * time.Second)
			config, _ = standIn(homes[1], verdicts)
			guest, err := console.Join(t.Context(), config)
			check(t, err)
			defer guest.Close()
			check(t, errors.Join(<-verdicts, <-verdicts))
			if time.Sleep(20 * time.Second); !slices.Equal(guest.Network().Members, host.Network().Members) || bridges[0].Status().Stage != bridge.Seated {
				t.Errorf("seed %d: %+v\n%+v", seed, guest.Network().Members, host.Network().Members)
			}
		})
	}
}

func TestAFarPlayerIsToldThatThereIsNoCard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		home := sim.New(sim.Config{})
		host := mediumtest.Host(t, onAir(home, radio.Raw, 1), gameNetwork(), nil)
		mirror(t, w.enter(internet.Cone), onAir(home, radio.Raw, 1))
		server, listener := serveRyuLDN(t, ryuldn.Config{})
		far := mirror(t, w.enter(internet.Cone), server)
		first, second := newRyujinx(t, listener, "First"), newRyujinx(t, listener, "Second")
		check(t, first.Join(search(t, first), game))
		if err := second.Join(search(t, second), game); err == nil || len(far.said(bridge.Refused, room.ErrNoCard)) != 1 {
			t.Errorf("%v: %+v", err, far.said(bridge.Refused, nil))
		}
		mediumtest.Agree(t, 1, host)
	})
}
