//go:build guest

package scenario

import (
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMachineCommandsEndWithTheCause(t *testing.T) {
	inSelection(t, false)
	m := newMachine(t)
	card := m.newStick(t, "stick")
	m.run(t, "ip", "link", "set", card.name(), "up")
	console := first.console(t, "-host").seated()
	for _, c := range []struct {
		args  []string
		ready string
	}{
		{[]string{"join", console.seat.MAC.String()}, "seated"},
		{[]string{"host", "--title", protocol1, "--channel", "1"}, "seated"},
		{[]string{"scan", "--watch"}, "network"},
	} {
		p := m.airbridge(t, c.args...)
		p.await(c.ready)
		card.block("1")
		p.fails("card: the radio is switched off")
		card.block("0")

		p = m.airbridge(t, c.args...)
		p.await(c.ready)
		card.pull()
		if p.fails("card:", "unplugged"); p.said("warning") {
			t.Error("nothing is left to give back")
		}
		card.plug()
	}
}

func TestMachineMirrorComesBack(t *testing.T) {
	inSelection(t, false)
	m := newMachine(t)
	card := m.newStick(t, "stick")
	bridge := m.airbridge(t, "bridge", "air", "ryuldn", "--title", protocol1, "--channel", "6")
	bridge.await("listening")
	_, room := gameTitle()
	check(t, ryuPeer(t, m, "127.0.0.1")().Host(room))
	bridge.await("mirror_opened")
	first.console(t).seated().await("satisfied")
	card.pull()
	lost := bridge.await("card_lost")
	bridge.await("mirror_failed")
	card.plug()
	bridge.await("card_back")
	bridge.await("mirror_opened", func(e event) bool { return e.at.After(lost.at) })
	second.console(t).seated().await("satisfied")
	bridge.stop()
}

// shrinkEventBuffers leaves a program's generic netlink sockets room for an event or two.
func (p *process) shrinkEventBuffers() {
	handle, err := unix.PidfdOpen(p.command.Process.Pid, 0)
	check(p.t, err)
	defer unix.Close(handle)
	for number := range 64 {
		if fd, err := unix.PidfdGetfd(handle, number, 0); err == nil {
			if protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL); protocol == unix.NETLINK_GENERIC {
				check(p.t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 0))
			}
			check(p.t, unix.Close(fd))
		}
	}
}

// TestMachineEventsOverrun stops a guest until the kernel has dropped some of its events.
func TestMachineEventsOverrun(t *testing.T) {
	inSelection(t, false)
	host := first.console(t, "-host").seated()
	guest := second.airbridge(t, "join", host.seat.MAC.String(), "--tun", "ldn0").seated()
	guest.shrinkEventBuffers()
	check(t, guest.command.Process.Signal(syscall.SIGSTOP))
	eventually(t, "an event is dropped", func() bool { return second.run(t, "awk", "NR > 1 && $9 > 0", "/proc/net/netlink") != "" })
	check(t, guest.command.Process.Signal(syscall.SIGCONT))
	exchange(t, host, guest)
	// The host's goodbye comes as an event.
	host.stop()
	guest.endsWell()
}

func TestMachineIgnoresAnotherCardsEvents(t *testing.T) {
	inSelection(t, false)
	host, other := first.console(t, "-host").seated(), second.console(t, "-host", "-channel", "1").seated()
	stays := twoCards.airbridge(t, "join", host.seat.MAC.String(), "--tun", "ldn0").seated()
	twoCards.airbridge(t, "join", other.seat.MAC.String()).seated().stop()
	exchange(t, host, stays)
	stays.stop()
}

func TestMachineSecondCardMonitors(t *testing.T) {
	inSelection(t, false)
	host := first.console(t, "-host").seated()
	us := twoCards.airbridge(t, "join", host.seat.MAC.String(), "--via", "air:wlan3+wlan4", "--tun", "ldn0").seated()
	// What this guest broadcasts reaches us through a monitor alone.
	other := third.console(t).seated()
	us.await("member_joined", about(other))
	exchange(t, host, us, other)
	if us.stop(); !us.said("card: wlan3+wlan4") || len(twoCards.interfaces(t)) != 2 {
		t.Errorf("left: %v", twoCards.interfaces(t))
	}
}

func TestMachineLiveTest(t *testing.T) {
	inSelection(t, false)
	first.console(t, "-host").seated()
	for _, strategy := range strategies {
		report := twoCards.run(t, "airbridge", "doctor", "--live", "--keys", keyFile, "--strategy", strategy, "--channel", "6")
		for _, card := range []string{"wlan3", "wlan4"} {
			for _, test := range []string{"injection", "reception", "acknowledgements", "reception as host", "acknowledgements as host", "acknowledgements as guest"} {
				if !strings.Contains(report, "ok       "+card+" "+test+":") {
					t.Fatalf("%s, %s: %s is not ok in:\n%s", strategy, card, test, report)
				}
			}
		}
		if !strings.Contains(report, "00 allows only listening on channels [36 40 44 48]") {
			t.Error(report)
		}
	}
}
