package air

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/sim"
)

// watch returns the news of a medium as it comes.
func (l *lab) watch(m *Medium) <-chan ldn.Sighting {
	news := make(chan ldn.Sighting, 2*MaxNetworks)
	go func() {
		for s, err := range m.Watch(l.Context()) {
			if err != nil {
				l.Error(err)
			}
			news <- s
		}
	}()
	synctest.Wait()
	return news
}

func TestWatchFollowsANetwork(t *testing.T) {
	inLab(t, sim.Config{Leak: 0.3}, func(l *lab) {
		medium := l.medium()
		host, news := l.hostOn(medium, newNetwork(), nil), l.watch(l.medium())
		if s := <-news; s.Network.ID != host.Network().ID || s.Network.Air.Channel != 6 || s.Signal == 0 || s.Network.Passphrase != nil {
			l.Errorf("first: %+v", s)
		}
		if time.Sleep(time.Minute); len(news) > 0 {
			l.Errorf("news of no change: %+v", <-news)
		}
		l.check(host.Update(func(n *ldn.Network) { n.AppData = []byte("changed") }))
		if s := <-news; string(s.Network.AppData) != "changed" {
			l.Errorf("second: %+v", s)
		}
		l.check(host.Close())
		host = l.hostOn(medium, newNetwork(func(n *ldn.Network) { n.Members = host.Network().Members }), nil)
		l.takes(0, 2*time.Second, func() {
			if old, fresh := <-news, <-news; !old.Gone || fresh.Gone || fresh.Network.ID != host.Network().ID {
				l.Errorf("reopened: %+v and %+v", old, fresh)
			}
		})
		l.check(host.Close())
		l.takes(3*time.Second, 6*time.Second, func() {
			if s := <-news; !s.Gone {
				l.Errorf("last: %+v", s)
			}
		})
	})
}

func TestNetworksThatDoNotOpenAreListedOnTheirChannel(t *testing.T) {
	for want, set := range map[error]*keys.Set{keys.ErrNoKeys: nil, frame.ErrUnverified: keys.MadeUp("other")} {
		inLab(t, sim.Config{Leak: 0.9}, func(l *lab) {
			host := l.host(func(n *ldn.Network) { n.Air.Channel = 11 })
			list, err := ldn.Scan(l.Context(), New(Config{Keys: set}, l.air.NewCard()), 4*time.Second)
			if err != nil || len(list) != 1 || !errors.Is(list[0].Err, want) || list[0].Network.ID != host.Network().ID || list[0].Network.Air.Channel != 11 {
				l.Errorf("got %+v, %v", list, err)
			}
		})
	}
}

func TestWithNoOtherWordTheChannelIsWhereMostIsHeard(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		news, n := l.watch(l.medium()), newNetwork(func(n *ldn.Network) { n.Air.BSSID = n.Host().MAC })
		l.advertise(1, n, testKeys)
		for len(news) == 0 {
			l.advertise(6, n, testKeys)
			time.Sleep(100 * time.Millisecond)
		}
		if s := <-news; s.Network.Air.Channel != 6 || s.Network.Air.StatedChannel != 0 {
			l.Errorf("got %+v", s.Network.Air)
		}
	})
}

func TestCardsAreSharedBetweenWatchesAndSeats(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, medium := l.host(), l.on(l.device(), l.device())
		news := l.watch(medium)
		<-news
		own := l.hostOn(medium, newNetwork(func(n *ldn.Network) { n.Air.Channel = 1 }), nil)
		time.Sleep(5 * time.Second)
		guest := l.joinOn(medium, ldn.Member{})
		if _, err := medium.Join(l.Context(), guest.Network(), ldn.Member{}); !errors.Is(err, radio.ErrBusy) {
			l.Errorf("a third seat on two cards: %v", err)
		}
		if s := <-news; !slices.Equal(s.Network.Members, host.Network().Members) {
			l.Errorf("with every card busy: %+v", s)
		}
		l.check(own.Close())
		other := l.host(func(n *ldn.Network) { n.Air.Channel = 11 })
		if s := <-news; s.Network.ID != other.Network().ID {
			l.Errorf("with a card free again: %+v", s)
		}
	})
}

func TestWatchEndsWithItsCard(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		card := l.device()
		time.AfterFunc(time.Second, card.Unplug)
		if _, err := ldn.Scan(context.Background(), l.on(card), time.Hour); !errors.Is(err, radio.ErrDown) {
			l.Error(err)
		}
	})
}
