// Package trial tests cards on the air: that they inject, receive and acknowledge. Each trial sends a few dozen frames.
package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// The ways in which a card fails a trial, beside the errors of package radio.
var (
	ErrNoEcho = errors.New("the driver reported none of the injected frames as sent")
	ErrDeaf   = errors.New("it received none of the other card's frames")
	// ErrNoEvidence is no fault of the card's: its peer reported nothing that would tell.
	ErrNoEvidence = errors.New("nothing was heard that would tell")
)

const (
	// channel is one on which every country allows transmitting.
	channel = 1
	// A trial sends a frame each period, until it has its answer or has sent the most.
	period     = 100 * time.Millisecond
	mostFrames = 30
	// enough is how many frames must cross before their fate is judged.
	enough = 5
	// experimental is the EtherType that the IEEE sets aside for local use.
	experimental = 0x88b5
	// action is a vendor's action frame under a locally administered identifier, which nothing else answers.
	action = "\x7f\x02\x00\x00"
)

// party counts what a station or an access point is told.
type party struct {
	received atomic.Uint64
	fail     context.CancelCauseFunc
}

func (p *party) Heard(dot11.Radiotap, *dot11.Frame) {}
func (p *party) Receive(dot11.Ethernet)             { p.received.Add(1) }
func (p *party) Associating(dot11.MAC) bool         { return true }
func (p *party) CannotAdd(_ dot11.MAC, err error)   { p.fail(err) }
func (p *party) Departed(dot11.MAC)                 {}
func (p *party) Failed(err error)                   { p.fail(err) }

func randomKey() *dot11.Key {
	key := new(dot11.Key)
	rand.Read(key[:])
	return key
}

func newBSS() radio.BSS {
	return radio.BSS{BSSID: dot11.RandomMAC(), SSID: rand.Text(), Channel: channel, Key: randomKey(), Control: experimental, Action: []byte(action)}
}

// repeat sends until a condition holds, or for as long as a trial may.
func repeat(ctx context.Context, send func() error, done func() bool) error {
	for sent := 0; sent < mostFrames && !done(); sent++ {
		if err := send(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(period):
		}
	}
	return nil
}

// Injection proves by their echoes that injected frames reach the driver. That a write succeeds proves nothing.
func Injection(ctx context.Context, card *radio.Card) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ap, err := card.StartAP(newBSS(), &party{fail: fail})
	if err != nil {
		return err
	}
	defer ap.Close()
	echoed := func() bool { return ap.Stats().Echoed > 0 }
	if err := repeat(ctx, func() error { return ap.Announce([]byte(action)) }, echoed); err != nil || echoed() {
		return err
	}
	return ErrNoEcho
}

// Result is how a card did in one role. Nil is a pass.
type Result struct{ Reception, Acknowledgements error }

// judge goes by what a card received, and by what its peer's driver says of the frames that it sent.
func judge(received uint64, own, peer radio.Stats) (r Result) {
	if received == 0 {
		r.Reception = ErrDeaf
	}
	switch {
	case errors.Is(own.Diagnose(), radio.ErrNotAcknowledging), errors.Is(peer.Diagnose(), radio.ErrNotAcknowledged):
		r.Acknowledgements = radio.ErrNotAcknowledging
	case peer.Acknowledged == 0:
		r.Acknowledgements = ErrNoEvidence
	}
	return r
}

// Between has one card associate with another, and both send. The error is for a trial that could not be run.
func Between(ctx context.Context, host, guest *radio.Card) (asHost, asGuest Result, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	bss, address, atHost, atGuest := newBSS(), dot11.RandomMAC(), &party{fail: fail}, &party{fail: fail}
	ap, err := host.StartAP(bss, atHost)
	if err != nil {
		return asHost, asGuest, err
	}
	defer ap.Close()
	station, err := guest.Associate(ctx, radio.StationConfig{BSS: bss, Address: address}, atGuest)
	if err != nil {
		return asHost, asGuest, err
	}
	defer station.Close()
	err = repeat(ctx, func() error {
		return cmp.Or(
			station.Send(dot11.Ethernet{Destination: bss.BSSID, Type: experimental, Payload: []byte(action)}),
			ap.Send(dot11.Ethernet{Destination: address, Source: bss.BSSID, Type: experimental, Payload: []byte(action)}))
	}, func() bool { return min(atHost.received.Load(), atGuest.received.Load()) >= enough })
	return judge(atHost.received.Load(), ap.Stats(), station.Stats()), judge(atGuest.received.Load(), station.Stats(), ap.Stats()), err
}

// Acknowledgements associates with someone else's network, whose key need not be known, and leaves.
// An access point that hears no acknowledgement sends each of its answers many times.
func Acknowledgements(ctx context.Context, card *radio.Card, bss radio.BSS) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	bss.Key, bss.Control = randomKey(), experimental
	station, err := card.Associate(ctx, radio.StationConfig{BSS: bss, Address: dot11.RandomMAC()}, &party{fail: fail})
	if err != nil {
		return err
	}
	defer station.Close()
	time.Sleep(period) // The copies of the last answer.
	switch stats := station.Stats(); {
	case errors.Is(stats.Diagnose(), radio.ErrNotAcknowledging):
		return radio.ErrNotAcknowledging
	case stats.Addressed == 0:
		return ErrNoEvidence
	}
	return nil
}
