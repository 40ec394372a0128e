//go:build guest

package scenario

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/radio"
)

const (
	// peerJoin is what kinnay/LDN takes from a scan result to an IP address, in such a guest.
	peerJoin = 230 * time.Millisecond
	joinRuns = 11
	// idleGoal is in bytes.
	idleGoal = 30e6
)

// BenchmarkJoin times the way from a scan result to an IP address, against our own host.
func BenchmarkJoin(b *testing.B) {
	host := first.airbridge(b, "host", "--title", protocol1, "--channel", "1").seated()
	for _, strategy := range strategies {
		for name, join := range map[string]func(*testing.B, ldn.MAC, string) time.Duration{"command": joinByCommand, "api": joinByAPI} {
			b.Run(strategy+"-"+name, func(b *testing.B) {
				var times []time.Duration
				for range joinRuns {
					times = append(times, join(b, host.seat.MAC, strategy))
				}
				slices.Sort(times)
				median := times[joinRuns/2]
				b.ReportMetric(float64(median), "ns/op")
				b.ReportMetric(float64(median)/float64(peerJoin), "times-peer")
				if strategy == "raw" && median > peerJoin/2 {
					b.Errorf("the median of %v is over half the peer's %v", times, peerJoin)
				}
			})
		}
	}
}

func joinByCommand(b *testing.B, host ldn.MAC, strategy string) time.Duration {
	guest := second.airbridge(b, "join", host.String(), "--strategy", strategy).seated()
	defer guest.stop()
	return guest.seat.at.Sub(guest.await("network").at)
}

func joinByAPI(b *testing.B, host ldn.MAC, strategy string) time.Duration {
	set, err := keys.Load(keyFile)
	check(b, err)
	device := ownCard(b, "wlan5")
	medium := air.New(air.Config{Keys: set}, radio.NewCard(device, radio.Options{Strategy: radio.Strategy(strategy)}))
	defer medium.Close()
	network, err := ldn.Find(b.Context(), medium, func(n ldn.Network) bool { return n.Air.BSSID == host })
	check(b, err)
	title, _ := titles.Builtin().ByID(network.ID.Communication)
	network.Passphrase = title.Passphrase
	start := time.Now()
	link, err := medium.Join(b.Context(), network, ldn.Member{Name: "Guest"})
	check(b, err)
	defer link.Close()
	return time.Since(start)
}

// BenchmarkIdleMemory reads the peak resident size of a process that has been joined, with a TUN, for ten seconds.
func BenchmarkIdleMemory(b *testing.B) {
	first.console(b, "-host").seated()
	guest := second.airbridge(b, "join", "--tun", "ldn0").seated()
	time.Sleep(10 * time.Second)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", guest.command.Process.Pid))
	check(b, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	check(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kibibytes*1024/1e6, "MB")
	if kibibytes*1024 >= idleGoal {
		b.Errorf("%.0f KiB is over the goal", kibibytes)
	}
}
