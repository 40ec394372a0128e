package lanmode

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/memory"
	"airbridge/pia"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const (
	// tick is the period of a host's Local Protocol, and the grain of every other timer.
	tick = 100 * time.Millisecond
	// retryPeriod is that of a console's requests.
	retryPeriod     = 500 * time.Millisecond
	keepAlivePeriod = 2 * time.Second
	// silenceLimit is how long a station on the LAN may be quiet. Nothing else there says that it has gone.
	silenceLimit = 10 * time.Second
)

// role is what depends on the side where the game hosts. Its methods are called with the crossing's lock.
type role interface {
	// notice takes a message of one of the two protocols that end here.
	notice(from, to *station, m message.Message)
	// stranger takes such a message from an address on the LAN that has no seat.
	stranger(from netip.AddrPort, m message.Message)
	// observe sees a message of the Station or Mesh protocol before it crosses, and returns any other to send in its place.
	observe(from, to *station, m message.Message) message.Message
	// tend is called at each tick.
	tend()
}

// table is the host's link of a network in memory.
type table interface {
	ldn.Hosted
	ldn.Diverter
	Seating() *ldn.Seating
}

// crossing is one Pia session that has stations on both sides. Its wireless side is a network in memory. Our caller
// holds the links of the wireless stations there, and we hold those of the wired.
type crossing struct {
	medium  *Medium
	dialect message.Dialect
	network memory.Medium
	table   table
	// hostSide is where the game hosts.
	hostSide side
	role     role
	// ended is cancelled with the lock held, and after that no work begins.
	ended   context.Context
	end     context.CancelFunc
	working sync.WaitGroup
	stopped chan struct{}
	// arrivals is read only with the lock, and stirred says that it should be.
	arrivals chan arrival
	stirred  chan struct{}

	mu sync.Mutex
	// stations are in the order of their coming. There are at most ldn.MaxMembers.
	stations []*station
	host     *station
	// A host's wired key is nil until it is first browsed.
	keys           [sides]*packet.Session
	networkIDs     [sides]uint32
	opener, sealer packet.Codec
	sealed         []byte
	packetID       uint16
}

func (m *Medium) newCrossing(ctx context.Context, hostSide side, n ldn.Network, admit ldn.Admit) (*crossing, error) {
	title := m.config.Title
	c := &crossing{
		medium: m, dialect: pia.Dialect(title.Pia), hostSide: hostSide,
		stopped: make(chan struct{}), arrivals: make(chan arrival, ldn.MaxQueue), stirred: make(chan struct{}, 1),
	}
	keys, err := pia.LDNKeys(title, &n)
	if err != nil {
		return nil, err
	}
	hosted, err := c.network.Host(ctx, n, admit)
	if err != nil {
		return nil, err
	}
	c.table, c.keys[wireless], c.networkIDs[wireless] = hosted.(table), keys, keys.NetworkID()
	c.ended, c.end = context.WithCancel(context.Background())
	return c, nil
}

// run keeps the crossing until its network is closed.
func (c *crossing) run() {
	c.working.Go(func() {
		for range c.table.Changes(c.ended) {
			if err := c.locked(c.follow); err != nil {
				c.medium.config.Logger.Warn("a player cannot cross to LAN mode", "error", err)
			}
		}
	})
	for clock := time.Tick(tick); c.table.Err() == nil; {
		select {
		case <-clock:
			c.step()
		case <-c.stirred:
			c.mu.Lock()
			c.drain()
			c.mu.Unlock()
		case <-c.table.Done():
		}
	}
	c.mu.Lock()
	c.drain()
	c.end()
	c.remove(func(*station) bool { return true })
	c.mu.Unlock()
	c.working.Wait()
}

func (c *crossing) close() {
	c.table.Close()
	<-c.stopped
}

// locked does some work with the lock, unless the crossing has ended.
func (c *crossing) locked(work func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.Err() != nil {
		return nil
	}
	return work()
}

// step does what is due.
func (c *crossing) step() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.role.tend()
	for _, s := range c.at(wireless) {
		if due(&s.keepAliveAt, keepAlivePeriod) {
			c.announce(s, &message.LANKeepAlive{})
		}
	}
}

// due reports whether a time has come, and if so moves it a period on.
func due(at *time.Time, period time.Duration) bool {
	if time.Now().Before(*at) {
		return false
	}
	*at = time.Now().Add(period - tick/2) // Or a tick that is a little early would be missed.
	return true
}
