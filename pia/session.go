package pia

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Session is a seat in a Pia session. It is safe for concurrent use.
type Session struct {
	transport Transport
	started   time.Time
	nudge     chan struct{}
	done      chan struct{}

	mu sync.Mutex
	e  *engine
	// arrived is signalled for an event, and moved after every step.
	arrived, moved sync.Cond
	// alarm is when the timer's goroutine steps next.
	alarm time.Duration
}

// Host opens a session. It takes the transport over, also if it fails.
func Host(t Transport, c Config) (*Session, error) {
	s, err := newSession(t, c, true)
	if err != nil {
		return nil, err
	}
	s.e.becomeHost()
	if err := t.Advertise(s.e.stations(), s.e.gameData); err != nil {
		_ = t.Close() // The first error is the cause.
		return nil, err
	}
	go s.run()
	return s, nil
}

// Join enters the session of a transport's host. It takes the transport over, also if it fails. Only the joining is bound by ctx.
func Join(ctx context.Context, t Transport, c Config) (*Session, error) {
	s, err := newSession(t, c, false)
	if err != nil {
		return nil, err
	}
	s.e.becomeGuest()
	go s.run()
	s.mu.Lock()
	err = s.wait(ctx, &s.moved, func() bool { return s.e.seated })
	s.mu.Unlock()
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newSession(t Transport, c Config, hosting bool) (*Session, error) {
	n, err := t.Network(), Check(c.Title)
	if err == nil && hosting != (n.Self == n.Host) {
		err = fmt.Errorf("%w: the network's host must be the session's", ErrInvalid)
	}
	if err != nil {
		_ = t.Close() // The first error is the cause.
		return nil, err
	}
	socket := t.Sockets()[0]
	s := &Session{transport: t, started: time.Now(), nudge: make(chan struct{}, 1), done: make(chan struct{})}
	s.arrived.L, s.moved.L = &s.mu, &s.mu
	s.e = newEngine(c, n, func(b []byte, to netip.AddrPort) error {
		_, err := socket.WriteToUDPAddrPort(b, to)
		return err
	})
	return s, nil
}

// view returns something of the engine.
func view[T any](s *Session, get func(*engine) T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get(s.e)
}

// Self returns our own station.
func (s *Session) Self() Station { return view(s, (*engine).self) }

// Stations returns our own station, and then the others by index.
func (s *Session) Stations() []Station { return view(s, (*engine).stations) }

// GameData returns the game's own part of the application data.
func (s *Session) GameData() []byte {
	return view(s, func(e *engine) []byte { return slices.Clone(e.gameData) })
}

// Stats returns the counts so far.
func (s *Session) Stats() Stats {
	return view(s, func(e *engine) Stats {
		stats := e.stats
		stats.Drops = maps.Clone(stats.Drops)
		return stats
	})
}

// Clock returns the host's clock, whose origin is its own. A guest knows it after a round trip, and in family 16 never.
func (s *Session) Clock() (clock time.Duration, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.started) + s.e.offsets.median, s.e.hosting != nil || len(s.e.offsets.latest) > 0
}

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.done }

// Err says why the session ended: an error of this package or of the link, or net.ErrClosed if we left. It is nil until then.
func (s *Session) Err() error { return view(s, func(e *engine) error { return e.err }) }

// Leave delivers what is on its way, says goodbye and closes the session. It is quick if the others answer, and otherwise
// takes up to 20 s, or until ctx ends. It returns ErrUndelivered as Flush does.
func (s *Session) Leave(ctx context.Context) error {
	s.act((*engine).leave)
	select {
	case <-s.done:
	case <-ctx.Done():
		s.Close()
	}
	return view(s, (*engine).takeUndelivered)
}

// Close ends the session without a word.
func (s *Session) Close() {
	s.act(func(e *engine) { e.end(net.ErrClosed) })
	<-s.done
}
