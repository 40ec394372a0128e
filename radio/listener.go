package radio

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/radio/dot11"
)

// Listener is a card that listens and transmits nothing.
type Listener struct {
	monitor Monitor
	ear     *ear
	close   func() error
}

// Listen tells an observer of the frames on a channel that a filter selects.
func (c *Card) Listen(channel dot11.Channel, filter dot11.Filter, observer Observer) (*Listener, error) {
	if err := c.reserve(channel, false); err != nil {
		return nil, err
	}
	e := &ear{observer: observer}
	e.channel.Store(uint32(channel))
	monitor, err := c.device.Listen(c.tuning(channel, filter, e))
	if err != nil {
		c.release()
		return nil, err
	}
	return &Listener{monitor, e, sync.OnceValue(func() error {
		defer c.release()
		return monitor.Close()
	})}, nil
}

// Tune moves to another channel.
func (l *Listener) Tune(channel dot11.Channel) error {
	if err := l.monitor.Tune(channel); err != nil {
		return err
	}
	l.ear.channel.Store(uint32(channel))
	return nil
}

// SetFilter changes which frames are heard.
func (l *Listener) SetFilter(filter dot11.Filter) error { return l.monitor.SetFilter(filter) }

// Dropped returns how many selected frames the kernel has dropped, for want of room, since the last call.
func (l *Listener) Dropped() (uint64, error) { return l.monitor.Dropped() }

// Close frees the card.
func (l *Listener) Close() error { return l.close() }

// Quietest listens to each channel for a little over a beacon interval, and returns the one with the least traffic.
// It counts bytes and reads none.
func (c *Card) Quietest(ctx context.Context, channels []dot11.Channel) (dot11.Channel, error) {
	const dwell = 110 * time.Millisecond
	l, err := c.Listen(channels[0], dot11.Filter{}, deaf{})
	if err != nil {
		return 0, err
	}
	defer l.Close()
	quietest, least := channels[0], uint64(math.MaxUint64)
	for _, channel := range channels {
		heard, err := l.traffic(ctx, channel, dwell)
		if err != nil {
			return 0, err
		}
		if heard < least {
			quietest, least = channel, heard
		}
	}
	return quietest, nil
}

func (l *Listener) traffic(ctx context.Context, channel dot11.Channel, dwell time.Duration) (uint64, error) {
	if err := l.Tune(channel); err != nil {
		return 0, err
	}
	before, err := l.monitor.Traffic()
	if err != nil {
		return 0, err
	}
	if err := pause(ctx, dwell); err != nil {
		return 0, err
	}
	after, err := l.monitor.Traffic()
	return after - before, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// ear is the Sink of a Listener.
type ear struct {
	observer Observer
	channel  atomic.Uint32
}

func (e *ear) Monitored(packet []byte) {
	tap, f, err := dot11.ParsePacket(packet)
	if err == nil && !tap.Echo && isObserved(f.Kind) {
		tap.Channel = cmp.Or(tap.Channel, dot11.Channel(e.channel.Load()))
		e.observer.Heard(tap, &f)
	}
}

func isObserved(kind dot11.Kind) bool { return kind == dot11.Action || kind == dot11.Beacon }

func (e *ear) Managed([]byte)           {}
func (e *ear) Delivered(dot11.Ethernet) {}
func (e *ear) Failed(err error)         { e.observer.Failed(err) }

// deaf observes a filter that selects nothing. A failure shows in the next call to the monitor.
type deaf struct{}

func (deaf) Heard(dot11.Radiotap, *dot11.Frame) {}
func (deaf) Failed(error)                       {}
