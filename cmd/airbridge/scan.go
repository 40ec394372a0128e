package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/lan"
)

const listenUsage = "listen on these `CHANNELS` only (default 1,6,11,36,40,44,48)"

type scanFlags struct {
	medium   mediumFlags
	game     gameFlags
	watch    bool
	duration time.Duration
}

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	command := &cobra.Command{
		Use:   "scan",
		Short: "List the networks in range",
		Long:  "List the networks in range. It needs no passphrase, and on the air it transmits nothing.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if f.duration <= 0 {
				return usagef("--duration must be more than zero")
			}
			if err := f.game.load(); err != nil {
				return err
			}
			via, _, err := f.medium.check()
			if err != nil {
				return err
			}
			if via.kind == viaLANMode {
				return a.withLANMode(command.Context(), &f.medium, via, false, func(subnet lan.Subnet, wanted []titles.Title) error {
					return a.scanLAN(command.Context(), subnet, wanted, &f)
				})
			}
			return a.withMedium(command.Context(), &f.medium, false, func(ctx context.Context, medium surveyor) error {
				return a.scan(ctx, medium, &f)
			})
		},
	}
	f.medium.register(command, &f.game, listenUsage)
	command.Flags().BoolVar(&f.watch, "watch", false, "go on until interrupted, and print each change")
	command.Flags().DurationVar(&f.duration, "duration", 4*time.Second, "how long to listen")
	command.MarkFlagsMutuallyExclusive("watch", "duration")
	return command
}

// span returns the context of the listening.
func (f *scanFlags) span(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.watch {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, f.duration)
}

func (a *app) scan(ctx context.Context, medium ldn.Medium, f *scanFlags) error {
	watching, cancel := f.span(ctx)
	defer cancel()
	var inRange, others ldn.Sightings
	heard := false
	for news, err := range medium.Watch(watching) {
		if err != nil {
			return err
		}
		if !f.game.wants(news.Network.ID.Communication) {
			others.Add(news)
			continue
		}
		inRange.Add(news)
		if f.watch || a.json {
			heard = true
			a.show(f.game.list(news).event())
		}
	}
	switch {
	case heard:
	case len(inRange) > 0:
		rows := [][]string{listingHeadings()}
		for _, s := range inRange {
			rows = append(rows, f.game.list(s).row())
		}
		a.table(rows)
	case ctx.Err() == nil:
		return errNoMatch(len(others), f.duration)
	}
	return nil
}
