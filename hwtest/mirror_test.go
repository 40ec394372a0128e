package hwtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge"
	"airbridge/bridge/mitm"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/console"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/memory"
	"airbridge/radio"
	"airbridge/radio/sim"
)

// running is a Mirror of the test's game between two sides, a and b.
type running struct {
	*bridge.Mirror
	t      testing.TB
	stop   func()
	mu     sync.Mutex
	events []bridge.Event
}

func mirror(t testing.TB, a, b ldn.Medium, late ...ldn.Member) *running {
	r := &running{t: t}
	r.Mirror = &bridge.Mirror{
		Sides: [2]bridge.Side{{Name: "a", Medium: a}, {Name: "b", Medium: b, Channel: 6, Late: late}},
		Choose: func(_ context.Context, _ string, n *ldn.Network) bool {
			n.Passphrase = mediumtest.Passphrase
			return uint64(n.ID.Communication) == game.Game
		},
		Report: func(e bridge.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		if cancel(); !errors.Is(<-ended, context.Canceled) {
			t.Error("the bridge has failed")
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *running) said(kind bridge.EventKind, cause error) (events []bridge.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e bridge.Event) bool { return e.Kind != kind || cause != nil && !errors.Is(e.Err, cause) })
}

func gameNetwork(edits ...func(*ldn.Network)) ldn.Network {
	n := ldn.NewNetwork(ldn.CommunicationID(game.Game), mediumtest.Passphrase, ldn.Member{Name: "Host", AppVersion: game.Version})
	n.AppData, n.Air.Channel = game.AppData, 6
	for _, edit := range edits {
		edit(&n)
	}
	return n
}

func simulated(t *testing.T, test func(t *testing.T, ether *sim.Air)) {
	synctest.Test(t, func(t *testing.T) { test(t, sim.New(sim.Config{Delay: 200 * time.Microsecond})) })
}

func TestEightPlayersAcrossTheAir(t *testing.T) {
	for name, near := range map[string]int{"all across": 0, "three beside the host": 3} {
		t.Run(name, func(t *testing.T) {
			simulated(t, func(t *testing.T, home *sim.Air) {
				away := sim.New(sim.Config{})
				host := mediumtest.Host(t, onAir(home, radio.Raw, 1), gameNetwork(), nil)
				r := mirror(t, onAir(home, radio.Anchored, 7-near), onAir(away, radio.Anchored, 1))
				links := []ldn.Link{host}
				for i := range 7 {
					where := away
					if i%2 == 1 && i < 2*near {
						where = home
					}
					links = append(links, mediumtest.Join(t, onAir(where, radio.Raw, 1), host.Network().ID.Session, ldn.Member{Name: fmt.Sprint("P", i)}))
				}
				check(t, host.Update(func(n *ldn.Network) { n.AppData, n.Policy = []byte("race"), ldn.Closed }))
				mediumtest.Agree(t, 0, links...)
				mediumtest.Talk(t, links...)

				// The seat that carried the broadcasts goes, and another is kicked.
				check(t, errors.Join(links[1].Close(), host.Kick(links[3].Self().MAC)))
				if err := mediumtest.AwaitEnd(t, links[3]); !errors.Is(err, ldn.ReasonKicked) {
					t.Error(err)
				}
				links = slices.Concat(links[:1], links[2:3], links[4:])
				mediumtest.Agree(t, 0, links...)
				mediumtest.Talk(t, links...)
				if s := r.Status(); s.Stage != bridge.Playing || len(s.Players) != 6 ||
					slices.ContainsFunc(s.Players, func(p bridge.Player) bool { return p.Packets == 0 || p.Dropped > 0 || p.RoundTrip == 0 || p.Loss > 0 }) {
					t.Errorf("%+v", s)
				}
				check(t, host.Close())
				if err := mediumtest.AwaitEnd(t, links[len(links)-1]); !errors.Is(err, ldn.ReasonClosed) {
					t.Error(err)
				}
				if time.Sleep(time.Minute); len(r.said(bridge.Opened, nil)) != 1 || r.Status().Stage != bridge.Searching {
					t.Errorf("%+v", r.Status())
				}
			})
		})
	}
}

func TestOneCardTooFew(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		far := new(memory.Medium)
		host := mediumtest.Host(t, onAir(ether, radio.Raw, 1), gameNetwork(), nil)
		r, session := mirror(t, onAir(ether, radio.Raw, 1), far), host.Network().ID.Session
		first := mediumtest.Join(t, far, session, ldn.Member{})
		if _, err := mediumtest.TryJoin(t, far, session, ldn.Member{}); !errors.Is(err, ldn.ErrRefused) || len(r.said(bridge.Refused, air.ErrNoFreeCard)) != 1 {
			t.Error(err)
		}
		mediumtest.Talk(t, host, first)
	})
}

// The real host's list is not known to the mirror, which leaves the decision to it.
func TestThePolicyIsTheRealHosts(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		near, friend := new(memory.Medium), ldn.MAC{2, 0, 0, 0, 0, 1}
		host := mediumtest.Host(t, near, gameNetwork(func(n *ldn.Network) { n.Policy, n.Listed = ldn.AllowListed, []ldn.MAC{friend} }), nil)
		mirror(t, near, onAir(ether, radio.Raw, 1))
		if _, err := mediumtest.TryJoin(t, onAir(ether, radio.Raw, 1), host.Network().ID.Session, ldn.Member{}); !errors.Is(err, ldn.ErrRefused) {
			t.Error(err)
		}
		mediumtest.Agree(t, 0, host, mediumtest.Join(t, onAir(ether, radio.Raw, 1), host.Network().ID.Session, ldn.Member{MAC: friend}))
	})
}

func sessions(m *memory.Medium) (list []byte) {
	time.Sleep(time.Second)
	for _, s := range m.Networks() {
		list = append(list, s.Network.ID.Session[0])
	}
	slices.Sort(list)
	return list
}

func withSession(first byte) ldn.Network {
	return gameNetwork(func(n *ldn.Network) { n.ID.Session[0] = first })
}

func TestOnlyTheChosenGameCrosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b memory.Medium
		mediumtest.Host(t, &a, gameNetwork(func(n *ldn.Network) { n.ID.Communication++ }), nil)
		if mirror(t, &a, &b); sessions(&b) != nil {
			t.Error("another game has crossed")
		}
	})
}

func TestWhenBothHostEverySiteKeepsTheSame(t *testing.T) {
	for _, order := range [][2]byte{{1, 2}, {2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var one, between, two memory.Medium
			mirror(t, &one, &between)
			mirror(t, &between, &two)
			homes := []*memory.Medium{&one, &two}
			for i, home := range homes {
				mediumtest.Host(t, home, withSession(order[i]), nil)
				time.Sleep(time.Second)
			}
			winner := slices.Index(order[:], 1)
			if got := fmt.Sprintf("%d %d %d", sessions(homes[winner]), sessions(&between), sessions(homes[1-winner])); got != "[1] [1] [1 2]" {
				t.Errorf("%v: %s", order, got)
			}
		})
	}
}

func TestAJoinableNetworkDisplacesAFullOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b memory.Medium
		mirror(t, &a, &b)
		first := mediumtest.Host(t, &a, withSession(5), nil)
		time.Sleep(time.Second)
		mediumtest.Host(t, &a, withSession(1), nil)
		before := sessions(&b)
		check(t, first.Update(func(n *ldn.Network) { n.Limit = 1 }))
		if after := sessions(&b); !bytes.Equal(before, []byte{5}) || !bytes.Equal(after, []byte{1}) {
			t.Error(before, after)
		}
	})
}

func TestAJoinerCannotTakeTheSeatOfOneBesideTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b memory.Medium
		mirror(t, &a, &b)
		host := mediumtest.Host(t, &a, gameNetwork(), nil)
		near := mediumtest.Join(t, &a, host.Network().ID.Session, ldn.Member{})
		time.Sleep(time.Second)
		if _, err := mediumtest.TryJoin(t, &b, host.Network().ID.Session, ldn.Member{MAC: near.Self().MAC}); !errors.Is(err, ldn.ErrRefused) {
			t.Error(err)
		}
		mediumtest.Talk(t, host, near)
	})
}

func TestAGameUnderWayIsNotDisplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b memory.Medium
		mirror(t, &a, &b)
		host := mediumtest.Host(t, &a, withSession(9), nil)
		guest := mediumtest.Join(t, &b, host.Network().ID.Session, ldn.Member{})
		mediumtest.Host(t, &b, withSession(1), nil)
		if got := sessions(&a); !bytes.Equal(got, []byte{9}) {
			t.Error(got)
		}
		mediumtest.Talk(t, host, guest)
	})
}

// Two bridges between the same two places must not feed each other, during the game or after it.
func TestAMirrorIsNeverMirrored(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		far := new(memory.Medium)
		host := mediumtest.Host(t, onAir(ether, radio.Raw, 1), gameNetwork(), nil)
		first := mirror(t, onAir(ether, radio.Raw, 1), far)
		mediumtest.Find(t, far, host.Network().ID.Session)
		second := mirror(t, onAir(ether, radio.Raw, 2), far)
		time.Sleep(20 * time.Second)
		if heard, err := ldn.Scan(t.Context(), onAir(ether, radio.Raw, 1), 5*time.Second); err != nil || len(heard) != 1 {
			t.Errorf("%d networks on the air: %v", len(heard), err)
		}
		check(t, host.Close())
		time.Sleep(20 * time.Second)
		if a, b := first.Status().Stage, second.Status().Stage; a != bridge.Searching || b != bridge.Searching {
			t.Error(a, b)
		}
	})
}

// slow is a medium whose host is far away.
type slow struct{ *memory.Medium }

func (s slow) Join(ctx context.Context, n ldn.Network, member ldn.Member) (ldn.Link, error) {
	time.Sleep(2500 * time.Millisecond)
	return s.Medium.Join(ctx, n, member)
}

func TestALateSeatIsKeptAndThenTakenAhead(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		far, player := slow{new(memory.Medium)}, ldn.Member{MAC: ldn.MAC{0x70, 0x48, 0xf7, 0, 0, 1}, Name: "Player"}
		host := mediumtest.Host(t, far, gameNetwork(func(n *ldn.Network) { n.Limit = 2 }), nil)
		r, card := mirror(t, far, onAir(ether, radio.Anchored, 1)), onAir(ether, radio.Raw, 1)
		if _, err := mediumtest.TryJoin(t, card, host.Network().ID.Session, player); !errors.Is(err, ldn.ErrNoAnswer) {
			t.Fatal(err)
		}
		mediumtest.Await(t, host, "the seat", func(n ldn.Network) bool { return n.IsFull() })
		check(t, host.Update(func(n *ldn.Network) { n.Policy = ldn.Closed }))
		second := mediumtest.Join(t, card, host.Network().ID.Session, player)
		mediumtest.Agree(t, 0, host, second)
		check(t, errors.Join(second.Close(), host.Close()))
		r.stop()

		remembered := r.said(bridge.LateChanged, nil)[0].Late
		r = mirror(t, far, onAir(ether, radio.Anchored, 1), remembered...)
		host = mediumtest.Host(t, far, gameNetwork(), nil)
		time.Sleep(5 * time.Second)
		first := mediumtest.Join(t, card, host.Network().ID.Session, player)
		mediumtest.Talk(t, host, first)
		check(t, errors.Join(first.Close(), host.Close()))

		// A seat that nobody comes for is given up, and its player forgotten.
		host = mediumtest.Host(t, far, gameNetwork(), nil)
		mediumtest.Await(t, host, "the seat", func(n ldn.Network) bool { return len(n.Members) == 2 })
		mediumtest.Agree(t, 0, host)
		if synctest.Wait(); len(r.said(bridge.LateChanged, nil)) != 1 || len(r.said(bridge.LateChanged, nil)[0].Late) != 0 {
			t.Errorf("%+v", r.said(bridge.LateChanged, nil))
		}
	})
}

func TestASeatTakenAheadMakesWay(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		far := new(memory.Medium)
		host := mediumtest.Host(t, onAir(ether, radio.Raw, 1), gameNetwork(), nil)
		mirror(t, onAir(ether, radio.Raw, 1), far, ldn.Member{MAC: ldn.MAC{2, 0, 0, 0, 0, 1}})
		mediumtest.Agree(t, 1, host)
		mediumtest.Agree(t, 0, host, mediumtest.Join(t, far, host.Network().ID.Session, ldn.Member{}))
	})
}

// takeTurns is a game that hosts for about 3 s and searches for about 4, until it meets another.
func takeTurns(ctx context.Context, m ldn.Medium, addr netip.Addr, random *rand.Rand) ldn.Link {
	about := func(d time.Duration) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, d+time.Duration(random.Int64N(int64(time.Second)))-time.Second/2)
	}
	for ctx.Err() == nil {
		turn, cancel := about(3 * time.Second)
		h, err := m.Host(turn, gameNetwork(func(n *ldn.Network) { n.Members[0].Addr = addr }), nil)
		if err == nil {
			for n := range h.Changes(turn) {
				if len(n.Members) > 1 {
					cancel()
					return h
				}
			}
			h.Close()
		}
		cancel()
		turn, cancel = about(4 * time.Second)
		n, err := ldn.Find(turn, m, func(n ldn.Network) bool { return n.Host().Addr != addr })
		if n.Passphrase = mediumtest.Passphrase; err == nil {
			if link, err := m.Join(ctx, n, ldn.Member{}); err == nil {
				cancel()
				return link
			}
		}
		<-turn.Done()
		cancel()
	}
	return nil
}

func TestSearchesThatTakeTurnsMeet(t *testing.T) {
	for seed := range uint64(12) {
		simulated(t, func(t *testing.T, ether *sim.Air) {
			var (
				cables         mitmtest.Switch
				ours, emulated ldn.Medium = onLAN(t, cables.Plug("169.254.7.254/24")), onLAN(t, cables.Plug("169.254.7.1/24"))
				links          [2]ldn.Link
				games          sync.WaitGroup
			)
			if seed%2 == 1 {
				ours, _ = serveRyuLDN(t, ryuldn.Config{})
				emulated = ours
			}
			r := mirror(t, ours, onAir(ether, radio.Anchored, 1))
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			for i, m := range []ldn.Medium{emulated, onAir(ether, radio.Raw, 1)} {
				games.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(i)))
					time.Sleep(time.Duration(random.Int64N(int64(7 * time.Second))))
					// A game whose partner leaves at once goes on searching.
					for links[i] == nil || links[i].Err() != nil || len(links[i].Network().Members) < 2 {
						if links[i] != nil {
							links[i].Close()
						}
						if links[i] = takeTurns(ctx, m, netip.AddrFrom4([4]byte{169, 254, byte(7 + i), 1}), random); links[i] == nil {
							return
						}
						time.Sleep(3 * time.Second)
					}
					t.Cleanup(func() { links[i].Close() })
				})
			}
			start := time.Now()
			if games.Wait(); links[0] == nil || links[1] == nil {
				t.Fatalf("seed %d: they never met: %+v", seed, r.said(bridge.Failed, nil))
			}
			t.Logf("seed %d: met after %v", seed, time.Since(start))
			mediumtest.Talk(t, links[:]...)
		})
	}
}

func TestAConsolesGameIsNotOfferedToPeersWithOtherAddresses(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		mediumtest.Host(t, onAir(ether, radio.Raw, 1), gameNetwork(), nil)
		r := mirror(t, onAir(ether, radio.Raw, 1), onLAN(t, new(mitmtest.Switch).Plug("10.13.7.7/16")))
		if time.Sleep(time.Minute); len(r.said(bridge.Failed, mitm.ErrNotTransparent)) != 1 || r.Status().Stage != bridge.Heard {
			t.Errorf("%+v", r.said(bridge.Failed, nil))
		}
	})
}

// vanishing is a card that can fall silent without a word.
type vanishing struct {
	radio.Device
	gone chan struct{}
}

type mutable struct {
	radio.Injector
	gone chan struct{}
}

func (v vanishing) Acknowledge(tuning radio.Tuning, addr ldn.MAC) (radio.Injector, error) {
	injector, err := v.Device.Acknowledge(tuning, addr)
	return mutable{injector, v.gone}, err
}

func (m mutable) Inject(packet []byte) error {
	select {
	case <-m.gone:
		return nil
	default:
		return m.Injector.Inject(packet)
	}
}

func standIn(ether *sim.Air, verdicts chan error) (console.Config, chan struct{}) {
	gone := make(chan struct{})
	return console.Config{
		Device: vanishing{ether.NewDevice(sim.Quirks{}), gone}, Keys: keys.MadeUp("hwtest"), Passphrase: mediumtest.Passphrase, Channel: 6, Name: "Console",
		Report: func(_ ldn.MAC, broken error) { verdicts <- broken },
	}, gone
}

func TestAHostVanishesAndBadEmulatorsHarmNobody(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		verdicts := make(chan error, 99)
		config, gone := standIn(ether, verdicts)
		host, err := console.Host(config, gameNetwork())
		check(t, err)
		defer host.Close()
		server, listener := serveRyuLDN(t, ryuldn.Config{})
		mirror(t, onAir(ether, radio.Anchored, 3), server)
		var players []*emulator.Ryu
		for _, name := range []string{"Garbage", "Paused", "Good"} {
			r := newRyujinx(t, listener, name)
			network, own := search(t, r), game
			own.Version = network.Nodes()[0].Version
			check(t, errors.Join(r.Join(network, own), <-verdicts))
			players = append(players, r)
		}
		players[0].SendRaw(bytes.Repeat([]byte{0xa5}, 99))
		players[1].StopReading()
		const count = 2000
		for range count {
			check(t, host.WritePacket(mediumtest.Packet(host.Self().Addr, host.Self().Broadcast(), 1)))
			time.Sleep(10 * time.Millisecond)
		}
		good := players[2]
		if got := len(received(good)); got != count || len(good.Table().Nodes()) != 2 || len(host.Network().Members) != 2 {
			t.Errorf("%d packets; the emulator sees %+v, and the console %+v", got, good.Table().Nodes(), host.Network().Members)
		}
		start := time.Now()
		if close(gone); <-good.Ended != uint32(ldn.ReasonClosed) || time.Since(start) > 6*time.Second {
			t.Errorf("the emulator is told after %v", time.Since(start))
		}
	})
}

func TestAPlayerVanishes(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		server, listener := serveRyuLDN(t, ryuldn.Config{})
		host, verdicts := newRyujinx(t, listener, "Host"), make(chan error, 99)
		check(t, host.Host(game))
		r := mirror(t, server, onAir(ether, radio.Anchored, 1))
		config, gone := standIn(ether, verdicts)
		player, err := console.Join(t.Context(), config)
		check(t, errors.Join(err, <-verdicts))
		defer player.Close()
		other := mediumtest.Join(t, onAir(ether, radio.Raw, 1), host.Table().Session(), ldn.Member{})
		time.Sleep(5 * time.Second)
		close(gone)
		time.Sleep(5500 * time.Millisecond)
		if p := r.Status().Players; p[1].Loss < 0.3 || p[0].Loss+p[2].Loss > 0 {
			t.Errorf("%+v", p)
		}
		time.Sleep(16 * time.Second)
		check(t, other.WritePacket(mediumtest.Packet(other.Self().Addr, host.Addr(), 1)))
		time.Sleep(time.Millisecond)
		if got := received(host); len(host.Table().Nodes()) != 2 || len(other.Network().Members) != 2 || len(got) != 1 {
			t.Errorf("%+v; received %v", host.Table().Nodes(), got)
		}
	})
}
