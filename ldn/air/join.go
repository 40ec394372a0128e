package air

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

const (
	requestTries  = 3
	requestPeriod = 700 * time.Millisecond
	// seatPatience is how long an accepted station waits to see itself advertised.
	seatPatience = 2 * time.Second
)

// nintendoElement is what a Switch adds to its association request.
var nintendoElement = dot11.Element{ID: dot11.ElementVendor, Data: []byte{0x00, 0x22, 0xaa, 0x10, 0x01, 0x01}}

// Join implements ldn.Medium. The member's MAC is by default a random one, and its AppVersion the host's.
func (m *Medium) Join(ctx context.Context, network ldn.Network, member ldn.Member) (ldn.Link, error) {
	if member.MAC.IsZero() {
		member.MAC = dot11.RandomMAC()
	}
	member.AppVersion = cmp.Or(member.AppVersion, network.Host().AppVersion)
	if err := member.Validate(); err != nil {
		return nil, err
	}
	if len(network.Members) == 0 || network.Air.Channel == 0 || member.MAC == network.Air.BSSID {
		return nil, fmt.Errorf("%w: it must be one that a watch opened, with a host other than ourselves", ldn.ErrInvalid)
	}
	bss, err := m.bss(&network)
	if err != nil {
		return nil, err
	}
	card, err := m.take(bss.Channel)
	if err != nil {
		return nil, err
	}
	s := newStation(m, network, member)
	associated, err := card.Associate(ctx, radio.StationConfig{BSS: bss, Address: member.MAC, Elements: dot11.Elements{nintendoElement}}, s)
	if err != nil {
		m.give(card)
		return nil, s.explain(err)
	}
	s.attach(associated)
	go func() {
		defer close(s.closed)
		defer m.give(card)
		s.outliveHost()
		s.closeErr = associated.Close()
	}()
	if err := s.enter(ctx); err != nil {
		_ = s.Close() // The first error is the one to tell.
		return nil, s.explain(err)
	}
	return s, nil
}

func newRequest(n *ldn.Network, member ldn.Member) frame.Request {
	r := frame.Request{
		AuthHeader: frame.AuthHeader{Protocol: n.Protocol, Version: n.Version, ID: n.ID, ServerRandom: n.ServerRandom},
		Name:       member.Name, AppVersion: member.AppVersion, Platform: member.Platform,
	}
	rand.Read(r.ClientRandom[:])
	if n.Air.Token != 0 {
		r.Challenge = &frame.ChallengeRequest{Token: n.Air.Token, Nonce: mathrand.Uint64(), DeviceID: mathrand.Uint64()}
	}
	return r
}

// enter authenticates, and waits for the advertisement that gives us our address.
func (s *station) enter(ctx context.Context) error {
	message, err := s.request.Marshal(s.medium.config.Keys)
	if err != nil {
		return err
	}
	answered := false
	for try := 0; try < requestTries && !answered; try++ {
		if err := s.send(dot11.Ethernet{Destination: s.bssid, Type: frame.EtherType, Payload: message}); err != nil {
			return cmp.Or(s.Err(), err)
		}
		if answered, err = s.await(ctx, s.accepted, requestPeriod); err != nil {
			return err
		}
	}
	if !answered {
		return cmp.Or(s.radio.Stats().Diagnose(), ldn.ErrNoAnswer)
	}
	if err := s.radio.Authorize(); err != nil {
		return cmp.Or(s.Err(), err)
	}
	if seated, err := s.await(ctx, s.seated, seatPatience); seated || err != nil {
		return err
	}
	return ldn.ErrNotSeated
}

// await reports whether a step was reached in time.
func (s *station) await(ctx context.Context, step <-chan struct{}, patience time.Duration) (bool, error) {
	select {
	case <-step:
		return true, nil
	case <-time.After(patience):
		return false, nil
	case <-s.Done():
		return false, s.Err()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// explain gives the cause of a failed join. A host that is full or closed need not say so, but it advertises it.
func (s *station) explain(err error) error {
	refusal, refused := errors.AsType[*radio.RefusedError](err)
	turnedAway := refused || errors.Is(err, ldn.ErrRefused) || errors.Is(err, ldn.ReasonDropped)
	if !turnedAway && !errors.Is(err, ldn.ErrNoAnswer) && !errors.Is(err, radio.ErrNoResponse) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch n := &s.network; {
	case n.Policy == ldn.Closed:
		return fmt.Errorf("%w: it is closed to joins", ldn.ErrRefused)
	case n.IsFull():
		return fmt.Errorf("%w: %d of %d seats are taken", ldn.ErrFull, len(n.Members), n.Limit)
	case refused && refusal.Status == dot11.StatusFull:
		return ldn.ErrFull
	case turnedAway && !errors.Is(err, ldn.ErrRefused):
		return fmt.Errorf("%w: %w", ldn.ErrRefused, err)
	}
	return err
}
