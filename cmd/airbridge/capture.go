package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/air"
)

type captureFlags struct {
	medium   mediumFlags
	game     gameFlags
	duration time.Duration
}

func (a *app) captureCommand() *cobra.Command {
	f := captureFlags{medium: mediumFlags{recording: recording{essential: true}}}
	command := &cobra.Command{
		Use:   "capture [NETWORK]",
		Short: "Record a network's frames",
		Long: `Record a network's frames, until interrupted.

It waits for a network, stays on its channel, and follows it when it is hosted
anew. It transmits nothing, records no other Wi-Fi, and needs no keys. NETWORK
is as for "join", and is needed only if there are several.`,
		Example: "  sudo airbridge capture --write trade.pcapng\n  sudo airbridge capture --write - | airbridge decode -",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.duration < 0 {
				return usagef("--duration must not be negative")
			}
			if err := f.game.load(); err != nil {
				return err
			}
			f.medium.recording.path = cmp.Or(f.medium.recording.path, time.Now().Format("airbridge-20060102-150405.pcapng"))
			c := chooser{game: &f.game, name: cmp.Or(args...), passive: true}
			return a.withAir(command.Context(), &f.medium, false, func(ctx context.Context, medium *air.Medium) error {
				return a.capture(ctx, medium, &f, c)
			})
		},
	}
	command.Flags().StringVar(&f.medium.via, "via", "air", "the `ENDPOINT`: air, or air:CARD with an interface name or MAC address")
	f.medium.registerCard(command, listenUsage)
	f.game.registerTitle(command)
	command.Flags().StringVarP(&f.medium.recording.path, "write", "w", "", "the new pcapng `FILE`, or - for standard output (default: named by the time)")
	command.Flags().DurationVar(&f.duration, "duration", 0, "stop after this long")
	return command
}

// captureSummary counts a capture.
type captureSummary struct {
	File     string `json:"file"`
	Networks int    `json:"networks"`
	Frames   uint64 `json:"frames"`
	Retries  uint64 `json:"retries"`
	// Dropped counts the frames that the kernel, or the queue to the file, had no room for.
	Dropped uint64 `json:"dropped"`
}

func (captureSummary) kind() string { return "summary" }

func (s captureSummary) counts() string {
	return fmt.Sprintf("networks: %d, frames: %d, retries: %d, dropped: %d", s.Networks, s.Frames, s.Retries, s.Dropped)
}

func (s captureSummary) text() string { return "wrote " + s.File + "; " + s.counts() }

func (a *app) capture(ctx context.Context, medium *air.Medium, f *captureFlags, c chooser) error {
	duration, start, results := cmp.Or(f.duration, math.MaxInt64), time.Now(), a.display
	if f.medium.recording.path == "-" {
		results = a.aside()
	}
	a.note("waiting for a network")
	first, err := c.choose(ctx, medium, duration)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, duration-time.Since(start))
	defer cancel()

	summary, last, dropped := captureSummary{File: f.medium.recording.path}, ldn.Sighting{}, uint64(0)
	count := func() {
		summary.Frames, summary.Retries, summary.Dropped = f.medium.recording.recorder.Counts()
		summary.Dropped += dropped
	}
	err = medium.Follow(ctx, first.Sighting, func(state air.Following) {
		if !state.Network.Same(last) {
			last = state.Network
			summary.Networks++
			results.show(f.game.list(last).event())
		}
		dropped = state.Dropped
		if count(); state.Channel == 0 {
			a.status("searching; " + summary.counts())
		} else {
			a.status(fmt.Sprintf("channel %d; %s", state.Channel, summary.counts()))
		}
	})
	a.status("")
	count()
	results.show(summary)
	return err
}
