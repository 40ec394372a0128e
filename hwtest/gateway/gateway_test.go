package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge"
	"airbridge/bridge/lanmode"
	"airbridge/bridge/mitm"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/hwtest/console"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/memory"
	"airbridge/ldn/titles"
	"airbridge/pia/lan/lantest"
	"airbridge/radio/sim"
)

var sword, _ = titles.Builtin().ByKey("swsh")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wireless is the side of local wireless: the bridge's medium there, and how a console hosts or joins.
type wireless struct {
	medium ldn.Medium
	config lanmode.Config
	host   func(ldn.Network) ldn.Link
	join   func() ldn.Link
}

func through(t *testing.T, ours, theirs ldn.Medium) wireless {
	return wireless{
		medium: ours,
		host:   func(n ldn.Network) ldn.Link { return must(theirs.Host(t.Context(), n, nil)) },
		join: func() ldn.Link {
			return must(theirs.Join(t.Context(), must(ldn.Find(t.Context(), theirs, func(ldn.Network) bool { return true })), ldn.Member{}))
		},
	}
}

var media = map[string]func(*testing.T) wireless{
	"air": func(t *testing.T) wireless {
		var text strings.Builder
		for i, name := range []string{"aes_kek_generation_source", "aes_key_generation_source", "master_key_00"} {
			fmt.Fprintf(&text, "%s = %032x\n", name, i+1)
		}
		ether, set := sim.New(sim.Config{Delay: time.Millisecond}), must(keys.Parse(strings.NewReader(text.String())))
		config := console.Config{Device: ether.NewDevice(sim.Quirks{}), Keys: set, Passphrase: sword.Passphrase, Channel: 6, Name: "Console"}
		return wireless{
			medium: air.New(air.Config{Keys: set}, ether.NewCard()),
			host:   func(n ldn.Network) ldn.Link { return must(console.Host(config, n)) },
			join:   func() ldn.Link { return must(console.Join(t.Context(), config)) },
		}
	},
	"memory": func(t *testing.T) wireless {
		m := new(memory.Medium)
		return through(t, m, m)
	},
	"ldn-mitm": func(t *testing.T) wireless {
		var cables mitmtest.Switch
		ours, theirs := mitm.New(mitm.Config{}, cables.Plug("10.13.7.7/16")), mitm.New(mitm.Config{}, cables.Plug("10.13.200.9/16"))
		t.Cleanup(func() { must(0, errors.Join(ours.Close(), theirs.Close())) })
		w := through(t, ours, theirs)
		host := w.host
		w.config.HostAddr = ours.HostAddr
		w.host = func(n ldn.Network) ldn.Link {
			n.Members[0].Addr = must(theirs.HostAddr(t.Context()))
			return host(n)
		}
		return w
	},
}

// standIn is a game that runs.
type standIn struct {
	leave     context.CancelFunc
	satisfied atomic.Bool
	verdict   chan error
}

func start(t *testing.T, acrossGateway bool, play func(context.Context, console.GameConfig) error) *standIn {
	ctx, leave := context.WithCancel(t.Context())
	s := &standIn{leave: leave, verdict: make(chan error, 1)}
	go func() {
		s.verdict <- play(ctx, console.GameConfig{Title: sword, Gateway: acrossGateway, Satisfied: func() { s.satisfied.Store(true) }})
	}()
	return s
}

// meet runs a bridge and two stand-ins, and returns the host and the guest.
func meet(t *testing.T, w wireless, consoleHosts, takeForeignIDs bool) (host, guest *standIn) {
	wire := new(lantest.Wire)
	w.config.Title = sword
	gateway := must(lanmode.New(wire.Subnet("192.168.4.2/22"), w.config))
	m := &bridge.Mirror{
		Sides: [2]bridge.Side{{Name: "wireless", Medium: w.medium, Channel: 6}, {Name: "lan-mode", Medium: gateway}},
		Choose: func(_ context.Context, _ string, n *ldn.Network) bool {
			n.Passphrase = sword.Passphrase
			return true
		},
	}
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(t.Context()) }) // It ends with the test.
	t.Cleanup(func() {
		running.Wait()
		must(0, gateway.Close())
		time.Sleep(time.Minute)
	})
	onLAN := start(t, takeForeignIDs, func(ctx context.Context, game console.GameConfig) error {
		return console.PlayLAN(ctx, wire.Subnet("192.168.7.31/22"), !consoleHosts, game)
	})
	inWireless := start(t, takeForeignIDs, func(ctx context.Context, game console.GameConfig) error {
		var link ldn.Link
		if n := sword.NewNetwork(ldn.Member{}); consoleHosts {
			n.AppData = console.AppData(sword)
			link = w.host(n)
		} else {
			time.Sleep(2 * time.Second)
			link = w.join()
		}
		defer link.Close()
		return console.Play(ctx, link, game)
	})
	if consoleHosts {
		return inWireless, onLAN
	}
	return onLAN, inWireless
}

func TestTwoStandInsPlayAndPart(t *testing.T) {
	for name, open := range media {
		for way := range 4 {
			consoleHosts, hostLeaves := way&1 != 0, way&2 != 0
			t.Run(fmt.Sprintf("%s, console hosts %v, host leaves %v", name, consoleHosts, hostLeaves), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					host, guest := meet(t, open(t), consoleHosts, true)
					time.Sleep(25 * time.Second)
					satisfied := host.satisfied.Load() && guest.satisfied.Load()
					map[bool]*standIn{true: host, false: guest}[hostLeaves].leave()
					if hosts, guests := <-host.verdict, <-guest.verdict; !satisfied || hosts != nil || guests != nil {
						t.Errorf("satisfied: %v; the host says %v; the guest says %v", satisfied, hosts, guests)
					}
				})
			})
		}
	}
}

// derivedIDs gives a station abroad the id of its address there.
type derivedIDs struct{}

func (derivedIDs) Abroad(_, derived uint64) uint64 { return derived }

// TestWhatTheGatewayRestsOn shows both horns: a game that derives its peer's id will not have the unchanged one, and
// one that puts ids in its own messages is misled by any other.
func TestWhatTheGatewayRestsOn(t *testing.T) {
	for _, consoleHosts := range []bool{false, true} {
		for ids, want := range map[lanmode.IDMap][]error{
			lanmode.Unchanged{}: {console.ErrAddressing, console.ErrIdentity},
			derivedIDs{}:        {console.ErrPayloads},
		} {
			synctest.Test(t, func(t *testing.T) {
				w := media["memory"](t)
				w.config.IDs = ids
				host, guest := meet(t, w, consoleHosts, ids == derivedIDs{})
				time.Sleep(time.Minute)
				host.leave()
				guest.leave()
				if verdicts := errors.Join(<-host.verdict, <-guest.verdict); !errors.Is(verdicts, want[0]) && !errors.Is(verdicts, want[len(want)-1]) {
					t.Errorf("%T, console hosts %v: %v", ids, consoleHosts, verdicts)
				}
			})
		}
	}
}
