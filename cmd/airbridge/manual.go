package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manual",
		Short:  "Print the manual page, as roff",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var page strings.Builder
			root := command.Root()
			fmt.Fprintf(&page, manualHead, roff(root.Short))
			writeFlags(&page, root)
			page.WriteString(".SH COMMANDS\n")
			writeCommands(&page, root)
			page.WriteString(manualFoot)
			_, err := io.WriteString(a.stdout, page.String())
			return err
		},
	}
}

const (
	manualHead = `.TH AIRBRIDGE 1 "" airbridge
.ad l
.nh
.SH NAME
airbridge \- %s
.SH SYNOPSIS
.B airbridge
.IR COMMAND " [" FLAGS ]
.SH OPTIONS
`
	manualFoot = `.SH FILES
.TP
~/.switch/prod.keys
The keys of your own console.
.TP
~/.config/airbridge/config.toml
Defaults for any flag.
.TP
~/.config/airbridge/titles.toml
Your own titles.
.SH EXIT STATUS
0, 1 for a failure, or 2 for wrong usage.
.SH SEE ALSO
/usr/share/doc/airbridge
`
)

// roff returns text in which nothing is taken for a request or an escape, and no character is typeset as another.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n", "\n\\&").Replace(text)
}

func writeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if !command.IsAvailableCommand() || command.Name() == "completion" {
			continue
		}
		fmt.Fprintf(page, ".SS %s\n", roff(strings.TrimSuffix(command.UseLine(), " [flags]")))
		for paragraph := range strings.SplitSeq(cmp.Or(command.Long, command.Short+".")+"\n\n"+command.Example, "\n\n") {
			if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
				fmt.Fprintf(page, ".PP\n.nf\n%s\n.fi\n", roff(paragraph))
			} else if paragraph != "" {
				fmt.Fprintf(page, ".PP\n%s\n", roff(paragraph))
			}
		}
		writeFlags(page, command)
		writeCommands(page, command)
	}
}

func writeFlags(page *strings.Builder, command *cobra.Command) {
	command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		if d := flag.DefValue; d != "" && d != "0" && d != "0s" && d != "false" {
			usage += " (default " + d + ")"
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR %s\n%s\n", roff("--"+flag.Name), roff(value), roff(usage))
	})
}
