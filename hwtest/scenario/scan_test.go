//go:build guest

package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

// TestScanReplay puts another implementation's recorded session back on the air.
func TestScanReplay(t *testing.T) {
	var frames []dot11.Frame
	var channel dot11.Channel
	for _, packet := range testvec.Packets(t, testvec.Path(t, "../captures/kernel-join.pcap")) {
		if tap, f, err := dot11.ParsePacket(packet); err == nil {
			if frames = append(frames, f); f.Kind == dot11.Action {
				channel = tap.Channel
			}
		}
	}
	send := transmitter(t, channel)
	scan := first.start(t, "airbridge", "scan", "--watch", "--json", "--keys", testvec.Path(t, "ldn/test.keys"))
	for _, want := range []func(event) bool{
		func(e event) bool { return string(e.AppData) == "lobby-open" },
		func(e event) bool {
			return string(e.AppData) == "lobby-playing" && slices.ContainsFunc(e.Participants, func(m event) bool { return m.Name == "Guest" })
		},
	} {
		// The scan hops, so it may take several passes to hear a state.
		next := 0
		eventually(t, "the scan shows the recording", func() bool {
			for range 10 {
				send(frames[next%len(frames)])
				next++
				time.Sleep(2 * time.Millisecond)
			}
			_, shown := scan.find(func(e event) bool { return e.Type == "network" && e.HostChannel == int(channel) && want(e) })
			return shown
		})
	}
	scan.stop()
}

func TestScanTable(t *testing.T) {
	first.console(t, "-host", "-title", protocol1, "-channel", "11").seated()
	second.console(t, "-host", "-title", protocol3, "-channel", "1").seated()
	// Without master_key_12, as from old firmware.
	table := third.run(t, "sh", "-c", `grep -v _12 "$0" | airbridge scan --keys /dev/stdin --duration 6s --channel 1,11`, keyFile)
	for _, row := range [][]string{{"Mario Kart 8 Deluxe", "Console", "1/8", " 11 ", "open"}, {"FireRed", " 1 ", "no master_key_12"}} {
		if !slices.ContainsFunc(strings.Split(table, "\n"), func(line string) bool {
			return !slices.ContainsFunc(row, func(cell string) bool { return !strings.Contains(line, cell) })
		}) {
			t.Errorf("no row with %q in:\n%s", row, table)
		}
	}
}
