package mitm

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
)

// heard is a network that has answered a scan.
type heard struct {
	ldn.Network
	// misses counts the scans since its last answer, the one under way included.
	misses int
}

// scan polls the LAN until ctx ends.
func (p *port) scan(ctx context.Context) {
	from, closePort, err := p.lan.Open(0)
	if err != nil {
		p.Failed(err)
		return
	}
	defer closePort()
	p.scanPort.Store(uint32(from))
	defer p.age(-1)
	defer p.scanPort.Store(0)
	clock := time.NewTicker(p.medium.config.ScanPeriod)
	defer clock.Stop()
	for {
		if !slices.ContainsFunc(p.links.All(), func(l *link) bool { return l.host != nil }) {
			_ = p.lan.Fit(nil) // It is tried again, and hosting tells of a failure.
		}
		p.age(p.medium.config.Misses)
		subnet := p.lan.Addr()
		p.send(netip.AddrPortFrom(subnet.Addr(), from), netip.AddrPortFrom(ldn.Broadcast(subnet), Port), packet{kind: scan}.bytes())
		select {
		case <-clock.C:
		case <-ctx.Done():
			return
		}
	}
}

// age counts a scan against each network, and drops those that have missed too many.
func (p *port) age(most int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard = slices.DeleteFunc(p.heard, func(h *heard) bool {
		if h.misses++; h.misses > most {
			p.medium.board.Post(ldn.Sighting{Network: h.Network, Gone: true})
		}
		return h.misses > most
	})
}

// isTwin reports whether a network is another over again with OwnID, as a bridge answers a scan.
func isTwin(n, other *ldn.Network) bool {
	return n.ID.Communication == OwnID && other.ID.Communication != OwnID && n.ID.Session == other.ID.Session
}

func (p *port) hearNetwork(n ldn.Network) {
	// The host's address is where we would connect to, so a stranger must not be able to point it elsewhere.
	host := n.Host()
	if !host.Addr.IsValid() || !p.lan.Addr().Contains(host.Addr) {
		return
	}
	news := &heard{Network: n}
	p.mu.Lock()
	defer p.mu.Unlock()
	// An address has one network.
	i := slices.IndexFunc(p.heard, func(h *heard) bool { return h.Host().Addr == host.Addr })
	switch {
	case p.scanPort.Load() == 0, i < 0 && len(p.heard) >= ldn.MaxNetworks:
		return
	case i < 0:
		p.heard = append(p.heard, news)
	case isTwin(&n, &p.heard[i].Network):
		return
	default:
		if old := (ldn.Sighting{Network: p.heard[i].Network, Gone: true}); !old.Same(ldn.Sighting{Network: news.Network}) {
			p.medium.board.Post(old)
		}
		p.heard[i] = news
	}
	p.medium.board.Post(ldn.Sighting{Network: news.Network})
}

// hasHeard reports whether some network in sight has a member at an address.
func (p *port) hasHeard(addr netip.Addr) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.heard, func(h *heard) bool {
		_, ok := h.ByAddr(addr)
		return ok
	})
}
