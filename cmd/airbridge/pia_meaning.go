package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"airbridge/pia/dissect"
)

// explain fills in the meanings. The dissector is also given the messages that are not shown, as a join among them restarts the streams.
func (e *udpEvent) explain(dissector *dissect.Dissector) {
	for i := 0; e.Pia != nil && i < len(e.Pia.Messages); i++ {
		m, shown := &e.Pia.Messages[i], len(e.meanings)
		// A filter takes or leaves whole protocols.
		if meaning := dissector.Explain(e.network, e.Datagram, m); shown < len(e.messages) && e.messages[shown].Protocol == m.Protocol {
			e.meanings = append(e.meanings, meaning)
		}
	}
}

// appendMeaning adds the keys that explain a message.
func appendMeaning(b []byte, m *dissect.Meaning) []byte {
	if m.Malformed {
		return append(b, `,"malformed":true`...)
	}
	if m.Fields == nil {
		return b
	}
	b = append(append(append(b, `,"kind":"`...), m.Kind...), `","fields":`...)
	if bytes.Contains(m.Fields, []byte("name")) { // The only text is players' names, which must be made safe.
		b = appendValue(b, json.RawMessage(m.Fields))
	} else {
		b = append(b, m.Fields...)
	}
	for i, whole := range m.Completes {
		if i == 0 {
			b = append(b, `,"completes":["`...)
		} else {
			b = append(b[:len(b)-1], `,"`...)
		}
		b = append(appendHex(b, whole), `"]`...)
	}
	return b
}

// meaningLines shows a message's fields. A value is cut to the room that so many bytes take.
func meaningLines(m *dissect.Meaning, most int) (lines []string) {
	if m.Malformed {
		return []string{"    malformed"}
	}
	if m.Fields == nil {
		return nil
	}
	var line strings.Builder
	line.WriteString("    " + m.Kind + ":")
	fields := json.NewDecoder(bytes.NewReader(m.Fields))
	for _, err := fields.Token(); err == nil && fields.More(); {
		var value json.RawMessage
		key, _ := fields.Token()
		err = fields.Decode(&value)
		const shortest = 24 // An id or an address is never cut.
		text := strings.ReplaceAll(string(value), `"`, "")
		if room := max(2*most, shortest); len(text) > room {
			text = text[:room] + "..."
		}
		if key != "data" {
			fmt.Fprintf(&line, " %s=%s", key, text)
		}
	}
	lines = append(lines, line.String())
	for _, whole := range m.Completes {
		lines = append(lines, fmt.Sprintf("    completes a message of %d bytes: %s", len(whole), excerpt(whole, most)))
	}
	return lines
}
