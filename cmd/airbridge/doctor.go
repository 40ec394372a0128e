package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/nl80211"
	"airbridge/radio/trial"
)

var errUnwell = errors.New("this machine is not ready for the air")

const fixDenied = "run it with sudo; or install the Debian package, and join the group netdev: sudo usermod -aG netdev \"$USER\""

var machineRemedies = []remedy{
	{is(errDefaults), "defaults", "correct the file, whose format docs/configuration.md gives, or leave it out with --config ''"},
	{is(errUnwell), "doctor", "follow each fix above, and run it again"},
	{is(errReport), "output", "name a new file, in a folder that you may write to, with --report"},
	{is(errChecksFailed), "hwcheck", "post the report all the same: a failure is what it is for"},
	{is(nl80211.ErrNotLinux), "card", "use two machines: on a Linux one with the card, such as a Raspberry Pi, run \"sudo airbridge bridge air ryuldn:0.0.0.0 " +
		"--admit THIS_MACHINE --title KEY\", and name that machine as Ryujinx's RyuLDN server here; docs/install.md has the steps"},
	{is(daemons.ErrDenied), "privilege", fixDenied},
	{is(trial.ErrNoEcho), "card", "try the other --strategy, or a card from the list in docs/radio.md; rtw88 on USB may work in spite of this"},
	{is(trial.ErrDeaf), "card", "put the two cards about a metre apart, and check their antennas"},
	{is(radio.ErrStaleKey), "card", "unplug the card and plug it in again"},
}

type doctorFlags struct {
	medium        mediumFlags
	live, restore bool
}

func (a *app) doctorCommand() *cobra.Command {
	var f doctorFlags
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say whether this machine and its cards will work, and what to change",
		Long: `Say whether this machine and its cards will work, and what to change.

It changes nothing and transmits nothing, unless it is given --live or --restore.
With --json the report is safe to post: it has no key, name or full MAC address.`,
		Example: "  airbridge doctor\n  sudo airbridge doctor --live --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), &f) },
	}
	f.medium.registerTrial(command)
	command.Flags().BoolVar(&f.live, "live", false, "test the spare cards on the air, against each other and any console that hosts in range")
	command.Flags().BoolVar(&f.restore, "restore", false, "only give back the cards that a killed airbridge left")
	command.MarkFlagsMutuallyExclusive("live", "restore")
	command.AddCommand(a.hwcheckCommand())
	return command
}

// registerTrial adds the flags of the commands that test cards.
func (f *mediumFlags) registerTrial(command *cobra.Command) {
	command.Flags().StringVar(&f.via, "via", "air", "the `ENDPOINT`: air, or air:CARD,... to name the cards to test")
	command.Flags().StringVar(&f.strategy, "strategy", "", "the `STRATEGY` to test: anchored or raw (default: by the driver)")
	f.registerCard(command, listenUsage)
}

func (a *app) doctor(ctx context.Context, f *doctorFlags) error {
	if f.restore {
		restored, err := a.restore()
		for _, name := range restored {
			a.show(finding{Check: "restore", Card: name, Status: statusOK, Detail: "it is given back"})
		}
		if err == nil && len(restored) == 0 {
			a.note("no card had been left")
		}
		return err
	}
	e, err := a.newExamination(&f.medium, a.show)
	if err != nil {
		return err
	}
	if a.json {
		e.redact = e.postable()
	}
	e.examine()
	if f.live {
		if err := e.testLive(ctx); err != nil {
			return err
		}
	}
	if e.problems > 0 {
		return fmt.Errorf("%w; problems: %d", errUnwell, e.problems)
	}
	return nil
}
