package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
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
		Example: "  sudo airbridge join --tun ldn0",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.timeout <= 0 {
				return usagef("--timeout must be more than zero")
			}
			if err := f.seat.check(); err != nil {
				return err
			}
			if err := f.game.load(); err != nil {
				return err
			}
			c := chooser{game: &f.game, name: cmp.Or(args...)}
			return a.withMedium(command.Context(), &f.medium, true, func(ctx context.Context, medium surveyor) error {
				return a.join(ctx, medium, &f, c)
			})
		},
	}
	f.medium.register(command, listenUsage)
	f.medium.registerTransmit(command)
	f.game.register(command)
	f.seat.register(command)
	command.Flags().DurationVar(&f.timeout, "timeout", 15*time.Second, "how long to look for the network")
	return command
}

func (a *app) join(ctx context.Context, medium surveyor, f *joinFlags, c chooser) error {
	return a.takePart(ctx, &f.seat, &f.game, func() (ldn.Link, error) {
		found, err := c.choose(ctx, medium, f.timeout)
		if err != nil {
			return nil, err
		}
		if a.json {
			a.show(found.event())
		} else {
			a.note("joining " + found.String())
		}
		found.Network.Passphrase = found.title.Passphrase
		return medium.Join(ctx, found.Network, f.seat.member)
	})
}
