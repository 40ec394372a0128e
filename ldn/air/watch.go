package air

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

// Dwell is how long a watch stays on each channel: two advertisements and a half.
const Dwell = 250 * time.Millisecond

// Watch implements ldn.Medium. A slow reader is given only the latest state of each network.
func (m *Medium) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] {
	return func(yield func(ldn.Sighting, error) bool) {
		if err := m.watch(ctx, func() {}, func(news ldn.Sighting) bool { return yield(news, nil) }); err != nil {
			yield(ldn.Sighting{}, err)
		}
	}
}

// watch tells the news until ctx ends, tell returns false or a card fails. It calls working whenever a card is known to.
func (m *Medium) watch(ctx context.Context, working func(), tell func(ldn.Sighting) bool) error {
	if len(m.cards) == 0 {
		return radio.ErrNoCard
	}
	m.addWatchers(1)
	defer m.addWatchers(-1)
	clock := time.NewTicker(Dwell)
	defer clock.Stop()
	var told []report
	for {
		reports, changed, err := m.survey.reports(time.Now())
		if err != nil {
			return err
		}
		if len(reports) > 0 || m.Passes() > 0 {
			working()
		}
		for _, news := range difference(told, reports) {
			if ctx.Err() != nil || !tell(news) {
				return nil
			}
		}
		told = reports
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-clock.C:
		}
	}
}

// Passes returns how often every channel has been visited since the running watches began.
func (m *Medium) Passes() int {
	m.survey.mu.Lock()
	defer m.survey.mu.Unlock()
	return m.survey.passes
}

func (m *Medium) addWatchers(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watchers == 0 {
		m.survey.reset(true)
	}
	m.watchers += count
	m.balance()
	if m.watchers == 0 {
		m.survey.reset(false)
	}
}

// difference returns the news for someone who was last told an older list.
func difference(old, current []report) (news []ldn.Sighting) {
	for _, r := range old {
		if !slices.ContainsFunc(current, func(c report) bool { return c.Same(r.Sighting) }) {
			r.Gone = true
			news = append(news, r.copy())
		}
	}
	for _, r := range current {
		if !slices.ContainsFunc(old, func(o report) bool { return o.revision == r.revision && o.Network.Air == r.Network.Air }) {
			news = append(news, r.copy())
		}
	}
	return news
}

// hopper moves a card from channel to channel.
type hopper struct {
	card   *radio.Card
	cancel context.CancelFunc
	done   chan struct{}
}

func startHopper(card *radio.Card, wanted []dot11.Channel, s *survey) *hopper {
	ctx, cancel := context.WithCancel(context.Background())
	h := &hopper{card, cancel, make(chan struct{})}
	go func() {
		defer close(h.done)
		if err := hop(ctx, card, wanted, s); err != nil {
			s.Failed(err)
		}
	}()
	return h
}

func (h *hopper) stop() *radio.Card {
	h.cancel()
	<-h.done
	return h.card
}

func hop(ctx context.Context, card *radio.Card, wanted []dot11.Channel, s *survey) error {
	if len(wanted) == 0 {
		wanted = Channels
	}
	info := card.Info()
	channels := slices.DeleteFunc(slices.Clone(wanted), func(c dot11.Channel) bool {
		_, ok := info.Channels[c]
		return !ok
	})
	if len(channels) == 0 {
		return fmt.Errorf("%w: %s has none of the channels %v", radio.ErrUnsupported, info.Name, wanted)
	}
	filter := dot11.Filter{Action: []byte(frame.AdvertisementPrefix)}
	listener, err := card.Listen(channels[0], filter, s)
	if err != nil {
		return err
	}
	defer listener.Close()
	for visit, started := 1, time.Now(); ; visit++ {
		if err := dwell(ctx, listener, &filter, s); err != nil || ctx.Err() != nil {
			return err
		}
		// Some cards take as long to tune as to dwell.
		s.setProgress(time.Since(started)/time.Duration(visit)*time.Duration(len(channels)), visit%len(channels) == 0)
		if err := listener.Tune(channels[visit%len(channels)]); err != nil {
			return err
		}
	}
}

// dwell waits on a channel, and meanwhile lets through the beacons of the hosts whose channel is in doubt.
func dwell(ctx context.Context, listener *radio.Listener, filter *dot11.Filter, s *survey) error {
	for over := time.After(Dwell); ; {
		hosts, changed := s.hosts(func(e *entry) bool { return e.channel() == 0 })
		if !slices.Equal(hosts, filter.Networks) {
			filter.Networks = hosts
			if err := listener.SetFilter(*filter); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-over:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
