package main

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"airbridge/pia/dissect"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
)

// lanSessionEvent is a session in LAN mode: on first sight, after a change, or when it is gone.
type lanSessionEvent struct {
	NetworkID    string         `json:"network_id"`
	Host         netip.AddrPort `json:"host"`
	GameMode     *uint32        `json:"game_mode,omitempty"`
	MatchmakeKey string         `json:"matchmake_key,omitempty"`
	Players      uint16         `json:"participant_count"`
	Limit        uint16         `json:"max_participants"`
	Names        []string       `json:"names"`
	AppData      hexBytes       `json:"application_data"`
	Title        string         `json:"title"`
	State        string         `json:"state"`
	Attributes   []uint32       `json:"attributes,omitempty"`
	sighting     lan.Sighting
}

const stateOpen = "open"

func newLANSessionEvent(s lan.Sighting) lanSessionEvent {
	reply := &packet.BrowseReply{Session5: s.Session5, Session6: s.Session6}
	b := newBrowseJSON(&dissect.Datagram{Reply: reply})
	e := lanSessionEvent{b.NetworkID, b.Host, b.GameMode, b.MatchmakeKey, b.Players, b.Limit, append([]string{}, b.Names...), b.AppData, s.Title.Key, stateOpen, nil, s}
	switch {
	case s.Gone:
		e.State = "gone"
	case s.Session5 != nil && !s.Session5.Opened, s.Session6 != nil && !s.Session6.Opened:
		e.State = "closed"
	case e.Players >= e.Limit:
		e.State = "full"
	case s.Session6 != nil:
		e.State = "open, but not to airbridge"
	}
	if s.Session5 != nil {
		e.Attributes = s.Session5.Attributes[:]
	}
	return e
}

func (e lanSessionEvent) kind() string {
	if e.sighting.Gone {
		return "lan_session_gone"
	}
	return "lan_session"
}

func (e lanSessionEvent) hostName() string { return append(slices.Clip(e.Names), "")[0] }
func (e lanSessionEvent) willDo() bool     { return e.State == stateOpen }

func (e lanSessionEvent) text() string {
	return fmt.Sprintf("%s  %s, hosted by %q at %s, %d of %d players: %s", e.NetworkID, e.sighting.Title.Name, e.hostName(), e.Host, e.Players, e.Limit, e.State)
}

func (e lanSessionEvent) row() []string {
	return []string{e.NetworkID, e.sighting.Title.Name, e.hostName(), fmt.Sprintf("%d/%d", e.Players, e.Limit), e.Host.String(), e.State}
}

// matches reports whether the NETWORK argument can mean the session.
func (e lanSessionEvent) matches(name string) bool {
	return strings.HasPrefix(e.NetworkID, strings.ToLower(name)) ||
		slices.ContainsFunc([]string{e.hostName(), e.Title, e.Host.String(), e.Host.Addr().String()}, func(s string) bool { return strings.EqualFold(s, name) })
}
