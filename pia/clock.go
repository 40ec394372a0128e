package pia

import (
	"cmp"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const (
	// A console's clock has 19.2 million ticks a second, which is 12 in 625 ns.
	ticksPerStep, nanosecondsPerStep = 12, 625
	// tickOrigin keeps a tick from being zero.
	tickOrigin = 1 << 32

	clockSamples = 10
	// idlePeriod is the longest that a station is sent nothing, and how often broadcast windows are acknowledged when idle.
	idlePeriod = time.Second
)

// samples is the latest measurements of something.
type samples struct {
	latest []time.Duration
	median time.Duration
}

func (s *samples) add(sample time.Duration, most int) {
	if len(s.latest) == most {
		s.latest = slices.Delete(s.latest, 0, 1)
	}
	s.latest = append(s.latest, sample)
	var room [clockSamples]time.Duration
	sorted := append(room[:0], s.latest...)
	slices.Sort(sorted)
	s.median = sorted[len(sorted)/2]
}

// clock is a guest's view of the host's.
type clock struct {
	offsets samples
	askAt   time.Duration
	asked   uint8
}

func (e *engine) tick() uint64 { return tickOrigin + uint64(e.now)/nanosecondsPerStep*ticksPerStep }

// since returns how long ago a tick of ours was, if it can have been one.
func (e *engine) since(tick uint64) (time.Duration, bool) {
	steps := (e.tick() - tick) / ticksPerStep
	return max(time.Duration(steps)*nanosecondsPerStep, time.Microsecond), steps < uint64(silenceLimit/nanosecondsPerStep)
}

// probe measures the round trip to a station, which also shows it that we are there.
func (e *engine) probe(p *peer) {
	period := idlePeriod
	if e.hosting != nil || p == e.host {
		period = cmp.Or(time.Duration(e.profile.RTTMS)*time.Millisecond, period)
	}
	if e.due(&p.probeAt, period) {
		e.send(p, classGroup, message.RTT, &message.RoundTrip{Tick: e.tick(), Requester: uint16(e.id.Variable)})
	}
	if e.profile.BroadcastPorts > 0 || e.profile.StreamPorts > 0 {
		if e.due(&p.idleAt, idlePeriod) {
			e.acknowledgeIdle(p, message.Broadcast, e.profile.BroadcastPorts)
			e.acknowledgeIdle(p, message.Stream, e.profile.StreamPorts)
		}
	}
}

func (e *engine) acknowledgeIdle(p *peer, protocol message.Protocol, ports uint8) {
	for port := range ports {
		if e.carries(protocol) {
			e.channel(p, protocol, port).window.Acknowledge()
		}
	}
}

// receiveRoundTrip answers every request: a Pia 6 window with no measurement never sends again.
func (e *engine) receiveRoundTrip(p *peer, m *message.RoundTrip) Drop {
	switch {
	case !p.listed():
		return DropUnseated
	case !m.Response:
		if m.Response = true; e.family.namesRequester {
			m.Target = p.id.Variable
		}
		e.send(p, classGroup, message.RTT, m)
		return ""
	case m.Target != 0 && m.Target != e.id.Variable, m.Requester != 0 && m.Requester != uint16(e.id.Variable):
		return DropNotForUs
	}
	roundTrip, ok := e.since(m.Tick)
	if !ok {
		return DropUnexpected
	}
	p.roundTrips.add(roundTrip, e.family.samples)
	return ""
}

func (e *engine) keepAlive(p *peer) Drop {
	// No more often than this, or two stations that both answer would never stop.
	if e.family.echoesKeepAlive && p.listed() && e.now >= p.echoAt {
		p.echoAt = e.now + retryPeriod
		e.post(p, classDirect, packet.Message{Protocol: e.protocolIDs[message.KeepAlive]})
	}
	return ""
}

// askTime has a guest ask for the host's clock.
func (e *engine) askTime() {
	if e.host == nil || !e.seated || e.leaving || e.family.clock == "" || !e.due(&e.askAt, e.family.clockPeriod) {
		return
	}
	var request message.Message = &message.Sync{Tick: e.tick()}
	if e.asked++; e.family.clock == message.CloneClock {
		request = &message.Clone{Sequence: e.asked, Tick: e.tick()}
	}
	e.send(e.host, classDirect, e.family.clock, request)
}

// receiveSync answers as a host must: Brilliant Diamond leaves if it does not, and Shield holds its game.
func (e *engine) receiveSync(p *peer, m *message.Sync) Drop {
	if e.hosting == nil || !p.listed() {
		return e.learnTime(p, m.Tick, m.Milliseconds)
	}
	m.Milliseconds = e.milliseconds()
	e.send(p, classDirect, message.SyncClock, m)
	return ""
}

func (e *engine) receiveClone(p *peer, port uint8, m *message.Clone) Drop {
	switch {
	case m.Reply:
		return e.learnTime(p, m.Tick, m.Milliseconds)
	case !p.listed() || slices.ContainsFunc(e.peers, func(other *peer) bool { return other.listed() && other.index < e.index }):
		return DropUnexpected // The lowest station answers.
	}
	m.Reply, m.Milliseconds = true, e.milliseconds()
	e.post(p, classDirect, e.encode(message.CloneClock, port, m))
	return ""
}

// milliseconds is our clock as it is told. Zero is what a request has.
func (e *engine) milliseconds() uint64 { return uint64(max(e.now.Milliseconds(), 1)) }

func (e *engine) learnTime(p *peer, tick, milliseconds uint64) Drop {
	roundTrip, ok := e.since(tick)
	if p != e.host || !ok {
		return DropUnexpected
	}
	e.offsets.add(time.Duration(milliseconds)*time.Millisecond+roundTrip/2-e.now, clockSamples)
	return ""
}
