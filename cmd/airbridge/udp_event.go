package main

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"airbridge/ldn"
	"airbridge/pia/dissect"
	"airbridge/pia/packet"
)

// defaultExcerpt is how many bytes of a payload a line of text shows.
const defaultExcerpt = 32

// udpEvent is a datagram, and what it means.
type udpEvent struct {
	*dissect.Datagram
	// messages are those of the Pia packet that are to be shown.
	messages []packet.Message
	// network is nil where there is only one, or none.
	network *ldn.Network
	excerpt int
}

func plainUDP(d ldn.Datagram) *udpEvent {
	return &udpEvent{Datagram: &dissect.Datagram{Datagram: d}, excerpt: defaultExcerpt}
}

func (*udpEvent) kind() string { return "udp" }

func (e *udpEvent) text() string {
	route := fmt.Sprintf("%s > %s: ", e.Source, e.Destination)
	var meaning string
	switch {
	case e.Header != nil:
		meaning = fmt.Sprintf("Pia %v, packet %d, %d bytes", e.Header.Format, e.Header.PacketID, len(e.Payload))
	case e.Request != nil, e.Reply != nil:
		meaning = e.browse()
	default:
		meaning = excerpt(e.Payload, e.excerpt)
	}
	if e.Err != nil {
		meaning += ", not decoded: " + e.Err.Error()
	}
	return route + meaning
}

func (e *udpEvent) details() (lines []string) {
	for _, m := range e.messages {
		name := cmp.Or(e.Header.Format.ProtocolName(m.Protocol), "unknown")
		lines = append(lines, fmt.Sprintf("  %s (%#02x) port %d: %s", name, m.Protocol, m.Port, excerpt(m.Payload, e.excerpt)))
	}
	return lines
}

func (e *udpEvent) browse() string {
	switch {
	case e.Request != nil && e.Request.Search5 != nil:
		return fmt.Sprintf("browse request for game mode %d", e.Request.Search5.GameMode)
	case e.Request != nil:
		return fmt.Sprintf("browse request for matchmake key %016x", e.Request.Search6.MatchmakeKey)
	case e.Reply.Session6 != nil:
		s := e.Reply.Session6
		return fmt.Sprintf("browse reply: session %016x at %s, %d of %d players, hosted by %q", s.NetworkID, s.Host, s.Stations, s.StationLimit, s.Header.Name)
	}
	s := e.Reply.Session5
	var names []string
	for _, station := range s.Stations {
		names = append(names, strconv.Quote(station.Name.String()))
	}
	return fmt.Sprintf("browse reply: session %08x at %s, game mode %d, %d of %d players: %s",
		s.NetworkID, s.Host, s.GameMode, s.Participants, s.MaxParticipants, strings.Join(names, ", "))
}

// excerpt shows the start of a payload, as text if it is plain text.
func excerpt(payload []byte, most int) string {
	start, more := payload[:min(len(payload), most)], ""
	if len(start) < len(payload) {
		more = fmt.Sprintf("... (%d bytes)", len(payload))
	}
	if bytes.ContainsFunc(payload, func(r rune) bool { return r < ' ' || r > '~' }) {
		return hex.EncodeToString(start) + more
	}
	return strconv.Quote(string(start)) + more
}

func (e *udpEvent) appendFields(b []byte) []byte {
	if e.network != nil {
		b = append(appendHex(append(b, `"session_id":"`...), e.network.ID.Session[:]), `",`...)
	}
	b = e.Source.AppendTo(append(b, `"src":"`...))
	b = e.Destination.AppendTo(append(b, `","dst":"`...))
	b = append(appendHex(append(b, `","payload":"`...), e.Payload), '"')
	switch {
	case e.Pia != nil:
		b = e.appendPia(b)
	case e.Request != nil:
		b = append(b, `,"browse":"request"`...)
	case e.Reply != nil:
		b = append(b, `,"browse":"reply"`...)
	}
	if e.Err != nil {
		b = strconv.AppendQuoteToASCII(append(b, `,"error":`...), e.Err.Error()) // Our errors are printable ASCII, which Go quotes as JSON does.
	}
	return b
}

func (e *udpEvent) appendPia(b []byte) []byte {
	number := func(key string, value uint32) { b = strconv.AppendUint(append(b, key...), uint64(value), 10) }
	h := e.Header
	b = append(append(b, `,"pia":{"format":"`...), h.Format.String()...)
	number(`","packet_id":`, uint32(h.PacketID))
	if h.Format >= packet.V9 {
		number(`,"source_id":`, h.Source)
		number(`,"destination_id":`, h.Destination)
	}
	b = append(b, `,"messages":[`...)
	for i, m := range e.messages {
		if i > 0 {
			b = append(b, ',')
		}
		number(`{"protocol":`, uint32(m.Protocol))
		if name := h.Format.ProtocolName(m.Protocol); name != "" {
			b = append(append(append(b, `,"name":"`...), name...), '"')
		}
		number(`,"port":`, m.Port)
		number(`,"flags":`, uint32(m.Flags))
		b = append(appendHex(append(b, `,"payload":"`...), m.Payload), `"}`...)
	}
	return append(b, "]}"...)
}
