package relay

import (
	"net/netip"
	"sync"
	"time"
)

const (
	// BindPeriod is how often a member binds. That keeps its NAT open, and moves its place when its address changes.
	BindPeriod = 400 * time.Millisecond
	// bindLife is how long either end trusts UDP without a bind or its answer.
	bindLife = 4 * BindPeriod
)

// Binder is a member's end of its place at the relay. It is safe for concurrent use.
type Binder struct {
	Ticket Ticket

	mu sync.Mutex
	// sent is the last bind's counter, and last the latest answer, which came at heard.
	sent  uint64
	last  control
	heard time.Time
	// settled says that the answer agreed with the one before, so the relay has had its cookie back.
	settled bool
}

// Bind returns the next bind.
func (b *Binder) Bind() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.heard) > bindLife {
		b.last.cookie = cookie{} // We do not hear the relay, and it must not send to us by UDP.
	}
	b.sent++
	return control{kind: typeBind, counter: b.sent, cookie: b.last.cookie}.seal(b.Ticket)
}

// Hear takes a datagram from the relay, and reports whether a bind should follow at once.
func (b *Binder) Hear(datagram []byte) (again bool) {
	answer, ok := openControl(datagram, typeBound, b.Ticket)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !ok || answer.counter <= b.last.counter {
		return false
	}
	b.settled, b.last, b.heard = answer.cookie == b.last.cookie, answer, time.Now()
	return !b.settled
}

// Bound returns our address as the relay last saw it, and whether it takes our datagrams now.
func (b *Binder) Bound() (seen netip.AddrPort, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last.seen, b.settled && time.Since(b.heard) <= bindLife
}
