package console

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// lane is a protocol and a port.
type lane struct {
	protocol message.Protocol
	port     uint32
}

func (l lane) broadcast() bool {
	return l.protocol == message.Broadcast || l.protocol == message.Stream
}

// window counts its segments from zero, and so never wraps.
type window struct {
	// sent has all that was ever sent, of which the first acked are done with.
	sent  []message.Segment
	at    []time.Duration
	acked int

	opened   bool
	received int
	early    map[int]*message.Segment
	whole    []byte
	owed     bool
}

func (g *game) window(l lane) *window {
	if g.windows[l] == nil {
		g.windows[l] = &window{early: map[int]*message.Segment{}, opened: g.family == packet.V3}
	}
	return g.windows[l]
}

// id returns the id of a stream's nth segment.
func (g *game) id(n int) uint32 {
	switch g.family {
	case packet.V3:
		return 0xfffff82f + uint32(n)
	case packet.V16:
		return uint32(uint16(0xfff0 + n))
	}
	return uint32(uint16(1 + n))
}

// number is the reverse of id, for an id near that of a known segment.
func (g *game) number(id uint32, near int) int { return near + int(int16(id-g.id(near))) }

// sendReliably deflates the last of several segments, as Shield does.
func (g *game) sendReliably(l lane, data []byte) {
	w, pieces := g.window(l), slices.Collect(slices.Chunk(data, 1380))
	if l.protocol == message.Stream || len(data) == 0 {
		pieces = [][]byte{data}
	}
	for i, piece := range pieces {
		s, last := message.Segment{Flags: 1, Sequence: g.id(len(w.sent)), Data: piece}, i == len(pieces)-1
		for flag, set := range map[uint16]bool{2: i == 0, 4: last, 8: len(w.sent) == 0} {
			if set {
				s.Flags |= flag
			}
		}
		if g.family == packet.V3 {
			s.Flags = map[bool]uint16{false: 1, true: 3}[last]
		} else if short := packet.Zlib(piece); (i > 0 && last || l.protocol == message.Stream) && len(short) < len(piece) {
			s.Flags, s.Data = s.Flags|0x10, short
		}
		w.sent, w.at = append(w.sent, s), append(w.at, 0)
	}
}

func (g *game) flushWindows() {
	idle := true
	for l, w := range g.windows {
		if w.owed {
			w.owed = false
			g.sendAck(l, w)
		}
		// From the last to the first: Shield's closing fragment has been seen to come before its opener.
		for n := min(len(w.sent), w.acked+8) - 1; n >= w.acked; n-- {
			again := w.at[n] != 0
			if again && (g.roundTrip == 0 && g.family.IsPia6() || g.now() < w.at[n]+g.stretch(33*time.Millisecond)+g.roundTrip*14/10) {
				continue
			}
			w.at[n] = g.now() + 1
			g.sendSegment(l, w, w.sent[n], map[packet.Format]uint8{packet.V11: 0x40, packet.V16: 0x20}[g.family]*flagIf(again))
		}
		idle = idle && w.acked == len(w.sent)
	}
	if idle {
		g.met(ErrNoWindowAck)
	}
}

func flagIf(set bool) uint8 { return map[bool]uint8{true: 1}[set] }

func (g *game) sendSegment(l lane, w *window, s message.Segment, flags uint8) {
	if s.Pending, s.Expected = g.id(w.acked), g.id(w.received); l.broadcast() {
		s.Destinations, s.Bits, s.Bitmap = []uint64{g.peer.Constant}, cmp.Or(g.bits, g.peerIndex+1), 1<<g.peerIndex
	}
	g.sayOn(l.protocol, l.port, flags, &s)
}

// sendAck fills the entries that are not the peer's with what would overrun its window, if it read them.
func (g *game) sendAck(l lane, w *window) {
	s, flags := message.Segment{Sequence: 0xffff}, uint8(0)
	entries, own := 1, 0
	if l.broadcast() {
		entries, own = g.slots, int(g.peerIndex)
	}
	switch g.family {
	case packet.V3:
		s.Sequence = 0
	case packet.V4:
		entries = 32
	case packet.V11:
		flags = 0x80 * flagIf(l.broadcast())
	case packet.V16:
		s.Sequence, flags = 0xfff0, 0x40
	}
	s.Acks = slices.Repeat([]message.Ack{{ID: uint16(g.id(w.received + 3))}}, entries)
	s.Acks[own] = message.Ack{ID: uint16(g.id(w.received)), Second: uint16(g.id(w.received))}
	for n := range maps.Keys(w.early) {
		s.Acks[own].Mask[(n-w.received-1)/8] |= 1 << ((n - w.received - 1) % 8)
	}
	g.sendSegment(l, w, s, flags)
}

func (g *game) hearSegment(l lane, s *message.Segment) {
	if !g.seated {
		return
	}
	w, named := g.window(l), slices.Contains(s.Destinations, g.own.Constant) || s.Bitmap>>g.ownIndex&1 != 0 && s.Bits == cmp.Or(g.bits, g.ownIndex+1)
	g.require(s.Stream == 0 && (named || !l.broadcast() && len(s.Destinations) == 0 && s.Bits == 0), ErrWindow)
	// The peer's lowest pending id must not pass what we have: a console would acknowledge the rest, and discard it.
	g.require(g.family == packet.V3 || g.number(s.Pending, w.received) <= w.received, ErrWindow)
	if s.IsAck() || g.family == packet.V3 {
		g.hearAck(l, w, s)
	}
	if !s.IsAck() {
		g.hearData(l, w, s)
	}
}

func (g *game) hearAck(l lane, w *window, s *message.Segment) {
	id := s.Expected
	if g.family != packet.V3 {
		entry, entries := 0, 1
		if l.broadcast() {
			entry, entries = int(g.ownIndex), g.slots
		}
		sequence := map[bool]uint32{false: 0xffff, true: 0xfff0}[g.family == packet.V16]
		if g.require(s.Sequence == sequence && (len(s.Acks) == entries || g.family == packet.V4), ErrWindow); g.broken != nil {
			return
		}
		id = uint32(s.Acks[entry].ID)
		g.sawAck(l)
	}
	n := g.number(id, w.acked)
	if g.require(n <= len(w.sent), ErrWindow); n > w.acked && g.broken == nil {
		w.acked = n
		g.met(ErrNoWindowAck)
	}
}

func (g *game) hearData(l lane, w *window, s *message.Segment) {
	n, longest := g.number(s.Sequence, w.received), 0x5a0
	if g.family == packet.V4 {
		longest = 0x57f - 8*len(s.Destinations)
	}
	g.require(len(s.Data) <= longest && (g.family == packet.V3 || (n == 0) == (s.Flags&8 != 0)), ErrWindow)
	g.require(n-w.received < cmp.Or(g.capacity, 128) && (g.family == packet.V3 || n-g.number(s.Pending, w.received) < cmp.Or(g.capacity, 128)), ErrOverrun)
	if w.opened = w.opened || n == 0; !w.opened || g.broken != nil {
		return
	}
	if w.owed = true; n >= w.received {
		w.early[n] = s
	}
	for ; w.early[w.received] != nil; w.received++ {
		next := w.early[w.received]
		delete(w.early, w.received)
		data, err := next.Content()
		end := next.Flags&4 != 0 || g.family == packet.V3 && next.Flags == 3
		g.require(err == nil && (next.Flags&0x10 == 0 || next.Data[0] == 0x48) && (g.family == packet.V3 || (next.Flags&2 != 0) == (w.whole == nil)), ErrWindow)
		if w.whole = slices.Concat(w.whole, data); end {
			g.hearWhole(l, w.whole)
			w.whole = nil
		}
	}
}

func (g *game) hearWhole(l lane, data []byte) {
	switch l.protocol {
	case message.Mesh:
		m, err := g.dialect.Parse(message.Mesh, 0, data)
		g.require(err == nil, ErrPacket)
		g.keep(arrival{m, len(data)})
	case message.Stream:
		g.hearChunk(l, data)
	default:
		if g.Gateway {
			g.hearPayload(l, data)
		} else {
			g.sendReliably(l, data)
		}
	}
}
