package bridge

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/ldn"
)

// probePeriod is how often each player is asked for a sign of life, and how long it has to answer.
const probePeriod = time.Second

// Stage is how far a network has travelled.
type Stage string

// The stages.
const (
	Searching Stage = "searching"
	Heard     Stage = "heard"
	Mirrored  Stage = "mirrored"
	// Seated says that a player has joined across the bridge, and Playing that packets have crossed both ways.
	Seated  Stage = "joined"
	Playing Stage = "playing"
)

// Status is the state of a Mirror. While it is Searching it has only its stage.
type Status struct {
	Stage Stage
	// From is the side where the game hosts, and To the mirror's.
	From, To string
	Network  ldn.Network
	Players  []Player
}

// Player is a member of a mirrored network, and how it fares.
type Player struct {
	ldn.Member
	Side string
	// Packets counts those of its packets that have crossed, and Dropped those that the other side would not take.
	Packets, Dropped uint64
	// RoundTrip is from the bridge to the player. It is zero, and Loss unknown, until a probe has been answered.
	RoundTrip time.Duration
	// Loss is the share of the last 64 probes that went unanswered.
	Loss float64
}

// gauge measures a player.
type gauge struct {
	packets, dropped atomic.Uint64

	mu        sync.Mutex
	roundTrip time.Duration
	// lost has a bit for each of the last probes, from the first that was answered.
	lost   uint64
	probes int
}

func (g *gauge) count(err error) {
	if err == nil {
		g.packets.Add(1)
	} else {
		g.dropped.Add(1)
	}
}

func (g *gauge) probe(ctx context.Context, prober ldn.Prober, member ldn.Member) {
	start := time.Now()
	err := prober.Probe(ctx, member)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil && g.probes == 0:
		g.roundTrip, g.probes = max(time.Since(start), 1), 1
	case err == nil:
		g.roundTrip, g.lost, g.probes = max(g.roundTrip+(time.Since(start)-g.roundTrip)/4, 1), g.lost<<1, g.probes+1
	case g.probes > 0 && errors.Is(err, context.DeadlineExceeded):
		g.lost, g.probes = g.lost<<1|1, g.probes+1
	}
}

// measure probes each player on its own side, until the session ends.
func (s *session) measure() {
	for s.ended.Err() == nil {
		round, cancel := context.WithTimeout(s.ended, probePeriod)
		r, mirror := s.routes.Load(), s.hosted.Network()
		for _, player := range r.members {
			var way ldn.Link = s.hosted
			if player.link == nil {
				way = r.lead
			}
			prober, can := way.(ldn.Prober)
			if _, listed := mirror.ByMAC(player.MAC); can && listed {
				s.running.Go(func() { player.probe(round, prober, player.Member) })
			}
		}
		<-round.Done()
		cancel()
	}
}

// Status returns the bridge's state. It may be called at any time.
func (m *Mirror) Status() Status {
	if s := m.current.Load(); s != nil {
		return s.status()
	}
	if heard := m.heard.Load(); heard != nil {
		return *heard
	}
	return Status{Stage: Searching}
}

func (s *session) status() Status {
	status := Status{Stage: Mirrored, From: s.from.Name, To: s.to.Name, Network: s.hosted.Network()}
	var toHost, toMirror bool
	for _, r := range s.routes.Load().members {
		if _, listed := status.Network.ByMAC(r.MAC); !listed {
			continue
		}
		p := Player{Member: r.Member, Side: s.from.Name, Packets: r.packets.Load(), Dropped: r.dropped.Load()}
		if r.link != nil {
			p.Side, status.Stage, toHost = s.to.Name, Seated, toHost || p.Packets > 0
		} else {
			toMirror = toMirror || p.Packets > 0
		}
		r.mu.Lock()
		if p.RoundTrip = r.roundTrip; r.probes > 0 {
			p.Loss = float64(bits.OnesCount64(r.lost)) / float64(min(r.probes, 64))
		}
		r.mu.Unlock()
		status.Players = append(status.Players, p)
	}
	if toHost && toMirror {
		status.Stage = Playing
	}
	return status
}
