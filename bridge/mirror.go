// Package bridge joins two media: it mirrors a network from the one where the game hosts to the other.
// It never opens a packet and never translates a member's address.
//
//	the real host → a seat taken there for each player → the mirror → the players, and back
package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

const (
	// reconsidering is how often a network that could not be mirrored is tried again.
	reconsidering = 250 * time.Millisecond
	// afterlife is how long a watch may go on showing a network that has closed.
	afterlife = 6 * time.Second
)

// Side is one end of a bridge.
type Side struct {
	// Name stands for it in events.
	Name   string
	Medium ldn.Medium
	// Channel is where mirrors are hosted on a radio; by default the one that is quietest at first.
	Channel dot11.Channel
	// Late are players on this side whose seat was once not ready in time. Theirs is taken before they ask.
	Late []ldn.Member
	// Early, if set, is a player on this side who must know its address before it can ask for a seat. Its seat is taken
	// as soon as a mirror opens, and the medium finds it among the Reserved.
	Early *ldn.Member
}

// Mirror is a bridge between two media. Its fields must not change once it runs.
type Mirror struct {
	Sides [2]Side
	// Choose reports whether a network may cross. It may fill in its Passphrase and Protocol, and may block until ctx ends.
	Choose func(ctx context.Context, side string, n *ldn.Network) bool
	// Report, if set, is told what happens, from any goroutine. It must not block for long.
	Report func(Event)

	sides   [2]*side
	origins map[networkKey]*origin
	current atomic.Pointer[session]
	heard   atomic.Pointer[Status]
	// wake asks Run to look again.
	wake chan struct{}
}

// side is a Side at work.
type side struct {
	Side
	// air is how mirrors appear here. It stays the same, so that a searching game sees each in place of the last,
	// and only the first has to look for a channel.
	air ldn.Air

	mu      sync.Mutex
	inRange ldn.Sightings
}

// Run bridges until ctx ends or a medium fails, and returns the cause.
func (m *Mirror) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watches sync.WaitGroup
	defer watches.Wait()
	defer stop(nil)
	defer m.closeSession(errors.New("the bridge has stopped"))
	m.origins, m.wake = map[networkKey]*origin{}, make(chan struct{}, 1)
	for i := range m.sides {
		m.sides[i] = &side{Side: m.Sides[i], air: ldn.Air{BSSID: dot11.RandomMAC(), Channel: m.Sides[i].Channel}}
		m.sides[i].Late = slices.Clone(m.sides[i].Late)
		watches.Go(func() { stop(m.watch(ctx, m.sides[i])) })
	}
	for clock := time.Tick(reconsidering); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-clock:
			m.consider(ctx)
		case <-m.wake:
			m.consider(ctx)
		}
	}
	return context.Cause(ctx)
}

func (m *Mirror) watch(ctx context.Context, s *side) error {
	for news, err := range s.Medium.Watch(ctx) {
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.inRange.Add(news)
		s.mu.Unlock()
		m.rouse()
	}
	return context.Cause(ctx)
}

func (m *Mirror) rouse() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *Mirror) report(e Event) {
	if m.Report != nil {
		m.Report(e)
	}
}

// consider keeps the right network mirrored.
func (m *Mirror) consider(ctx context.Context) {
	s := m.current.Load()
	if s != nil && s.ended.Err() != nil {
		s.origin.retry = time.Now().Add(afterlife)
		m.closeSession(context.Cause(s.ended))
		s = nil
	}
	list := m.candidates(ctx)
	if s != nil {
		i := slices.IndexFunc(list, func(c candidate) bool { return c.origin == s.origin && c.ID == s.id })
		if i >= 0 {
			s.see(list[i].Network)
		}
		if s.isBusy() {
			return
		}
		if i < 0 {
			m.closeSession(ldn.ReasonClosed)
		} else {
			// Another on the same side displaces it only if that alone can be joined: a player may be about to.
			shut := !list[i].isJoinable() && s.routes.Load().seats == 0
			list = slices.DeleteFunc(list[:i], func(c candidate) bool { return c.side == s.origin.side && (!shut || !c.isJoinable()) })
		}
	}
	for _, c := range list {
		if time.Now().After(c.retry) && m.open(ctx, c) {
			return
		}
	}
}

func (m *Mirror) across(s *side) *side {
	if s == m.sides[0] {
		return m.sides[1]
	}
	return m.sides[0]
}

// open mirrors a network in place of the current one, and reports whether it could.
func (m *Mirror) open(ctx context.Context, c candidate) bool {
	s := newSession(m, c)
	// If the two go different ways they need nothing of each other's, so the old one stays in case the new one fails.
	if old := m.current.Load(); old != nil && old.from == c.side {
		m.closeSession(errors.New("another network there can be joined"))
	}
	err := s.open(ctx)
	if err != nil {
		if c.retry = time.Now().Add(reconsidering / 2); err.Error() != c.told && ctx.Err() == nil {
			c.told = err.Error()
			m.report(s.event(Failed, ldn.Member{}, err))
		}
		return false
	}
	m.closeSession(errors.New("the other side hosts too"))
	c.told = ""
	m.current.Store(s)
	m.report(s.event(Opened, ldn.Member{}, nil))
	s.start()
	return true
}

func (m *Mirror) closeSession(cause error) {
	if s := m.current.Swap(nil); s != nil {
		s.close(cause)
		m.report(s.event(Closed, ldn.Member{}, context.Cause(s.ended)))
	}
}
