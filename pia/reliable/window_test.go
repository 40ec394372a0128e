package reliable

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"airbridge/pia/internal/sessionvec"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

var families = []packet.Format{packet.V3, packet.V4, packet.V9, packet.V11, packet.V16}

func pair(family packet.Format, size int, broadcast bool) [2]*Window {
	ends := [2]End{{0, 100}, {5, 105}}
	return [2]*Window{
		NewWindow(Config{Family: family, Own: ends[0], Peer: ends[1], Size: size, Broadcast: broadcast}),
		NewWindow(Config{Family: family, Own: ends[1], Peer: ends[0], Size: size, Broadcast: broadcast}),
	}
}

// flush returns what a window sends, as it is on the wire.
func flush(w *Window, now time.Duration) (sent [][]byte) {
	w.Flush(now, 50*time.Millisecond, func(s *message.Segment, _ bool) {
		sent = append(sent, message.Dialect{Family: w.config.Family}.Append(nil, s))
	})
	return sent
}

func receive(w *Window, payload []byte) (delivered [][]byte, drop Drop) {
	var s message.Segment
	if (message.Dialect{Family: w.config.Family}).Read(&s, payload) != nil {
		return nil, DropMalformed
	}
	drop = w.Receive(&s, 0, func(data []byte) { delivered = append(delivered, data) })
	return delivered, drop
}

func TestAnyMishapsDeliverOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		family := rapid.SampledFrom(families).Draw(t, "family")
		windows := pair(family, rapid.IntRange(1, MaxWindow).Draw(t, "size"), family != packet.V3 && rapid.Bool().Draw(t, "broadcast"))
		var sent, got, flying [2][][]byte
		used := MaxHeld - rapid.SampledFrom([]int{0, 3000, MaxHeld}).Draw(t, "room")
		allowance := &Allowance{used}
		for side, w := range windows {
			w.in.allowance = allowance
			for i, size := range rapid.SliceOfN(rapid.IntRange(0, 5000), 0, 20).Draw(t, "sizes") {
				sent[side] = append(sent[side], bytes.Repeat([]byte{byte(i)}, size))
				w.Send(sent[side][i], size%2 == 0)
			}
		}
		arrive := func(side int, payload []byte) {
			delivered, _ := receive(windows[1-side], payload)
			got[side] = append(got[side], delivered...)
		}
		now := time.Duration(0)
		for range 200 {
			side := rapid.IntRange(0, 1).Draw(t, "side")
			now += 5 * time.Millisecond
			// Anything that was ever sent may arrive, at any time and any number of times.
			if flying[side] = append(flying[side], flush(windows[side], now)...); len(flying[side]) > 0 {
				arrive(side, rapid.SampledFrom(flying[side]).Draw(t, "segment"))
			}
		}
		for ; now < time.Minute && (!windows[0].Idle() || !windows[1].Idle()); now += 10 * time.Millisecond {
			for side, w := range windows {
				for _, payload := range flush(w, now) {
					arrive(side, payload)
				}
			}
		}
		for side := range windows {
			if !slices.EqualFunc(sent[side], got[side], bytes.Equal) || !windows[side].Idle() {
				t.Fatalf("%d of %d messages", len(got[side]), len(sent[side]))
			}
		}
		if allowance.held != used {
			t.Fatalf("%d bytes were never given back", allowance.held-used)
		}
	})
}

func TestWhatIsDiscardedAndWhetherItIsAcknowledged(t *testing.T) {
	w, d := pair(packet.V11, 8, true)[1], message.Dialect{Family: packet.V11}
	data := func(flags uint16, id, pending uint32, text string) message.Segment {
		return message.Segment{Flags: flags, Sequence: id, Pending: pending, Data: []byte(text)}
	}
	const whole, first, middle, last = 7, 3, 1, 5
	for i, c := range []struct {
		segment   message.Segment
		drop      Drop
		delivered string
		// ack is the id that is acknowledged, or zero for none.
		ack uint16
	}{
		{data(whole, 41, 40, "b"), DropUnopened, "", 0},
		{data(whole|message.FlagOpening, 40, 40, "a"), "", "a", 41},
		{data(whole, 40, 40, "a"), DropDuplicate, "", 41},
		{message.Segment{Flags: whole, Sequence: 41, Bits: 8, Bitmap: 1}, DropNotForUs, "", 0},
		{message.Segment{Flags: whole, Sequence: 41, Stream: 1}, DropStream, "", 0},
		{data(last, 42, 41, "2"), "", "", 41},
		{data(last, 42, 41, "2"), DropDuplicate, "", 41},
		{data(first, 41, 41, "1"), "", "12", 43},
		{data(whole, 43+MaxWindow, 43, "far"), DropPastWindow, "", 43},
		{data(whole|message.FlagDeflated, 43, 43, "not zlib"), DropMalformed, "", 43},
		{data(whole, 45, 43, "held"), "", "", 43},
		{data(whole, 47, 47, "on"), "", "heldon", 48},
		{data(first, 48, 48, "cut"), "", "", 49},
		{data(last, 50, 50, "off"), DropIncomplete, "", 51},
		{data(whole, 20000, 20000, "leap"), "", "leap", 20001},
		{message.Segment{Pending: 20001, Acks: slices.Repeat([]message.Ack{{ID: 2}}, 6)}, DropFalseAck, "", 0},
		{message.Segment{Flags: message.FlagReset}, DropReset, "", 0},
		{data(middle, 20001, 20001, "stray"), DropIncomplete, "", 20002},
	} {
		delivered, drop := receive(w, d.Append(nil, &c.segment))
		var ack message.Segment
		if ack.Acks = make([]message.Ack, 1); len(flush(w, 0))+len(flush(w, ackDelay)) == 1 {
			ack = w.segment
		}
		if drop != c.drop || string(slices.Concat(delivered...)) != c.delivered || ack.Acks[0].ID != c.ack {
			t.Errorf("%d: %q, delivered %q, acknowledged %d", i, drop, delivered, ack.Acks[0].ID)
		}
	}
}

func TestAMessagePastTheLimitIsDropped(t *testing.T) {
	for _, family := range families {
		windows := pair(family, MaxWindow, false)
		windows[0].Send(make([]byte, MaxMessage+2000), false)
		windows[0].Send([]byte("next"), false)
		var got [][]byte
		var drops []Drop
		for _, payload := range flush(windows[0], 0) {
			delivered, drop := receive(windows[1], payload)
			got, drops = append(got, delivered...), append(drops, drop)
		}
		if len(got) != 1 || string(got[0]) != "next" || !slices.Contains(drops, DropTooLong) {
			t.Errorf("%v: %d messages", family, len(got))
		}
	}
}

func TestOnlyWhatIsMissingIsSentAgain(t *testing.T) {
	windows := pair(packet.V16, 6, false)
	for range 8 {
		windows[0].Send([]byte("x"), false)
	}
	sent := flush(windows[0], 0)
	for _, i := range []int{0, 2, 3, 5} {
		receive(windows[1], sent[i])
	}
	receive(windows[0], flush(windows[1], 0)[0])
	if len(sent) != 6 || len(flush(windows[0], time.Millisecond)) != 1 || len(flush(windows[0], 50*time.Millisecond)) != 2 {
		t.Error("want six segments, then one more, then the two that were lost")
	}
}

// TestAnAcknowledgementOfAGap takes its figures from Scarlet's.
func TestAnAcknowledgementOfAGap(t *testing.T) {
	windows := pair(packet.V11, 16, false)
	for range 16 {
		windows[0].Send(nil, false)
	}
	for _, payload := range slices.Delete(flush(windows[0], 0), 4, 6) {
		receive(windows[1], payload)
	}
	if ack := windows[1].ackSegment().Acks[0]; ack.ID != 5 || ack.Mask != [16]byte{0xfe, 0x07} {
		t.Errorf("%+v", ack)
	}
}

// TestStaleEntriesAreNotRead fills all but the first of family 4's with an id that would retire what has not arrived.
func TestStaleEntriesAreNotRead(t *testing.T) {
	w := pair(packet.V4, 8, false)[1]
	w.Send(nil, false)
	w.Send(nil, false)
	flush(w, 0)
	acks := slices.Repeat([]message.Ack{{ID: 3}}, message.Family4Acks)
	acks[0].ID = 2
	if w.Receive(&message.Segment{Acks: acks}, 0, nil); len(w.queue) != 1 {
		t.Errorf("%d are left", len(w.queue))
	}
}

// TestWindowVectors has a window arrive at the state that each game's segment shows, and write the same bytes.
func TestWindowVectors(t *testing.T) {
	sessionvec.EachFamily(t, func(t *testing.T, f sessionvec.Family) {
		segments := slices.DeleteFunc(f.Messages, func(v sessionvec.Message) bool { return !v.Dialect().Protocol(v.Protocol).Windowed(v.Port) })
		testvec.Each(t, segments, func(v sessionvec.Message) string { return v.Name }, func(t *testing.T, v sessionvec.Message) {
			var s message.Segment
			if err := v.Dialect().Read(&s, v.Payload); err != nil {
				t.Fatal(err)
			}
			config := Config{Family: v.Family, Size: MaxWindow, Bits: int(s.Bits), Slots: len(s.Acks), Broadcast: s.Bits > 0 || len(s.Destinations) > 0}
			for s.Bitmap>>config.Peer.Index > 1 {
				config.Peer.Index++
			}
			config.Peer.Constant = append(s.Destinations, 0)[0]
			w := NewWindow(config)
			got := arriveAt(w, &s)
			// What is the sender's to choose, or about other stations, is taken from the game.
			got.AckFlags, got.Bitmap, got.Destinations = s.AckFlags, got.Bitmap|s.Bitmap, append(got.Destinations, s.Destinations[min(len(s.Destinations), 1):]...)
			for i := range min(len(got.Acks), len(s.Acks)) {
				if i != w.entry(config.Peer) {
					got.Acks[i] = s.Acks[i]
				} else if !config.Broadcast {
					got.Acks[i].Second = s.Acks[i].Second
				}
			}
			if b := v.Dialect().Append(nil, got); !bytes.Equal(b, v.Payload) {
				t.Errorf("got\n%x, want\n%x", b, []byte(v.Payload))
			}
		})
	})
}

// arriveAt gives a window what a segment's sender must have had on its way and received, and returns its own version of the segment.
func arriveAt(w *Window, s *message.Segment) (last *message.Segment) {
	w.oldest, w.in.base, w.in.opened = s.Pending, s.Expected, true
	switch {
	case w.in.bare:
		w.oldest = s.Sequence
	case s.IsAck():
		ack := s.Acks[w.entry(w.config.Peer)]
		w.in.base = uint32(ack.ID)
		for i := range message.MaskSize {
			if ack.Has(i) {
				w.Receive(&message.Segment{Flags: 7, Sequence: w.in.base + 1 + uint32(i), Pending: w.in.base}, 0, nil)
			}
		}
	}
	if w.begun = w.oldest != w.in.first; s.IsAck() {
		w.Acknowledge()
	} else {
		for range w.in.ahead(s.Sequence, w.oldest) {
			w.Send(nil, false)
		}
		w.Send(nil, false)
		// How a message is cut and deflated is the sender's to choose.
		queued := &w.queue[len(w.queue)-1]
		queued.data, queued.flags = s.Data, queued.flags&(message.FlagData|message.FlagOpening)|s.Flags&(message.FlagStart|message.FlagEnd|message.FlagDeflated)
	}
	w.Flush(0, time.Second, func(s *message.Segment, _ bool) { last = s })
	return last
}

func FuzzWindow(f *testing.F) {
	for i, family := range families {
		windows := pair(family, 8, false)
		windows[0].Send(make([]byte, 2000), true)
		sent := flush(windows[0], 0)
		f.Add(uint8(i), sent[1], sent[0])
	}
	f.Fuzz(func(t *testing.T, family uint8, first, second []byte) {
		w := pair(families[int(family)%len(families)], 8, family > 127)[1]
		w.Send(make([]byte, 3000), false)
		for _, payload := range [][]byte{first, second, first} {
			flush(w, time.Second)
			if delivered, _ := receive(w, payload); len(slices.Concat(delivered...)) > MaxMessage {
				t.Error("too much was delivered")
			}
		}
	})
}
