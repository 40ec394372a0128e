// Package soak is a long Pia game, for tests that break things under it. Its players come and go, and everyone sends
// everyone numbered reliable messages, of which none may be lost or doubled. It runs in fake time as well as in real.
package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
)

// Config describes a game.
type Config struct {
	Title titles.Title
	Seed  uint64
	// Period is the time between two messages of a player.
	Period time.Duration
	// Patience bounds the wait for all to be seated, and for their messages to arrive.
	Patience time.Duration
}

// Game has a host, which is player 0, and a guest for each door.
type Game struct {
	t      testing.TB
	config Config
	// stop ends the players, and waits for them.
	stop     func()
	churning atomic.Bool

	mu    sync.Mutex
	stays []*stay
	// sessions has the session of each stay that lasts.
	sessions map[*stay]*pia.Session
	// excused has the time until which each player may lose its seat.
	excused []time.Time
	hushed  bool
}

// Start opens the session on a network that has been through pia.Advertise. The guests stay until Churn.
func Start(t testing.TB, config Config, host ldn.Hosted, doors ...Door) *Game {
	t.Helper()
	transport, err := pia.OverLDN(host, config.Title)
	if err != nil {
		t.Fatal(err)
	}
	session, err := pia.Host(transport, pia.Config{Title: config.Title})
	if err != nil {
		t.Fatal(err)
	}
	g := &Game{t: t, config: config, sessions: map[*stay]*pia.Session{}, excused: make([]time.Time, 1+len(doors))}
	ctx, cancel := context.WithCancel(context.Background())
	var players sync.WaitGroup
	players.Go(func() { g.play(ctx, 0, session, false) })
	for i, door := range doors {
		players.Go(func() { g.comeAndGo(ctx, i+1, door) })
	}
	g.stop = func() {
		cancel()
		players.Wait()
	}
	t.Cleanup(g.stop)
	return g
}

// Logf logs a line with its time.
func (g *Game) Logf(format string, args ...any) {
	g.t.Helper()
	g.t.Logf(time.Now().Format(time.TimeOnly)+" "+format, args...)
}

// Churn has the guests come and go until Settle, and returns after a time.
func (g *Game) Churn(d time.Duration) {
	g.churning.Store(true)
	time.Sleep(d)
}

// Excuse lets some players lose their seats to a fault that is about to begin, or has just ended. Any other loss is an error.
func (g *Game) Excuse(players ...int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, player := range players {
		g.excused[player] = time.Now().Add(grace)
	}
}

// Settle has the guests stay, and ends the test unless all come to be seated, each with word from every other.
func (g *Game) Settle() {
	g.t.Helper()
	g.churning.Store(false)
	start := time.Now()
	for ; len(g.unsettled(start)) > 0; time.Sleep(time.Second) {
		if time.Since(start) > g.config.Patience {
			why := g.unsettled(start)
			g.stop()
			g.t.Fatalf("after %v of calm:\n%s", g.config.Patience, strings.Join(why, "\n"))
		}
	}
	g.Logf("all are seated, after %v", time.Since(start).Round(time.Second))
}

// unsettled goes by messages sent since a time, as a seat outlasts its bridge for a while.
func (g *Game) unsettled(since time.Time) (why []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for player := range g.excused {
		if !slices.ContainsFunc(g.stays, func(s *stay) bool { return s.player == player && s.ended.IsZero() }) {
			why = append(why, fmt.Sprintf("player %d has no seat", player))
		}
	}
	for to, session := range g.sessions {
		if stations := len(session.Stations()); stations != len(g.sessions) {
			why = append(why, fmt.Sprintf("%s lists %d stations", to, stations))
		}
		for from := range g.sessions {
			if got := to.heard[from]; from != to && got.next <= from.sentBefore(since) {
				why = append(why, fmt.Sprintf("%s has only %v of the %d messages of %s, and has dropped %v", to, got, len(from.sent), from, session.Stats().Drops))
			}
		}
	}
	return why
}

// End settles the game, has the last messages delivered, and checks that none is missing.
func (g *Game) End() {
	g.t.Helper()
	g.Settle()
	g.mu.Lock()
	g.hushed = true
	for s := range g.sessions {
		s.flushed = true
	}
	g.mu.Unlock()
	for start := time.Now(); len(g.audit()) > 0 && time.Since(start) < g.config.Patience; {
		time.Sleep(time.Second)
	}
	for _, err := range g.audit() {
		g.t.Error(err)
	}
	g.stop()
	messages := 0
	for _, s := range g.stays {
		for _, got := range s.heard {
			messages += got.next - got.first
		}
	}
	g.Logf("%d stays have had %d messages", len(g.stays), messages)
}

func (g *Game) audit() []error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return audit(g.stays, time.Now())
}
