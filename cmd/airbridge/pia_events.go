package main

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/message"
)

type stationJSON struct {
	Station  pia.Index      `json:"station"`
	Host     bool           `json:"host"`
	Name     string         `json:"name"`
	Address  netip.AddrPort `json:"address"`
	Constant string         `json:"constant_id"`
	Variable uint32         `json:"variable_id"`
	RTT      float64        `json:"rtt_ms,omitempty"`
}

func newStationJSON(s pia.Station) stationJSON {
	return stationJSON{s.Index, s.Host, s.Name, s.Address, fmt.Sprintf("%016x", s.ID.Constant), s.ID.Variable, float64(s.RoundTrip) / float64(time.Millisecond)}
}

func (s stationJSON) String() string {
	return fmt.Sprintf("%q, station %d at %s", s.Name, s.Station, s.Address)
}

// piaSeatedEvent says that we are in a Pia session, and that standard input is obeyed.
type piaSeatedEvent struct {
	stationJSON
	Title    string   `json:"title"`
	Family   uint8    `json:"family"`
	GameData hexBytes `json:"game_data"`
}

func (piaSeatedEvent) kind() string   { return "pia_seated" }
func (e piaSeatedEvent) text() string { return "in the Pia session as " + e.String() }

// stationEvent says that a station has joined or has left.
type stationEvent struct {
	stationJSON
	Reason string `json:"reason,omitempty"`
	change string
}

func (e stationEvent) kind() string { return "station_" + e.change }

func (e stationEvent) text() string {
	return strings.TrimSuffix(fmt.Sprintf("%s the Pia session: %s: %s", e.change, e.String(), e.Reason), ": ")
}

// channelJSON is where a message has come.
type channelJSON struct {
	From     pia.Index        `json:"from"`
	Protocol uint16           `json:"protocol"`
	Name     message.Protocol `json:"name"`
	Port     uint8            `json:"port"`
	Transfer *uint8           `json:"transfer,omitempty"`
}

type messageEvent struct {
	channelJSON
	Payload hexBytes `json:"payload"`
}

func (messageEvent) kind() string { return "message" }

func (e messageEvent) text() string {
	return fmt.Sprintf("from station %d, %s, port %d: %s", e.From, e.Name, e.Port, excerpt(e.Payload, defaultExcerpt))
}

// postEvent says that a wait for a stream's block has been posted or cancelled.
type postEvent struct {
	channelJSON
	Capacity int `json:"capacity"`
	change   string
}

func (e postEvent) kind() string { return "stream_" + e.change }
func (postEvent) text() string   { return "" }

func newSessionEvent(e pia.Event, title titles.Title) event {
	switch {
	case e.Kind == pia.Joined:
		return stationEvent{newStationJSON(e.Station), "", "joined"}
	case e.Kind == pia.Left && e.Err == nil:
		return stationEvent{newStationJSON(e.Station), "", "left"}
	case e.Kind == pia.Left:
		return stationEvent{newStationJSON(e.Station), e.Err.Error(), "left"}
	}
	m := &e.Message
	id, _ := pia.Dialect(title.Pia).ID(m.Protocol) // It has come under that number.
	channel := channelJSON{m.Station, id, m.Protocol, m.Port, nil}
	if m.Protocol == message.Stream {
		channel.Transfer = &m.Transfer
	}
	switch e.Kind {
	case pia.Posted:
		return postEvent{channel, e.Capacity, "posted"}
	case pia.Cancelled:
		return postEvent{channel, e.Capacity, "cancelled"}
	}
	return messageEvent{channel, m.Payload}
}

type handedOverEvent struct {
	Reason string `json:"reason"`
}

func (handedOverEvent) kind() string   { return "handed_over" }
func (e handedOverEvent) text() string { return e.Reason + "; hosting a network for it to join" }

// piaSummaryEvent ends a Pia session.
type piaSummaryEvent struct {
	Resent      uint64              `json:"resent"`
	Drops       map[pia.Drop]uint64 `json:"drops"`
	Undelivered bool                `json:"undelivered"`
}

func (piaSummaryEvent) kind() string { return "pia_summary" }

func (e piaSummaryEvent) text() string {
	parts := []string{fmt.Sprintf("out of the Pia session; segments sent again: %d", e.Resent)}
	for _, reason := range slices.Sorted(maps.Keys(e.Drops)) {
		parts = append(parts, fmt.Sprintf("dropped, %s: %d", reason, e.Drops[reason]))
	}
	return strings.Join(parts, "; ")
}

// answerEvent answers a line of standard input, or its end.
type answerEvent struct {
	Line     int           `json:"line"`
	Error    string        `json:"error,omitempty"`
	Stations []stationJSON `json:"stations,omitempty"`
	Clock    *int64        `json:"clock_ms,omitempty"`
	answer   string
}

func (e answerEvent) kind() string { return e.answer }
func (answerEvent) text() string   { return "" }
