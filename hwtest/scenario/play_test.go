//go:build guest

package scenario

import (
	"os/exec"
	"testing"
)

// A title of each protocol.
const (
	protocol1 = "mk8d"
	protocol3 = "frlg"
)

var strategies = []string{"anchored", "raw"}

// eachWay runs a test with each strategy and each protocol. The selection pairs each strategy with one protocol.
func eachWay(t *testing.T, anchoredWith string, test func(t *testing.T, strategy, title string)) {
	for _, strategy := range strategies {
		for _, title := range []string{protocol1, protocol3} {
			t.Run(strategy+"-"+title, func(t *testing.T) {
				inSelection(t, (strategy == "anchored") == (title == anchoredWith))
				test(t, strategy, title)
			})
		}
	}
}

func TestJoin(t *testing.T) {
	eachWay(t, protocol1, func(t *testing.T, strategy, title string) {
		air := record(t)
		host := first.console(t, "-host", "-title", title, "-channel", "11").seated()
		guest := second.airbridge(t, "join", "--strategy", strategy, "--tun", "ldn0").seated()
		host.await("satisfied", about(guest))
		air.expect(guest, title, exchange(t, host, guest))
		host.stop()
		guest.endsWell()
		if ended := guest.await("summary").Ended; ended != "the host closed the network" {
			t.Errorf("ended: %s", ended)
		}
	})
}

func TestHost(t *testing.T) {
	eachWay(t, protocol3, func(t *testing.T, strategy, title string) {
		air := record(t)
		host := first.airbridge(t, "host", "--title", title, "--channel", "1", "--strategy", strategy, "--tun", "ldn0").seated()
		guest := second.console(t, "-title", title, "-channel", "1").seated()
		guest.await("satisfied")
		air.expect(host, title, exchange(t, host, guest))
		guest.stop()
		host.await("member_left", about(guest))
		host.stop()
	})
}

// TestStrategiesTogether has Linux check our association and CCMP, from either end, with every address dictated.
func TestStrategiesTogether(t *testing.T) {
	eachWay(t, protocol1, func(t *testing.T, strategy, title string) {
		const hostMAC, bssid, guestMAC = "02:00:a9:fe:07:01", "98:41:5c:00:00:01", "70:48:f7:00:00:02"
		air, other := record(t), map[string]string{"raw": "anchored", "anchored": "raw"}[strategy]
		host := first.airbridge(t, "host", "--title", title, "--strategy", strategy, "--tun", "ldn0",
			"--mac", hostMAC, "--bssid", bssid, "--address", "10.13.7.9", "--seat", guestMAC+",5,10.13.7.77").seated()
		guest := second.airbridge(t, "join", bssid, "--strategy", other, "--tun", "ldn0", "--mac", guestMAC).seated()
		if seat := host.await("member_joined"); seat.MAC.String() != guestMAC || seat.IP.String() != "10.13.7.77" || seat.IP != guest.seat.IP {
			t.Errorf("the host seated %s at %s, and the guest is at %s", seat.MAC, seat.IP, guest.seat.IP)
		}
		air.expect(host, title, exchange(t, host, guest))
		if title == protocol1 {
			guest.stop()
			host.await("member_left", about(guest))
		}
		host.stop()
		guest.endsWell()
	})
}

func TestThreePlayers(t *testing.T) {
	for _, strategy := range strategies {
		t.Run(strategy+"-guest", func(t *testing.T) {
			inSelection(t, strategy == "anchored")
			air := record(t)
			host := first.console(t, "-host").seated()
			us := second.airbridge(t, "join", "--strategy", strategy, "--tun", "ldn0", "--channel", "6").seated()
			other := third.console(t).seated()
			us.await("member_joined", about(other))
			air.expect(us, protocol1, exchange(t, host, us, other))
			other.stop()
			us.await("member_left", about(other))
			us.stop()
			host.stop()
		})
		t.Run(strategy+"-host", func(t *testing.T) {
			inSelection(t, strategy == "anchored")
			air := record(t)
			us := first.airbridge(t, "host", "--title", protocol1, "--channel", "6", "--strategy", strategy, "--tun", "ldn0").seated()
			one, another := second.console(t), third.console(t)
			air.expect(us, protocol1, exchange(t, us, one.seated(), another.seated()))
			one.await("satisfied")
			another.await("satisfied")
			us.stop()
			one.endsWell()
			another.endsWell()
		})
		t.Run(strategy+"-relay", func(t *testing.T) {
			inSelection(t, false)
			air := record(t)
			host := first.airbridge(t, "host", "--title", protocol3, "--channel", "6", "--strategy", strategy, "--tun", "ldn0", "--unicast-broadcasts").seated()
			one := second.airbridge(t, "join", "--strategy", "anchored", "--tun", "ldn0").seated()
			another := third.airbridge(t, "join", "--strategy", "raw", "--tun", "ldn0", "--unicast-broadcasts").seated()
			one.await("member_joined", about(another))
			air.expect(host, protocol3, exchange(t, host, one, another))
		})
	}
}

func TestFiveGHz(t *testing.T) {
	inSelection(t, false)
	first.airbridge(t, "host", "--title", protocol1, "--channel", "48").fails("regulatory domain", "iw reg set")
	check(t, exec.Command("iw", "reg", "set", "US").Run())
	t.Cleanup(func() { check(t, exec.Command("iw", "reg", "set", "00").Run()) })
	for _, strategy := range strategies {
		t.Run(strategy, func(t *testing.T) {
			air := record(t)
			host := first.airbridge(t, "host", "--title", protocol3, "--channel", "36", "--strategy", strategy, "--tun", "ldn0").seated()
			console := second.console(t, "-title", protocol3, "-channel", "36").seated()
			guest := third.airbridge(t, "join", "--strategy", strategy, "--tun", "ldn0").seated()
			console.await("satisfied")
			air.expect(host, protocol3, exchange(t, host, console, guest))
		})
	}
}
