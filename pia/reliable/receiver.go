package reliable

import (
	"cmp"
	"slices"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// held is a segment that waits for those before it.
type held struct {
	present, start, end bool
	data                []byte
}

// Receiver is the half of a window that puts one station's segments in order, and joins them into messages.
type Receiver struct {
	numbering
	allowance *Allowance
	opened    bool
	stream    uint8
	// base is the first id that has not arrived.
	base uint32
	// early is by id, and is made when it is first needed.
	early *[MaxWindow]held
	// whole is the message so far, while joining is set.
	whole   []byte
	joining bool
	// unended says that the last segment did not end a message, which in family 3 is how the next is known not to start one.
	unended bool
}

// NewReceiver returns a Receiver whose stream is yet to begin.
func NewReceiver(family packet.Format) *Receiver {
	n := numberings[family]
	return &Receiver{numbering: n, base: n.first, opened: n.bare}
}

// Receive takes a segment, and passes on the messages that it completes, which the callee may keep.
func (r *Receiver) Receive(s *message.Segment, deliver func([]byte)) (drop Drop) {
	isData := s.Flags&message.FlagData != 0
	if !r.opened && isData && s.Flags&message.FlagOpening != 0 {
		r.opened, r.stream, r.base = true, s.Stream, s.Sequence
	}
	switch {
	case !isData && !r.opened:
		return ""
	case !r.opened:
		return DropUnopened
	case isData && s.Stream != r.stream:
		return DropStream
	case !r.bare:
		drop = r.skipTo(s.Pending, deliver)
	}
	if isData {
		drop = cmp.Or(r.take(s, deliver), drop)
	}
	return drop
}

// Overhear is Receive for a listener that cannot ask again, and may have missed the beginning.
func (r *Receiver) Overhear(s *message.Segment, deliver func([]byte)) {
	// Family 3 does not say what it has given up sending, so a gap is waited on for only so many segments.
	const patience = 32
	switch {
	case s.IsAck():
	case !r.opened:
		r.opened, r.stream, r.base = true, s.Stream, s.Pending
	case r.bare && r.base == r.first && r.early == nil && r.ahead(s.Sequence, r.first) > patience:
		r.base = s.Sequence
	case r.bare:
		r.skipTo(s.Sequence-patience, deliver)
	}
	r.Receive(s, deliver)
}

func (r *Receiver) take(s *message.Segment, deliver func([]byte)) Drop {
	ahead := r.ahead(s.Sequence, r.base)
	switch {
	case ahead >= MaxWindow:
		return DropPastWindow
	case ahead < 0, r.holds(s.Sequence):
		return DropDuplicate
	}
	data, err := s.Content()
	if err != nil {
		return DropMalformed
	}
	h := held{true, s.Flags&message.FlagStart != 0, s.Flags&message.FlagEnd != 0, slices.Clone(data)}
	if r.bare {
		h.start, h.end = false, s.Flags&message.FlagEnd3 != 0
	}
	if ahead == 0 {
		return cmp.Or(r.step(h, deliver), r.skipTo(r.base, deliver))
	}
	if !r.allowance.take(len(h.data)) {
		return DropNoRoom
	}
	if r.early == nil {
		r.early = new([MaxWindow]held)
	}
	r.early[s.Sequence%MaxWindow] = h
	return ""
}

// Held returns the bytes of messages that are not yet passed on.
func (r *Receiver) Held() int {
	size := len(r.whole)
	for i := 0; r.early != nil && i < MaxWindow; i++ {
		size += len(r.early[i].data)
	}
	return size
}

func (r *Receiver) holds(id uint32) bool { return r.early != nil && r.early[id%MaxWindow].present }

// skipTo counts the ids before one as received, and moves on over all that is held.
func (r *Receiver) skipTo(id uint32, deliver func([]byte)) (drop Drop) {
	for steps := 0; r.ahead(id, r.base) > 0 || r.holds(r.base); steps++ {
		var h held
		if r.early != nil {
			h, r.early[r.base%MaxWindow] = r.early[r.base%MaxWindow], held{}
			r.allowance.give(len(h.data))
		}
		if drop = cmp.Or(r.step(h, deliver), drop); steps == MaxWindow && r.ahead(id, r.base) > 0 {
			r.base = id // Nothing is held this far on.
		}
	}
	return drop
}

// step moves the base over one id.
func (r *Receiver) step(h held, deliver func([]byte)) (drop Drop) {
	r.base++
	if r.joining && (h.start || !h.present) {
		r.whole, r.joining, drop = nil, false, DropIncomplete
	}
	switch {
	case !h.present:
		return drop
	case h.start, r.bare && !r.unended:
		r.whole, r.joining = h.data, true
	case !r.joining:
		drop = DropIncomplete
	case len(r.whole)+len(h.data) > MaxMessage:
		r.whole, r.joining, drop = nil, false, DropTooLong
	default:
		r.whole = append(r.whole, h.data...)
	}
	if r.unended = !h.end; h.end && r.joining {
		whole := r.whole
		r.whole, r.joining = nil, false
		deliver(whole)
	}
	return drop
}

// ack says what has arrived.
func (r *Receiver) ack() message.Ack {
	a := message.Ack{Stream: r.stream, ID: uint16(r.base)}
	for n := 0; r.early != nil && n < MaxWindow-1; n++ {
		if r.holds(r.base + 1 + uint32(n)) {
			a.Set(n)
		}
	}
	return a
}
