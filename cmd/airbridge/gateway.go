package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"airbridge/bridge/lanmode"
	"airbridge/ldn"
	"airbridge/ldn/titles"
)

var errNoGateway = errors.New("it cannot cross to LAN mode")

// prepareGateway checks, before anything is opened, that a bridge's game can cross to LAN mode, if that is one of its
// ends. With no game given, it takes the only one that can.
func (f *bridgeFlags) prepareGateway(ends []endpoint) error {
	if !slices.ContainsFunc(ends, func(e endpoint) bool { return e.kind == viaLANMode }) {
		return nil
	}
	g := &f.game
	if g.key == "" && f.id == 0 {
		served := slices.DeleteFunc(slices.Clone(g.table), func(t titles.Title) bool { return lanmode.Check(t) != nil })
		if len(served) != 1 {
			return usagef("say which game may cross, with --title KEY")
		}
		g.key, g.chosen = served[0].Key, served[0]
	}
	title := g.title(f.id)
	if err := lanmode.Check(title); err != nil {
		return fmt.Errorf("%s: %w: %w", cmp.Or(title.Name, f.id.String()), errNoGateway, err)
	}
	if f.id != 0 {
		title.CommunicationIDs = []ldn.CommunicationID{f.id}
	}
	g.key, g.chosen = title.Key, title
	return nil
}

// gateway is LAN mode as a medium, on a subnet that it leaves when it is closed.
type gateway struct {
	*lanmode.Medium
	leave func()
}

func (g gateway) Close() error {
	defer g.leave()
	return g.Medium.Close()
}

// openGateway opens a bridge's LAN mode end, for the game that prepareGateway has chosen.
func (a *app) openGateway(ctx context.Context, f *mediumFlags, via endpoint, at site) (wiredMedium, error) {
	subnet, leave, err := a.openLANMode(ctx, f, via)
	if err != nil {
		return nil, err
	}
	config := lanmode.Config{Title: f.game.title(0), Logger: a.logger()}
	if at.beside != nil {
		config.HostAddr = at.beside.HostAddr
	}
	medium, err := lanmode.New(subnet, config)
	if err != nil {
		leave()
		return nil, err
	}
	a.note("note: the gateway to LAN mode is untried on consoles; docs/gateway.md says what it rests on")
	return gateway{medium, leave}, nil
}

var gatewayRemedies = []remedy{
	{is(errNoGateway), "titles", "let both players use local wireless, which every title crosses: " +
		"\"airbridge bridge air ryuldn\" or \"air ldn-mitm\" for an emulator, \"air lanplay://HOST\" for a relay, or a room's invite for a distant console"},
	{is(lanmode.ErrLinkCode), "LAN mode", "search without a link code on both sides"},
	{is(lanmode.ErrNoCounterpart), "LAN mode", "start a trade or a raid in the game, with the same version on both sides"},
}
