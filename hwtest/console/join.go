package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

const (
	tries       = 5
	tryPatience = 200 * time.Millisecond
	// seatPatience is how long an accepted console waits to see itself advertised.
	seatPatience = 510 * time.Millisecond
)

// Join finds the network on the configured channel and takes a seat in it, or returns the rule that its host broke.
func Join(ctx context.Context, config Config) (*Console, error) {
	network, err := search(ctx, config)
	if err != nil {
		return nil, err
	}
	c, err := newConsole(config, dot11.RandomMAC(), "", network.Air.BSSID)
	if err != nil {
		return nil, err
	}
	c.network = network
	g := &guest{Console: c, bssid: network.Air.BSSID}
	defer context.AfterFunc(ctx, func() { c.End(context.Cause(ctx)) })()
	for _, step := range []func() error{c.useKey, g.associate, g.authenticate, g.awaitSeat} {
		if err := step(); err != nil {
			g.leave(err)
			return nil, err
		}
	}
	go func() { g.leave(g.play()) }()
	return c, nil
}

// await runs the guest until a condition holds, and returns ErrNoAnswer if that takes too long.
func (g *guest) await(patience time.Duration, done func() bool) error {
	for over := time.After(g.deadline(patience)); !done(); {
		select {
		case h := <-g.air.frames:
			g.hear(h)
		case <-over:
			return ErrNoAnswer
		case <-g.Done():
			return g.Err()
		}
	}
	return nil
}

// ask repeats a request until it has been both acknowledged and answered.
func (g *guest) ask(send func(), answered func() bool) error {
	for range tries {
		g.acknowledged = false
		send()
		if err := g.await(tryPatience, func() bool { return g.acknowledged && answered() }); !errors.Is(err, ErrNoAnswer) {
			return err
		}
	}
	return ErrNoAnswer
}

// associate tries a second time, since a console host may turn the first down.
func (g *guest) associate() error {
	if err := g.tryAssociating(); !errors.Is(err, ErrRefused) {
		return err
	}
	g.latest[dot11.Authentication], g.latest[dot11.AssociationResponse] = nil, nil
	return g.tryAssociating()
}

func (g *guest) tryAssociating() error {
	if err := g.await(searchTime, func() bool { return g.latest[dot11.Beacon] != nil }); err != nil {
		return fmt.Errorf("no beacon: %w", err)
	}
	channel, ssid := g.config.Channel, dot11.Elements{{ID: 0, Data: []byte(g.network.ID.Session.String())}}
	probe := dot11.Header{Kind: dot11.ProbeRequest, Receiver: dot11.Broadcast, Transmitter: g.self.MAC, Address3: dot11.Broadcast}
	g.air.send((&dot11.Management{Header: probe, Elements: slices.Concat(dot11.Elements{{ID: 0}}, rates(channel))}).Frame())
	for _, step := range []struct {
		request dot11.Management
		reply   dot11.Kind
	}{
		{dot11.Management{Header: probe, Elements: slices.Concat(ssid, rates(channel))}, dot11.ProbeResponse},
		{dot11.Management{Header: g.header(dot11.Authentication), Transaction: 1, Elements: dot11.Elements{element(221, "001018020000100000")}}, dot11.Authentication},
		{dot11.Management{
			Header: g.header(dot11.AssociationRequest), Capability: 0x0431, ListenInterval: 10,
			Elements: slices.Concat(ssid, rates(channel), dot11.Elements{element(33, "0014"), guestRSN, wmmRequest, nintendo}),
		}, dot11.AssociationResponse},
	} {
		err := g.ask(func() {
			g.air.send(step.request.Frame())
			g.acknowledged = step.request.Receiver.IsGroup()
		}, func() bool { return g.latest[step.reply] != nil })
		if err != nil {
			return err
		}
		if status := g.latest[step.reply].Status; status != 0 {
			return fmt.Errorf("%w: 802.11 status %d", ErrRefused, status)
		}
	}
	g.associated = time.Now()
	return nil
}

// authenticate takes the first answer for lost, so that every host meets a retry with a new client random.
func (g *guest) authenticate() error {
	for range 2 {
		if err := g.ask(g.request, func() bool { return g.response != nil }); err != nil {
			if g.heardOldRandom {
				return ErrOldRandom
			}
			return err
		}
	}
	switch r := g.response; {
	case r.Status != frame.StatusSuccess:
		return fmt.Errorf("%w: %v", ErrRefused, r.Status)
	case g.asked.Challenge != nil && (r.Challenge == nil || r.Challenge.Nonce != g.asked.Challenge.Nonce):
		return fmt.Errorf("%w to the challenge", ErrNoAnswer)
	}
	return nil
}

func (g *guest) request() {
	n := &g.network
	g.response, g.asked = nil, frame.Request{
		AuthHeader: frame.AuthHeader{Protocol: n.Protocol, Version: n.Version, ID: n.ID, ServerRandom: n.ServerRandom},
		Name:       g.self.Name, AppVersion: n.Host().AppVersion, Platform: g.self.Platform,
	}
	rand.Read(g.asked.ClientRandom[:])
	if n.Version >= 3 {
		g.asked.Challenge = &frame.ChallengeRequest{Flags: 2, Token: n.Air.Token, Nonce: mathrand.Uint64(), DeviceID: 1, P: []uint64{1}, Q: []uint64{2, 3}}
	}
	message, err := g.asked.Marshal(g.config.Keys)
	if err != nil {
		g.End(err)
	}
	g.send(dot11.Ethernet{Destination: g.bssid, Type: frame.EtherType, Payload: message})
}

func (g *guest) awaitSeat() error {
	seats := func() []ldn.Member {
		return slices.DeleteFunc(slices.Clone(g.network.Members), func(m ldn.Member) bool { return m.MAC != g.self.MAC })
	}
	err := g.await(seatPatience, func() bool { return len(seats()) == 1 })
	switch {
	case err == nil:
		g.self = seats()[0]
		g.Publish(g.network)
	case errors.Is(err, ErrNoAnswer) && g.heardStuckCounter:
		return ErrCounter
	case errors.Is(err, ErrNoAnswer):
		return ErrNoSeat
	}
	return err
}
