package reliable

import (
	"cmp"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const (
	// ackDelay is how long an acknowledgement waits for more to cover. A console waits 33 ms.
	ackDelay = 10 * time.Millisecond
	// ackEvery is how many segments are acknowledged without waiting, at the most.
	ackEvery = 16
)

// End is one of a window's two stations.
type End struct {
	Index    uint8
	Constant uint64
}

// Config describes a window.
type Config struct {
	Family    packet.Format
	Own, Peer End
	// Size is how many segments may be unacknowledged, from 1 to MaxWindow.
	Size int
	// Broadcast says that segments name their receivers, in at least Bits bits, and that acknowledgements have
	// at least Slots entries.
	Broadcast   bool
	Bits, Slots int
	// Allowance is the peer's.
	Allowance *Allowance
}

// outgoing is a segment that is yet to be acknowledged.
type outgoing struct {
	flags uint16
	data  []byte
	// due is when it is sent again, or Never once the peer has it.
	due time.Duration
}

// Window carries messages both ways between two stations, on one protocol and port.
//
// A console has one sending side of a broadcast window for all its peers. Here each peer has its own, and is sent
// its own copy, because consoles miss most broadcast frames; to the peer it looks the same.
type Window struct {
	config Config
	in     Receiver
	// queue begins with the id oldest. Its first inFlight segments have been sent.
	queue    []outgoing
	oldest   uint32
	inFlight int
	begun    bool
	resendAt time.Duration
	// owed is how many segments have arrived since the last acknowledgement, which is due at ackAt.
	owed  int
	ackAt time.Duration

	// segment is what is being sent.
	segment message.Segment
}

// NewWindow returns a window that has carried nothing.
func NewWindow(config Config) *Window {
	w := &Window{config: config, in: *NewReceiver(config.Family), resendAt: Never, ackAt: Never}
	w.oldest, w.in.allowance = w.in.first, config.Allowance
	switch {
	case config.Broadcast && config.Family == packet.V4:
		w.segment.Destinations = []uint64{config.Peer.Constant}
	case config.Broadcast:
		w.segment.Bits, w.segment.Bitmap = max(uint8(config.Bits), config.Peer.Index+1), 1<<config.Peer.Index
	}
	return w
}

// Full reports whether a sender should wait before it sends more.
func (w *Window) Full() bool { return len(w.queue) >= maxQueue }

// Idle reports whether all that was sent has been acknowledged.
func (w *Window) Idle() bool { return len(w.queue) == 0 }

// Send queues a message of up to MaxMessage bytes, which must not change afterwards.
// With deflate, each segment that becomes shorter is compressed, if the family can.
func (w *Window) Send(data []byte, deflate bool) {
	start, end := uint16(message.FlagStart), uint16(message.FlagEnd)
	if w.in.bare {
		start, end, deflate = 0, message.FlagEnd3, false
	} else if !w.begun {
		start |= message.FlagOpening
	}
	for w.begun = true; ; start = 0 {
		size := min(len(data), w.in.segment)
		o := outgoing{flags: message.FlagData | start, data: data[:size]}
		if data = data[size:]; len(data) == 0 {
			o.flags |= end
		}
		if deflate {
			if short := packet.Zlib(o.data); len(short) < size {
				o.flags, o.data = o.flags|message.FlagDeflated, short
			}
		}
		if w.queue = append(w.queue, o); len(data) == 0 {
			return
		}
	}
}

// Receive takes a segment from the peer, and passes on the messages that it completes, which the callee may keep.
func (w *Window) Receive(s *message.Segment, now time.Duration, deliver func([]byte)) (drop Drop) {
	own := w.config.Own
	switch {
	case len(s.Destinations) > 0 && !slices.Contains(s.Destinations, own.Constant), s.Bits > 0 && s.Bitmap>>own.Index&1 == 0:
		return DropNotForUs
	case s.Flags&(message.FlagReset|message.FlagResetAck) != 0: // How a reset is answered is not published.
		return DropReset
	case w.in.bare:
		drop = w.acknowledge(s.Expected, &message.Ack{})
	case s.IsAck():
		if entry := w.entry(own); entry < len(s.Acks) {
			drop = w.acknowledge(uint32(s.Acks[entry].ID), &s.Acks[entry])
		}
	}
	drop = cmp.Or(w.in.Receive(s, deliver), drop)
	if !s.IsAck() && drop != DropUnopened && drop != DropStream || s.AckFlags != 0 {
		if w.owed, w.ackAt = w.owed+1, min(w.ackAt, now+ackDelay); w.owed >= min(ackEvery, (w.config.Size+1)/2) {
			w.Acknowledge()
		}
	}
	return drop
}

// entry returns which of an acknowledgement's entries is about a station's stream.
func (w *Window) entry(station End) int {
	if w.config.Broadcast {
		return int(station.Index)
	}
	return 0
}

// acknowledge retires the ids before one, and those in a mask.
func (w *Window) acknowledge(id uint32, mask *message.Ack) Drop {
	covered := w.in.ahead(id, w.oldest)
	if covered > w.inFlight {
		return DropFalseAck
	}
	for i := range w.inFlight {
		if n := i - covered - 1; i < covered || 0 <= n && n < message.MaskSize && mask.Has(n) {
			w.queue[i] = outgoing{due: Never}
		}
	}
	for w.inFlight > 0 && w.queue[0].due == Never {
		w.queue, w.oldest, w.inFlight = w.queue[1:], w.oldest+1, w.inFlight-1
	}
	if w.inFlight == 0 {
		w.resendAt = Never
	}
	return ""
}

// Acknowledge makes the next Flush send an acknowledgement, owed or not.
func (w *Window) Acknowledge() { w.ackAt = 0 }

// Flush sends what is due, and returns when there will be more. A segment is valid only during the call of send.
// Like a console, it sends again after the same timeout each time, and never gives up.
func (w *Window) Flush(now, timeout time.Duration, send func(s *message.Segment, again bool)) time.Duration {
	if w.ackAt <= now || w.owed > 0 && w.inFlight < min(len(w.queue), w.config.Size) {
		w.owed, w.ackAt = 0, Never
		send(w.ackSegment(), false)
	}
	if w.resendAt <= now {
		w.resendAt = Never
		for i := range w.inFlight {
			if w.queue[i].due <= now {
				send(w.dataSegment(i, now+timeout), true)
			}
			w.resendAt = min(w.resendAt, w.queue[i].due)
		}
	}
	for ; w.inFlight < min(len(w.queue), w.config.Size); w.inFlight++ {
		send(w.dataSegment(w.inFlight, now+timeout), false)
		w.resendAt = min(w.resendAt, now+timeout)
	}
	return min(w.ackAt, w.resendAt)
}

// header sets what every segment has. A pending id any higher makes a console acknowledge and discard what follows.
func (w *Window) header(flags uint16, sequence uint32, data []byte) *message.Segment {
	s := &w.segment
	s.Flags, s.Sequence, s.Pending, s.Expected, s.Data, s.Acks = flags, sequence, w.oldest, w.in.base, data, s.Acks[:0]
	return s
}

func (w *Window) dataSegment(i int, due time.Duration) *message.Segment {
	o := &w.queue[i]
	o.due = due
	return w.header(o.flags, w.oldest+uint32(i), o.data)
}

func (w *Window) ackSegment() *message.Segment {
	s, ack, c := w.header(0, w.in.ackSequence, nil), w.in.ack(), &w.config
	others, count := message.Ack{ID: uint16(w.in.first), Second: uint16(w.in.first)}, 1
	switch {
	case w.in.bare:
		return s
	case c.Family == packet.V4:
		others, count = ack, message.Family4Acks
	case c.Broadcast:
		ack.Second, count = ack.ID, max(c.Slots, int(c.Peer.Index)+1, int(c.Own.Index)+1)
	default:
		ack.Second = uint16(w.oldest)
	}
	for range count {
		s.Acks = append(s.Acks, others)
	}
	s.Acks[w.entry(c.Peer)] = ack
	return s
}
