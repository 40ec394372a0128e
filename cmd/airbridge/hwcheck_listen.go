package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/radio/dot11"
)

// captureTime holds some thirty advertisements.
const captureTime = 3 * time.Second

var needsRoom = outcome{Result: checkSkipped, Detail: "it needs the console's room, which was not heard"}

// frameTap lends the frames that the card hears to a step.
type frameTap struct {
	mu   sync.Mutex
	take func(*dot11.Frame)
}

func (t *frameTap) record(packet []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, f, err := dot11.ParsePacket(packet); err == nil && t.take != nil {
		t.take(&f)
	}
}

func (t *frameTap) set(take func(*dot11.Frame)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.take = take
}

// findRoom returns the console's room as it is now.
func (c *checkup) findRoom(ctx context.Context, passive bool) (listing, error) {
	room, err := chooser{game: &c.flags.game, passive: passive}.choose(ctx, c.medium, c.flags.timeout)
	if errors.Is(err, errAmbiguous) {
		err = errAmbiguous // The rest names the hosts.
	}
	room.Network.Passphrase = room.title.Passphrase
	return room, c.medium.Explain(err)
}

// follow captures a network for a time, and returns it as it then is.
func (c *checkup) follow(ctx context.Context, s ldn.Sighting, duration time.Duration, take func(*dot11.Frame)) (last air.Following, err error) {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	c.frames.set(take)
	defer c.frames.set(nil)
	err = c.medium.Follow(ctx, s, func(state air.Following) { last = state })
	return last, c.medium.Explain(err)
}

func (c *checkup) scan(ctx context.Context) outcome {
	room, err := c.findRoom(ctx, false)
	if err != nil {
		return foundFault(checkFailed, err)
	}
	n := &room.Network
	c.room, c.addresses = room, append(c.addresses, n.Host().MAC)
	return found(checkPassed, "game %s, LDN protocol %d version %d, platform %d, channel %d, %d dBm",
		n.ID.Communication, n.Protocol, n.Version, n.Host().Platform, n.Air.Channel, room.Signal)
}

func (c *checkup) capture(ctx context.Context) outcome {
	if c.room.Network.Members == nil {
		return needsRoom
	}
	counts := map[dot11.Kind]int{}
	state, err := c.follow(ctx, c.room.Sighting, captureTime, func(f *dot11.Frame) {
		if f.Transmitter == c.room.Network.Air.BSSID {
			counts[f.Kind]++
		}
	})
	if err != nil {
		return foundFault(checkFailed, err)
	}
	o := found(checkPassed, "%d advertisements and %d beacons in %v, of about 30 each; %d dropped", counts[dot11.Action], counts[dot11.Beacon], captureTime, state.Dropped)
	if min(counts[dot11.Action], counts[dot11.Beacon]) == 0 {
		o.Result, o.Fix = checkFailed, fixRange
	}
	return o
}

func (c *checkup) watchGuests(ctx context.Context) outcome {
	room, err := c.findRoom(ctx, true)
	if err != nil {
		return foundFault(checkUnclear, err)
	}
	isGuest := func(address ldn.MAC) bool {
		return address.IsStation() && address != room.Network.Air.BSSID && address != room.Network.Host().MAC
	}
	direct, relayed := 0, 0
	_, err = c.follow(ctx, room.Sighting, c.flags.stay, func(f *dot11.Frame) {
		switch {
		case !f.Kind.HasPayload() || !isGuest(f.Transmitter):
		case f.DS() == 0 && isGuest(f.Receiver):
			direct++
		case f.DS() == dot11.ToDS && isGuest(f.Address3):
			relayed++
		}
	})
	switch {
	case err != nil:
		return foundFault(checkUnclear, err)
	case direct+relayed == 0:
		return found(checkUnclear, "no guest sent unicast to another in %v, among %d members", c.flags.stay, len(room.Network.Members))
	}
	return found(checkMeasured, "%d frames went directly, and %d by way of the host", direct, relayed)
}
