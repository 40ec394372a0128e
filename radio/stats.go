package radio

import "airbridge/radio/dot11"

// Stats counts what a station or an access point has seen on the air.
type Stats struct {
	// Acknowledged and Unacknowledged count our unicast frames, by the outcome that the driver reports.
	Acknowledged, Unacknowledged uint64
	// Echoed counts all our frames whose outcome the driver reports. Only that shows that they reached it.
	Echoed uint64
	// Addressed counts the frames sent to our address, and Repeated the further copies of them.
	Addressed, Repeated uint64
	// Duplicates counts the data frames dropped as retries or replays.
	Duplicates uint64
	// Undecryptable counts the data frames that the key did not open, or that came unprotected.
	Undecryptable uint64
	// Garbled counts the undecryptable broadcasts of authorized stations, since their last good one.
	Garbled uint64
	// Malformed counts damaged frames, fragments and aggregates.
	Malformed uint64
}

// Diagnose returns ErrStaleKey, ErrNotAcknowledging or ErrNotAcknowledged if the counts show that fault.
func (s Stats) Diagnose() error {
	switch {
	case s.Garbled >= 10:
		return ErrStaleKey
	case s.Repeated >= 3*max(s.Addressed, 2):
		// Loss alone repeats up to one frame in five. A sender that hears no ACK at all repeats each seven times.
		return ErrNotAcknowledging
	case s.Unacknowledged > 0 && s.Acknowledged == 0:
		return ErrNotAcknowledged
	}
	return nil
}

// tally keeps Stats.
type tally struct {
	Stats
	lastSender   dot11.MAC
	lastSequence uint16
}

func (t *tally) echoed(tap dot11.Radiotap, h *dot11.Header) {
	switch t.Echoed++; {
	case h.Receiver.IsGroup():
	case tap.Unacknowledged:
		t.Unacknowledged++
	default:
		t.Acknowledged++
	}
}

func (t *tally) addressed(h *dot11.Header) {
	if h.Flags&dot11.Retry != 0 && h.Transmitter == t.lastSender && h.Sequence == t.lastSequence {
		t.Repeated++
		return
	}
	t.Addressed++
	t.lastSender, t.lastSequence = h.Transmitter, h.Sequence
}
