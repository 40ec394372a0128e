// Package lanmode is the gateway to a game's own LAN mode. It makes an ldn.Medium of it, in which every station on the
// LAN seems to be a console in local wireless. On the LAN, each real one seems to be a station at our address.
//
// Keys, IVs, addresses and discovery differ between the two modes, so unlike every other medium it opens Pia:
//
//	a link → opened under the LDN key → locations rewritten → sealed under the LAN key → the sender's station port
//
// and back. The Local Protocol ends on the one side, and the LAN protocol on the other.
package lanmode

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
)

// Errors that a caller can act on. They may arrive wrapped; test with errors.Is.
var (
	// ErrFamily is returned for a title that has a LAN mode, but of another version of Pia.
	ErrFamily = errors.New("the gateway translates only the LAN mode of Pia's family 4")
	// ErrLinkCode is returned for hosting a network that has one. Without it the room would be open to the whole LAN.
	ErrLinkCode = errors.New("the room has a link code, and how LAN mode carries one is not known")
	// ErrNoCounterpart is returned for a network or a session that the other mode cannot express.
	ErrNoCounterpart = errors.New("the room has no counterpart in the other mode")
)

// Check returns an error unless the gateway serves a title.
func Check(title titles.Title) error {
	err := lan.Check(title, false)
	if err == nil && pia.Dialect(title.Pia).Family != packet.V4 {
		return ErrFamily
	}
	return err
}

// Config describes a Medium.
type Config struct {
	Title titles.Title
	// IDs is by default Unchanged.
	IDs IDMap
	// HostAddr, if set, gives the address that a host on the LAN has in its network. By default it is 169.254.X.1.
	HostAddr func(context.Context) (netip.Addr, error)
	// Logger is warned of a station that cannot cross. It may be nil.
	Logger *slog.Logger
}

// Medium is a title's LAN mode on one subnet.
type Medium struct {
	config Config
	subnet lan.Subnet
	// broadcasts hears the broadcast windows of every session.
	broadcasts ldn.Socket
	reading    sync.WaitGroup
	// nonces has one counter for each side, whoever sends. An IV on the LAN does not tell our station ports apart, and
	// a key outlives a crossing.
	nonces [sides]atomic.Uint64

	// joining is held while a guest comes or goes.
	joining sync.Mutex
	joined  map[ldn.SessionID]*lanGuest

	mu        sync.Mutex
	sighted   map[ldn.SessionID]sighted
	crossings map[*crossing]bool
	closed    bool
}

var _ ldn.Medium = (*Medium)(nil)

// New opens the gateway on a subnet.
func New(subnet lan.Subnet, config Config) (*Medium, error) {
	if err := Check(config.Title); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.IDs == nil {
		config.IDs = Unchanged{}
	}
	broadcasts, err := subnet.OpenShared(lan.BroadcastPort)
	if err != nil {
		return nil, err
	}
	m := &Medium{
		config: config, subnet: subnet, broadcasts: broadcasts,
		joined: map[ldn.SessionID]*lanGuest{}, sighted: map[ldn.SessionID]sighted{}, crossings: map[*crossing]bool{},
	}
	for i := range m.nonces {
		m.nonces[i].Store(rand.Uint64N(1 << 55)) // An IV on the LAN has 56 bits of it, so it never wraps.
	}
	m.reading.Go(func() {
		_ = subnet.Read(broadcasts, func(payload []byte, from netip.AddrPort) { // A subnet that fails ends the watch.
			for _, c := range m.running() {
				c.hearLAN(payload, from, nil)
			}
		})
	})
	return m, nil
}

func (m *Medium) running() []*crossing {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.crossings))
}

// run starts a crossing. If that fails, the crossing is closed.
func (m *Medium) run(c *crossing) error {
	m.mu.Lock()
	closed := m.closed
	m.crossings[c] = true
	m.mu.Unlock()
	go func() {
		defer close(c.stopped)
		c.run()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.crossings, c)
	}()
	if closed {
		c.close()
		return net.ErrClosed
	}
	return nil
}

// Close ends every link, and gives the ports back.
func (m *Medium) Close() error {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	for _, c := range m.running() {
		c.close()
	}
	defer m.reading.Wait()
	return m.broadcasts.Close()
}
