package sunrise

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// gate counts the open links. Strangers, the links that have not authenticated, give way so that they lock nobody out.
//
// It keeps no count of failures: a stranger could run that up for those who share its address.
type gate struct {
	mu        sync.Mutex
	links     map[*Link]seat
	addresses map[netip.Prefix]int
	guests    map[string]int
	// crowds holds each network's strangers, oldest first.
	crowds   map[netip.Prefix][]stranger
	arrivals uint64
}

type stranger struct {
	link    *Link
	arrival uint64
}

// seat is what a link is counted under. A stranger has no guest.
type seat struct {
	address, network netip.Prefix
	guest            Guest
}

func newGate() *gate {
	return &gate{links: map[*Link]seat{}, addresses: map[netip.Prefix]int{}, guests: map[string]int{}, crowds: map[netip.Prefix][]stranger{}}
}

func addrPort(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

func seatOf(a netip.Addr) seat {
	address, network := 64, 48
	if a.Is4() {
		address, network = 32, 24
	}
	return seat{address: netip.PrefixFrom(a, address).Masked(), network: netip.PrefixFrom(a, network).Masked()}
}

// enter counts a new link, and returns how long it must wait to be read, which keeps a crowd's handshakes from filling the CPU.
func (g *gate) enter(l *Link) (wait time.Duration, err error) {
	const prompt, step, longest = 16, 10 * time.Millisecond, time.Second
	s := seatOf(l.RemoteAddr().Addr())
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.makeRoom(s, l.limits); err != nil {
		return 0, err
	}
	g.arrivals++
	g.links[l], g.crowds[s.network] = s, append(g.crowds[s.network], stranger{l, g.arrivals})
	g.addresses[s.address]++
	return min(time.Duration(max(0, len(g.crowds[s.network])-prompt))*step, longest), nil
}

// makeRoom closes the oldest stranger of an address that is full, or of the largest crowd if the server is.
func (g *gate) makeRoom(s seat, limits *Limits) error {
	var candidates []stranger
	var reason error
	switch {
	case g.addresses[s.address] >= limits.LinksPerAddress:
		crowd := g.crowds[s.network]
		if i := slices.IndexFunc(crowd, func(other stranger) bool { return g.links[other.link].address == s.address }); i >= 0 {
			candidates = crowd[i:]
		}
		reason = errAddressFull
	case len(g.links) >= limits.Links:
		for _, crowd := range g.crowds {
			if len(crowd) > len(candidates) || len(crowd) == len(candidates) && crowd[0].arrival < candidates[0].arrival {
				candidates = crowd
			}
		}
		reason = errServerFull
	}
	if candidates == nil {
		return reason
	}
	candidates[0].link.Close(reason)
	g.leaveLocked(candidates[0].link)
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
	g.leaveCrowd(l, s.network)
	s.guest = guest
	g.links[l] = s
	g.guests[guest.Name()]++
	return nil
}

func (g *gate) leaveCrowd(l *Link, network netip.Prefix) {
	if g.crowds[network] = slices.DeleteFunc(g.crowds[network], func(s stranger) bool { return s.link == l }); len(g.crowds[network]) == 0 {
		delete(g.crowds, network)
	}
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
		g.leaveCrowd(l, s.network)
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
