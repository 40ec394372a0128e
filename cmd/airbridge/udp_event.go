package main

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	"airbridge/ldn"
	"airbridge/pia/dissect"
	"airbridge/pia/fasthex"
	"airbridge/pia/packet"
)

const (
	// defaultExcerpt is how many bytes of a payload a line of text shows.
	defaultExcerpt = 32
	// lineSize holds most lines. They are built without fmt, as a capture has millions.
	lineSize = 256
)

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
	line := append(e.Source.AppendTo(make([]byte, 0, lineSize)), " > "...)
	line = append(e.Destination.AppendTo(line), ": "...)
	switch {
	case e.Header != nil:
		line = append(append(line, "Pia "...), e.Header.Format.String()...)
		line = strconv.AppendUint(append(line, ", packet "...), uint64(e.Header.PacketID), 10)
		line = append(strconv.AppendInt(append(line, ", "...), int64(len(e.Payload)), 10), " bytes"...)
	case e.Request != nil, e.Reply != nil:
		line = append(line, newBrowseJSON(e.Datagram).String()...)
	default:
		line = appendExcerpt(line, e.Payload, e.excerpt)
	}
	if e.Err != nil {
		line = append(append(line, ", not decoded: "...), e.Err.Error()...)
	}
	return string(line)
}

func (e *udpEvent) details() []string {
	lines, line := make([]string, 0, 3*len(e.messages)), make([]byte, 0, lineSize)
	for i, m := range e.messages {
		line = append(append(append(line[:0], "  "...), cmp.Or(e.Header.Format.ProtocolName(m.Protocol), "unknown")...), " (0x"...)
		if m.Protocol < 0x10 {
			line = append(line, '0')
		}
		line = append(strconv.AppendUint(line, uint64(m.Protocol), 16), ") port "...)
		line = appendExcerpt(append(strconv.AppendUint(line, uint64(m.Port), 10), ": "...), m.Payload, e.excerpt)
		lines = appendMeaningLines(append(lines, string(line)), &e.meanings[i], e.excerpt)
	}
	return lines
}

// excerpt shows the start of a payload, as text if it is plain text.
func excerpt(payload []byte, most int) string { return string(appendExcerpt(nil, payload, most)) }

func appendExcerpt(b, payload []byte, most int) []byte {
	start := payload[:min(len(payload), most)]
	if slices.ContainsFunc(payload, isNotPlain) {
		b = fasthex.Append(b, start)
	} else {
		b = strconv.AppendQuote(b, string(start))
	}
	if len(start) < len(payload) {
		b = append(strconv.AppendInt(append(b, "... ("...), int64(len(payload)), 10), " bytes)"...)
	}
	return b
}

func (e *udpEvent) appendFields(b []byte) []byte {
	if e.network != nil {
		b = append(fasthex.Append(append(b, `"session_id":"`...), e.network.ID.Session[:]), `",`...)
	}
	b = e.Source.AppendTo(append(b, `"src":"`...))
	b = e.Destination.AppendTo(append(b, `","dst":"`...))
	b = append(fasthex.Append(append(b, `","payload":"`...), e.Payload), '"')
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
			b = append(fasthex.Append(append(b, key...), digits[:]), '"')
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
		b = append(fasthex.Append(append(b, `,"payload":"`...), m.Payload), '"')
		b = append(appendMeaning(b, &e.meanings[i]), '}')
	}
	return append(b, "]}"...)
}
