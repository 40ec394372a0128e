package pia

import (
	"cmp"
	"net"
	"slices"
	"time"
)

const (
	// joinLimit bounds a whole join, whatever the host says meanwhile.
	joinLimit = 3 * silenceLimit
	// partingLimit is how long a console waits for the answer to a leave request or a migration.
	partingLimit = 5 * time.Second
	// noticeLimit is how long a leaving host waits for its members to acknowledge that.
	noticeLimit = 4 * time.Second
	// A host calls on its members to leave so often, for so long. A console leaves on the first call that it hears.
	closingPeriod, closingLimit = 300 * time.Millisecond, 1200 * time.Millisecond
)

// stage is a step of leaving. It lasts until it is done, or for its limit.
type stage struct {
	limit time.Duration
	done  func() bool
	// begin, and repeat with its period, may be nil.
	begin, repeat func()
	period        time.Duration
}

// ending is how a session ends.
type ending struct {
	leaving bool
	stages  []stage
	// begun says that the first stage runs, until stageEnd.
	begun              bool
	stageEnd, repeatAt time.Duration
	// undelivered says that a station has gone without acknowledging a message.
	undelivered bool

	// cause is set once the host has begun to leave, which at closeAt it is taken to have done.
	cause   error
	closeAt time.Duration
	err     error
}

// end ends the session. Once the host or we have begun to leave, that is the cause, whatever comes of it.
func (e *engine) end(err error) {
	if e.leaving {
		err = net.ErrClosed
	}
	e.err = cmp.Or(e.err, e.cause, err)
}

// hostLeaves notes that the host has begun to leave.
func (e *engine) hostLeaves(cause error, within time.Duration) {
	e.cause, e.closeAt = cmp.Or(e.cause, cause), min(e.closeAt, e.now+within)
}

// idle reports whether every message of the game's has been acknowledged.
func (e *engine) idle() bool { return e.all((*peer).idle) }

// leave begins to leave: first what is on its way is delivered, and then the role says goodbye.
func (e *engine) leave() {
	if e.leaving {
		return
	}
	e.leaving = true
	e.stages = append([]stage{{limit: partingLimit, done: e.idle}, {done: func() bool { return true }, begin: func() {
		for _, p := range e.peers {
			for _, c := range p.channels {
				c.settle()
				e.flushChannel(p, c)
			}
		}
	}}}, e.role.farewell()...)
}

func (e *engine) tendEnding() {
	if e.past(e.closeAt) {
		e.end(ErrHostLeft)
	}
	if !e.seated && e.past(joinLimit) {
		e.end(ErrNoAnswer)
	}
	for ; len(e.stages) > 0; e.stages, e.begun = e.stages[1:], false {
		s := &e.stages[0]
		if !e.begun {
			if e.begun, e.stageEnd, e.repeatAt = true, e.now+s.limit, e.now; s.begin != nil {
				s.begin()
			}
		}
		if !s.done() && !e.past(e.stageEnd) {
			if s.repeat != nil && e.due(&e.repeatAt, s.period) {
				s.repeat()
			}
			return
		}
	}
	if e.leaving {
		e.end(net.ErrClosed)
	}
}

// all reports whether something holds of every peer.
func (e *engine) all(holds func(*peer) bool) bool {
	return !slices.ContainsFunc(e.peers, func(p *peer) bool { return !holds(p) })
}

// closing is a host's last stage.
func (e *engine) closing(call func()) stage {
	return stage{limit: closingLimit, period: closingPeriod, repeat: call, done: func() bool { return len(e.peers) == 0 }}
}
