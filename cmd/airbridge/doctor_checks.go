package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
)

// examination is one run of doctor.
type examination struct {
	app      *app
	flags    *mediumFlags
	via      endpoint
	channels []dot11.Channel
	machine  nl80211.Machine
	keyFile  string

	// show is given each result, whose texts have been through redact.
	show     func(event)
	redact   func(string) string
	problems int
}

func (a *app) newExamination(f *mediumFlags, show func(event)) (_ *examination, err error) {
	e := &examination{app: a, flags: f, keyFile: f.keyFile, show: show, redact: func(text string) string { return text }}
	if e.via, e.channels, err = f.check(); err != nil {
		return nil, err
	}
	if e.keyFile == "" {
		e.keyFile, _ = keys.Locate() // That there is none is a finding.
	}
	e.machine, err = a.survey()
	return e, err
}

func (e *examination) report(f finding) {
	if f.Status == statusProblem {
		e.problems++
	}
	f.Card, f.Detail, f.Fix = e.redact(f.Card), e.redact(f.Detail), e.redact(f.Fix)
	e.show(f)
}

// fault reports an error, with the fix that any command would give.
func (e *examination) fault(check, card string, status findingStatus, err error) {
	e.report(finding{check, card, status, err.Error(), remedyFor(err).fix})
}

// spare returns the cards that would be taken without being named.
func (e *examination) spare() []nl80211.Card {
	return slices.DeleteFunc(slices.Clone(e.machine.Cards), func(c nl80211.Card) bool { return c.Unfit != nil || c.InUse != nil || c.Locked })
}

func (e *examination) examine() {
	e.show(machineEvent{version(), runtime.GOOS + "/" + runtime.GOARCH, e.machine.Kernel})
	for _, c := range e.machine.Cards {
		e.show(newCardReport(&c, e.redact(c.Name)))
	}
	e.checkCards()
	e.checkKeys()
	if e.machine.Privileged {
		e.report(finding{Check: "privileges", Status: statusOK, Detail: "this process has CAP_NET_ADMIN and CAP_NET_RAW"})
	} else {
		e.report(finding{"privileges", "", statusProblem, "this process lacks CAP_NET_ADMIN or CAP_NET_RAW", fixPrivilege})
	}
	e.checkSwitches()
	e.checkCountry()
	e.checkDaemons()
}

func (e *examination) checkCards() {
	for _, c := range e.machine.Cards {
		switch {
		case c.Locked:
			e.report(finding{"use", c.Name, statusWarning, "another airbridge has it", "end that one, or use another card"})
		case c.Abandoned:
			e.report(finding{"use", c.Name, statusProblem, "an airbridge was killed before it gave this card back", "sudo airbridge doctor --restore"})
		case c.InUse != nil:
			e.report(finding{Check: "use", Card: c.Name, Status: statusOK, Detail: "left alone: " + c.InUse.Error()})
		}
	}
	const buy = "plug in a card from the list in docs/radio.md, such as an ALFA AWUS036ACHM"
	spare := e.spare()
	switch {
	case len(spare) > 0 && spare[0].Join.Verdict != nl80211.No:
		e.report(finding{Check: "card", Status: statusOK, Detail: spare[0].Name + " would be used"})
	case len(spare) > 0:
		e.report(finding{"card", "", statusProblem, spare[0].Name + " would be used, and cannot join a console", buy})
	case e.via.kind == viaAir && e.via.detail != "":
		e.report(finding{Check: "card", Status: statusWarning, Detail: "none is spare, so the named one will be taken from what it does now"})
	default:
		fix := buy
		if i := slices.IndexFunc(e.machine.Cards, func(c nl80211.Card) bool { return c.InUse != nil && c.Join.Verdict != nl80211.No }); i >= 0 {
			fix += "; or go online by cable, and give --via air:" + e.machine.Cards[i].Name
		}
		e.report(finding{"card", "", statusProblem, "there is no spare Wi-Fi card that can do the job", fix})
	}
}

func (e *examination) checkKeys() {
	set, err := (*keys.Set)(nil), keys.ErrNoKeys
	if e.keyFile != "" {
		set, err = keys.Load(e.keyFile)
	}
	if err != nil {
		e.fault("keys", "", statusProblem, err)
		return
	}
	_, older := set.For(ldn.Protocol1)
	_, newer := set.For(ldn.Protocol3)
	switch {
	case older != nil && newer != nil:
		e.fault("keys", "", statusProblem, older)
	case older != nil || newer != nil:
		e.fault("keys", "", statusWarning, cmp.Or(older, newer))
	default:
		e.report(finding{Check: "keys", Status: statusOK, Detail: e.keyFile + " has the entries for LDN protocols 1 and 3"})
	}
}

func (e *examination) checkSwitches() {
	blocked, spare := false, e.spare()
	for _, c := range e.machine.Cards {
		status := statusWarning
		if len(spare) > 0 && spare[0].Name == c.Name {
			status = statusProblem
		}
		if c.RFKill.Hard {
			e.report(finding{"rfkill", c.Name, status, radio.ErrBlocked.Error(), "turn on the machine's wireless switch, or enable Wi-Fi in its firmware"})
		}
		if c.RFKill.Soft {
			e.report(finding{"rfkill", c.Name, status, radio.ErrBlocked.Error(), "sudo rfkill unblock " + c.RFKill.Index})
		}
		blocked = blocked || c.RFKill.Hard || c.RFKill.Soft
	}
	if !blocked && e.machine.Cards != nil {
		e.report(finding{Check: "rfkill", Status: statusOK, Detail: "no radio is switched off"})
	}
}

func (e *examination) checkCountry() {
	for _, c := range e.spare() {
		f := finding{Check: "regulatory domain", Card: c.Name, Status: statusOK, Detail: e.machine.Country + " allows every channel of the card's that consoles use"}
		if barred := c.ListenOnly(air.Channels); len(barred) > 0 {
			f.Status, f.Detail = statusWarning, fmt.Sprintf("%s allows only listening on channels %v; games use 1, 6 and 11 unless they choose otherwise", e.machine.Country, barred)
			f.Fix = "if you need them and your country allows it, set its code for the whole machine: sudo iw reg set XX"
		}
		e.report(f)
	}
}

func (e *examination) checkDaemons() {
	spare := e.spare()
	for _, c := range spare {
		switch {
		case c.Unasked != nil:
			e.fault("daemons", c.Name, statusWarning, c.Unasked)
		case c.HeldBy != nil:
			e.report(finding{Check: "daemons", Card: c.Name, Status: statusOK, Detail: fmt.Sprintf("%v will be asked to release it, and to take it back", c.HeldBy)})
		case slices.Equal(e.machine.Daemons, []daemons.Name{daemons.Supplicant}):
			e.report(finding{Check: "daemons", Card: c.Name, Status: statusOK,
				Detail: "wpa_supplicant runs, and claims no hold on it over D-Bus; if it has one, it will wait while the card's interface is down"})
		case e.machine.Daemons != nil:
			e.report(finding{Check: "daemons", Card: c.Name, Status: statusOK, Detail: fmt.Sprintf("none of %v has it", e.machine.Daemons)})
		}
	}
	if e.machine.Daemons == nil {
		e.report(finding{Check: "daemons", Status: statusOK, Detail: "none of NetworkManager, wpa_supplicant and iwd runs"})
	}
}
