//go:build guest

package scenario

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// withCapabilities runs a program as the player, with the radio's two capabilities and no others.
func withCapabilities(groups string, args ...string) []string {
	const caps = "-all,+net_admin,+net_raw"
	return append([]string{"setpriv", "--reuid=" + playerID, "--regid=" + playerID, groups, "--inh-caps=" + caps, "--ambient-caps=" + caps}, args...)
}

var hostArgs = []string{"airbridge", "host", "--json", "--keys", keyFile, "--title", protocol1, "--channel", "6"}

// hostFor has the stand-in console join a host and find no fault, and ends both.
func hostFor(t *testing.T, host *process) {
	guest := first.console(t).seated()
	guest.await("satisfied")
	guest.stop()
	host.signal(os.Interrupt)
}

func TestMachineShared(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		t.Run(name, func(t *testing.T) {
			inSelection(t, name == "NetworkManager")
			s := newSharedMachine(t, name)
			s.run(t, "ip", "link", "set", s.spare.name(), "alias", "the user's own")
			before, stopPinging := s.state(), s.keepPinging()

			// The console's card has the uplink's name, in another namespace on the same bus.
			console := first.console(t, "-host").seated()
			guest := s.airbridge(t, "join", console.seat.MAC.String(), "--channel", "6").seated()
			console.await("satisfied", about(guest))
			if view := s.view(); s.hasSpare() || strings.Contains(regexp.MustCompile(`abradio\d:unmanaged`).ReplaceAllString(view, ""), "abradio") {
				t.Errorf("the daemons still have the card, or have our interfaces:\n%s", view)
			}
			s.airbridge(t, "scan").fails(s.uplink.name()+" (mac80211_hwsim): it ", "name it to use it anyway", "another airbridge has it")
			guest.stop()
			console.stop()
			s.awaitState(before)

			s.start(t, hostArgs...).seated().signal(os.Kill)
			eventually(t, "our interfaces are gone", func() bool { return len(s.interfaces(t)) == 2 })
			if s.state() == before {
				t.Error("the kill left nothing to restore")
			}
			host := s.start(t, hostArgs...).seated()
			hostFor(t, host)
			host.endsWell()
			s.awaitState(before)
			stopPinging()
		})
	}
}

func TestMachineUsers(t *testing.T) {
	inSelection(t, false)
	s := newSharedMachine(t, "iwd")
	before, stopPinging := s.state(), s.keepPinging()
	t.Run("two capabilities and the group netdev", func(t *testing.T) {
		s.start(t, withCapabilities("--init-groups", hostArgs...)...).seated().signal(os.Kill)
		host := s.start(t, withCapabilities("--init-groups", hostArgs...)...).seated()
		hostFor(t, host)
		host.endsWell()
	})
	s.awaitState(before)
	t.Run("two capabilities alone", func(t *testing.T) {
		host := s.start(t, withCapabilities("--clear-groups", hostArgs...)...).seated()
		if hostFor(t, host); host.wait() != 0 || !host.said("warning: could not ask iwd") || !host.said("netdev") {
			t.Error("it should work, and say how to let it ask")
		}
	})
	s.awaitState(before)
	t.Run("sudo", func(t *testing.T) {
		const capture = playerHome + "/game.pcapng"
		host := s.start(t, "setpriv", "--reuid="+playerID, "--regid="+playerID, "--init-groups",
			"sudo", "/run/bin/airbridge", "host", "--json", "--title", protocol1, "--channel", "6", "--write", capture).seated()
		host.signal(syscall.SIGTERM)
		info, err := os.Stat(capture)
		if check(t, err); info.Sys().(*syscall.Stat_t).Uid != 2000 || !host.said("keys: "+playerHome) {
			t.Error("the keys and the capture should be the player's")
		}
	})
	s.awaitState(before)
	t.Run("doctor", func(t *testing.T) {
		s.start(t, hostArgs...).seated().signal(os.Kill)
		eventually(t, "our interfaces are gone", func() bool { return len(s.interfaces(t)) == 2 })
		left := s.state()
		doctor := s.airbridge(t, "doctor")
		doctor.fails("problems: 1")
		doctor.await("finding", func(e event) bool { return e.Fix == "sudo airbridge doctor --restore" })
		if s.state() != left {
			t.Error("doctor changed something")
		}
		s.airbridge(t, "doctor", "--restore").endsWell()
	})
	s.awaitState(before)
	if report := s.run(t, "airbridge", "doctor", "--keys", keyFile); !strings.Contains(report, "[iwd] will be asked to release it") ||
		!strings.Contains(report, s.spare.name()+" would be used") {
		t.Error(report)
	}
	stopPinging()
}

// TestMachineBridgeResumes keeps one emulator connected while the card goes and comes in each way.
func TestMachineBridgeResumes(t *testing.T) {
	for _, name := range []string{"NetworkManager", "iwd"} {
		t.Run(name, func(t *testing.T) {
			inSelection(t, false)
			s := newSharedMachine(t, name)
			stopPinging := s.keepPinging()
			console := first.console(t, "-host").seated()
			bridge := s.airbridge(t, "bridge", "air", "ryuldn", "--title", protocol1, "--channel", "6")
			last := bridge.await("mirror_opened")
			next := func(kind, fix string) {
				t.Helper()
				last = bridge.await(kind, func(e event) bool { return e.at.After(last.at) && strings.Contains(e.Fix, fix) })
			}
			e := ryuPeer(t, s.machine, "127.0.0.1")()
			for _, c := range []struct {
				lose, regain func()
				fix          string
			}{
				{func() { s.spare.block("1") }, func() { s.spare.block("0") }, "rfkill unblock"},
				{func() { s.run(t, "ip", "link", "set", "abradio0", "down") }, func() {}, "plug it in"},
				{s.spare.pull, s.spare.plug, "plug it in"},
			} {
				c.lose()
				next("card_lost", c.fix)
				c.regain()
				next("card_back", "")
			}
			_, room := gameTitle()
			check(t, e.Join(search(t, e, room.Game), room))
			console.await("satisfied")
			bridge.stop()
			eventually(t, "the daemons have the card again", s.hasSpare)
			stopPinging()
		})
	}
}
