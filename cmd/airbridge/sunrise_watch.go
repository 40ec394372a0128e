package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/saves"
)

// pushEvent is an update of a family.
type pushEvent struct {
	Family  queuez.Type    `json:"family"`
	Root    queuez.SOID    `json:"root"`
	Version int32          `json:"version"`
	Full    bool           `json:"full"`
	Objects []pushedObject `json:"objects"`
}

type pushedObject struct {
	Kind string      `json:"kind"`
	Key  queuez.SOID `json:"key"`
	// Size is the payload's, and 0 for a delete.
	Size     int             `json:"size"`
	Encoding queuez.Encoding `json:"encoding"`
	Image    hexBytes        `json:"image,omitempty"`
}

func newPushEvent(u queuez.Update, held queuez.Copy, images bool) pushEvent {
	e := pushEvent{u.Type, u.Root, u.Version, u.Full, make([]pushedObject, len(u.Objects))}
	for i, o := range u.Objects {
		if e.Objects[i] = (pushedObject{objects.KindOf(o.ID).Name, o.Key, len(o.Payload), o.Encoding, nil}); images {
			e.Objects[i].Image = held.Images[o.Ref]
		}
	}
	return e
}

func (pushEvent) kind() string { return "push" }

func (e pushEvent) text() string {
	if e.Full {
		return fmt.Sprintf("family %d of %v, version %d: a full snapshot", e.Family, e.Root, e.Version)
	}
	return fmt.Sprintf("family %d of %v, version %d", e.Family, e.Root, e.Version)
}

func (e pushEvent) details() (lines []string) {
	for _, o := range e.Objects {
		if o.Size == 0 {
			lines = append(lines, fmt.Sprintf("  %-9s %v deleted", o.Kind, o.Key))
		} else {
			lines = append(lines, fmt.Sprintf("  %-9s %v %d bytes", o.Kind, o.Key, o.Size))
		}
	}
	return lines
}

func (a *app) watchCommand() *cobra.Command {
	var flags remoteFlags
	var families []uint
	var images bool
	command := &cobra.Command{
		Use:   "watch",
		Short: "Subscribe to an account, and show each push until interrupted",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if images && !a.json {
				return usagef("--images needs --json")
			}
			var kinds []queuez.Type
			for _, family := range families {
				if kinds = append(kinds, queuez.Type(family)); family > math.MaxUint8 {
					return usagef("a family is 0 to %d", math.MaxUint8)
				}
			}
			return a.watchAccount(command.Context(), flags, kinds, images)
		},
	}
	flags.register(command)
	command.Flags().UintSliceVar(&families, "family", []uint{0, 2, 3, 4, 5}, "the families to subscribe to")
	command.Flags().BoolVar(&images, "images", false, "with --json, add each object's image, decompressed")
	return command
}

func (a *app) watchAccount(ctx context.Context, flags remoteFlags, kinds []queuez.Type, images bool) error {
	remote, err := a.remote(ctx, flags)
	if err != nil {
		return err
	}
	client, err := saves.Dial(ctx, remote, func(u queuez.Update, held queuez.Copy) { a.show(newPushEvent(u, held, images)) })
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Subscribe(ctx, kinds...); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-client.Context().Done():
		return context.Cause(client.Context())
	}
}
