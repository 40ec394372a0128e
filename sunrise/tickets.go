package sunrise

import (
	"maps"
	"slices"
	"sync"
	"time"

	"airbridge/sunrise/bap"
)

const (
	// TokenLife is how long a SignOn's token opens links. A link outlives it.
	TokenLife = time.Hour
	// maxTickets is how many tokens a guest has at once. The oldest gives way.
	maxTickets = 64
)

// ticket is what a token stands for.
type ticket struct {
	guest  Guest
	keys   bap.Keys
	expiry time.Time
}

func (t ticket) expired() bool { return !time.Now().Before(t.expiry) }

type tickets struct {
	mu      sync.Mutex
	byToken map[bap.Token]ticket
	// byGuest has the oldest first.
	byGuest map[string][]bap.Token
}

func (ts *tickets) add(token bap.Token, t ticket) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byToken == nil {
		ts.byToken, ts.byGuest = map[bap.Token]ticket{}, map[string][]bap.Token{}
	}
	held := ts.byGuest[t.guest.Name()]
	if held = append(held, token); len(held) > maxTickets {
		delete(ts.byToken, held[0])
		held = slices.Delete(held, 0, 1)
	}
	ts.byToken[token], ts.byGuest[t.guest.Name()] = t, held
}

func (ts *tickets) find(token bap.Token) (ticket, bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byToken[token]
	return t, !t.expired()
}

// expire forgets the guests whose newest token can no longer be used. Each new invite to a room is a new guest, so
// waiting for the tokens of withdrawn ones to expire would let a user fill the memory.
func (ts *tickets) expire() {
	newest := func(held []bap.Token) bap.Token { return held[len(held)-1] }
	ts.mu.Lock()
	latest := make(map[bap.Token]ticket, len(ts.byGuest))
	for _, held := range ts.byGuest {
		latest[newest(held)] = ts.byToken[newest(held)]
	}
	ts.mu.Unlock()
	maps.DeleteFunc(latest, func(_ bap.Token, t ticket) bool { return !t.expired() && !t.guest.Withdrawn() }) // That may wait for a disk.
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for token, t := range latest {
		if held := ts.byGuest[t.guest.Name()]; newest(held) == token {
			for _, token := range held {
				delete(ts.byToken, token)
			}
			delete(ts.byGuest, t.guest.Name())
		}
	}
}
