package sniff

import (
	"maps"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// maxFlows is the most flows of one network; eight members have 64. Past it, they start again.
const maxFlows = 128

// flow is the frames from one transmitter to one receiver, or with no receiver, to any.
type flow struct{ from, to ldn.MAC }

type flowState struct {
	history dot11.History
	// sequences are by TID, with a last one for frames without QoS.
	sequences [17]sequence
}

func (s *session) flow(f flow) *flowState {
	if s.flows[f] == nil {
		if len(s.flows) >= maxFlows {
			clear(s.flows)
		}
		s.flows[f] = new(flowState)
	}
	return s.flows[f]
}

// restart forgets the numbers of a station that is associating anew, in both directions.
func (s *session) restart(station ldn.MAC) {
	if station != s.Network.Air.BSSID {
		maps.DeleteFunc(s.flows, func(f flow, _ *flowState) bool { return f.from == station || f.to == station })
	}
}

// noteSequence returns how the estimate of missed frames changes with a frame.
// A transmitter has one counter, but for unicast QoS data one for each receiver and TID.
func (s *session) noteSequence(h *dot11.Header) int {
	if h.Kind.IsQoS() && !h.Receiver.IsGroup() {
		return s.flow(flow{h.Transmitter, h.Receiver}).sequences[h.TID()].note(h)
	}
	return s.flow(flow{from: h.Transmitter}).sequences[16].note(h)
}

// sequence follows a counter of 12 bits.
type sequence struct {
	newest uint16
	// missing has a bit for each of the numbers before the newest that has not been heard.
	missing uint64
	started bool
}

func (q *sequence) note(h *dot11.Header) int {
	// A longer jump is taken for a new counter, or an absence of the card, rather than for loss.
	const space, window, longestGap = 4096, 64, 256
	number := h.Sequence >> 4
	ahead, behind := (number-q.newest)%space, (q.newest-number)%space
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
