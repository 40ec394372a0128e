//go:build guest

package scenario

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"

	"airbridge/radio/dot11"
)

// From Linux's mac80211_hwsim.h.
const (
	hwsimNewRadio, hwsimDeleteRadio = 4, 5

	hwsimP2PDevice, hwsimName, hwsimPermanentAddress = 14, 17, 22
)

// stick is a radio that can be pulled out of a machine and plugged in again, with a new number, as a USB card can.
type stick struct {
	t       *testing.T
	machine machine
	phy     string
	address dot11.MAC
	plugged bool
}

func (m machine) newStick(t *testing.T, phy string) *stick {
	s := &stick{t: t, machine: m, phy: phy, address: dot11.RandomMAC()}
	s.plug()
	t.Cleanup(func() {
		if s.plugged {
			s.pull()
		}
	})
	return s
}

func (s *stick) tellHwsim(command uint8) error {
	conn, err := genetlink.Dial(nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	family, errFamily := conn.GetFamily("MAC80211_HWSIM")
	e := netlink.NewAttributeEncoder()
	e.Bytes(hwsimName, []byte(s.phy))
	e.Bytes(hwsimPermanentAddress, s.address[:])
	e.Flag(hwsimP2PDevice, true)
	data, errData := e.Encode()
	// The kernel acts before Send returns. It answers with the new radio's number, which reads as an error.
	_, err = conn.Send(genetlink.Message{Header: genetlink.Header{Command: command}, Data: data}, family.ID, netlink.Request)
	return errors.Join(errFamily, errData, err)
}

// plug makes the radio in the tests' own namespace, so that it shares the others' air.
func (s *stick) plug() {
	check(s.t, s.tellHwsim(hwsimNewRadio))
	check(s.t, exec.Command("iw", "phy", s.phy, "set", "netns", "name", string(s.machine)).Run())
	s.plugged = true
}

func (s *stick) pull() {
	s.machine.enter(s.t, func() error { return s.tellHwsim(hwsimDeleteRadio) })
	s.plugged = false
}

// name returns that of the radio's own interface.
func (s *stick) name() string {
	return strings.TrimSpace(s.machine.run(s.t, "sh", "-c", "ls /sys/class/ieee80211/"+s.phy+"/device/net | grep -v abradio"))
}

func (s *stick) block(state string) {
	s.machine.run(s.t, "sh", "-c", "echo "+state+" >$(echo /sys/class/ieee80211/"+s.phy+"/rfkill*/soft)")
}
