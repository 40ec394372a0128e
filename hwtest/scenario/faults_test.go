//go:build guest

package scenario

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"airbridge/hwtest/soak"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
)

var (
	faultTime = flag.Duration("faults", 0, "run TestFaults, for a game of this length")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of TestFaults")
)

// aftermath is longer than a program keeps a site that has gone.
const aftermath = 15 * time.Second

// victim is a program that is killed and started again.
type victim struct {
	*process
	name string
	// launch starts it, and waits until it works.
	launch func() *process
	// needy are the players who may lose their seats with it.
	needy []int
	// metrics, for the server, returns its page of those.
	metrics func() string
}

func (v *victim) restart(game *soak.Game, down time.Duration) {
	game.Logf("killing %s, for %v", v.name, down)
	game.Excuse(v.needy...)
	v.signal(os.Kill)
	time.Sleep(down)
	v.revive(game)
}

func (v *victim) revive(game *soak.Game) {
	game.Excuse(v.needy...)
	v.process = v.launch()
	game.Excuse(v.needy...)
	game.Logf("%s is back", v.name)
}

// TestFaults has a host on the air, and seven players: two beside it, two on another home's air, and three at a third
// home's RyuLDN server. The game has two halves. In each, two of the four programs are killed again and again, and the
// other two must end it no larger than they were at first.
func TestFaults(t *testing.T) {
	if *faultTime == 0 {
		t.Skip("left to hwtest/run faults")
	}
	title, _ := titles.Builtin().ByKey("bdsp")
	network := title.NewNetwork(ldn.Member{})
	network.Limit, network.Air.Channel = ldn.MaxMembers, 6
	check(t, pia.Advertise(&network, title, pia.Room{}))

	t.Setenv("GOGC", "25") // By default a fresh program has not yet collected, and so has not touched all that its heap will.
	internet, emulatorHome := threeHomes(t)
	room := newRoom(t, internet)
	serving := room.await("serving")
	server := &victim{
		process: room.process, name: "the server",
		launch: func() *process {
			room.serve(t, internet)
			return room.process
		},
		metrics: func() string { return internet.run(t, "busybox", "wget", "-qO-", "http://"+serving.Metrics+"/metrics") },
	}
	bridge := func(name string, home machine, near string, needy ...int) *victim {
		v := &victim{name: name, needy: needy, launch: func() *process {
			p := home.homeBridge(t, title.Key, near, "sunrise:"+room.invite)
			p.await("status")
			return p
		}}
		v.process = v.launch()
		return v
	}
	cards := "air:phy1"
	for range 4 {
		number := newRadio(t)
		shell(t, "iw phy phy%d set netns name %s", number, second)
		cards += fmt.Sprint(",phy", number)
	}
	farRadio := newRadio(t)
	shell(t, "echo 2 >/sys/kernel/debug/ieee80211/phy%d/hwsim/group", farRadio)
	near := bridge("the host's bridge", second, cards, 3, 4, 5, 6, 7)
	far := bridge("the far bridge", third, "air", 3, 4)
	emulators := bridge("the emulators' bridge", emulatorHome, "ryuldn", 5, 6, 7)

	host, err := airOn(t, 5).Host(t.Context(), network, nil)
	check(t, err)
	t.Cleanup(func() { check(t, host.Close()) })
	emulated := soak.Emulated(func() (conn net.Conn, err error) {
		err = emulatorHome.within(t)(func() error {
			conn, err = net.Dial("tcp", "127.0.0.1:30456")
			return err
		})
		return conn, err
	}, network, slowness)
	console := func(radio int) soak.Door { return soak.On(airOn(t, radio), network) }
	game := soak.Start(t, soak.Config{Title: title, Seed: *faultSeed, Period: 3 * time.Second, Patience: patience}, host,
		console(newRadio(t)), console(newRadio(t)), console(6), console(farRadio), emulated, emulated, emulated)

	all := []*victim{server, near, far, emulators}
	fresh := weigh(game, all...)
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for _, spared := range [][]*victim{{server, near}, {far, emulators}} {
		killed := slices.DeleteFunc(slices.Clone(all), func(v *victim) bool { return slices.Contains(spared, v) })
		for end, fault := time.Now().Add(*faultTime/2), 0; fault < len(killed) || time.Until(end) > aftermath; fault++ {
			game.Churn(time.Duration(5+random.IntN(20)) * time.Second)
			for _, v := range all {
				if v.hasExited() {
					t.Fatalf("%s has ended by itself", v.name)
				}
			}
			killed[fault%len(killed)].restart(game, time.Duration(random.IntN(3))*time.Second)
			game.Churn(aftermath)
			game.Settle()
		}
		for v, aged := range weigh(game, spared...) {
			if aged.exceeds(fresh[v]) {
				t.Errorf("%s has grown from %v to %v", v.name, fresh[v], aged)
				check(t, os.WriteFile(v.name+".goroutines", []byte(aged.dump), 0o644))
			}
		}
	}
	game.End()
}
