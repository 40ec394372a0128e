package main

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"

	"airbridge/pia/dissect"
	"airbridge/pia/fasthex"
)

// explain fills in the meanings. The dissector is also given the messages that are not shown, as a join among them restarts the streams.
// The meanings' fields are written in a buffer, for as long as it lasts.
func (e *udpEvent) explain(dissector *dissect.Dissector, buffer []byte) {
	for i := 0; e.Pia != nil && i < len(e.Pia.Messages); i++ {
		m, shown := &e.Pia.Messages[i], len(e.meanings)
		// A filter takes or leaves whole protocols.
		if meaning := dissector.Explain(buffer, e.network, e.Datagram, m); shown < len(e.messages) && e.messages[shown].Protocol == m.Protocol {
			e.meanings, buffer = append(e.meanings, meaning), buffer[min(len(meaning.Fields), len(buffer)):]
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
		b = append(fasthex.Append(b, whole), `"]`...)
	}
	return b
}

// appendMeaningLines shows a message's fields. A value is cut to the room that so many bytes take.
func appendMeaningLines(lines []string, m *dissect.Meaning, most int) []string {
	if m.Malformed {
		return append(lines, "    malformed")
	}
	if m.Fields == nil {
		return lines
	}
	const shortest = 24 // An id or an address is never cut.
	room := max(2*most, shortest)
	line := append(append(append(make([]byte, 0, lineSize), "    "...), m.Kind...), ':')
	for key, value := range members(m.Fields) {
		if string(key) == "data" {
			continue
		}
		line = append(append(append(line, ' '), key...), '=')
		start := len(line)
		for _, c := range value {
			if c != '"' {
				line = append(line, c)
			}
			if len(line) > start+room {
				line = append(line[:start+room], "..."...)
				break
			}
		}
	}
	lines = append(lines, string(line))
	for _, whole := range m.Completes {
		line = strconv.AppendInt(append(line[:0], "    completes a message of "...), int64(len(whole)), 10)
		lines = append(lines, string(appendExcerpt(append(line, " bytes: "...), whole, most)))
	}
	return lines
}

// members yields the keys and values of a valid JSON object that has no white space, and no escape in a key.
// With encoding/json that took half the time of decode.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := object; len(rest) > len("{}"); {
			key, value, _ := bytes.Cut(rest[len(`{"`):], []byte(`":`))
			if rest = value[valueSize(value):]; !yield(key, value[:len(value)-len(rest)]) {
				return
			}
		}
	}
}

// valueSize returns the size of the JSON value with which some text begins, and after which it goes on.
func valueSize(text []byte) int {
	for depth, i := 0, 0; ; i++ {
		switch c := text[i]; {
		case depth == 0 && (c == ',' || c == '}'):
			return i
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == '"':
			for escaped := true; escaped; {
				i += 1 + bytes.IndexByte(text[i+1:], '"')
				escaped = (i-len(bytes.TrimRight(text[:i], `\`)))%2 == 1
			}
		}
	}
}
