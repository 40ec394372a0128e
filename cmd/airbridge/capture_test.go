package main

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"airbridge/radio/dot11"
	"airbridge/radio/sim"
	"airbridge/radio/testvec"
)

func TestCaptureFollowsANetworkAndNothingElse(t *testing.T) {
	onMachine(t, func(m *machine) {
		var transmitted atomic.Bool
		m.air.Tap(func(sim.Transmission) { transmitted.Store(true) })
		path, noKeys := filepath.Join(m.home, "out.pcapng"), m.write("other.keys", strings.ReplaceAll(keyFile("master_key_00"), "0000000", "7777777"))
		capture := m.start("capture", "--write", path, "--keys", noKeys)
		if transmitted.Load() {
			t.Error("it transmits")
		}
		for _, round := range []struct{ channel, guest string }{{"11", "First"}, {"11", "Second"}, {"1", "Third"}} {
			host := m.start("host", "--id", "0000000000000abc", "--passphrase", "x", "--channel", round.channel)
			if round.guest == "First" {
				m.start("host", "--title", "mk8d", "--channel", "11")
				m.start("join", "mk8d", "--name", "Elsewhere")
			}
			for _, channel := range []dot11.Channel{1, 11} {
				m.air.Inject(channel, dot11.Frame{Header: dot11.Header{Kind: dot11.Data, Address3: dot11.RandomMAC()}, Body: []byte("the neighbour's")})
			}
			m.start("join", "airbridge", "--passphrase", "x", "--name", round.guest, "--title", "virtual-game-cards").ends(0, "seated")
			host.ends(0)
		}
		capture.ends(0, "channel 11", "channel 1:", "networks: 3", "dropped: 0")
		if strings.Contains(string(testvec.Read(t, path)), "neighbour") {
			t.Error("it recorded another network")
		}
		m.start("decode", path, "--passphrase", "x").ends(0, `seat as "First"`, `seat as "Second"`, `seat as "Third"`).lacks(`seat as "Elsewhere"`, "not decoded")
	})
}

func TestCaptureEnds(t *testing.T) {
	onMachine(t, func(m *machine) {
		t.Chdir(m.home)
		m.start("capture", "--duration", "5s").ends(exitFailure, "nothing heard")
		m.start("capture", "--write", m.write("precious", "data")).ends(exitFailure, "never overwritten")
		m.start("host", "--title", "mk8d")
		start := time.Now()
		piped := m.start("capture", "--duration", "5s", "--write", "-").stop()
		if time.Since(start) != 5*time.Second || !strings.Contains(piped.stderr.String(), "networks: 1") {
			t.Errorf("after %v: %s", time.Since(start), &piped.stderr)
		}
		m.stdin = strings.NewReader(piped.stdout.String())
		m.start("decode", "-").ends(0, "Mario Kart")
		m.start("host", "--title", "swsh")
		m.start("capture").ends(exitFailure, "more than one")
	})
}

func TestJoinAndHostRecordBothSides(t *testing.T) {
	for _, strategy := range []string{"raw", "anchored"} {
		onMachine(t, func(m *machine) {
			ours, theirs := filepath.Join(m.home, "host.pcapng"), filepath.Join(m.home, "guest.pcapng")
			host := m.start("host", "--title", "frlg", "--strategy", strategy, "--write", ours)
			guest := m.start("join", "--strategy", strategy, "--write", theirs)
			host.ends(0)
			guest.ends(0)
			for _, path := range []string{ours, theirs} {
				m.start("decode", path).ends(0, "associates", "asks for a seat", "accepted", "the host closed the network").lacks("not decoded")
			}
		})
	}
}
