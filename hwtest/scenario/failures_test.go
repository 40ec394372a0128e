//go:build guest

package scenario

import (
	"os"
	"testing"
)

func TestFailures(t *testing.T) {
	t.Run("no privilege", func(t *testing.T) {
		first.start(t, "setpriv", "--reuid=65534", "airbridge", "scan", "--keys", keyFile).fails("privilege:", "setcap")
	})
	t.Run("nothing heard", func(t *testing.T) {
		first.airbridge(t, "join", "--timeout", "1s").fails("scan: nothing heard")
	})
	t.Run("rfkill", func(t *testing.T) {
		block := func(state string) {
			first.run(t, "sh", "-c", "echo "+state+" >$(echo /sys/class/ieee80211/*/rfkill*/soft)")
		}
		block("1")
		defer block("0")
		first.airbridge(t, "scan").fails("card:", "rfkill unblock")
	})
	for _, c := range []struct {
		name       string
		host, join []string
		says       string
	}{
		{"wrong passphrase", nil, []string{"--passphrase", "wrong"}, "authentication: associated, but the host gave no answer"},
		{"refused", []string{"-closed"}, nil, "admission: the host refused us"},
		{"full", []string{"-max-members", "1"}, nil, "admission: the network is full"},
		{"not acknowledged", []string{"-no-acks", "-deaf"}, nil, "association: our frames are not acknowledged"},
	} {
		for _, strategy := range strategies {
			t.Run(c.name+"-"+strategy, func(t *testing.T) {
				inSelection(t, c.join != nil && strategy == "anchored")
				host := first.console(t, append([]string{"-host"}, c.host...)...).seated()
				second.airbridge(t, append([]string{"join", host.seat.MAC.String(), "--strategy", strategy}, c.join...)...).fails(c.says)
			})
		}
	}
	for _, strategy := range strategies {
		t.Run("host vanishes-"+strategy, func(t *testing.T) {
			inSelection(t, false)
			host := first.console(t, "-host").seated()
			guest := second.airbridge(t, "join", host.seat.MAC.String(), "--strategy", strategy).seated()
			host.signal(os.Kill)
			guest.fails("session: the host is no longer heard")
			first.awaitOnly(t, "wlan0")
		})
	}
}
