package bridge

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// copyLife is the longest that one seat may hear a broadcast after another.
	copyLife     = time.Second
	maxUnsettled = 1 << 15
)

// copies lets one copy of each broadcast through, of the one that every seat hears. It takes whichever comes first,
// so nothing is lost with a seat that goes, or a card that misses one. The zero value is ready.
type copies struct {
	mu sync.Mutex
	// unsettled has, by their content and the oldest first, the broadcasts that some seat has yet to hear.
	unsettled map[uint64][]broadcast
	count     int
	swept     time.Time
}

type broadcast struct {
	first time.Time
	// awaited has a bit for the slot of each such seat.
	awaited uint8
}

var copySeed = maphash.MakeSeed()

// isFirst reports whether the seat in a slot is the first to hear a packet. Seats has a bit for each slot that has one.
func (c *copies) isFirst(packet []byte, slot int, seats uint8) bool {
	own := uint8(1) << slot
	c.mu.Lock()
	defer c.mu.Unlock()
	if seats&own == 0 || seats == own && c.count == 0 {
		return seats == own // A seat that is being given back does not count.
	}
	now, content := time.Now(), maphash.Bytes(copySeed, packet)
	if now.Sub(c.swept) >= copyLife || c.count >= maxUnsettled {
		c.sweep(now)
	}
	list := c.unsettled[content]
	i := slices.IndexFunc(list, func(b broadcast) bool { return b.awaited&own != 0 })
	at := i
	if i < 0 {
		at, list, c.count = len(list), append(list, broadcast{now, seats}), c.count+1
	}
	if list[at].awaited &^= own; list[at].awaited&seats == 0 {
		list, c.count = slices.Delete(list, at, at+1), c.count-1
	}
	if c.unsettled[content] = list; len(list) == 0 {
		delete(c.unsettled, content)
	}
	return i < 0
}

// sweep forgets what is too old to come again, or everything if there is too much.
func (c *copies) sweep(now time.Time) {
	if c.swept = now; c.unsettled == nil || c.count >= maxUnsettled {
		c.unsettled = map[uint64][]broadcast{}
	}
	c.count = 0
	for content, list := range c.unsettled {
		c.unsettled[content] = slices.DeleteFunc(list, func(b broadcast) bool { return now.Sub(b.first) >= copyLife })
		c.count += len(c.unsettled[content])
	}
	maps.DeleteFunc(c.unsettled, func(_ uint64, list []broadcast) bool { return len(list) == 0 })
}
