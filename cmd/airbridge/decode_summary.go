package main

import (
	"cmp"
	"fmt"
	"slices"

	"airbridge/ldn/sniff"
)

// maxReasons bounds the reasons that are told apart, and the title entries that are kept.
const maxReasons = 64

// undecoded is one reason why frames were not decoded.
type undecoded struct {
	Layer  string `json:"layer"`
	Reason string `json:"reason"`
	Fix    string `json:"fix,omitempty"`
	Frames int    `json:"frames"`
	First  int    `json:"first_frame,omitempty"`
}

func (undecoded) kind() string   { return "undecoded" }
func (u undecoded) text() string { return fmt.Sprintf("not decoded, at %s: %s", u.Layer, u.Reason) }

// decodeSummary counts a capture. The first group is of all of it, the second of what the filters show.
type decodeSummary struct {
	Frames     int  `json:"frames"`
	Networks   int  `json:"networks"`
	Duplicates int  `json:"duplicates"`
	Missed     int  `json:"missed"`
	CutOff     bool `json:"cut_off"`

	Datagrams int          `json:"datagrams"`
	Pia       int          `json:"pia_packets"`
	Other     int          `json:"other_packets"`
	Undecoded []*undecoded `json:"undecoded"`
	Hint      string       `json:"hint,omitempty"`
}

func (s *decodeSummary) count(why error, at *sniff.Origin) *undecoded {
	text := why.Error()
	hasText := func(u *undecoded) bool { return u.Reason == text }
	i := slices.IndexFunc(s.Undecoded, hasText)
	if i < 0 && len(s.Undecoded) >= maxReasons {
		text = "other faults"
		i = slices.IndexFunc(s.Undecoded, hasText)
	}
	if i < 0 {
		r := remedyFor(why)
		i, s.Undecoded = len(s.Undecoded), append(s.Undecoded, &undecoded{cmp.Or(r.stage, "parsing"), text, r.fix, 0, at.Number})
	}
	s.Undecoded[i].Frames++
	return s.Undecoded[i]
}

func (s *decodeSummary) finish(stats sniff.Stats, cutOff bool) {
	s.Frames, s.Networks, s.Duplicates, s.Missed, s.CutOff = stats.Packets, stats.Networks, stats.Duplicates, stats.Missed, cutOff
	s.Undecoded = append([]*undecoded{}, s.Undecoded...)
	switch {
	case s.Datagrams > 0, slices.ContainsFunc(s.Undecoded, func(u *undecoded) bool { return u.Layer == "capture" || u.Layer == "IP" }):
	case stats.Packets == 0:
		s.Hint = "the capture has no packets"
	case stats.Radio == 0 && s.Other > 0:
		s.Hint = "the capture has no 802.11 frames and no UDP; local wireless must be captured on a monitor interface"
	case stats.Radio > 0 && stats.Networks == 0:
		s.Hint = "the capture has no LDN advertisement; it needs an 802.11n card on the console's channel, and no BSSID filter"
	case stats.Hops > 2:
		s.Hint = fmt.Sprintf("the card changed channel %d times; if a game was running, keep the card on its channel", stats.Hops)
	}
}

func (decodeSummary) kind() string { return "summary" }

func (s decodeSummary) text() string {
	return fmt.Sprintf("frames: %d, networks: %d, datagrams: %d, opened as Pia: %d, duplicates: %d, missed by the card: about %d",
		s.Frames, s.Networks, s.Datagrams, s.Pia, s.Duplicates, s.Missed)
}

func (s decodeSummary) details() (lines []string) {
	for _, u := range s.Undecoded {
		count := fmt.Sprint(u.Frames)
		if u.First != 0 {
			count += fmt.Sprint(", from frame ", u.First)
		}
		lines = append(lines, fmt.Sprintf("%s (%s)", u.text(), count))
		lines = append(lines, fixLines(u.Fix)...)
	}
	return append(lines, s.Hint)
}
