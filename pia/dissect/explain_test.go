package dissect

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
	"airbridge/radio/heaptest"
)

// overheard returns what some messages from one station complete.
func overheard(d *Dissector, family packet.Format, protocol message.Protocol, payloads ...[]byte) (completes [][]byte) {
	id, _ := message.Dialect{Family: family}.ID(protocol)
	datagram := &Datagram{Header: &packet.Header{Format: family}, Datagram: ldn.Datagram{Source: netip.MustParseAddrPort("169.254.1.2:12345")}}
	for _, payload := range payloads {
		completes = append(completes, d.Explain(nil, nil, datagram, &packet.Message{Protocol: id, Payload: payload}).Completes...)
	}
	return completes
}

func segments(family packet.Format, messages ...[]byte) (sent [][]byte) {
	w := reliable.NewWindow(reliable.Config{Family: family, Size: reliable.MaxWindow})
	for _, m := range messages {
		w.Send(m, true)
	}
	w.Flush(0, time.Second, func(s *message.Segment, _ bool) { sent = append(sent, message.Dialect{Family: family}.Append(nil, s)) })
	return sent
}

func TestReliableMessagesAreJoinedInSequenceOrder(t *testing.T) {
	long := bytes.Repeat([]byte("turn log "), 290)
	for _, family := range []packet.Format{packet.V3, packet.V4, packet.V9, packet.V11, packet.V16} {
		d, s := New(Config{}), segments(family, []byte("first"), long, []byte("last"))
		want := [][]byte{[]byte("first"), long, []byte("last")}
		// The opening segment is late, the closing fragment comes before its opener, and one comes twice.
		if got := overheard(d, family, message.Reliable, s[2], s[0], s[3], s[1], s[0]); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("%v: %d messages", family, len(got))
		}
		join, protocol := message.Message(&message.MeshJoin{}), message.Mesh
		if family.IsPia6() {
			join, protocol = &message.SessionJoin{}, message.Session
		}
		overheard(d, family, protocol, message.Dialect{Family: family}.Append(nil, join))
		if got := overheard(d, family, message.Reliable, s...); len(got) != 3 {
			t.Errorf("%v: %d messages after a new join", family, len(got))
		}
	}
}

func TestUnfinishedMessagesAreHeldWithinALimit(t *testing.T) {
	d, dialect := New(Config{}), message.Dialect{Family: packet.V9}
	id, _ := dialect.ID(message.Reliable)
	datagram, data := &Datagram{Header: &packet.Header{Format: packet.V9}}, make([]byte, 1400)
	heaptest.Cap(t, MaxHeld*5/4, func() {
		for port := range uint32(MaxFlows - 1) {
			for sequence := uint32(2); sequence < reliable.MaxWindow; sequence++ { // The first never comes.
				s := &message.Segment{Flags: message.FlagData, Sequence: sequence, Pending: 1, Data: data}
				d.Explain(nil, nil, datagram, &packet.Message{Protocol: id, Port: port + 1, Payload: dialect.Append(nil, s)})
			}
		}
	})
	if got := overheard(d, packet.V9, message.Reliable, segments(packet.V9, make([]byte, 5000))...); len(got) != 1 {
		t.Errorf("%d messages afterwards", len(got))
	}
}

func TestACaptureThatBeginsLateOrMissesASegment(t *testing.T) {
	for _, family := range []packet.Format{packet.V3, packet.V9} {
		var late [][]byte
		for id := uint32(1000); id < 1100; id++ {
			s := message.Segment{Flags: 7, Sequence: id, Pending: id, Data: []byte{1}}
			if family == packet.V3 {
				s.Flags = 3
			}
			late = append(late, message.Dialect{Family: family}.Append(nil, &s))
		}
		d := New(Config{})
		if first, rest := overheard(d, family, message.Reliable, late[0]), overheard(d, family, message.Reliable, late[2:]...); len(first) != 1 || len(rest) != 98 {
			t.Errorf("%v: %d, then %d", family, len(first), len(rest))
		}
	}
}

func TestBlocksAreJoined(t *testing.T) {
	block := bytes.Repeat([]byte("snapshot"), 432)
	var (
		stream         reliable.Stream
		bulk           reliable.Bulk
		chunks, pieces [][]byte
	)
	stream.Receive(&message.Chunk{Capacity: 5000})
	for _, chunk := range stream.Split(block, reliable.SegmentSize(packet.V11)) {
		chunks = append(chunks, message.Dialect{Family: packet.V11}.Append(nil, chunk))
	}
	bulk.Send(block)
	bulk.Flush(0, time.Second, func(p *message.BulkPiece) { pieces = append(pieces, message.Dialect{Family: packet.V4}.Append(nil, p)) })
	got := slices.Concat(overheard(New(Config{}), packet.V11, message.Stream, segments(packet.V11, chunks...)...), overheard(New(Config{}), packet.V4, message.Bulk, pieces...))
	if !slices.EqualFunc(got, [][]byte{block, block}, bytes.Equal) {
		t.Errorf("%d blocks", len(got))
	}
}

func TestTheTitleTellsArceusFromScarlet(t *testing.T) {
	payload := message.Dialect{Family: packet.V11, Routed: true}.Append(nil, &message.SessionJoinResponse{Place: message.Place{Route: 1}})
	for key, routed := range map[string]bool{"pla": true, "sv": false} {
		title, _ := titles.Builtin().ByKey(key)
		meaning := New(Config{Titles: titles.Builtin()}).Explain(nil, new(title.NewNetwork(ldn.Member{})),
			&Datagram{Header: &packet.Header{Format: packet.V11}}, &packet.Message{Protocol: 0x98, Payload: payload})
		if meaning.Kind != "join response" || bytes.Contains(meaning.Fields, []byte(`"route":"0001"`)) != routed {
			t.Errorf("%s: %s", key, meaning.Fields)
		}
	}
}
