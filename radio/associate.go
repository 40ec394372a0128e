package radio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"airbridge/radio/dot11"
)

const (
	// A console host turned down 2 first attempts in 10, and took the next.
	associationAttempts = 3
	resendAfter         = 200 * time.Millisecond
	sendsPerFrame       = 5
	// The kernel gives up on an attempt sooner than handshake does, so it gets more of them.
	associationPatience = associationAttempts * sendsPerFrame * resendAfter
	listenInterval      = 10
)

// persist repeats an attempt to associate until it works or there is no hope left.
func (s *Station) persist(ctx context.Context, attempt func(context.Context) error) error {
	start, refusals := time.Now(), 0
	for made := 1; ; made++ {
		err := attempt(ctx)
		refusal, refused := errors.AsType[*RefusedError](err)
		silent := errors.Is(err, ErrNoResponse)
		if refused {
			refusals++
		}
		switch {
		case refused && refusal.Status == dot11.StatusFull, !refused && !silent:
			return err
		case refusals >= associationAttempts, silent && made >= associationAttempts && time.Since(start) >= associationPatience:
			return cmp.Or(s.Stats().Diagnose(), err)
		}
		if err := pause(ctx, DrainTime); err != nil {
			return err
		}
	}
}

// handshake makes one attempt to associate by injection.
func (s *Station) handshake(ctx context.Context) error {
	bss := &s.bss
	supported, extended := bss.rates()
	wanted := slices.Concat(bss.ssid(), supported, extended)
	for _, step := range []struct {
		request dot11.Management
		reply   dot11.Kind
	}{
		{dot11.Management{
			Header:   dot11.Header{Kind: dot11.ProbeRequest, Receiver: dot11.Broadcast, Transmitter: s.self, Address3: dot11.Broadcast},
			Elements: slices.Concat(wanted, bss.channel()),
		}, dot11.ProbeResponse},
		{dot11.Management{Header: bss.header(dot11.Authentication, s.self, bss.BSSID), Transaction: 1}, dot11.Authentication},
		{dot11.Management{
			Header:         bss.header(dot11.AssociationRequest, s.self, bss.BSSID),
			Capability:     bss.capability(capabilityRequested),
			ListenInterval: listenInterval,
			Elements:       slices.Concat(wanted, bss.RSN(), s.elements),
		}, dot11.AssociationResponse},
	} {
		if err := s.exchange(ctx, step.request.Frame(), step.reply); err != nil {
			return err
		}
	}
	return nil
}

// exchange sends a request until a reply of the right kind comes.
func (s *Station) exchange(ctx context.Context, request dot11.Frame, kind dot11.Kind) error {
	for range sendsPerFrame {
		if err := s.sendFrame(request); err != nil {
			return err
		}
		for timeout := time.After(resendAfter); timeout != nil; {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-timeout:
				timeout = nil
			case reply := <-s.replies:
				switch {
				case reply.Kind != kind:
				case reply.Status != dot11.StatusSuccess:
					return &RefusedError{reply.Status}
				default:
					return nil
				}
			}
		}
	}
	return ErrNoResponse
}
