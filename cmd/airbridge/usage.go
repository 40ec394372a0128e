package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var errUsage = errors.New("wrong usage")

func usagef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errUsage, fmt.Sprintf(format, args...))
}

func (d *display) usageFailure(command string, err error) {
	if !errors.Is(err, errUsage) {
		err = usagef("%v", err)
	}
	for line := range strings.Lines("airbridge: " + withoutInvites(strings.TrimSpace(err.Error()))) {
		d.note(strings.TrimSpace(line))
	}
	d.note(fmt.Sprintf("  see: %s --help", command))
}

// explainArguments has a command say which arguments it takes, where cobra only counts them.
func explainArguments(command *cobra.Command) {
	check := command.Args
	if check == nil || command.HasSubCommands() {
		return
	}
	_, takes, _ := strings.Cut(command.Use, " ")
	command.Args = func(command *cobra.Command, args []string) error {
		isEndpoint := func(arg string) bool {
			_, err := parseEndpoint(arg)
			return err == nil
		}
		// A host may be called "air", but no network has the name of an invite or a relay.
		switch err := check(command, args); {
		case command.Flag("via") != nil && slices.ContainsFunc(args, func(arg string) bool { return isEndpoint(arg) && (err != nil || strings.Contains(arg, "://")) }):
			return usagef("%s takes its endpoint after --via", command.Name())
		case err == nil || errors.Is(err, errUsage):
			return err
		case len(args) == 0:
			return usagef("%s needs %s", command.Name(), takes)
		case takes != "":
			return usagef("%s takes %s, and was given %d", command.Name(), takes, len(args))
		case command.Flag("title") != nil:
			return usagef("%s takes only flags, not %q; a game is named with --title KEY", command.Name(), args[0])
		}
		return usagef("%s takes only flags, not %q", command.Name(), args[0])
	}
}
