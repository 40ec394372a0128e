package hwtest

import (
	"testing"
	"time"

	"airbridge/bridge"
	"airbridge/hwtest/internet"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/memory"
	"airbridge/radio"
	"airbridge/radio/sim"
)

func TestFarPlayersFindTheGameAfterTheHostsBridgeRestarts(t *testing.T) {
	for name, killed := range map[string]bool{"stopped": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				home, away, s := new(memory.Medium), new(memory.Medium), w.enter(internet.Cone)
				host := mediumtest.Host(t, home, gameNetwork(), nil)
				near := mirror(t, s, home)
				mirror(t, w.enter(internet.Cone), away)
				mediumtest.Find(t, away, host.Network().ID.Session)
				if killed {
					s.machine.Unplug()
				}
				near.stop()
				s.close()
				mirror(t, w.enter(internet.Cone), home)
				time.Sleep(20 * time.Second)
				mediumtest.Talk(t, host, mediumtest.Join(t, away, host.Network().ID.Session, ldn.Member{}))
			})
		})
	}
}

func TestAMirrorThatLingersIsNotTakenForItsHost(t *testing.T) {
	simulated(t, func(t *testing.T, ether *sim.Air) {
		host, r := mediumtest.Host(t, onAir(ether, radio.Raw, 1), gameNetwork(), nil), mirror(t, onAir(ether, radio.Raw, 1), new(memory.Medium))
		time.Sleep(5 * time.Second)
		n := host.Network()
		n.Air.BSSID = ldn.MAC{2, 0, 0, 0, 0, 9}
		other := mediumtest.Host(t, onAir(ether, radio.Raw, 1), n, nil)
		time.Sleep(10 * time.Second)
		check(t, host.Close())
		time.Sleep(3 * time.Second)
		check(t, other.Close())
		if time.Sleep(20 * time.Second); len(r.said(bridge.Opened, nil)) != 1 {
			t.Errorf("%+v", r.said(bridge.Opened, nil))
		}
	})
}
