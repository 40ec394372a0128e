package main

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"airbridge/sunrise"
	"airbridge/sunrise/rooms"
)

type roomEvent struct{ rooms.Room }

func (roomEvent) kind() string { return "room" }
func (roomEvent) text() string { return "" }

func (a *app) roomCommand() *cobra.Command {
	command := func(verb rooms.Verb, use, short string) *cobra.Command {
		var (
			remote remoteFlags
			public string
		)
		c := &cobra.Command{Use: string(verb) + use, Short: short, Args: cobra.ExactArgs(min(len(use), 1)), RunE: func(c *cobra.Command, args []string) (err error) {
			order := rooms.Order{Verb: verb}
			if len(args) > 0 {
				if order.Name, err = parseUser(args[0]); err != nil {
					return err
				}
			}
			return a.manageRoom(c.Context(), remote, public, order)
		}}
		if remote.register(c); verb == rooms.Create || verb == rooms.Reinvite {
			c.Flags().StringVar(&public, "public-address", "", "the `HOST[:PORT]` at which friends reach the server (default: --server)")
		}
		return c
	}
	return commandGroup("room", "Create, list and close your rooms on a server",
		command(rooms.Create, " NAME", "Create a room, and print its invite, once"),
		command(rooms.List, "", "List your rooms"),
		command(rooms.Reinvite, " NAME", "Print a new invite, and put the holders of the old one out"),
		command(rooms.Close, " NAME", "Close a room, and put everyone out"))
}

func (a *app) manageRoom(ctx context.Context, flags remoteFlags, public string, order rooms.Order) error {
	remote, err := a.remote(ctx, flags)
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(remote.Address)
	invite := rooms.Invite{Secret: rooms.NewSecret()}
	if invite.Address, err = publicAddress(cmp.Or(public, remote.Address), port); err != nil {
		return err
	}
	client, err := remote.Dial(ctx, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	order.Lock = invite.Secret.Lock()
	outcome, err := rooms.Manage(ctx, client, order)
	switch {
	case err != nil:
		return err
	case order.Verb == rooms.Close:
		a.note("closed " + string(order.Name))
	case order.Verb == rooms.List:
		a.listRooms(outcome.Rooms)
	default:
		invite.Pin = sunrise.Pin(outcome.Pin)
		a.showInvite(invite)
	}
	return nil
}

func (a *app) listRooms(list []rooms.Room) {
	rows := [][]string{{"ROOM", "CREATED", "SITES"}}
	for _, r := range list {
		a.show(roomEvent{r})
		rows = append(rows, []string{string(r.Name), r.Created.Format(time.DateOnly), strconv.Itoa(r.Sites)})
	}
	if len(list) == 0 {
		a.note("you have no rooms")
	} else if !a.json {
		a.table(rows)
	}
}
