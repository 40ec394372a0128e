package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"airbridge/ldn"
)

const (
	// gamePeriod is that of one player at ten times a game's rate.
	gamePeriod = time.Second / 600
	// A timed packet is told from a protocol's own by its size.
	timedSize    = 1100
	delaySamples = 6000
)

// path is a way from one socket to another, which notes when a timed packet leaves the first and reaches the second.
type path struct {
	name string
	// hops is the number of processes on the way.
	hops    int
	send    func(payload []byte) error
	sent    atomic.Pointer[time.Time]
	arrived chan time.Time
	times   []time.Duration
}

func (p *path) leaves(size int) {
	if size >= timedSize {
		p.sent.Store(new(time.Now()))
	}
}

func (p *path) reaches(size int) {
	if now := time.Now(); size >= timedSize && len(p.arrived) == 0 {
		p.arrived <- now
	}
}

type timedConn struct {
	net.Conn
	*path
}

func (c timedConn) Write(b []byte) (int, error) {
	c.leaves(len(b))
	return c.Conn.Write(b)
}

func (c timedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.reaches(n)
	return n, err
}

type timedSocket struct {
	ldn.Socket
	*path
}

func (s timedSocket) ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error) {
	n, from, err := s.Socket.ReadFromUDPAddrPort(b)
	s.reaches(n)
	return n, from, err
}

func (p *path) sample() error {
	for len(p.arrived) > 0 {
		<-p.arrived
	}
	if err := p.send(make([]byte, timedSize)); err != nil {
		return err
	}
	select {
	case at := <-p.arrived:
		p.times = append(p.times, at.Sub(*p.sent.Load()))
		return nil
	case <-time.After(time.Second):
		return fmt.Errorf("%s: a packet is lost", p.name)
	}
}

// bridge times a packet through the command, from socket to socket, beside as many bare forwarders in processes of their
// own. Each adds what it takes over no process at all. The paths take turns, packet by packet.
func (b *bench) bridge(ctx context.Context) error {
	if err := b.delays(ctx); err != nil {
		return err
	}
	return b.loads(ctx)
}

func (b *bench) delays(ctx context.Context) error {
	defer b.children.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var paths []*path
	for _, way := range []struct {
		name string
		hops int
		open func(context.Context, *path) error
	}{
		{"nothing", 0, b.forwarders}, {"a bare forwarder", 1, b.forwarders}, {"two bare forwarders", 2, b.forwarders}, {"three bare forwarders", 3, b.forwarders},
		{"lanplay to lanplay", 1, b.betweenRelays}, {"ryuldn to ryuldn", 1, b.betweenServers}, {"ldn-mitm to ryuldn", 1, b.fromInterface},
		{"lanplay to lan-mode", 1, b.acrossGateway}, {"a direct room", 2, b.acrossRoom}, {"a relayed room", 3, b.acrossRoom},
	} {
		p := &path{name: way.name, hops: way.hops, arrived: make(chan time.Time, 1)}
		if err := way.open(ctx, p); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		paths = append(paths, p)
	}
	for range delaySamples {
		for _, p := range paths {
			if err := p.sample(); err != nil {
				return err
			}
			time.Sleep(gamePeriod / 4)
		}
	}
	for _, p := range paths[4:] {
		for _, percent := range []int{50, 99} {
			bare, none := paths[p.hops], percentile(paths[0].times, percent)
			b.compare(fmt.Sprintf("Delay of %s, p%d", p.name, percent), percentile(p.times, percent)-none, bare.name, percentile(bare.times, percent)-none, 2)
		}
	}
	return nil
}
