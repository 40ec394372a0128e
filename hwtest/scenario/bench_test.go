//go:build guest

package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
				if median > peerJoin/2 {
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

// numberIn returns what a pattern's group finds in a text.
func numberIn(b *testing.B, text, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		b.Fatalf("no %s in %s", pattern, text)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	check(b, err)
	return number
}

// roundTrip returns the mean of some pings of 1400 bytes, none of which may be lost.
func (m machine) roundTrip(b *testing.B, to string) time.Duration {
	report := m.run(b, "ping", "-qn", "-c", "300", "-i", "0.02", "-s", "1372", to)
	if !strings.Contains(report, " 0% packet loss") {
		b.Error(report)
	}
	return time.Duration(numberIn(b, report, `= [\d.]+/([\d.]+)/`) * float64(time.Millisecond))
}

// BenchmarkRoundTrip pings from one TUN to another across the air, beside two of the kernel's own stations.
func BenchmarkRoundTrip(b *testing.B) {
	neighbours(b)
	kernel := twoCards.roundTrip(b, "192.168.77.2")
	for _, strategy := range strategies {
		b.Run(strategy, func(b *testing.B) {
			host := first.airbridge(b, "host", "--title", protocol1, "--channel", "1", "--tun", "ldn0", "--strategy", strategy).seated()
			defer host.stop()
			defer second.airbridge(b, "join", "--tun", "ldn0", "--strategy", strategy).seated().stop()
			ours := second.roundTrip(b, host.seat.IP.String())
			b.ReportMetric(float64(ours), "ns/op")
			b.ReportMetric(float64(ours)/float64(kernel), "times-kernel")
		})
	}
}

// BenchmarkCrowdedChannel takes the processor time of a joined process, while an ordinary network fills its channel, beside
// that on a quiet one.
func BenchmarkCrowdedChannel(b *testing.B) {
	const period = 10 * time.Second
	first.airbridge(b, "host", "--title", protocol1, "--channel", "6").seated()
	guest := second.airbridge(b, "join").seated()
	used := func() (total float64) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", guest.command.Process.Pid))
		for _, path := range threads {
			text, err := os.ReadFile(path)
			check(b, err)
			total += numberIn(b, string(text), `^(\d+)`)
		}
		return total
	}
	start := used()
	time.Sleep(period)
	quiet := used() - start
	neighbours(b)
	start = used()
	flood := twoCards.run(b, "ping", "-qf", "-s", "1372", "-w", fmt.Sprint(period.Seconds()), "192.168.77.2")
	crowded := used() - start
	b.ReportMetric(crowded, "ns/op")
	b.ReportMetric(crowded/quiet, "times-quiet")
	b.ReportMetric(2*numberIn(b, flood, `(\d+) received`)/period.Seconds(), "frames/s")
	if guest.hasExited() || crowded > 2*quiet {
		b.Error("it has lost its seat, or takes over twice the time")
	}
}

// BenchmarkIdleMemory reads the peak resident size of a process that has been joined, with a TUN, for ten seconds.
func BenchmarkIdleMemory(b *testing.B) {
	first.console(b, "-host").seated()
	guest := second.airbridge(b, "join", "--tun", "ldn0").seated()
	time.Sleep(10 * time.Second)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", guest.command.Process.Pid))
	check(b, err)
	kibibytes := numberIn(b, string(status), `VmHWM:\s+(\d+)`)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kibibytes*1024/1e6, "MB")
	if kibibytes*1024 >= idleGoal {
		b.Errorf("%.0f KiB is over the goal", kibibytes)
	}
}
