package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/ws"
)

// replyEvent is the answer to a call.
type replyEvent struct {
	Opcode ws.Opcode `json:"opcode"`
	// Code is left out for an opcode that has no status.
	Code      *int8        `json:"code,omitempty"`
	Version   int32        `json:"version"`
	SOID      ws.SOID      `json:"soid,omitzero"`
	Overrides ws.Overrides `json:"overrides,omitzero"`
}

func (replyEvent) kind() string { return "reply" }

func (e replyEvent) text() string {
	line := fmt.Sprintf("reply to %d: ", e.Opcode)
	switch {
	case e.Code == nil:
		return line + "no status; the server has no such call"
	case *e.Code != ws.Success:
		return line + "refused"
	}
	if line += "done"; e.Version != ws.NoVersion {
		line += fmt.Sprintf(", in version %d", e.Version)
	}
	if e.SOID != 0 {
		line += fmt.Sprintf("; SOID %v", e.SOID)
	}
	if o := e.Overrides; o.Clock != 0 {
		line += fmt.Sprintf("; clock %d, flags %v, values %v", o.Clock, o.Flags, o.Values)
	}
	return line
}

func (a *app) callCommand() *cobra.Command {
	var flags remoteFlags
	var help strings.Builder
	for _, c := range namedCalls {
		help.WriteString(strings.TrimRight(fmt.Sprintf("\n  %4d  %-16s  %s", c.opcode, c.name, callSyntax(c.opcode)), " "))
	}
	command := &cobra.Command{
		Use:   "call CALL [FIELD=VALUE]...",
		Short: "Make one call, and show its reply and pushes",
		Long: `Make one call, by name or opcode, and show its reply and pushes. A refusal is a failure.
SOIDs are hexadecimal, as "airbridge sunrise account show" lists them.
` + help.String(),
		Example: "  airbridge sunrise call pick character=1000000000000001\n  airbridge sunrise call equip item=4000000000000005",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			request, err := parseRequest(args[0], args[1:])
			if err != nil {
				return err
			}
			return a.call(command.Context(), flags, request)
		},
	}
	flags.register(command)
	return command
}

func (a *app) call(ctx context.Context, flags remoteFlags, request ws.Request) error {
	remote, err := a.remote(ctx, flags)
	if err != nil {
		return err
	}
	var subscribed atomic.Bool
	var pushes []pushEvent
	client, err := saves.Dial(ctx, remote, func(u queuez.Update, held queuez.Copy) {
		if subscribed.Load() {
			pushes = append(pushes, newPushEvent(u, held, false))
		}
	})
	if err != nil {
		return err
	}
	defer client.Close()
	if request.Opcode() != ws.OpSubscribe {
		if _, err := client.Subscribe(ctx, append(objects.Families[:], objects.OverridesFamily)...); err != nil {
			return err
		}
	}
	subscribed.Store(true)
	reply, err := client.Call(ctx, request)
	if err != nil {
		return err
	}
	e := replyEvent{reply.Opcode, &reply.Code, reply.Version, reply.SOID, reply.Overrides}
	if reply.Bare {
		e.Code = nil
	}
	a.show(e)
	err = client.Sync(ctx)
	client.Close()
	for _, push := range pushes {
		a.show(push)
	}
	if reply.Code != ws.Success {
		return errRefused
	}
	return err
}
