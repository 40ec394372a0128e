package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
)

// siteJSON is a site of a room. Our own has no path and no figures.
type siteJSON struct {
	Site      string      `json:"site"`
	Seats     int         `json:"seats"`
	BestHost  bool        `json:"best_host"`
	Path      tunnel.Path `json:"path,omitempty"`
	RoundTrip float64     `json:"round_trip_ms,omitempty"`
	Jitter    float64     `json:"jitter_ms,omitempty"`
	Loss      float64     `json:"loss"`
}

func describeSites(sites []room.Site) (list []siteJSON) {
	most := slices.MaxFunc(sites, func(a, b room.Site) int { return a.Seats - b.Seats }).Seats
	for _, s := range sites {
		list = append(list, siteJSON{s.ID.String(), s.Seats, s.Seats == most, s.Path, milliseconds(s.RoundTrip), milliseconds(s.Jitter), s.Loss})
	}
	return list
}

// whoIsThere returns what is told as soon as it changes.
func whoIsThere(sites []siteJSON) (text string) {
	for _, s := range sites {
		text += s.Site + string(s.Path)
	}
	return text
}

func siteLines(sites []siteJSON) []string {
	if len(sites) < 2 {
		return slices.Repeat([]string{"  no other site is in the room yet"}, len(sites))
	}
	rows, best := [][]string{{"", "SITE", "SEATS", "PATH", "ROUND TRIP", "JITTER", "LOSS"}}, []string{}
	for _, s := range sites {
		row := []string{"", s.Site, strconv.Itoa(s.Seats), "(here)"}
		if s.Path != "" {
			row = append(row[:3], string(s.Path), "?", "?", "?")
		}
		if s.RoundTrip != 0 {
			row = append(row[:4], fmt.Sprintf("%.1f ms", s.RoundTrip), fmt.Sprintf("%.1f ms", s.Jitter), fmt.Sprintf("%.0f%%", s.Loss*100))
		}
		if rows = append(rows, row); s.BestHost {
			best = append(best, s.Site)
		}
	}
	advice := "any site can host"
	if len(best) < len(sites) {
		advice = "site " + strings.Join(best, " or ") + " had best host"
	}
	seats := slices.MaxFunc(sites, func(a, b siteJSON) int { return a.Seats - b.Seats }).Seats
	return append(tabulate(rows), fmt.Sprintf("  %s: it seats %d from elsewhere", advice, seats))
}
