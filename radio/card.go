package radio

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"airbridge/radio/dot11"
)

// Strategy says how a card is made to acknowledge frames, which software is too slow to do.
type Strategy string

// The strategies.
const (
	// Anchored runs a kernel station or access point beside the monitor. The kernel associates and holds the keys.
	Anchored Strategy = "anchored"
	// Raw runs an active monitor. Association and CCMP are done here, by injection.
	Raw Strategy = "raw"
)

// Options tune a Card. The zero value suits most.
type Options struct {
	// Strategy overrides the one that suits the driver.
	Strategy Strategy
	// BroadcastRate is the rate of group frames; by default 12 Mbit/s. At a driver's own choice, 1 Mbit/s,
	// ninety full broadcasts a second fill the channel.
	BroadcastRate dot11.Rate
	// UnicastBroadcasts sends each broadcast as one acknowledged frame for each peer.
	UnicastBroadcasts bool
	// InjectBeacons makes an anchored access point inject beacons too, for drivers that send none.
	InjectBeacons bool
	// Record, if set, is lent every packet of the monitor that passes the filter, our own frames included. It must not block.
	Record func(packet []byte)
}

// Card is a Wi-Fi card that does one thing at a time: listen, be a station, or be an access point.
type Card struct {
	device  Device
	options Options
	busy    atomic.Bool
}

// NewCard returns a Card that owns a device.
func NewCard(device Device, options Options) *Card {
	options.Strategy = cmp.Or(options.Strategy, device.Info().Strategy)
	options.BroadcastRate = cmp.Or(options.BroadcastRate, 12*dot11.Mbps)
	return &Card{device: device, options: options}
}

// Info describes the card, with the strategy that is in use.
func (c *Card) Info() Info {
	info := c.device.Info()
	info.Strategy = c.options.Strategy
	return info
}

// Close gives the card back to the system. Close its listener, station or access point first.
func (c *Card) Close() error { return c.device.Close() }

// Explain returns an error of this card's, or a more exact one for ErrDown, which is all that a socket says of rfkill.
func (c *Card) Explain(err error) error {
	if errors.Is(err, ErrDown) {
		return cmp.Or(c.device.Fault(), err)
	}
	return err
}

// reserve takes the card for one use on a channel.
func (c *Card) reserve(channel dot11.Channel, transmit bool) error {
	info := c.device.Info()
	switch mayTransmit, ok := info.Channels[channel]; {
	case !ok:
		return fmt.Errorf("%w: %s has no channel %d", ErrUnsupported, info.Name, channel)
	case transmit && !mayTransmit:
		// Some kernels would send the frames regardless.
		return fmt.Errorf("channel %d: %w", channel, ErrNoTransmit)
	case c.options.Strategy != Anchored && c.options.Strategy != Raw:
		return fmt.Errorf("%w: there is no strategy %q", ErrUnsupported, c.options.Strategy)
	case !c.busy.CompareAndSwap(false, true):
		return fmt.Errorf("%s: %w", info.Name, ErrBusy)
	}
	return nil
}

// tuning returns how to tune the device, for a sink that is recorded if that was asked for.
func (c *Card) tuning(channel dot11.Channel, filter dot11.Filter, sink Sink) Tuning {
	if c.options.Record != nil {
		sink = recorded{sink, c.options.Record}
	}
	return Tuning{channel, filter, sink}
}

type recorded struct {
	Sink
	record func(packet []byte)
}

func (r recorded) Monitored(packet []byte) {
	r.record(packet)
	r.Sink.Monitored(packet)
}

func (c *Card) release() { c.busy.Store(false) }
