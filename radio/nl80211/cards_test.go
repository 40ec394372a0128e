package nl80211

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

func fullCard(driver string, i netInterface) card {
	return card{phyName: "phy-" + i.name, driver: driver, interfaces: []netInterface{i}, monitor: true, station: true, ap: true, ht: true, softMAC: true}
}

func TestChoose(t *testing.T) {
	uplink := fullCard("mt76x2u", netInterface{name: "uplink", defaultRoute: true, address: dot11.MAC{2, 0, 0, 0, 0, 1}})
	hotspot := fullCard("mt76x2u", netInterface{name: "hotspot", connected: true})
	intel := fullCard("iwlwifi", netInterface{name: "intel", up: true})
	alfa := fullCard("mt76x0u", netInterface{name: "alfa"})
	locked := fullCard("mt76x0u", netInterface{name: "locked"})
	vendor := fullCard("rtl88x2bu", netInterface{name: "vendor"})
	pi := fullCard("brcmfmac", netInterface{name: "pi"})
	pi.softMAC = false
	old := fullCard("rtl8187", netInterface{name: "old"})
	old.ht = false
	for _, c := range []struct {
		name          string
		cards         []card
		options       Options
		taken, reason string
	}{
		{"none", nil, Options{}, "", "has none"},
		{"the best that is free", []card{uplink, hotspot, intel, locked, alfa}, Options{}, "alfa", ""},
		{"only the uplink", []card{uplink}, Options{}, "", "default route"},
		{"only a connected card", []card{hotspot}, Options{}, "", "connected"},
		{"the uplink by name", []card{alfa, uplink}, Options{Card: "uplink"}, "uplink", ""},
		{"the uplink by name, if it is spare", []card{uplink}, Options{Card: "uplink", SpareOnly: true}, "", "default route"},
		{"an uplink that a killed process left", []card{fullCard("ath9k", netInterface{loan: &loan{Uplink: true}})}, Options{}, "", "connected"},
		{"by address", []card{alfa, uplink}, Options{Card: "02:00:00:00:00:01"}, "uplink", ""},
		{"by phy", []card{alfa, intel}, Options{Card: "phy-intel"}, "intel", ""},
		{"a wrong name", []card{alfa}, Options{Card: "wlan9"}, "", "there is alfa"},
		{"a driver that hangs, by name", []card{vendor}, Options{Card: "vendor"}, "", "hang"},
		{"a driver that hangs, never by default", []card{vendor}, Options{UnsafeDriver: true}, "", "hang"},
		{"a driver that hangs, insisted on", []card{vendor}, Options{Card: "vendor", UnsafeDriver: true}, "vendor", ""},
		{"no injection", []card{pi}, Options{}, "", "mac80211"},
		{"one that scans before one without 802.11n", []card{old, intel}, Options{}, "intel", ""},
		{"no 802.11n", []card{old}, Options{Card: "old"}, "", "802.11n"},
		{"held by another process", []card{locked}, Options{}, "", "busy"},
	} {
		var taken string
		err := choose(slices.Clone(c.cards), c.options, func(offered *card) error {
			if offered.name() == "locked" {
				return errLocked
			}
			taken = offered.name()
			return nil
		})
		if taken != c.taken || c.reason == "" && err != nil ||
			c.reason != "" && (!errors.Is(err, radio.ErrNoCard) || !strings.Contains(err.Error(), c.reason)) {
			t.Errorf("%s: took %q, %v", c.name, taken, err)
		}
	}
}

func TestDriversThatHang(t *testing.T) {
	hanging := []string{"8188eu", "r8188eu", "88x2bu", "rtl88x2bu", "88XXau", "rtl88XXau", "rtl8812au", "rtl8821cu", "rtl8188eus"}
	for _, name := range append([]string{"rtl8xxxu", "rtl8192cu", "rtl8187", "rtw_8822bu", "rtw88_8822bu", "rtw89_8851bu", "mt7921u", ""}, hanging...) {
		if got := driverNamed(name).hangs; got != slices.Contains(hanging, name) {
			t.Errorf("%q hangs: %v", name, got)
		}
	}
}

func TestRawIsForCardsWithNoOtherWay(t *testing.T) {
	c := fullCard("mt7601u", netInterface{})
	c.activeMonitor = true
	if got := c.info().Strategy; got != radio.Anchored {
		t.Errorf("with a kernel AP: %s", got)
	}
	if c.ap = false; c.info().Strategy != radio.Raw {
		t.Error("with no kernel AP, the strategy should be raw")
	}
}

func TestAbilities(t *testing.T) {
	for _, c := range []struct {
		driver string
		edit   func(*card)
		want   [3]Verdict
	}{
		{"mt76x0u", func(*card) {}, [3]Verdict{Yes, Yes, Yes}},
		{"rtw89_8851bu", func(*card) {}, [3]Verdict{Yes, Yes, Doubtful}},
		{"iwlwifi", func(*card) {}, [3]Verdict{Yes, No, No}},
		{"ath9k", func(*card) {}, [3]Verdict{Yes, Unproven, Unproven}},
		{"rtw88_8723ds", func(c *card) { c.ap = false }, [3]Verdict{Yes, Yes, No}},
		{"mt7601u", func(c *card) { c.ap, c.activeMonitor = false, true }, [3]Verdict{Yes, Unproven, Unproven}},
		{"rtl8187", func(c *card) { c.ht = false }, [3]Verdict{No, No, No}},
		{"brcmfmac", func(c *card) { c.softMAC = false }, [3]Verdict{No, No, No}},
		{"88x2bu", func(*card) {}, [3]Verdict{No, No, No}},
	} {
		card := fullCard(c.driver, netInterface{})
		c.edit(&card)
		if d := card.describe(); [3]Verdict{d.Scan.Verdict, d.Join.Verdict, d.Host.Verdict} != c.want || d.Join.Evidence == "" || d.Host.Evidence == "" {
			t.Errorf("%s: %+v", c.driver, d)
		}
	}
}
