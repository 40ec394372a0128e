package air

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
)

const (
	// MaxNetworks is the most networks that a watch keeps. Past it, one displaces another that proves less.
	MaxNetworks = ldn.MaxNetworks
	// missedSweeps is how many passes over the channels a network may go unheard before it counts as gone.
	missedSweeps = 3
)

// survey collects what all the medium's cards hear, while someone watches.
type survey struct {
	keys *keys.Set

	mu        sync.Mutex
	recording bool
	entries   []*entry
	own       []dot11.MAC
	sweep     time.Duration
	passes    int
	revisions int
	changed   chan struct{}
	err       error
}

// entry is the network of one host.
type entry struct {
	report
	advertisement []byte
	first         time.Time
	// An advertisement leaks into other channels at full strength, so where it was heard is the last resort.
	beaconChannel dot11.Channel
	heardOn       map[dot11.Channel]int
}

// report is a sighting, and a number that changes with its content.
type report struct {
	ldn.Sighting
	revision int
	// last is when it was last advertised.
	last time.Time
}

func (r report) copy() ldn.Sighting {
	r.Network = r.Network.Clone()
	return r.Sighting
}

// proof is how much an advertisement shows of its sender.
type proof uint8

const (
	unopened proof = iota
	unencrypted
	keyed
)

func proofOf(s *ldn.Sighting) proof {
	switch {
	case s.Err != nil:
		return unopened
	case s.Network.Air.Format == frame.FormatPlain:
		return unencrypted
	}
	return keyed
}

func newSurvey(set *keys.Set) *survey {
	return &survey{keys: set, changed: make(chan struct{}), sweep: Dwell * time.Duration(len(Channels))}
}

func (s *survey) reset(recording bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording, s.entries, s.passes, s.err = recording, nil, 0, nil
}

// setProgress says how long a pass over the channels takes, and whether one has just ended.
func (s *survey) setProgress(sweep time.Duration, passed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweep = sweep; passed {
		s.passes++
	}
}

// ignore leaves out a network that we host, which another of our cards would hear, until the result is called.
func (s *survey) ignore(host dot11.MAC) (undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own = append(s.own, host)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.own, host)
		s.own = slices.Delete(s.own, i, i+1)
	}
}

func (s *survey) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// Failed implements radio.Observer.
func (s *survey) Failed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
		s.signal()
	}
}

// Heard implements radio.Observer.
func (s *survey) Heard(tap dot11.Radiotap, f *dot11.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.recording || slices.Contains(s.own, f.Transmitter) {
		return
	}
	var e *entry
	if i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.Network.Air.BSSID == f.Transmitter }); i >= 0 {
		e = s.entries[i]
	}
	if f.Kind == dot11.Beacon {
		s.hearBeacon(e, f)
		return
	}
	if e == nil || !bytes.Equal(e.advertisement, f.Body) {
		if e = s.hearNews(e, f); e == nil {
			return
		}
	}
	// The copy that a kernel station passes up has no signal.
	e.last, e.Signal = time.Now(), cmp.Or(int(tap.Signal), e.Signal)
	e.heardOn[tap.Channel]++
}

func (s *survey) hearBeacon(e *entry, f *dot11.Frame) {
	if e == nil || e.channel() != 0 {
		return
	}
	if beacon, err := dot11.ParseManagement(*f); err == nil && beacon.Elements.Channel() != 0 {
		e.beaconChannel = beacon.Elements.Channel()
		s.signal()
	}
}

// hearNews records an advertisement that differs from its host's last, and returns its entry if it is kept.
func (s *survey) hearNews(e *entry, f *dot11.Frame) *entry {
	network, err := frame.ParseAdvertisement(f.Transmitter, f.Body, s.keys)
	news := ldn.Sighting{Network: network, Err: err}
	// Anyone can send a frame that needs no key, so it never replaces one that did.
	if errors.Is(err, frame.ErrOtherKind) || e != nil && proofOf(&news) < proofOf(&e.Sighting) {
		return nil
	}
	if e == nil || e.Network.ID != network.ID {
		if e = s.replace(e, proofOf(&news)); e == nil {
			return nil
		}
	}
	s.revisions++
	e.report, e.advertisement = report{news, s.revisions, e.last}, slices.Clone(f.Body)
	s.signal()
	return e
}

// replace returns a new entry in place of an old one, which may be nil, or nil if there is no room.
func (s *survey) replace(old *entry, newcomer proof) *entry {
	i := slices.Index(s.entries, old)
	if i < 0 && len(s.entries) >= MaxNetworks {
		if i = slices.IndexFunc(s.entries, func(e *entry) bool { return proofOf(&e.Sighting) < newcomer }); i < 0 {
			return nil
		}
	}
	if i >= 0 {
		s.entries = slices.Delete(s.entries, i, i+1)
	}
	e := &entry{first: time.Now(), heardOn: map[dot11.Channel]int{}}
	s.entries = append(s.entries, e)
	return e
}

// channel returns the channel that the host itself names, or zero.
func (e *entry) channel() dot11.Channel {
	if e.Network.Air.StatedChannel != 0 {
		return e.Network.Air.StatedChannel
	}
	return e.beaconChannel
}

func (e *entry) mostHeardOn() (most dot11.Channel) {
	for channel, count := range e.heardOn {
		if best := e.heardOn[most]; count > best || count == best && channel < most {
			most = channel
		}
	}
	return most
}

// reports returns the networks in range whose channel is settled, and a channel that is closed on the next change.
func (s *survey) reports(now time.Time) ([]report, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return now.Sub(e.last) > missedSweeps*s.sweep+Dwell })
	var reports []report
	for _, e := range s.entries {
		r := e.report
		if r.Network.Air.Channel = e.channel(); r.Network.Air.Channel == 0 && now.Sub(e.first) >= s.sweep {
			r.Network.Air.Channel = e.mostHeardOn()
		}
		if r.Network.Air.Channel != 0 {
			reports = append(reports, r)
		}
	}
	return reports, s.changed, s.err
}

// hosts returns the hosts of the networks that a function selects, as many as a filter takes.
func (s *survey) hosts(selects func(*entry) bool) (hosts []dot11.MAC, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		if selects(e) && len(hosts) < dot11.MaxFilterNetworks {
			hosts = append(hosts, e.Network.Air.BSSID)
		}
	}
	return hosts, s.changed
}
