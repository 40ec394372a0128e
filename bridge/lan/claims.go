package lan

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/radio/dot11"
)

const (
	// An address is free if nobody answers for it in two short waits. A console is waiting for its seat meanwhile.
	arpProbes, arpPatience = 2, 120 * time.Millisecond
	// recheckAfter is how soon an address that was not found free is probed again.
	recheckAfter = 5 * time.Second
)

// claim is what is known of an address that we are asked to stand for. A table from elsewhere can name any,
// the router's too, so none is used before it has been probed.
type claim struct {
	free    bool
	checked time.Time
}

// IsFree probes as RFC 5227 does, from no address, but sooner.
func (e *ethernet) IsFree(ctx context.Context, addr netip.Addr) bool {
	free := addr != e.Addr().Addr() && IsSilent(ctx, &e.probes, addr, arpProbes, arpPatience, func() {
		e.sendARP(layers.ARPRequest, netip.IPv4Unspecified(), ldn.Member{Addr: addr}, dot11.Broadcast)
	}) && ctx.Err() == nil
	e.mu.Lock()
	defer e.mu.Unlock()
	e.record(addr, free)
	return free
}

// record notes a finding. The caller holds mu.
func (e *ethernet) record(addr netip.Addr, free bool) {
	if len(e.claims) >= maxNeighbours {
		clear(e.claims)
	}
	e.claims[addr] = claim{free, time.Now()}
}

// mayUse reports whether an address has been found free. If it is time to, it has that looked into.
func (e *ethernet) mayUse(addr netip.Addr) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.claims[addr]
	if !c.free && time.Since(c.checked) >= recheckAfter && e.Addr().Contains(addr) {
		e.record(addr, false)
		go e.IsFree(context.Background(), addr)
	}
	return c.free
}

// Fit refuses a network with a member at an address that someone on this LAN has.
func (e *ethernet) Fit(n *ldn.Network) error {
	if err := mitm.FitSubnet(e.Addr(), n); err != nil || n == nil {
		return err
	}
	var probing sync.WaitGroup
	for _, m := range n.Members {
		e.mu.Lock()
		c := e.claims[m.Addr]
		if e.mu.Unlock(); !c.free && time.Since(c.checked) >= recheckAfter {
			probing.Go(func() { e.IsFree(context.Background(), m.Addr) })
		}
	}
	probing.Wait()
	for _, m := range n.Members {
		if !e.mayUse(m.Addr) {
			return fmt.Errorf("%w: another machine on this LAN has %s", mitm.ErrNotTransparent, m.Addr)
		}
	}
	return nil
}

// IsSilent asks after an address some times, and reports whether nothing came from it.
func IsSilent(ctx context.Context, heard *ldn.Answers[netip.Addr], addr netip.Addr, times int, patience time.Duration, ask func()) bool {
	for range times {
		waiting, cancel := context.WithTimeout(ctx, patience)
		err := heard.Ask(waiting, addr, ask)
		if cancel(); err == nil {
			return false
		}
	}
	return true
}
