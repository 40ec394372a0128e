package radio

// What a station and an access point have in common. The way in:
//
//	monitor → Monitored → role.wants → dot11.Receiver → role.deliver → Handler.Receive
//	kernel  → Delivered ──────────────────────────────↗
//
// With an anchor, the kernel delivers the frames to and from the access point, and the monitor only those with no
// DS bit, which the kernel throws away. No frame is taken from both.

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/radio/dot11"
)

// role is the part of a node that differs between a station and an access point.
type role interface {
	// wants reports whether a data frame from a peer is to be taken from the monitor.
	wants(h *dot11.Header) bool
	deliver(packet dot11.Ethernet, direct bool)
	manage(m *dot11.Management)
}

// peer is a transmitter whose frames are accepted.
type peer struct {
	history    dot11.History
	heard      time.Time
	aid        uint16
	authorized bool
}

type node struct {
	sender
	card    *Card
	handler Handler
	role    role
	// ready is set once the device's side is complete. Earlier frames are ignored.
	ready atomic.Bool
	// receiver and frame belong to the monitor's goroutine.
	receiver *dot11.Receiver
	frame    dot11.Frame

	// mu is never held while the handler runs.
	mu    sync.Mutex
	peers map[dot11.MAC]*peer
	tally tally
}

// prepare reserves the card, and returns how its device is to be tuned.
func (n *node) prepare(c *Card, bss BSS, self dot11.MAC, handler Handler, r role) (Tuning, error) {
	const maxSSID = 32
	if !self.IsStation() || !bss.BSSID.IsStation() {
		return Tuning{}, fmt.Errorf("%s and %s must both be unicast addresses", self, bss.BSSID)
	}
	if bss.SSID == "" || len(bss.SSID) > maxSSID {
		return Tuning{}, fmt.Errorf("an SSID has 1 to %d bytes", maxSSID)
	}
	n.card, n.handler, n.role, n.peers = c, handler, r, map[dot11.MAC]*peer{}
	n.receiver = dot11.NewReceiver(bss.Key, c.options.Strategy == Anchored)
	n.sender.prepare(bss, self, c.options)
	filter := dot11.Filter{Action: bss.Action, Networks: []dot11.MAC{bss.BSSID}}
	return c.tuning(bss.Channel, filter, (*sink)(n)), c.reserve(bss.Channel, true)
}

func (n *node) close() error {
	defer n.card.release()
	n.ready.Store(false)
	return n.sender.close()
}

// Stats returns the counts so far.
func (n *node) Stats() Stats {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.tally.Stats
}

// LastHeard returns when a peer last sent any frame, or the zero time for a stranger.
func (n *node) LastHeard(address dot11.MAC) time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.peers[address]; p != nil {
		return p.heard
	}
	return time.Time{}
}

// touch notes a sign of life, and returns the peer if it is one. The caller holds mu.
func (n *node) touch(address dot11.MAC) *peer {
	p := n.peers[address]
	if p != nil {
		p.heard = time.Now()
	}
	return p
}

// sink is a node as its Device sees it.
type sink node

func (s *sink) Failed(err error) { s.handler.Failed(err) }

func (s *sink) Delivered(packet dot11.Ethernet) {
	if s.ready.Load() {
		s.role.deliver(packet, false)
	}
}

func (s *sink) Managed(frame []byte) {
	f, err := dot11.Parse(frame)
	if err != nil || !s.ready.Load() {
		return
	}
	n := (*node)(s)
	n.mu.Lock()
	n.touch(f.Transmitter)
	n.mu.Unlock()
	n.dispatch(dot11.Radiotap{}, &f)
}

func (s *sink) Monitored(packet []byte) {
	if !s.ready.Load() {
		return
	}
	n, f := (*node)(s), &s.frame
	tap, parsed, err := dot11.ParsePacket(packet)
	*f = parsed
	n.mu.Lock()
	content, take := n.account(tap, f, err)
	n.mu.Unlock()
	switch {
	case !take:
	case f.Kind.IsData():
		n.role.deliver(content, f.DS() == 0)
	case n.anchor == nil || isObserved(f.Kind) || f.Receiver != n.self && !f.Receiver.IsGroup():
		// With an anchor, management frames that are meant for us are the kernel's to pass on.
		n.dispatch(tap, f)
	}
}

// account does the bookkeeping for a frame from the monitor, opens it if it is data, and reports whether to go on.
func (n *node) account(tap dot11.Radiotap, f *dot11.Frame, err error) (dot11.Ethernet, bool) {
	switch {
	case err != nil:
		n.tally.Malformed++
		return dot11.Ethernet{}, false
	case tap.Echo || f.Transmitter == n.self:
		if tap.Echo {
			n.tally.echoed(tap, &f.Header)
		}
		return dot11.Ethernet{}, false
	case f.Receiver == n.self:
		n.tally.addressed(&f.Header)
	}
	p := n.touch(f.Transmitter)
	if f.Kind.IsManagement() {
		return dot11.Ethernet{}, true
	}
	if p == nil || !f.Kind.HasPayload() || f.BSSID() != n.bss.BSSID || !n.role.wants(&f.Header) {
		return dot11.Ethernet{}, false
	}
	content, err := n.receiver.Receive(f, &p.history)
	switch broadcast := p.authorized && f.Receiver.IsGroup(); {
	case err == nil && broadcast:
		n.tally.Garbled = 0
	case err == nil:
	case errors.Is(err, dot11.ErrDuplicate):
		n.tally.Duplicates++
	case errors.Is(err, dot11.ErrUndecryptable), errors.Is(err, dot11.ErrUnprotected):
		if n.tally.Undecryptable++; broadcast {
			n.tally.Garbled++
		}
	default:
		n.tally.Malformed++
	}
	return content, err == nil
}

func (n *node) dispatch(tap dot11.Radiotap, f *dot11.Frame) {
	if !isObserved(f.Kind) {
		if m, err := dot11.ParseManagement(*f); err == nil {
			n.role.manage(&m)
		}
		return
	}
	if f.Kind == dot11.Action && f.Receiver == n.self && n.anchor == nil {
		if refusal := dot11.DeclineBlockAck(f.Body); refusal != nil {
			n.sendLossy(dot11.Frame{Header: n.bss.header(dot11.Action, n.self, f.Transmitter), Body: refusal})
			return
		}
	}
	tap.Channel = n.bss.Channel
	n.handler.Heard(tap, f)
}
