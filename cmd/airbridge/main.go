// Airbridge bridges, scans, joins, hosts and captures the Nintendo Switch's local wireless networks from a Linux Wi-Fi card.
package main

import (
	"context"
	"errors"
	"io"
	"os"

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
	keepMemorySmall()
	os.Exit(run(interruptible(), os.Args[1:], &app{
		display: &display{stdout: os.Stdout, stderr: os.Stderr}, stdin: os.Stdin,
		openDevice: nl80211.Open, survey: nl80211.Survey, restore: nl80211.Restore,
	}))
}

// app is what the commands share.
type app struct {
	*display
	stdin      io.Reader
	openDevice func(nl80211.Options) (radio.Device, error)
	survey     func() (nl80211.Machine, error)
	restore    func() ([]string, error)
}

// terminal returns standard input if a person types there, and else nil.
func (a *app) terminal() io.Reader {
	if file, ok := a.stdin.(*os.File); ok && isTerminal(file) {
		return file
	}
	return nil
}

func run(ctx context.Context, args []string, a *app) int {
	ctx, a.stop = context.WithCancel(ctx)
	defer a.stop()
	root := &cobra.Command{
		Use:           "airbridge",
		Short:         "Bridge, scan, join, host and capture the Nintendo Switch's local wireless networks",
		Example:       "  airbridge demo\n  airbridge doctor\n  sudo airbridge bridge air ryuldn --title mk8d",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	// Whatever fails before a command runs is wrong usage.
	started := false
	root.AddCommand(
		a.demoCommand(), a.scanCommand(), a.joinCommand(), a.hostCommand(), a.captureCommand(), a.decodeCommand(), a.titlesCommand(),
		a.bridgeCommand(), a.sunriseCommand(), a.doctorCommand(), a.manualCommand(),
	)
	eachCommand(root, explainArguments)
	a.useDefaults(root)
	eachCommand(root, func(command *cobra.Command) {
		if work := command.RunE; work != nil {
			command.RunE = func(command *cobra.Command, args []string) error {
				started = true
				return work(command, args)
			}
		}
	})
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil, ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		if err = a.writeErr; err == nil || isReaderGone(err) {
			return 0
		}
	case isReaderGone(err):
		return 0
	case !started && !errors.Is(err, errDefaults), errors.Is(err, errUsage):
		a.usageFailure(command.CommandPath(), err)
		return exitUsage
	}
	a.failure(err)
	return exitFailure
}

// eachCommand visits a command, and all those under it.
func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		eachCommand(child, visit)
	}
}

// commandGroup returns a command that only holds others. A word that names none of them is wrong usage.
func commandGroup(name, short string, children ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(group *cobra.Command, _ []string) error { return group.Help() }}
	group.AddCommand(children...)
	return group
}
