package air

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

const (
	// hostPatience is how long a host may be silent. It sends twenty frames a second.
	hostPatience = 5 * time.Second
	// counterWindow is how far an advertisement's counter may be ahead of the last, as on a console.
	counterWindow = 255
)

// station is a guest's link. Advertisements are its only news of the network.
type station struct {
	link
	medium  *Medium
	bssid   dot11.MAC
	address dot11.MAC
	request frame.Request
	// accepted is closed on the host's success, and seated once the table is published.
	accepted, seated chan struct{}

	mu    sync.Mutex
	radio *radio.Station // nil until associated
	// network is the latest, and advertisement its bytes, which are nil while it is only what the caller saw.
	network       ldn.Network
	advertisement []byte
	// moved says that the counter has moved since we associated, so that a seat in the table is not an old one.
	moved      bool
	isAccepted bool
}

func newStation(m *Medium, network ldn.Network, member ldn.Member) *station {
	s := &station{
		medium: m, bssid: network.Air.BSSID, address: member.MAC, network: network.Clone(),
		request: newRequest(&network, member), accepted: make(chan struct{}), seated: make(chan struct{}),
	}
	s.init()
	return s
}

func (s *station) attach(associated *radio.Station) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.radio, s.send, s.moved = associated, associated.Send, false
	s.setPeers()
}

func (s *station) setPeers() {
	var guests []dot11.MAC
	for _, m := range s.network.Members {
		if m.Slot != 0 {
			guests = append(guests, m.MAC)
		}
	}
	s.radio.SetPeers(guests)
}

// outliveHost returns when the link has ended, and ends it if the host falls silent. It warns once of an unfit card.
func (s *station) outliveHost() {
	for warned := false; ; {
		if fault := s.radio.Stats().Diagnose(); fault != nil && !warned && s.Seating() != nil {
			warned = true
			s.medium.config.Logger.Warn("the card is not fit to join", "cause", fault)
		}
		left := hostPatience - time.Since(s.radio.LastHeard(s.bssid))
		if left <= 0 {
			s.End(ldn.ReasonLost)
		}
		select {
		case <-s.Done():
			return
		case <-time.After(left):
		}
	}
}

// Failed implements radio.Observer.
func (s *station) Failed(err error) {
	if _, dropped := errors.AsType[*radio.DeauthenticatedError](err); dropped {
		err = ldn.ReasonDropped
	} else if errors.Is(err, radio.ErrSignalLost) {
		err = ldn.ReasonLost
	}
	s.End(err)
}

// Receive implements radio.Handler.
func (s *station) Receive(e dot11.Ethernet) {
	if e.Type != frame.EtherType {
		s.receive(e)
		return
	}
	if e.Source != s.bssid {
		return
	}
	if reason, err := frame.ParseDisconnect(e.Payload); err == nil {
		s.End(reason)
	} else if response, err := frame.ParseResponse(e.Payload, s.medium.config.Keys); err == nil && s.isAnswer(&response) {
		s.hearAnswer(response.Status)
	}
}

func (s *station) isAnswer(r *frame.Response) bool {
	asked := &s.request
	return r.ID == asked.ID && r.ServerRandom == asked.ServerRandom && r.ClientRandom == asked.ClientRandom && r.Protocol == asked.Protocol &&
		(r.Challenge == nil || asked.Challenge != nil && r.Challenge.Nonce == asked.Challenge.Nonce)
}

func (s *station) hearAnswer(status frame.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isAccepted:
		// A console follows its success with a refusal if the request was resent.
	case status != frame.StatusSuccess:
		s.End(fmt.Errorf("%w: %v", ldn.ErrRefused, status))
	default:
		s.isAccepted = true
		close(s.accepted)
		if s.moved {
			s.takeSeat()
		}
	}
}

// Heard implements radio.Observer.
func (s *station) Heard(tap dot11.Radiotap, f *dot11.Frame) {
	s.medium.survey.Heard(tap, f)
	if f.Kind != dot11.Action || f.Transmitter != s.bssid {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := !bytes.Equal(f.Body, s.advertisement)
	if changed && !s.follow(f.Body) {
		return
	}
	if s.isAccepted && (changed || s.Seating() == nil) {
		s.takeSeat()
	}
}

// follow takes an advertisement if it is genuine and newer than the last.
func (s *station) follow(advertisement []byte) bool {
	next, err := frame.ParseAdvertisement(s.bssid, advertisement, s.medium.config.Keys)
	ahead := next.Air.Counter - s.network.Air.Counter
	switch {
	case err != nil, next.Air.Format == frame.FormatPlain && s.network.Air.Format != frame.FormatPlain:
		return false
	case next.ID != s.network.ID, next.ServerRandom != s.network.ServerRandom:
		s.End(ldn.ReasonClosed) // The host has opened another network.
		return false
	case s.advertisement != nil && (ahead == 0 || ahead > counterWindow):
		return false
	}
	next.Passphrase, next.Air.Channel = s.network.Passphrase, s.network.Air.Channel
	s.network, s.moved = next, s.moved || ahead != 0
	s.advertisement = append(s.advertisement[:0], advertisement...)
	if s.radio != nil {
		s.setPeers()
	}
	return true
}

// takeSeat publishes the network if it lists us, and ends the link if it no longer does.
func (s *station) takeSeat() {
	self, listed := s.network.ByMAC(s.address)
	listed = listed && self.Slot != 0
	old := s.Seating()
	if old != nil && (!listed || !self.SameSeat(old.Self)) {
		s.End(cmp.Or[error](s.radio.Fault(), ldn.ReasonDropped))
	}
	if !listed || s.Err() != nil {
		return
	}
	s.PublishSeating(ldn.GuestSeating(s.network, self))
	if old == nil {
		close(s.seated)
	}
}
