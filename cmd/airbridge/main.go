// Airbridge scans, joins and hosts the Nintendo Switch's local wireless networks from a Linux Wi-Fi card.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"airbridge/radio"
	"airbridge/radio/nl80211"
)

// Exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	// Each of these must leave the network and give the card back. A second one ends the process at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr, nl80211.Open))
}

// app is what the commands share.
type app struct {
	*display
	openDevice func(nl80211.Options) (radio.Device, error)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer, openDevice func(nl80211.Options) (radio.Device, error)) int {
	a := &app{&display{stdout: stdout, stderr: stderr}, openDevice}
	root := &cobra.Command{
		Use:           "airbridge",
		Short:         "Scan, join and host the Nintendo Switch's local wireless networks",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Whatever fails before a command runs is wrong usage.
	started := false
	for _, command := range []*cobra.Command{a.demoCommand(), a.scanCommand(), a.joinCommand(), a.hostCommand(), a.titlesCommand()} {
		work := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			started = true
			return work(command, args)
		}
		root.AddCommand(command)
	}
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil, ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		if err = a.writeErr; err == nil || errors.Is(err, syscall.EPIPE) {
			return 0
		}
	case !started, errors.Is(err, errUsage):
		a.usageFailure(command.CommandPath(), err)
		return exitUsage
	}
	a.failure(err)
	return exitFailure
}
