package main

import (
	"fmt"
	"net/netip"

	"airbridge/pia/dissect"
)

// browseJSON is a browse request or reply of LAN mode.
type browseJSON struct {
	Kind string `json:"kind"`
	// GameMode is Pia 5's, and MatchmakeKey Pia 6's.
	GameMode     *uint32 `json:"game_mode,omitempty"`
	MatchmakeKey string  `json:"matchmake_key,omitempty"`

	NetworkID string         `json:"network_id,omitempty"`
	Host      netip.AddrPort `json:"host,omitzero"`
	Players   uint16         `json:"players,omitempty"`
	Limit     uint16         `json:"max_players,omitempty"`
	Names     []string       `json:"names,omitempty"`
	AppData   hexBytes       `json:"application_data,omitempty"`
}

func newBrowseJSON(d *dissect.Datagram) browseJSON {
	digits := func(value uint64) string { return fmt.Sprintf("%016x", value) }
	switch {
	case d.Request != nil && d.Request.Search5 != nil:
		return browseJSON{Kind: "request", GameMode: &d.Request.Search5.GameMode}
	case d.Request != nil:
		return browseJSON{Kind: "request", MatchmakeKey: digits(d.Request.Search6.MatchmakeKey)}
	case d.Reply.Session6 != nil:
		s := d.Reply.Session6
		return browseJSON{"reply", nil, digits(s.MatchmakeKey), digits(s.NetworkID), s.Host, s.Stations, s.StationLimit, []string{s.Header.Name.String()}, s.AppData}
	}
	s := d.Reply.Session5
	b := browseJSON{"reply", &s.GameMode, "", fmt.Sprintf("%08x", s.NetworkID), s.Host, s.Participants, s.MaxParticipants, nil, s.AppData}
	for _, station := range s.Stations {
		b.Names = append(b.Names, station.Name.String())
	}
	return b
}

func (b browseJSON) String() string {
	text := fmt.Sprintf("browse %s for matchmake key %s", b.Kind, b.MatchmakeKey)
	if b.GameMode != nil {
		text = fmt.Sprintf("browse %s for game mode %d", b.Kind, *b.GameMode)
	}
	if b.NetworkID != "" {
		text += fmt.Sprintf(": session %s at %s, %d of %d players: %q", b.NetworkID, b.Host, b.Players, b.Limit, b.Names)
	}
	return text
}
