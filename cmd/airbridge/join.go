package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
)

type joinFlags struct {
	medium  mediumFlags
	game    gameFlags
	seat    seatFlags
	timeout time.Duration
}

func (a *app) joinCommand() *cobra.Command {
	var f joinFlags
	command := &cobra.Command{
		Use:   "join [NETWORK]",
		Short: "Take a seat in a network",
		Long: `Take a seat in a network, and keep it until interrupted.

NETWORK is the start of a session id as "scan" shows it, the host's MAC address
or name, or a title's key. With one network in range it is not needed.`,
		Example: "  sudo airbridge join --tun ldn0\n  sudo airbridge join --pia --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.timeout <= 0 {
				return usagef("--timeout must be more than zero")
			}
			via, err := f.seat.prepare(command, &f.medium, &f.game)
			if err != nil {
				return err
			}
			c := chooser{game: &f.game, name: cmp.Or(args...)}
			if via.kind == viaLANMode {
				return a.withLANMode(command.Context(), &f.medium, via, true, func(subnet lan.Subnet, wanted []titles.Title) error {
					return a.joinLAN(command.Context(), subnet, wanted, &f, c.name)
				})
			}
			return a.withMedium(command.Context(), &f.medium, true, func(ctx context.Context, medium surveyor) error {
				return a.join(ctx, medium, &f, c)
			})
		},
	}
	f.medium.register(command, &f.game, listenUsage)
	f.medium.registerTransmit(command)
	f.seat.register(command)
	f.seat.pia.registerGuest(command, &f.game)
	command.Flags().DurationVar(&f.timeout, "timeout", 15*time.Second, "how long to look for the network")
	return command
}

func (a *app) tellJoining(network event) {
	if a.json {
		a.show(network)
	} else {
		a.note("joining " + network.text())
	}
}

func (a *app) join(ctx context.Context, medium surveyor, f *joinFlags, c chooser) error {
	var link ldn.Link
	err := a.takePart(ctx, &f.seat, &f.game, func() (ldn.Link, error) {
		found, err := c.choose(ctx, medium, f.timeout)
		if err == nil {
			err = f.seat.pia.check(found.game(), found.title)
		}
		if err != nil {
			return nil, err
		}
		a.tellJoining(found.event())
		found.Network.Passphrase = found.title.Passphrase
		link, err = medium.Join(ctx, found.Network, f.seat.member)
		return link, err
	})
	if !f.seat.pia.takesOver(err) {
		return err
	}
	a.show(handedOverEvent{err.Error()})
	network := pia.TakeOver(link.Network(), link.Self())
	network.Passphrase = f.game.title(network.ID.Communication).Passphrase
	return a.takePart(ctx, &f.seat, &f.game, func() (ldn.Link, error) { return medium.Host(ctx, network, nil) })
}
