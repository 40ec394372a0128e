package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
)

var errNoLANSession = errors.New("no such session answered")

// lanSessions is the latest news of each session, by its host.
type lanSessions map[netip.AddrPort]lanSessionEvent

func (list lanSessions) add(news lan.Sighting) {
	if list[news.Host] = newLANSessionEvent(news); news.Gone {
		delete(list, news.Host)
	}
}

func (list lanSessions) sorted() []lanSessionEvent {
	return slices.SortedFunc(maps.Values(list), func(a, b lanSessionEvent) int { return a.Host.Compare(b.Host) })
}

func (a *app) scanLAN(ctx context.Context, subnet lan.Subnet, wanted []titles.Title, f *scanFlags) error {
	watching, cancel := f.span(ctx)
	defer cancel()
	list, shown := lanSessions{}, false
	for news, err := range lan.Watch(watching, subnet, wanted...) {
		if err != nil {
			return err
		}
		if list.add(news); f.watch || a.json {
			shown = true
			a.show(newLANSessionEvent(news))
		}
	}
	switch {
	case shown:
	case len(list) > 0:
		rows := [][]string{{"SESSION", "TITLE", "HOST", "PLAYERS", "ADDRESS", "STATE"}}
		for _, s := range list.sorted() {
			rows = append(rows, s.row())
		}
		a.table(rows)
	case ctx.Err() == nil:
		return fmt.Errorf("%w in %v", errNoLANSession, f.duration)
	}
	return nil
}

// chooseLAN returns the one session that a name can mean, once others have had time to answer. It never guesses between two.
func chooseLAN(ctx context.Context, subnet lan.Subnet, wanted []titles.Title, name string, timeout time.Duration) (lan.Sighting, error) {
	watching, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	list := lanSessions{}
	var grace *time.Timer
	for news, err := range lan.Watch(watching, subnet, wanted...) {
		if err != nil {
			return news, err
		}
		if e := newLANSessionEvent(news); e.matches(name) {
			if list.add(news); e.willDo() && grace == nil {
				grace = time.AfterFunc(lan.BrowsePeriod*3/2, stop)
				defer grace.Stop()
			}
		}
	}
	found := list.sorted()
	if slices.ContainsFunc(found, lanSessionEvent.willDo) {
		found = slices.DeleteFunc(found, func(s lanSessionEvent) bool { return !s.willDo() })
	}
	switch {
	case ctx.Err() != nil:
		return lan.Sighting{}, context.Cause(ctx)
	case len(found) == 0:
		return lan.Sighting{}, fmt.Errorf("%w in %v", errNoLANSession, timeout)
	case len(found) > 1 && found[0].willDo():
		var names []string
		for _, s := range found {
			names = append(names, s.text())
		}
		return lan.Sighting{}, fmt.Errorf("%w: %s", errAmbiguous, strings.Join(names, "; "))
	}
	return found[0].sighting, nil
}

func (a *app) joinLAN(ctx context.Context, subnet lan.Subnet, wanted []titles.Title, f *joinFlags, name string) error {
	found, err := chooseLAN(ctx, subnet, wanted, name, f.timeout)
	if err != nil {
		return err
	}
	a.tellJoining(newLANSessionEvent(found))
	transport, err := lan.Join(subnet, found)
	if err != nil {
		return err
	}
	return a.playOnLAN(ctx, &f.seat, found.Title, transport)
}

func (a *app) hostLAN(ctx context.Context, subnet lan.Subnet, title titles.Title, f *hostFlags) error {
	room, n := f.room.Room, ldn.Network{Members: []ldn.Member{f.seat.member}}
	for _, edit := range f.edits {
		edit(&n)
	}
	if n.ID.Scene != uint16(room.GameMode) { // A mode from a capture may have more bits than a scene.
		room.GameMode = uint32(n.ID.Scene)
	}
	if room.Limit = cmp.Or(n.Limit, room.Limit); n.AppData != nil {
		room.GameData = n.AppData
	}
	title.AppVersion = cmp.Or(f.seat.member.AppVersion, title.AppVersion)
	transport, err := lan.Host(subnet, title, room)
	if errors.Is(err, pia.ErrInvalid) {
		return usagef("%v", err)
	} else if err != nil {
		return err
	}
	return a.playOnLAN(ctx, &f.seat, title, transport)
}

func (a *app) playOnLAN(ctx context.Context, f *seatFlags, title titles.Title, transport pia.Transport) error {
	stats, err := a.play(ctx, f, title, transport)
	return a.conclude(ctx, stats.PacketsReceived, stats.PacketsSent, err)
}
