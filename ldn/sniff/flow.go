package sniff

import (
	"maps"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// maxFlows is the most sequence counters of one network. Past it, they start again.
const maxFlows = 256

// flow is the frames that share a counter. A transmitter has one, but for unicast QoS data one for each receiver and TID.
type flow struct {
	from, to ldn.MAC
	tid      uint8
}

// restart forgets the counters of a station that is associating anew, in both directions.
func (s *session) restart(station ldn.MAC) {
	maps.DeleteFunc(s.sequences, func(f flow, _ *sequence) bool { return f.from == station || f.to == station })
}

// noteSequence returns how the estimate of missed frames changes with a frame.
func (s *session) noteSequence(h *dot11.Header) int { return s.counterOf(h).note(h) }

// isNext reports whether a frame's number follows the last. A busy host's counter comes round within seconds.
func (s *session) isNext(h *dot11.Header) bool {
	q := s.counterOf(h)
	return q.started && h.Sequence>>4 == (q.newest+1)%sequenceSpace
}

func (s *session) counterOf(h *dot11.Header) *sequence {
	f := flow{from: h.Transmitter}
	if h.Kind.IsQoS() && !h.Receiver.IsGroup() {
		f.to, f.tid = h.Receiver, h.TID()
	}
	if s.sequences[f] == nil {
		if len(s.sequences) >= maxFlows {
			clear(s.sequences)
		}
		s.sequences[f] = new(sequence)
	}
	return s.sequences[f]
}

const sequenceSpace = 1 << 12

// sequence follows a counter of 12 bits.
type sequence struct {
	newest uint16
	// missing has a bit for each of the numbers before the newest that has not been heard.
	missing uint64
	started bool
}

func (q *sequence) note(h *dot11.Header) int {
	// A longer jump is taken for a new counter, or an absence of the card, rather than for loss.
	const window, longestGap = 64, 256
	number := h.Sequence >> 4
	ahead, behind := (number-q.newest)%sequenceSpace, (q.newest-number)%sequenceSpace
	switch {
	case h.Kind == dot11.Beacon && (!q.started || ahead == 0 || ahead > 4):
		// Many cards number their beacons apart.
	case q.started && ahead > 0 && ahead <= longestGap:
		q.newest, q.missing = number, q.missing<<ahead|(1<<(ahead-1)-1)<<1
		return int(ahead) - 1
	case q.started && behind < window:
		if q.missing>>behind&1 != 0 {
			q.missing &^= 1 << behind
			return -1
		}
	default:
		*q = sequence{newest: number, started: true}
	}
	return 0
}
