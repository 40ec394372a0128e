package hwtest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/internet"
	"airbridge/hwtest/soak"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/radio"
	"airbridge/radio/heaptest"
	"airbridge/radio/sim"
)

var (
	faultTime  = flag.Duration("faults", 0, "run TestFaults, for a game of this length in fake time")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of TestFaults")
	faultTitle = flag.String("fault-title", "bdsp", "the game of TestFaults")
)

// home is a site whose bridge can be killed. Its other side is some cards on an air, or with none a RyuLDN server.
type home struct {
	world *world
	nat   internet.NAT
	ether *sim.Air
	cards int
	// needy are the players who lose their seats with its bridge.
	needy []int

	site     site
	bridge   *running
	devices  []*sim.Device
	server   *ryuldn.Server
	listener atomic.Pointer[lan.Listener]
}

func (h *home) start() {
	for err := errors.New("not yet"); err != nil; time.Sleep(time.Second) {
		h.site, err = h.world.tryEnter(h.world.invite, h.nat)
	}
	if h.ether == nil {
		server, listener := serveRyuLDN(h.world.T, ryuldn.Config{})
		h.listener.Store(listener)
		h.server, h.bridge = server, mirror(h.world.T, h.site, server)
		return
	}
	var cards []*radio.Card
	h.devices = nil
	for i := range h.cards {
		h.devices = append(h.devices, h.ether.NewDevice(sim.Quirks{}))
		cards = append(cards, radio.NewCard(h.devices[i], radio.Options{Strategy: radio.Anchored}))
	}
	h.bridge = mirror(h.world.T, h.site, &air.Resuming{Medium: air.New(air.Config{Keys: keys.MadeUp("hwtest")}, cards...), Tell: func(error) {}})
}

// kill stops the bridge, and lets no word of that reach the room or the air.
func (h *home) kill() {
	h.site.machine.Unplug()
	for _, d := range h.devices {
		d.Unplug()
	}
	if h.bridge.stop(); h.server != nil {
		check(h.world, h.server.Close())
	}
	h.site.close()
}

func (h *home) dial() (net.Conn, error) {
	return mitmtest.Connect(h.listener.Load(), netip.IPv6Loopback()), nil
}

// TestFaults has a host on the air, and seven players: one beside it, three on another home's air, and three at a third
// home's RyuLDN server. Fake time fails the test if a goroutine is left over.
func TestFaults(t *testing.T) {
	if *faultTime == 0 {
		t.Skip("left to hwtest/run faults")
	}
	heaptest.Cap(t, 2<<20, func() { synctest.Test(t, playWithFaults) })
}

func playWithFaults(t *testing.T) {
	title, _ := titles.Builtin().ByKey(*faultTitle)
	weather := sim.Config{Seed: *faultSeed, Loss: 0.05, Duplicate: 0.02, Delay: time.Millisecond, Jitter: 3 * time.Millisecond}
	w, here, there := newWorld(t, &internet.Internet{Loss: 0.025, Jitter: 10 * time.Millisecond, Seed: *faultSeed}), sim.New(weather), sim.New(weather)
	network := gameNetwork()
	check(t, pia.Advertise(&network, title, pia.Room{}))
	host := mediumtest.Host(t, onAir(here, radio.Raw, 1), network, nil)

	homes := []*home{
		{nat: internet.Cone, ether: here, cards: 7, needy: []int{2, 3, 4, 5, 6, 7}},
		{nat: internet.Symmetric, ether: there, cards: 1, needy: []int{2, 3, 4}},
		{nat: internet.NoUDP, needy: []int{5, 6, 7}},
	}
	for _, h := range homes {
		h.world = w
		h.start()
	}
	console := func(ether *sim.Air) soak.Door { return soak.On(onAir(ether, radio.Raw, 1), network) }
	emulated := soak.Emulated(homes[2].dial, network, 1)
	game := soak.Start(t, soak.Config{Title: title, Seed: *faultSeed, Period: 250 * time.Millisecond, Patience: time.Minute}, host,
		console(here), console(there), console(there), console(there), emulated, emulated, emulated)
	game.Settle()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for start, fault := time.Now(), 0; time.Since(start) < *faultTime; fault++ {
		game.Churn(time.Duration(5+random.IntN(20)) * time.Second)
		at, down := fault/3%len(homes), time.Duration(random.IntN(5))*time.Second
		switch h := homes[at]; fault % 3 {
		case 0:
			game.Logf("bridge %d is away for %v", at, down)
			game.Excuse(h.needy...)
			h.kill()
			time.Sleep(down)
			h.start()
		case 1:
			game.Logf("the server is away for %v", down)
			w.stop()
			time.Sleep(down)
			w.start()
		case 2:
			game.Logf("bridge %d gets another address", at)
			h.site.machine.Move(fmt.Sprint("203.0.113.", fault))
		}
		game.Churn(15 * time.Second)
		game.Settle()
	}
	game.End()
}
