package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
	"airbridge/radio/sim"
)

// stickName is as udev makes it, from the card's address.
const stickName = "wlx00c0caaabbcc"

func spareCard(name string) nl80211.Card {
	able := nl80211.Ability{Verdict: nl80211.Yes, Evidence: "reported"}
	return nl80211.Card{Info: radio.Info{Name: name, Driver: "mt76x0u", Channels: map[dot11.Channel]bool{1: true}}, Scan: able, Join: able, Host: able}
}

func readyMachine(cards ...nl80211.Card) nl80211.Machine {
	return nl80211.Machine{Privileged: true, Country: "00", Cards: cards}
}

func TestDoctorGivesEachFix(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.open = func(nl80211.Options) (radio.Device, error) {
			t.Error("a card was opened")
			return nil, radio.ErrNoCard
		}
		for _, c := range []struct {
			edit   func(*nl80211.Card)
			status int
			says   string
		}{
			{func(*nl80211.Card) {}, 0, stickName + " would be used"},
			{func(*nl80211.Card) { m.system.Privileged = false }, exitFailure, "setcap"},
			{func(c *nl80211.Card) { c.RFKill = nl80211.RFKill{Index: "3", Soft: true} }, exitFailure, "fix: sudo rfkill unblock 3"},
			{func(c *nl80211.Card) { c.RFKill.Hard = true }, exitFailure, "wireless switch"},
			{func(c *nl80211.Card) { c.Channels[36] = false }, 0, "only listening on channels [36]"},
			{func(c *nl80211.Card) { c.InUse = errors.New("it is connected") }, exitFailure, "--via air:" + stickName},
			{func(c *nl80211.Card) { c.Join.Verdict = nl80211.No }, exitFailure, "cannot join"},
			{func(c *nl80211.Card) { c.Locked = true }, exitFailure, "another airbridge"},
			{func(c *nl80211.Card) { c.Abandoned = true }, exitFailure, "doctor --restore"},
			{func(c *nl80211.Card) {
				c.Unasked = fmt.Errorf("could not ask about %s: %w", stickName, daemons.ErrDenied)
			}, 0, "netdev"},
			{func(*nl80211.Card) { m.write(".switch/prod.keys", keyFile("master_key_00")) }, 0, "no master_key_12"},
			{func(*nl80211.Card) { m.write(".switch/prod.keys", "<html>") }, exitFailure, "web page"},
		} {
			m.system = readyMachine(spareCard(stickName))
			c.edit(&m.system.Cards[0])
			m.start("doctor").ends(c.status, c.says)
			r := m.start("doctor", "--json").ends(c.status)
			if report := r.stdout.String(); len(r.objects("card")) != 1 || strings.Contains(report, "aabbcc") || strings.Contains(report, m.home) {
				t.Errorf("not safe to post: %s", report)
			}
		}
	})
}

func TestDoctorLive(t *testing.T) {
	onMachine(t, func(m *machine) {
		quirks := map[string]sim.Quirks{"mute": {NoEcho: true}, "rude": {NoAcknowledgements: true}}
		m.open = func(options nl80211.Options) (radio.Device, error) { return m.air.NewDevice(quirks[options.Card]), nil }
		m.system = readyMachine(spareCard("one"))
		m.start("doctor", "--live").ends(0, "injection: the driver reports", "skipped")
		m.start("doctor", "--live", "--via", "air:mute").ends(exitFailure, "none of the injected frames")
		m.start("doctor", "--live", "--via", "air:one,two").ends(0, "acknowledgements as host", "reception as guest")
		m.start("doctor", "--live", "--via", "air:one,rude").ends(exitFailure, "not acknowledged by this card")
		m.start("host", "--title", "mk8d")
		m.start("doctor", "--live").ends(0, "hears a console", "did not repeat its answers")
		m.start("doctor", "--live", "--via", "air:rude").ends(exitFailure, "acknowledgements: the peer's frames are not acknowledged")
	})
}

func TestOffLinuxTheAirGivesTheRecipe(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.noCard = nl80211.ErrNotLinux
		for _, args := range []string{"scan", "doctor", "bridge air ryuldn --title mk8d"} {
			m.start(strings.Fields(args)...).ends(exitFailure, "need Linux", "two machines", "ryuldn:0.0.0.0 --admit")
		}
	})
}

func TestCardWithAMonitorNeedsBothNames(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("scan", "--via", "air:one+").ends(exitUsage, "CARD+MONITOR")
		m.start("scan", "--via", "air:one+two").ends(exitFailure, "card: sim0+sim1")
	})
}
