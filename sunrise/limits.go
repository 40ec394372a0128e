package sunrise

import (
	"container/list"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

// Limits bound what a peer can take of a server.
type Limits struct {
	// Handshake runs from the connection to the end of a SignOn or a hello.
	Handshake time.Duration
	// Idle is the longest silence, and Transfer the longest that one frame may take to come, or one write to go.
	Idle, Transfer time.Duration
	// Recheck is how often each guest is asked whether it has been withdrawn.
	Recheck time.Duration
	// Links counts all connections. An IPv6 address counts as its /64.
	Links, LinksPerAddress, LinksPerGuest int
	// SendQueue is in bytes, for each link.
	SendQueue int
	// Requests is for each link, in a second and at once. Further ones wait their turn.
	Requests int
}

// DefaultLimits returns those of a server on the internet.
func DefaultLimits() Limits {
	return Limits{
		Handshake: 10 * time.Second, Idle: 90 * time.Second, Transfer: 10 * time.Second, Recheck: 5 * time.Second,
		Links: 4096, LinksPerAddress: 64, LinksPerGuest: 16, SendQueue: 1 << 20, Requests: 500,
	}
}

// Why a server closes a link.
var (
	errServerFull  = errors.New("the server has its most links")
	errAddressFull = errors.New("the address has its most links")
	errGuestFull   = errors.New("the user has its most links")
	errQueueFull   = errors.New("the peer does not read what it is sent")
	errWithdrawn   = errors.New("the credential was withdrawn")
	errToken       = errors.New("the token is unknown, or has expired")
	errStopping    = errors.New("the server is stopping")
)

// gate counts the open links.
type gate struct {
	mu        sync.Mutex
	links     map[*Link]seat
	addresses map[netip.Prefix]int
	guests    map[string]int
	// strangers holds the links that have not authenticated, oldest first.
	strangers list.List
}

// seat is what a link is counted under. It has either a place among the strangers, or a guest.
type seat struct {
	address  netip.Prefix
	stranger *list.Element
	guest    Guest
}

func addrPort(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

// enter counts a new link. A full server drops its oldest stranger for it, so that strangers cannot lock users out.
func (g *gate) enter(l *Link) error {
	address := l.RemoteAddr().Addr()
	s := seat{address: netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked()}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.addresses[s.address] >= l.limits.LinksPerAddress {
		return errAddressFull
	}
	if len(g.links) >= l.limits.Links {
		if g.strangers.Len() == 0 {
			return errServerFull
		}
		oldest := g.strangers.Front().Value.(*Link)
		oldest.Close(errServerFull)
		g.leaveLocked(oldest)
	}
	s.stranger = g.strangers.PushBack(l)
	g.links[l] = s
	g.addresses[s.address]++
	return nil
}

// admit counts a link as a guest's.
func (g *gate) admit(l *Link, guest Guest) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, open := g.links[l]
	if !open {
		return errServerFull
	}
	if g.guests[guest.Name()] >= l.limits.LinksPerGuest {
		return errGuestFull
	}
	g.strangers.Remove(s.stranger)
	g.links[l] = seat{address: s.address, guest: guest}
	g.guests[guest.Name()]++
	return nil
}

func (g *gate) leave(l *Link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.leaveLocked(l)
}

func (g *gate) leaveLocked(l *Link) {
	s, open := g.links[l]
	if !open {
		return
	}
	delete(g.links, l)
	countDown(g.addresses, s.address)
	if s.guest != nil {
		countDown(g.guests, s.guest.Name())
	} else {
		g.strangers.Remove(s.stranger)
	}
}

func countDown[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

// admitted returns the links that have a guest.
func (g *gate) admitted() map[*Link]Guest {
	g.mu.Lock()
	defer g.mu.Unlock()
	guests := make(map[*Link]Guest, len(g.links))
	for l, s := range g.links {
		if s.guest != nil {
			guests[l] = s.guest
		}
	}
	return guests
}
