package air

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"reflect"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

const (
	advertisementPeriod = 100 * time.Millisecond
	complaintPeriod     = 10 * time.Second
)

// host is a hosted network.
type host struct {
	link
	medium   *Medium
	admit    ldn.Admit
	deviceID uint64
	// complaints paces the warnings that a stranger can cause.
	complaints rate.Sometimes

	mu     sync.Mutex
	ap     *radio.AP
	guests map[dot11.MAC]*guest
	// sent is the advertisement on the air, under sentCounter, and next the one for the current table.
	sent, next  []byte
	sentCounter uint32
	warned      bool
}

// Host implements ldn.Medium.
func (m *Medium) Host(ctx context.Context, network ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	n := network.Clone()
	if err := n.Validate(); err != nil {
		return nil, err
	}
	if n.Protocol == 0 {
		return nil, fmt.Errorf("%w: the air needs its protocol and version", ldn.ErrInvalid)
	}
	n.Air = ldn.Air{
		BSSID: cmp.Or(n.Air.BSSID, n.Host().MAC), Channel: n.Air.Channel, Format: frame.FormatOf(&n), Counter: mathrand.Uint32(),
		NoChallenge: n.Air.NoChallenge || n.Version == ldn.OldestVersion,
	}
	if !n.Air.NoChallenge {
		n.Air.Token = mathrand.Uint64() | 1 // Zero would say that there is no challenge.
	}
	bss, err := m.bss(&n)
	if err != nil {
		return nil, err
	}
	card, err := m.take(bss.Channel)
	if err != nil {
		return nil, err
	}
	h := &host{medium: m, admit: admit, deviceID: mathrand.Uint64(), guests: map[dot11.MAC]*guest{}, sentCounter: n.Air.Counter}
	h.init()
	h.complaints.First, h.complaints.Interval = radio.MaxStations, complaintPeriod
	restore := m.survey.ignore(bss.BSSID)
	release := func() {
		restore()
		m.give(card)
	}
	if err := h.open(ctx, card, bss, n); err != nil {
		release()
		return nil, err
	}
	go func() {
		defer close(h.closed)
		defer release()
		h.run()
	}()
	return h, nil
}

func (h *host) open(ctx context.Context, card *radio.Card, bss radio.BSS, n ldn.Network) (err error) {
	if bss.Channel == 0 {
		if bss.Channel, err = card.Quietest(ctx, Channels[:3]); err != nil {
			return err
		}
	}
	n.Air.Channel, n.Air.StatedChannel, n.Air.StatedBand = bss.Channel, bss.Channel, 2
	if bss.Channel.Is5GHz() {
		n.Air.StatedBand = 5
	}
	h.send = func(e dot11.Ethernet) error { return h.ap.Send(e) }
	if err := h.commit(n); err != nil {
		return err
	}
	// No station is let in until ap is set, under the lock.
	ap, err := card.StartAP(bss, h)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ap = ap
	return err
}

func (h *host) run() {
	clock := time.NewTicker(advertisementPeriod)
	defer clock.Stop()
	for h.Err() == nil {
		h.tick()
		select {
		case <-clock.C:
		case <-h.Done():
		}
	}
	h.mu.Lock()
	occupied := len(h.guests) > 0
	for _, g := range h.guests {
		h.dismiss(g, ldn.ReasonClosed)
	}
	h.mu.Unlock()
	if occupied {
		time.Sleep(radio.DrainTime)
	}
	h.closeErr = h.ap.Close()
}

func (h *host) tick() {
	h.mu.Lock()
	defer h.mu.Unlock()
	leaving := false
	for _, g := range h.guests {
		h.supervise(g)
		leaving = leaving || g.state == dismissed
	}
	if leaving && h.sent != nil {
		h.announce(h.sent) // A guest should hear why it must go before it finds its seat gone.
	} else {
		h.advertise()
	}
	// Frames that go unacknowledged are no fault in a host: stations probe and move on.
	if fault := h.ap.Stats().Diagnose(); fault != nil && !errors.Is(fault, radio.ErrNotAcknowledged) && !h.warned {
		h.warned = true
		h.medium.config.Logger.Warn("the card is not fit to host", "cause", fault)
	}
}

// commit makes a network the current one, to be advertised next. The caller holds mu.
//
// The counter is one more than that on the air if the content differs, and otherwise the same. A console ignores
// a change without it, and a jump of over 255, which is why changes between two advertisements count as one.
func (h *host) commit(n ldn.Network) error {
	n.Air.Counter = h.sentCounter
	next, err := frame.Advertisement(n, h.medium.config.Keys)
	if err == nil && h.sent != nil && !bytes.Equal(next, h.sent) {
		n.Air.Counter++
		next, err = frame.Advertisement(n, h.medium.config.Keys)
	}
	if err != nil {
		return err
	}
	t := ldn.HostSeating(n, func(mac ldn.MAC) bool { return h.seatedGuest(mac) != nil })
	if !reflect.DeepEqual(t, h.Seating()) {
		h.next = next
		h.PublishSeating(t)
	}
	return nil
}

// advertise puts the current table on the air. The caller holds mu.
func (h *host) advertise() {
	h.sent, h.sentCounter = h.next, h.Seating().Air.Counter
	h.announce(h.sent)
}

func (h *host) announce(advertisement []byte) {
	if err := h.ap.Announce(advertisement); err != nil {
		h.End(err)
	}
}

// Update implements ldn.Hosted. The change is on the air within 100 ms.
func (h *host) Update(edit func(*ldn.Network)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.Err(); err != nil {
		return err
	}
	n, kicked, err := h.Seating().Edit(edit)
	if err != nil {
		return err
	}
	for _, m := range kicked {
		h.dismiss(h.guests[m.MAC], ldn.ReasonKicked)
	}
	return h.commit(n)
}

// Kick implements ldn.Hosted.
func (h *host) Kick(member ldn.MAC) error { return ldn.Kick(h.Update, member) }

// Heard implements radio.Observer.
func (h *host) Heard(tap dot11.Radiotap, f *dot11.Frame) { h.medium.survey.Heard(tap, f) }

// Failed implements radio.Observer.
func (h *host) Failed(err error) { h.End(err) }

// Receive implements radio.Handler.
func (h *host) Receive(e dot11.Ethernet) {
	if e.Type == frame.EtherType {
		h.hearRequest(e.Source, e.Payload)
	} else {
		h.receive(e)
	}
}
