package hwtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/internet"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/message"
	"airbridge/radio"
	"airbridge/radio/sim"
)

var (
	faultTime = flag.Duration("faults", 0, "run TestFaults, for a game of this length in fake time")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of TestFaults")
)

// soak is a game in which everyone sends everyone numbered reliable messages.
type soak struct {
	*testing.T
	title    titles.Title
	session  ldn.SessionID
	stays    atomic.Uint32
	messages atomic.Int64
	seated   atomic.Int32
}

// play takes part until ctx or the session ends. From each stay of each other player, no number may be missing or doubled.
func (s *soak) play(ctx context.Context, session *pia.Session) {
	s.seated.Add(1)
	defer s.seated.Add(-1)
	ctx, stop := context.WithCancel(ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop()
	stay := s.stays.Add(1)
	sending.Go(func() {
		for number := uint32(0); ctx.Err() == nil; number++ {
			payload := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, stay), number)
			if session.Send(ctx, pia.Message{Station: pia.Everyone, Protocol: message.Reliable, Payload: append(payload, make([]byte, number%7*220)...)}) != nil {
				return
			}
			time.Sleep(250 * time.Millisecond)
		}
	})
	type last struct{ stay, number uint32 }
	heard := map[pia.Index]last{}
	for e, err := session.Receive(ctx); err == nil; e, err = session.Receive(ctx) {
		switch e.Kind {
		case pia.Left:
			delete(heard, e.Station.Index)
		case pia.Received:
			now := last{binary.BigEndian.Uint32(e.Message.Payload), binary.BigEndian.Uint32(e.Message.Payload[4:])}
			if before, ok := heard[e.Message.Station]; ok && now != (last{before.stay, before.number + 1}) {
				s.Errorf("%v came after %v", now, before)
			}
			heard[e.Message.Station] = now
			s.messages.Add(1)
		}
	}
}

// visit joins, plays until ctx ends or the seat is lost, and leaves, with a goodbye or without.
func (s *soak) visit(ctx context.Context, m ldn.Medium, polite bool) error {
	n, err := ldn.Find(ctx, m, func(n ldn.Network) bool { return n.ID.Session == s.session })
	if err != nil {
		return err
	}
	n.Passphrase = mediumtest.Passphrase
	link, err := m.Join(ctx, n, ldn.Member{})
	if err != nil {
		return err
	}
	defer link.Close()
	transport, err := pia.OverLDN(link, s.title)
	if err != nil {
		return err
	}
	session, err := pia.Join(ctx, transport, pia.Config{Title: s.title})
	if err != nil {
		return err
	}
	defer session.Close()
	if s.play(ctx, session); polite {
		return session.Leave(context.WithoutCancel(ctx))
	}
	return session.Err()
}

// home is a site whose bridge can be killed.
type home struct {
	world  *world
	nat    internet.NAT
	near   func() ldn.Medium
	site   site
	bridge *running
}

func (h *home) start() {
	for err := errors.New("not yet"); err != nil; time.Sleep(time.Second) {
		h.site, err = h.world.tryEnter(h.world.invite, h.nat)
	}
	h.bridge = mirror(h.world.T, h.site, h.near())
}

// kill stops the bridge, and lets no word of that reach the room.
func (h *home) kill() {
	h.site.machine.Unplug()
	h.bridge.stop()
	h.site.close()
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// TestFaults has a host on the air, and seven players: one beside it, three on another home's air, and three at a third
// home's RyuLDN server. Fake time fails the test if a goroutine is left over.
func TestFaults(t *testing.T) {
	if *faultTime == 0 {
		t.Skip("left to hwtest/run faults")
	}
	before := heapInUse()
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(*faultSeed, 0))
		weather := sim.Config{Seed: *faultSeed, Loss: 0.05, Duplicate: 0.02, Delay: time.Millisecond, Jitter: 3 * time.Millisecond}
		w, here, there := newWorld(t, &internet.Internet{Loss: 0.025, Jitter: 10 * time.Millisecond, Seed: *faultSeed}), sim.New(weather), sim.New(weather)
		s := &soak{T: t}
		s.title, _ = titles.Builtin().ByKey("bdsp")
		network := gameNetwork()
		check(t, pia.Advertise(&network, s.title, pia.Room{}))
		s.session = network.ID.Session
		transport, err := pia.OverLDN(mediumtest.Host(t, onAir(here, radio.Raw, 1), network, nil), s.title)
		check(t, err)
		host, err := pia.Host(transport, pia.Config{Title: s.title})
		check(t, err)
		defer host.Close()

		server, _ := serveRyuLDN(t, ryuldn.Config{})
		homes := []*home{
			{nat: internet.Cone, near: func() ldn.Medium { return onAir(here, radio.Anchored, 7) }},
			{nat: internet.Symmetric, near: func() ldn.Medium { return onAir(there, radio.Anchored, 1) }},
			{nat: internet.NoUDP, near: func() ldn.Medium { return server }},
		}
		for _, h := range homes {
			h.world = w
			h.start()
		}
		ctx, stop := context.WithCancel(t.Context())
		var (
			players sync.WaitGroup
			calm    atomic.Bool
		)
		defer players.Wait()
		defer stop()
		players.Go(func() { s.play(ctx, host) })
		for i, m := range []ldn.Medium{
			onAir(here, radio.Raw, 1), onAir(there, radio.Raw, 1), onAir(there, radio.Raw, 1), onAir(there, radio.Raw, 1), server, server, server,
		} {
			random := rand.New(rand.NewPCG(*faultSeed, uint64(i+1)))
			players.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(time.Second) {
					visit, leave := context.WithCancel(ctx)
					leaving := time.AfterFunc(time.Duration(20+random.IntN(120))*time.Second, func() {
						if !calm.Load() {
							leave()
						}
					})
					if err := s.visit(visit, m, random.IntN(2) == 0); cmp.Or(visit.Err(), ctx.Err()) == nil {
						t.Logf("player %d: %v", i+1, err)
					}
					leaving.Stop()
					leave()
				}
			})
		}
		for start, fault := time.Now(), 0; time.Since(start) < *faultTime; fault++ {
			time.Sleep(time.Duration(25+random.IntN(20)) * time.Second)
			if h := homes[fault/3%len(homes)]; fault%3 == 0 {
				h.kill()
				time.Sleep(time.Duration(random.IntN(5)) * time.Second)
				h.start()
			} else if fault%3 == 1 {
				w.stop()
				time.Sleep(time.Duration(random.IntN(5)) * time.Second)
				w.start()
			} else {
				h.site.machine.Move(fmt.Sprint("203.0.113.", fault))
			}
		}
		calm.Store(true)
		time.Sleep(time.Minute)
		if t.Logf("%d stays, %d messages", s.stays.Load(), s.messages.Load()); s.seated.Load() != ldn.MaxMembers || len(host.Stations()) != ldn.MaxMembers {
			t.Errorf("a minute after the last fault, %d players are seated, and the host has %d", s.seated.Load(), len(host.Stations()))
		}
	})
	const slack = 2 << 20
	if after := heapInUse(); after > before+slack {
		t.Errorf("the heap has grown from %d to %d bytes", before, after)
	}
}
