package nl80211

import (
	"cmp"
	"maps"
	"slices"

	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/dot11"
)

// Machine is what decides whether the air will work here.
type Machine struct {
	Kernel string
	// Privileged says that this process has CAP_NET_ADMIN and CAP_NET_RAW.
	Privileged bool
	// Country is the regulatory domain: two letters, or 00 for the world's.
	Country string
	// Daemons are the network daemons that run.
	Daemons []daemons.Name
	// Cards are in the order in which they would be taken.
	Cards []Card
}

// Card is what is known of a card without using it.
type Card struct {
	radio.Info
	// Scan holds for capturing too.
	Scan, Join, Host Ability
	// Stations is the most that can associate with it.
	Stations int
	// Advice is particular to the driver.
	Advice string
	// Unfit says why it is never taken, and InUse why it is not taken unless it is named.
	Unfit, InUse error
	// Locked says that a running airbridge has it, and Abandoned that a killed one has not given it back.
	Locked, Abandoned bool
	RFKill            RFKill
	// HeldBy are the daemons that would be asked to release it. Unasked names those that would not say.
	HeldBy  []daemons.Name
	Unasked error
}

// RFKill is the state of a card's radio switch.
type RFKill struct {
	// Index is what the rfkill command calls it.
	Index      string
	Soft, Hard bool
}

// Verdict says whether a card can do something.
type Verdict string

// The verdicts.
const (
	Yes      Verdict = "yes"
	Unproven Verdict = "unproven"
	Doubtful Verdict = "doubtful"
	No       Verdict = "no"
)

// Ability is a verdict, and what it rests on.
type Ability struct {
	Verdict  Verdict `json:"verdict"`
	Evidence string  `json:"evidence"`
}

// Survey looks at the machine. It needs no privilege, and changes nothing.
func Survey() (Machine, error) { return survey() }

// Restore gives back the cards that a killed process left, as Open also does, and returns their names.
func Restore() ([]string, error) { return restore() }

// ListenOnly returns those of some channels on which the card can hear but may not transmit.
func (c *Card) ListenOnly(channels []dot11.Channel) []dot11.Channel {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Channels)), func(channel dot11.Channel) bool {
		return c.Channels[channel] || !slices.Contains(channels, channel)
	})
}

// describe says what the card's features and its driver's record allow.
func (c *card) describe() Card {
	d := driverNamed(c.driver)
	out := Card{Info: c.info(), Stations: cmp.Or(d.stations, radio.MaxStations), Advice: d.advice, Unfit: c.unfit(Options{}), InUse: c.inUse()}
	if out.Unfit != nil {
		out.Scan = Ability{No, out.Unfit.Error()}
		out.Join, out.Host = out.Scan, out.Scan
		return out
	}
	role := func(hasMode bool, mode string, reported Ability) Ability {
		switch {
		case out.Strategy == radio.Raw:
			return Ability{Unproven, "it would use an active monitor, which nobody has reported with a console"}
		case !hasMode:
			return Ability{No, "it has no " + mode + " mode, and no working active monitor"}
		}
		return cmp.Or(reported, Ability{Unproven, "it has " + mode + " mode beside a monitor; nobody has reported it with a console"})
	}
	out.Scan = Ability{Yes, "it has monitor mode and 802.11n"}
	out.Join, out.Host = role(c.station, "station", d.join), role(c.ap, "access point", d.host)
	return out
}
