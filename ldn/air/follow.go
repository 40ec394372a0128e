package air

import (
	"context"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

// followPatience is how long a followed network may go unadvertised before it is looked for elsewhere.
const followPatience = time.Second

// Following is the state of Follow.
type Following struct {
	// Network is the one being followed. It is the last one while Channel is zero, which is while the card searches.
	Network ldn.Sighting
	Channel dot11.Channel
	// Dropped counts the frames that the kernel had no room for.
	Dropped uint64
}

// Follow keeps a card on a network's channel, where it selects that network's frames and transmits nothing, for
// radio.Options.Record. When the network is hosted anew, by the same host or in the same game, it goes there.
// It needs no keys. It tells its state several times a second, and returns when ctx ends or the card fails.
func (m *Medium) Follow(ctx context.Context, first ldn.Sighting, tell func(Following)) error {
	m.addWatchers(1)
	defer m.addWatchers(-1)
	f := follower{medium: m, Following: Following{Network: first}}
	defer f.leave()
	err := f.settle(first)
	for clock := time.Tick(Dwell); err == nil && ctx.Err() == nil; {
		var changed <-chan struct{}
		if changed, err = f.step(); err == nil {
			tell(f.Following)
			select {
			case <-changed:
			case <-clock:
			case <-ctx.Done():
			}
		}
	}
	return err
}

type follower struct {
	Following
	medium   *Medium
	card     *radio.Card
	listener *radio.Listener
	filter   dot11.Filter
	since    time.Time
}

func (f *follower) isHeir(n *ldn.Network) bool {
	return n.Air.BSSID == f.Network.Network.Air.BSSID || n.ID.Communication == f.Network.Network.ID.Communication
}

// best returns the network to follow among those advertised just now: the same, else the same host's, else the same game's.
func (f *follower) best(reports []report) (ldn.Sighting, bool) {
	reports = slices.DeleteFunc(reports, func(r report) bool { return !f.isHeir(&r.Network) || time.Since(r.last) > followPatience })
	i := slices.IndexFunc(reports, func(r report) bool { return r.Network.Air.BSSID == f.Network.Network.Air.BSSID })
	if len(reports) == 0 {
		return ldn.Sighting{}, false
	}
	return reports[max(0, i)].copy(), true
}

func (f *follower) step() (<-chan struct{}, error) {
	reports, changed, err := f.medium.survey.reports(time.Now())
	if err != nil {
		return nil, err
	}
	next, heard := f.best(reports)
	switch fresh := f.listener != nil && time.Since(f.since) < followPatience; {
	case heard && next.Network.Air.Channel == f.Channel && (next.Same(f.Network) || !fresh):
		f.Network = next
	case fresh: // The followed network has yet to be heard here.
	case heard:
		err = f.settle(next)
	default:
		f.leave()
	}
	if err != nil || f.listener == nil {
		return changed, err
	}
	return changed, f.refilter()
}

// refilter selects the heirs too, so that none of their frames is lost while it is unclear which to follow.
func (f *follower) refilter() error {
	dropped, err := f.listener.Dropped()
	f.Dropped += dropped
	hosts, _ := f.medium.survey.hosts(func(e *entry) bool { return f.isHeir(&e.Network) })
	ssid := f.Network.Network.ID.Session.String()
	if err != nil || len(hosts) == 0 || slices.Equal(hosts, f.filter.Networks) && ssid == f.filter.SSID {
		return err
	}
	f.filter.Networks, f.filter.SSID = hosts, ssid
	return f.listener.SetFilter(f.filter)
}

func (f *follower) settle(s ldn.Sighting) (err error) {
	if f.listener != nil {
		_ = f.listener.Close() // A fault shows again in Listen.
	} else if f.card, err = f.medium.take(0); err != nil {
		return err
	}
	n := &s.Network
	f.filter = dot11.Filter{Action: []byte(frame.AdvertisementPrefix), SSID: n.ID.Session.String(), Networks: []dot11.MAC{n.Air.BSSID}}
	f.Network, f.Channel, f.since = s, n.Air.Channel, time.Now()
	f.listener, err = f.card.Listen(f.Channel, f.filter, f.medium.survey)
	return err
}

// leave gives the card back, which then hops.
func (f *follower) leave() {
	if f.listener != nil {
		_ = f.listener.Close() // A fault shows again in hopping.
	}
	if f.card != nil {
		f.medium.give(f.card)
	}
	f.card, f.listener, f.Channel = nil, nil, 0
}
