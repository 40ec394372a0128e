package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/nl80211"
)

type findingStatus string

const (
	statusOK findingStatus = "ok"
	// A warning may get in the way, and a problem will.
	statusWarning findingStatus = "warning"
	statusProblem findingStatus = "problem"
	statusSkipped findingStatus = "skipped"
)

// finding is the outcome of one of doctor's checks.
type finding struct {
	Check  string        `json:"check"`
	Card   string        `json:"card,omitempty"`
	Status findingStatus `json:"status"`
	Detail string        `json:"detail"`
	Fix    string        `json:"fix,omitempty"`
}

func (finding) kind() string { return "finding" }

func (f finding) text() string {
	return fmt.Sprintf("%-8s %s: %s", f.Status, strings.TrimSpace(f.Card+" "+f.Check), f.Detail)
}

func (f finding) details() []string { return fixLines(f.Fix) }

func fixLines(fix string) []string {
	if fix == "" {
		return nil
	}
	return []string{"  fix: " + fix}
}

type machineEvent struct {
	Version string `json:"version"`
	System  string `json:"system"`
	Kernel  string `json:"kernel"`
}

func (machineEvent) kind() string { return "machine" }

func (e machineEvent) text() string {
	return fmt.Sprintf("airbridge %s, on %s %s", e.Version, e.System, e.Kernel)
}

// cardReport says what a card can do.
type cardReport struct {
	Name     string          `json:"card"`
	Driver   string          `json:"driver"`
	Strategy radio.Strategy  `json:"strategy"`
	Scan     nl80211.Ability `json:"scan"`
	Capture  nl80211.Ability `json:"capture"`
	Join     nl80211.Ability `json:"join"`
	Host     nl80211.Ability `json:"host"`
	// RemoteSeats is how many players it can seat in a console's game, and Guests how many consoles in theirs.
	RemoteSeats int            `json:"remote_seats"`
	Guests      int            `json:"guests"`
	HeldBy      []daemons.Name `json:"held_by,omitempty"`
	Advice      string         `json:"advice,omitempty"`
}

func newCardReport(c *nl80211.Card, name string) cardReport {
	r := cardReport{
		Name: name, Driver: cmp.Or(c.Driver, "unknown driver"), Strategy: c.Strategy,
		Scan: c.Scan, Capture: c.Scan, Join: c.Join, Host: c.Host, HeldBy: c.HeldBy, Advice: c.Advice,
	}
	if c.Join.Verdict != nl80211.No {
		r.RemoteSeats = 1
	}
	if c.Host.Verdict != nl80211.No {
		r.Guests = min(c.Stations, ldn.MaxMembers-1)
	}
	return r
}

func (cardReport) kind() string { return "card" }

func (r cardReport) text() string { return fmt.Sprintf("%s (%s, %s)", r.Name, r.Driver, r.Strategy) }

func (r cardReport) details() []string {
	row := func(what string, a nl80211.Ability) []string {
		return []string{"", what, string(a.Verdict), a.Evidence}
	}
	rows := [][]string{row("scan", r.Scan), row("capture", r.Capture), row("join", r.Join), row("host", r.Host), {
		"", "remote seats", fmt.Sprint(r.RemoteSeats), "in a console's game each remote player needs a card, which acknowledges one address",
	}, {"", "guests", fmt.Sprint(r.Guests), "consoles in a game that is hosted elsewhere"}}
	if r.Advice != "" {
		rows = append(rows, []string{"", "advice", "", r.Advice})
	}
	return tabulate(rows)
}

// postable returns a function that takes out of a text what would identify its writer: the names of cards, players and
// folders, and MAC addresses, which udev also puts in the names of USB cards.
func (e *examination) postable() func(string) string {
	home, _ := userfile.Dirs()
	var paths []string
	for _, path := range []string{e.keyFile, home} {
		if len(path) > 1 {
			paths = append(paths, path, "PATH")
		}
	}
	replacePaths := strings.NewReplacer(paths...).Replace
	private := regexp.MustCompile(`(?i)(hosted by|called) "(\\.|[^"\\])*"|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|wlx[0-9a-f]{12}`)
	word := regexp.MustCompile(`[^\s,:;+()"']+`)
	return func(text string) string {
		return private.ReplaceAllString(word.ReplaceAllStringFunc(replacePaths(text), func(word string) string {
			if i := slices.IndexFunc(e.machine.Cards, func(c nl80211.Card) bool { return c.Name == word }); i >= 0 {
				return fmt.Sprint("card", i+1)
			}
			return word
		}), "[removed]")
	}
}
