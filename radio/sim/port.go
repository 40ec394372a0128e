package sim

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/bpf"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// maxQueue is how many frames a card holds for a slow reader. Like a socket, it drops the rest.
const maxQueue = 4096

type arrival struct {
	due   time.Time
	tap   dot11.Radiotap
	frame dot11.Frame
}

// port is one use of a card: its place on the air, and the goroutine that delivers what it hears.
type port struct {
	air     *Air
	quirks  *Quirks
	sink    radio.Sink
	address dot11.MAC // acknowledged, if set
	// hear, if set, sees each received frame first. It may replace the body, and reports whether the monitor shows it.
	hear   func(*dot11.Frame) bool
	filter atomic.Pointer[bpf.VM]

	// Guarded by air.mu.
	channel dot11.Channel
	traffic uint64
	dropped uint64
	queue   []arrival

	wake     chan struct{}
	detached chan struct{}
	running  sync.WaitGroup
}

func attach(air *Air, quirks *Quirks, tuning radio.Tuning, address dot11.MAC, hear func(*dot11.Frame) bool) (*port, error) {
	p := &port{
		air: air, quirks: quirks, sink: tuning.Sink, address: address, hear: hear, channel: tuning.Channel,
		wake: make(chan struct{}, 1), detached: make(chan struct{}),
	}
	if err := p.SetFilter(tuning.Filter); err != nil {
		return nil, err
	}
	air.mu.Lock()
	defer air.mu.Unlock()
	air.ports = append(air.ports, p)
	p.running.Go(p.run)
	return p, nil
}

// detach takes the port off the air, and reports whether it was on it.
func (p *port) detach() bool {
	p.air.mu.Lock()
	defer p.air.mu.Unlock()
	i := slices.Index(p.air.ports, p)
	if i >= 0 {
		p.air.ports = slices.Delete(p.air.ports, i, i+1)
		close(p.detached)
	}
	return i >= 0
}

func (p *port) isDetached() bool {
	select {
	case <-p.detached:
		return true
	default:
		return false
	}
}

func (p *port) Close() error {
	p.detach()
	p.running.Wait()
	return nil
}

func (p *port) Tune(channel dot11.Channel) error {
	if p.isDetached() {
		return radio.ErrDown
	}
	p.air.mu.Lock()
	defer p.air.mu.Unlock()
	p.channel = channel
	return nil
}

// SetFilter runs the same program as a kernel would.
func (p *port) SetFilter(filter dot11.Filter) error {
	vm, err := bpf.NewVM(filter.Program())
	if err == nil {
		p.filter.Store(vm)
	}
	return err
}

func (p *port) Traffic() (uint64, error) {
	p.air.mu.Lock()
	defer p.air.mu.Unlock()
	return p.traffic, nil
}

func (p *port) Dropped() (dropped uint64, _ error) {
	p.air.mu.Lock()
	defer p.air.mu.Unlock()
	dropped, p.dropped = p.dropped, 0
	return dropped, nil
}

// Inject drops a malformed packet in silence, as the kernel does.
func (p *port) Inject(packet []byte) error {
	if tap, frame, err := dot11.ParsePacket(packet); err == nil {
		return p.transmit(tap, frame)
	}
	return nil
}

// transmit is for ports that stay on one channel.
func (p *port) transmit(tap dot11.Radiotap, frame dot11.Frame) error {
	if p.isDetached() {
		return radio.ErrDown
	}
	p.air.transmit(p, p.channel, tap, frame)
	return nil
}

// enqueue keeps the queue in order of arrival. The caller holds air.mu.
func (p *port) enqueue(a arrival) {
	if len(p.queue) >= maxQueue {
		p.dropped++
		return
	}
	at := len(p.queue)
	for at > 0 && p.queue[at-1].due.After(a.due) {
		at--
	}
	p.queue = slices.Insert(p.queue, at, a)
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *port) run() {
	for !p.isDetached() {
		a, later, ok := p.next()
		if ok {
			p.deliver(a)
			continue
		}
		select {
		case <-p.detached:
		case <-p.wake:
		case <-later:
		}
	}
}

// next returns the frame that is due, or else a channel that fires when one will be.
func (p *port) next() (a arrival, later <-chan time.Time, ok bool) {
	p.air.mu.Lock()
	defer p.air.mu.Unlock()
	if len(p.queue) == 0 {
		return a, nil, false
	}
	if wait := time.Until(p.queue[0].due); wait > 0 {
		return a, time.After(wait), false
	}
	a, p.queue = p.queue[0], p.queue[1:]
	return a, nil, true
}

func (p *port) deliver(a arrival) {
	if p.hear != nil && !a.tap.Echo && !p.hear(&a.frame) {
		return
	}
	packet := p.quirks.packet(a.tap, &a.frame)
	if kept, err := p.filter.Load().Run(packet); err == nil && kept > 0 {
		p.sink.Monitored(packet)
	}
}
