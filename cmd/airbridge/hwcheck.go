package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/userfile"
)

var (
	errReport       = errors.New("cannot write the report")
	errChecksFailed = errors.New("a hardware check failed")
)

type hwcheckFlags struct {
	medium        mediumFlags
	game          gameFlags
	report        string
	timeout, stay time.Duration
}

func (a *app) hwcheckCommand() *cobra.Command {
	var f hwcheckFlags
	command := &cobra.Command{
		Use:   "hwcheck",
		Short: "Try airbridge with your console, step by step, and write a report to post",
		Long: `Try airbridge with your console, step by step, and write a report to post.

It takes about ten minutes, and needs a game whose passphrase is known. It scans,
captures, hosts and joins, and then tries what nobody has yet reported. Any step
can be skipped. The report has no key, name or MAC address.`,
		Example: "  sudo airbridge doctor hwcheck",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.hwcheck(command.Context(), &f) },
	}
	f.medium.registerTrial(command)
	f.game.register(command)
	command.Flags().StringVar(&f.report, "report", "", "the new report `FILE` (default: named by the time)")
	command.Flags().DurationVar(&f.timeout, "timeout", 45*time.Second, "how long a step waits for the console")
	command.Flags().DurationVar(&f.stay, "stay", 20*time.Second, "how long a silent seat is kept, and three consoles are listened to")
	return command
}

// checkup is one run of the hardware checks.
type checkup struct {
	*guide
	flags  *hwcheckFlags
	medium *air.Medium
	frames frameTap

	// room is the console's own, once it has been heard.
	room listing
	// addresses are those that the console has used, one for each time that it hosted or joined.
	addresses []ldn.MAC
	// These are zero until they are measured: how long a join takes, and how long a console waits for its seat.
	joinTime, consolePatience time.Duration
}

// step is a check. One with an instruction waits for the user first, who may skip it.
type step struct {
	name, question, instruction string
	try                         func(ctx context.Context) outcome
}

func (a *app) hwcheck(ctx context.Context, f *hwcheckFlags) error {
	if min(f.timeout, f.stay) <= 0 {
		return usagef("--timeout and --stay must be more than zero")
	}
	if err := f.game.load(); err != nil {
		return err
	}
	path := cmp.Or(f.report, time.Now().Format("airbridge-report-20060102-150405.jsonl"))
	report := &display{json: true}
	e, err := a.newExamination(&f.medium, report.show)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	e.redact = e.postable()
	c := &checkup{guide: newGuide(ctx, a, report, e.redact), flags: f}
	f.medium.options.Record = c.frames.record
	var file *os.File
	err = a.withAir(ctx, &f.medium, true, func(ctx context.Context, medium *air.Medium) (err error) {
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err != nil {
			return fmt.Errorf("%w: %w", errReport, err)
		}
		userfile.GiveToCaller(path)
		report.stdout, c.medium = file, medium
		e.examine()
		for _, info := range medium.Cards() {
			report.show(testedCard{e.redact(info.Name), info.Driver, info.Strategy})
		}
		c.walk(ctx, c.radioSteps())
		return nil
	})
	if err != nil {
		return err
	}
	c.walk(ctx, c.bridgeSteps())
	if err := cmp.Or(report.writeErr, file.Close()); err != nil {
		return fmt.Errorf("%w: %w", errReport, err)
	}
	a.note("wrote " + path + "; please post it, with the model of the console and its firmware version")
	if c.failed {
		return errChecksFailed
	}
	return nil
}

// radioSteps hosts before it joins, because mt76x2u keeps the key of a network that it has joined.
func (c *checkup) radioSteps() []step {
	const (
		openRoom = "On the console, open a room in the game's local wireless mode, and leave it waiting for players."
		joinUs   = `Leave any room on the console. After Enter, search there and join the room of "airbridge". The game will then report an error, as no game runs here.`
	)
	return []step{
		{"scan", "Is the console's room heard and decrypted?", openRoom, c.scan},
		{"capture", "Are its frames captured?", "", c.capture},
		{"host", "Can the console join us?", joinUs, c.hostAt(nil)},
		{"other-subnet", "Does a console take an address outside 169.254?", joinUs, c.hostAt([]string{"10.13.7.1", "10.13.7.2"})},
		{"host-not-first", "Does it take a host that is not .1?", joinUs, c.hostAt([]string{"10.13.7.9", "10.13.7.2"})},
		{"two-subnets", "Does it take a third member in another /24?", joinUs, c.hostAt([]string{"10.13.7.1", "10.13.7.2", "10.13.8.3"})},
		{"patience", "How long does a console wait for its seat?", joinUs + " This time it is given no seat.", c.withholdSeat},
		{"join", "Can we join the console?", openRoom, c.join},
		{"first-attempt", "Can a seat be taken while a console waits for its own?", "", c.compareTimes},
		{"silent-seat", "Does the room bear a member that says nothing?", "", c.staySilent},
		{"constant-mac", "Is the console's MAC address constant, and the one in its settings?", "", c.compareAddresses},
		{"guest-to-guest", "How do two guests address each other?", "This needs three consoles. Have them play in one room.", c.watchGuests},
	}
}
