package dot11

// History remembers enough of one transmitter's frames to recognise retransmissions and replays.
// The zero value has heard nothing.
type History struct {
	// sequences has an entry for each TID, and a last one for frames without QoS.
	sequences [17]struct {
		last  uint16
		valid bool
	}
	// windows is indexed by key id and TID.
	windows [4][16]window
}

func sequenceSpace(h *Header) int {
	if h.Kind.IsQoS() {
		return int(h.TID())
	}
	return 16
}

// IsRetry reports whether a frame is a retransmission of the last one given to Note.
func (s *History) IsRetry(h *Header) bool {
	seen := s.sequences[sequenceSpace(h)]
	return h.Flags&Retry != 0 && seen.valid && seen.last == h.Sequence
}

// Note records a frame that was accepted.
func (s *History) Note(h *Header) {
	if !h.Receiver.IsGroup() {
		seen := &s.sequences[sequenceSpace(h)]
		seen.last, seen.valid = h.Sequence, true
	}
}

// IsFresh reports whether a frame's packet number is new, and records it. The first number heard is taken as it comes.
func (s *History) IsFresh(h *Header, o *Opened) bool {
	return o.Shape == Stripped || s.windows[o.KeyID&3][h.TID()].admit(o.PN)
}

// windowSize is how far behind the newest frame another may arrive: the size of an 802.11n aggregate.
const windowSize = 64

// window has a bit for each of the numbers that end at newest.
type window struct{ newest, seen uint64 }

func (w *window) admit(pn uint64) bool {
	if pn > w.newest {
		w.newest, w.seen = pn, w.seen<<(pn-w.newest)
	}
	age := w.newest - pn
	if age >= windowSize || w.seen>>age&1 != 0 {
		return false
	}
	w.seen |= 1 << age
	return true
}
