//go:build guest

package scenario

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"

	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
)

// weather is what each home's line does to packets, each way.
const weather = "netem delay 15ms 10ms loss 2% duplicate 1% reorder 5%"

// threeHomes adds a home with a public address to the two behind symmetric NATs, so that those two are relayed and the
// other paths are direct. Every line is in bad weather.
func threeHomes(t *testing.T) (internet, public machine) {
	internet, public = twoHomes(t, symmetric), newMachine(t)
	cable(t, "wan2", internet, "198.51.2.1/24", public, "198.51.2.2/24")
	shell(t, "ip -n %s route add default via 198.51.2.1", public)
	for m, lines := range map[machine]string{internet: "wan0 wan1 wan2", second: "home", third: "home", public: "wan2"} {
		shell(t, "for line in %s; do tc -n %s qdisc add dev $line root %s; done", lines, m, weather)
	}
	return internet, public
}

// newRadio adds a radio to the tests' own namespace for good, in earshot of the first machine, and returns its number.
func newRadio(t *testing.T) (number int) {
	const newRadioCommand = 4
	conn, err := genetlink.Dial(nil)
	check(t, err)
	defer conn.Close()
	family, err := conn.GetFamily("MAC80211_HWSIM")
	check(t, err)
	// The kernel answers with the number in place of an error code.
	_, err = conn.Execute(genetlink.Message{Header: genetlink.Header{Command: newRadioCommand, Version: family.Version}}, family.ID, netlink.Request|netlink.Acknowledge)
	var answer syscall.Errno
	if !errors.As(err, &answer) || -int(answer) <= 0 {
		t.Fatalf("no new radio: %v", err)
	}
	return -int(answer)
}

// airOn returns the air as a card of the tests' own namespace hears it.
func airOn(t *testing.T, number int) *air.Medium {
	set, err := keys.Load(keyFile)
	check(t, err)
	device, err := nl80211.Open(nl80211.Options{Card: fmt.Sprint("phy", number)})
	check(t, err)
	m := air.New(air.Config{Keys: set, Channels: []dot11.Channel{6}}, radio.NewCard(device, radio.Options{}))
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}
