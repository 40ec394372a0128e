package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"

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
	// meanings has one for each message.
	meanings []dissect.Meaning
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
		meaning = newBrowseJSON(e.Datagram).String()
	default:
		meaning = excerpt(e.Payload, e.excerpt)
	}
	if e.Err != nil {
		meaning += ", not decoded: " + e.Err.Error()
	}
	return route + meaning
}

func (e *udpEvent) details() (lines []string) {
	for i, m := range e.messages {
		name := cmp.Or(e.Header.Format.ProtocolName(m.Protocol), "unknown")
		lines = append(lines, fmt.Sprintf("  %s (%#02x) port %d: %s", name, m.Protocol, m.Port, excerpt(m.Payload, e.excerpt)))
		lines = append(lines, meaningLines(&e.meanings[i], e.excerpt)...)
	}
	return lines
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
	case e.Header != nil:
		b = e.appendPia(b)
	case e.Request != nil, e.Reply != nil:
		b = appendValue(append(b, `,"browse":`...), newBrowseJSON(e.Datagram))
	}
	if e.Err != nil {
		b = appendValue(append(b, `,"error":`...), e.Err.Error())
	}
	return b
}

// appendPia adds "pia", or for a packet that stayed closed "pia_header".
func (e *udpEvent) appendPia(b []byte) []byte {
	number := func(key string, value uint32) { b = strconv.AppendUint(append(b, key...), uint64(value), 10) }
	id := func(key string, value uint64) {
		if value != 0 {
			var digits [8]byte
			binary.BigEndian.PutUint64(digits[:], value)
			b = append(appendHex(append(b, key...), digits[:]), '"')
		}
	}
	h, key := e.Header, `,"pia":{"format":"`
	if e.Pia == nil {
		key = `,"pia_header":{"format":"`
	}
	b = append(append(b, key...), h.Format.String()...)
	number(`","packet_id":`, uint32(h.PacketID))
	if h.Format >= packet.V9 {
		number(`,"source_id":`, h.Source)
		number(`,"destination_id":`, h.Destination)
	}
	if e.Pia == nil {
		return append(b, '}')
	}
	if footer := e.Pia.Footer; len(footer) > 0 {
		number(`,"footer":[`, uint32(footer[0]))
		for _, recipient := range footer[1:] {
			number(",", uint32(recipient))
		}
		b = append(b, ']')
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
		id(`,"source":"`, m.Source)
		id(`,"destination":"`, m.Destination)
		b = append(appendHex(append(b, `,"payload":"`...), m.Payload), '"')
		b = append(appendMeaning(b, &e.meanings[i]), '}')
	}
	return append(b, "]}"...)
}
