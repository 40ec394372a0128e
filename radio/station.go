package radio

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/radio/dot11"
)

// StationConfig says which network to associate with, and as whom.
type StationConfig struct {
	BSS
	Address dot11.MAC
	// Elements are added to the association request under Raw. The kernel's request is left as consoles know it.
	Elements dot11.Elements
}

// Station is a card associated with an access point.
type Station struct {
	node
	elements   dot11.Elements
	replies    chan dot11.Management
	associated atomic.Bool
	closing    func() error
}

// Associate joins a network. Only packets of the control type pass until Authorize is called.
func (c *Card) Associate(ctx context.Context, config StationConfig, handler Handler) (*Station, error) {
	s := &Station{elements: config.Elements, replies: make(chan dot11.Management, 16)}
	s.closing = sync.OnceValue(s.leave)
	tuning, err := s.prepare(c, config.BSS, config.Address, handler, s)
	if err != nil {
		return nil, err
	}
	s.peers[config.BSSID] = &peer{heard: time.Now()}
	attempt := s.handshake
	if c.options.Strategy == Raw {
		s.injector, err = c.device.Acknowledge(tuning, config.Address)
	} else {
		var kernel KernelStation
		if kernel, err = c.device.NewStation(tuning, config.BSS, config.Address); err == nil {
			s.injector, s.anchor, attempt = kernel, kernel, kernel.Connect
		}
	}
	if err != nil {
		c.release()
		return nil, err
	}
	s.ready.Store(true)
	if err := s.persist(ctx, attempt); err != nil {
		_ = s.Close() // The first error is the one to tell.
		return nil, err
	}
	s.associated.Store(true)
	return s, nil
}

// Authorize lets packets of every type pass.
func (s *Station) Authorize() error {
	if s.anchor == nil {
		return nil
	}
	return s.anchor.Authorize(s.bss.BSSID)
}

// SetPeers names the other stations of the network, whose direct frames are then accepted.
// What is known of a station's packet numbers is forgotten when it is left out.
func (s *Station) SetPeers(stations []dot11.MAC) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.peers, func(address dot11.MAC, _ *peer) bool {
		return address != s.bss.BSSID && !slices.Contains(stations, address)
	})
	for _, address := range stations {
		if s.peers[address] == nil && address != s.self {
			s.peers[address] = new(peer)
		}
	}
}

// Send sends a packet from the station's own address.
func (s *Station) Send(packet dot11.Ethernet) error {
	packet.Source = s.self
	if !packet.Destination.IsGroup() {
		return s.sendData(packet, dot11.ToDS)
	}
	s.mu.Lock()
	alone := len(s.peers) == 1
	var each []dot11.MAC
	if s.options.UnicastBroadcasts {
		each = slices.Collect(maps.Keys(s.peers))
	}
	s.mu.Unlock()
	switch {
	case each != nil:
		return s.sendToEach(packet, dot11.ToDS, each)
	case alone && s.anchor != nil:
		// This form is acknowledged, and known to reach a console host. Other stations might never hear it.
		return s.sendData(packet, dot11.ToDS)
	}
	return s.sendData(packet, 0)
}

// Fault returns what is wrong with the card now, if anything. A kernel station that is being set down says goodbye
// first, so the access point's reaction can come before Failed does.
func (s *Station) Fault() error { return s.card.device.Fault() }

// Close leaves the network and frees the card.
func (s *Station) Close() error { return s.closing() }

func (s *Station) leave() error {
	if s.associated.Swap(false) && s.anchor == nil {
		goodbye := dot11.Management{Header: s.bss.header(dot11.Deauthentication, s.self, s.bss.BSSID), Reason: dot11.ReasonLeaving}
		s.sendLossy(goodbye.Frame())
		time.Sleep(DrainTime)
	}
	return s.close()
}

func (s *Station) wants(h *dot11.Header) bool {
	if h.Receiver != s.self && !h.Receiver.IsGroup() {
		return false
	}
	if h.Transmitter == s.bss.BSSID {
		return s.anchor == nil && h.DS() != dot11.ToDS
	}
	return h.DS() == 0
}

func (s *Station) deliver(packet dot11.Ethernet, direct bool) {
	if !direct && s.anchor != nil {
		s.mu.Lock()
		s.touch(s.bss.BSSID)
		s.mu.Unlock()
	}
	// An access point may repeat our own broadcasts.
	if packet.Source != s.self {
		s.handler.Receive(packet)
	}
}

func (s *Station) manage(m *dot11.Management) {
	switch {
	case m.Address3 != s.bss.BSSID:
	case m.Transmitter != s.bss.BSSID:
		s.forget(m, m.Transmitter)
	case m.Receiver != s.self && !m.Receiver.IsGroup():
		s.forget(m, m.Receiver)
	case !s.associated.Load():
		m.Elements = nil // They are only lent.
		select {
		case s.replies <- *m:
		default:
		}
	case m.Kind.EndsAssociation() && s.associated.Swap(false):
		s.handler.Failed(&DeauthenticatedError{m.Reason})
	}
}

// forget drops the history of another station that is associating anew: a console then starts at a random packet number.
func (s *Station) forget(m *dot11.Management, station dot11.MAC) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peers[station] != nil && station != s.bss.BSSID && m.Kind != dot11.ProbeRequest && m.Kind != dot11.ProbeResponse {
		s.peers[station] = new(peer)
	}
}
