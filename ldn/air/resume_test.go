package air

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/radio"
	"airbridge/radio/sim"
)

func TestResumingWaitsForAReplug(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		l.host()
		var socket atomic.Pointer[sim.Device]
		socket.Store(l.device())
		m := l.on(radio.Reopening(socket.Load(), func() (radio.Device, error) {
			if device := socket.Load(); device != nil {
				return device, nil
			}
			return nil, radio.ErrNoCard
		}))
		ctx, cancel := context.WithTimeout(l.Context(), time.Minute)
		defer cancel()
		time.AfterFunc(10*time.Second, func() { socket.Swap(nil).Unplug() })
		time.AfterFunc(30*time.Second, func() { socket.Store(l.device()) })
		var story []string
		tell := func(cause error) {
			story = append(story, map[bool]string{true: "lost", false: "back"}[errors.Is(cause, radio.ErrDown)])
		}
		for news, err := range (&Resuming{Medium: m, Tell: tell}).Watch(ctx) {
			l.check(err)
			story = append(story, map[bool]string{true: "gone", false: "heard"}[news.Gone])
		}
		// The second loss is told with what is missing, and then not each second.
		if !slices.Equal(story, []string{"heard", "lost", "gone", "lost", "back", "heard"}) {
			l.Error(story)
		}
		l.joinOn(m, ldn.Member{})
	})
}

func TestResumingEndsOnOtherFaults(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		m := l.medium()
		m.config.Channels = append(m.config.Channels, 165)
		if _, err := ldn.Scan(l.Context(), &Resuming{Medium: m, Tell: func(cause error) { l.Error(cause) }}, time.Minute); !errors.Is(err, radio.ErrUnsupported) {
			l.Error(err)
		}
	})
}

func TestSecondCardHearsForADeafOne(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host := l.host()
		guest := l.joinOn(l.on(radio.Pair(l.air.NewDevice(sim.Quirks{DeafBesideStation: true}), l.device())), ldn.Member{})
		other := l.join()
		for _, from := range []ldn.Link{host, other} {
			l.send(from, from.Self().Broadcast(), 1)
			received := 0
			for ctx, cancel := context.WithTimeout(l.Context(), time.Second); ; received++ {
				if _, err := guest.ReadPacket(ctx, make([]byte, ldn.MTU)); err != nil {
					cancel()
					break
				}
			}
			if received != 1 {
				l.Errorf("a broadcast from slot %d arrived %d times", from.Self().Slot, received)
			}
		}
	})
}

func TestGuestWarnsOfAFaultyCardOnly(t *testing.T) {
	for _, faulty := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var warnings strings.Builder
			l := &lab{T: t, air: sim.New(sim.Config{})}
			l.host()
			card := radio.NewCard(l.air.NewDevice(sim.Quirks{NoAcknowledgements: faulty}), radio.Options{})
			guest := l.joinOn(New(Config{Keys: testKeys, Logger: slog.New(slog.NewTextHandler(&warnings, nil))}, card), ldn.Member{})
			time.Sleep(time.Minute)
			if l.check(guest.Close()); strings.Count(warnings.String(), "not acknowledged by this card") != map[bool]int{true: 1}[faulty] {
				t.Errorf("faulty: %v; warned %q", faulty, &warnings)
			}
		})
	}
}
