package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"airbridge/pia/message"
)

// duty is something that a peer must do within a limit: once, or again and again.
type duty struct {
	limit, since time.Duration
	once, met    bool
}

type chore struct {
	period, at time.Duration
	do         func()
}

// arrival is a message, and the size of its payload.
type arrival struct {
	message.Message
	size int
}

func (g *game) now() time.Duration { return time.Since(g.started) }

func (g *game) stretch(d time.Duration) time.Duration {
	return d * time.Duration(cmp.Or(g.Slowness, 1))
}

func (g *game) require(holds bool, rule error) {
	if !holds && g.broken == nil {
		g.broken = rule
	}
}

// demand gives the peer a duty from now on.
func (g *game) demand(rule error, limit time.Duration, once bool) {
	g.duties[rule] = &duty{limit: g.stretch(limit), since: g.now(), once: once}
}

func (g *game) met(rule error) {
	if d := g.duties[rule]; d != nil {
		d.since, d.met = g.now(), true
	}
}

func (g *game) every(period time.Duration, do func()) {
	g.chores = append(g.chores, &chore{period: period, do: do})
}

// step takes one packet, or lets a frame of the game pass.
func (g *game) step() {
	select {
	case d := <-g.datagrams:
		g.hear(d)
	case <-time.After(time.Second / 60):
	}
	for _, c := range g.chores {
		if g.now() >= c.at {
			c.at = g.now() + c.period
			c.do()
		}
	}
	g.flushWindows()
	g.flushBulk()
	satisfied := len(g.duties) > 0
	for rule, d := range g.duties {
		// A station that is not heard at all has broken that rule, and no other.
		silence := g.duties[ErrSilence]
		excused := silence != nil && d != silence && g.now()-silence.since > g.stretch(2*time.Second)
		g.require(d.once && d.met || g.now()-d.since <= d.limit || excused, rule)
		satisfied = satisfied && d.met
	}
	if satisfied && !g.satisfied && g.broken == nil && g.Satisfied != nil {
		g.satisfied = true
		g.Satisfied()
	}
}

// await runs the game until something holds, and repeats a request with a period meanwhile, unless that is nil.
func (g *game) await(limit time.Duration, rule error, period time.Duration, repeat func(), holds func() bool) {
	for end, next := g.now()+g.stretch(limit), g.now(); g.broken == nil && !holds(); g.step() {
		if g.require(g.now() <= end, rule); repeat != nil && g.now() >= next {
			next = g.now() + period
			repeat()
		}
	}
}

// find returns where the first message of a type is in the inbox that accept, unless it is nil, takes.
func find[M message.Message](g *game, accept func(M) bool) int {
	return slices.IndexFunc(g.inbox, func(a arrival) bool {
		m, ok := a.Message.(M)
		return ok && (accept == nil || accept(m))
	})
}

func has[M message.Message](g *game) bool { return find[M](g, nil) >= 0 }

// expect waits for a message, with a request repeated every half second, and takes it out of the inbox. After a broken rule it is blank.
func expect[T any, M interface {
	*T
	message.Message
}](g *game, limit time.Duration, rule error, repeat func(), accept func(M) bool) (m M, size int) {
	if g.await(limit, rule, 500*time.Millisecond, repeat, func() bool { return find(g, accept) >= 0 }); g.broken != nil {
		return new(T), 0
	}
	i := find(g, accept)
	m, size = g.inbox[i].Message.(M), g.inbox[i].size
	g.inbox = slices.Delete(g.inbox, i, i+1)
	return m, size
}

// stay plays until ctx ends, which it reports, or until the peer begins to leave.
func (g *game) stay(ctx context.Context, peerLeaves func() bool) (weLeave bool) {
	g.seated = true
	g.beginDuties()
	for g.broken == nil && ctx.Err() == nil && !peerLeaves() {
		g.require(g.present(), ErrParting)
		g.step()
	}
	g.chores = nil
	clear(g.duties)
	return g.broken == nil && !peerLeaves()
}
