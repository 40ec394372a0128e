package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// surveyor is a medium that can say when it has looked everywhere, before which no network is known to be the only one.
type surveyor interface {
	ldn.Medium
	Passes() int
}

// chooser picks the network that a user means. It never guesses between two.
type chooser struct {
	game *gameFlags
	// name is the NETWORK argument, if there is one.
	name string
	// passive says that any network will do, joinable or not.
	passive bool
}

// identifies reports whether the name can mean no other network.
func (c chooser) identifies(l listing) bool {
	mac, err := dot11.ParseMAC(c.name)
	return err == nil && mac == l.Network.Air.BSSID || len(c.name) >= shortID && c.beginsSession(l)
}

func (c chooser) beginsSession(l listing) bool {
	return strings.HasPrefix(l.Network.ID.Session.String(), strings.ToLower(c.name))
}

func (c chooser) matches(l listing) bool {
	if c.name == "" {
		return c.game.wants(l.Network.ID.Communication)
	}
	return c.identifies(l) || c.game.wants(l.Network.ID.Communication) &&
		(c.beginsSession(l) || strings.EqualFold(c.name, l.Network.Host().Name) || strings.EqualFold(c.name, l.title.Key))
}

// candidates returns the matching networks, narrowed to the better ones as long as there are any.
func (c chooser) candidates(inRange ldn.Sightings) (list []listing) {
	for _, s := range inRange {
		if l := c.game.list(s); c.matches(l) {
			list = append(list, l)
		}
	}
	for _, better := range []func(listing) bool{
		c.identifies,
		func(l listing) bool { return c.game.isChosen(l.Network.ID.Communication) },
		func(l listing) bool { return c.passive || l.Err == nil },
		func(l listing) bool { return c.passive || l.obstacle() == nil },
		c.willDo,
	} {
		if slices.ContainsFunc(list, better) {
			list = slices.DeleteFunc(list, func(l listing) bool { return !better(l) })
		}
	}
	return list
}

func (c chooser) willDo(l listing) bool {
	return c.passive || l.obstacle() == nil && l.Network.Policy != ldn.Closed && !l.Network.IsFull()
}

// choose listens until it is clear which network is meant. If none will do, it waits for one as long as it may.
func (c chooser) choose(ctx context.Context, medium surveyor, timeout time.Duration) (listing, error) {
	watching, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	var (
		mu      sync.Mutex
		inRange ldn.Sightings
	)
	decide := func() {
		mu.Lock()
		defer mu.Unlock()
		if list := c.candidates(inRange); len(list) > 0 && (c.identifies(list[0]) || c.willDo(list[0]) && medium.Passes() > 0) {
			stop()
		}
	}
	go func() {
		for clock := time.Tick(50 * time.Millisecond); watching.Err() == nil; decide() {
			select {
			case <-clock:
			case <-watching.Done():
			}
		}
	}()
	for news, err := range medium.Watch(watching) {
		if err != nil {
			return listing{}, err
		}
		mu.Lock()
		inRange.Add(news)
		mu.Unlock()
		decide()
	}
	if ctx.Err() != nil {
		return listing{}, context.Cause(ctx)
	}
	return c.verdict(inRange, timeout)
}

// errNoMatch says what was heard, when nothing that was wanted is.
func errNoMatch(others int, listened time.Duration) error {
	if others == 0 {
		return fmt.Errorf("%w in %v", errNothingHeard, listened)
	}
	return fmt.Errorf("%w among the %d in range", ldn.ErrNotFound, others)
}

func (c chooser) verdict(inRange ldn.Sightings, timeout time.Duration) (listing, error) {
	switch list := c.candidates(inRange); {
	case len(list) == 0:
		return listing{}, errNoMatch(len(inRange), timeout)
	case !c.passive && list[0].obstacle() != nil:
		return listing{}, fmt.Errorf("network %s (%s): %w", list[0].name(), list[0].game(), list[0].obstacle())
	case len(list) > 1:
		var names []string
		for _, l := range list {
			names = append(names, fmt.Sprintf("%s (%s, hosted by %q)", l.name(), l.game(), l.Network.Host().Name))
		}
		return listing{}, fmt.Errorf("%w: %s", errAmbiguous, strings.Join(names, ", "))
	default:
		return list[0], nil
	}
}
