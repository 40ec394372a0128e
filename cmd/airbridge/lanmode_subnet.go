package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	machinelan "airbridge/bridge/lan"
	"airbridge/bridge/lanplay"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/lan"
)

// openSubnet is where tests put a wire of their own.
var openSubnet = func(name string) (lan.Subnet, error) {
	found, err := machinelan.Find(name)
	if err != nil {
		return lan.Subnet{}, fmt.Errorf("%w: %s", lan.ErrInterface, strings.TrimPrefix(err.Error(), machinelan.ErrInterface.Error()+": "))
	}
	return lan.System(found.Addr), nil
}

// openLANMode returns the subnet of a LAN mode endpoint, and how to leave it.
func (a *app) openLANMode(ctx context.Context, f *mediumFlags, via endpoint) (subnet lan.Subnet, leave func(), err error) {
	if via.relayed {
		subnet, leave, err = a.openRelayedSubnet(ctx, f, via.detail)
	} else {
		subnet, err = openSubnet(via.detail)
		leave = func() {}
	}
	if err == nil {
		a.note("LAN mode: " + subnet.Address.String())
	}
	return subnet, leave, err
}

func (a *app) openRelayedSubnet(ctx context.Context, f *mediumFlags, relay string) (lan.Subnet, func(), error) {
	address, config, err := a.relayConfig(f, relay)
	if err != nil {
		return lan.Subnet{}, nil, err
	}
	machine, err := lanplay.DialMachine(ctx, address, config)
	if err != nil {
		return lan.Subnet{}, nil, err
	}
	listen := func(port uint16, _ bool) (ldn.Socket, error) { return machine.Listen(port) }
	return lan.Subnet{Address: machine.Addr(), Listen: listen}, func() { machine.Close() }, nil
}

// lanTitles returns the title that was asked for, or else all that have a LAN mode.
func (g *gameFlags) lanTitles(play bool) ([]titles.Title, error) {
	if g.key == "" {
		return slices.DeleteFunc(slices.Clone(g.table), func(t titles.Title) bool { return lan.Check(t, false) != nil }), nil
	}
	title := g.title(0)
	if err := lan.Check(title, play); err != nil {
		return nil, fmt.Errorf("%s: %w", title.Name, err)
	}
	return []titles.Title{title}, nil
}

// withLANMode runs work on the subnet that --via names, with the titles that may be meant.
func (a *app) withLANMode(ctx context.Context, f *mediumFlags, via endpoint, play bool, work func(lan.Subnet, []titles.Title) error) error {
	wanted, err := f.game.lanTitles(play)
	if err != nil {
		return err
	}
	subnet, leave, err := a.openLANMode(ctx, f, via)
	if err != nil {
		return err
	}
	defer leave()
	return work(subnet, wanted)
}
