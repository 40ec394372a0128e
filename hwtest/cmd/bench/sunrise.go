package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
)

const (
	idleLinks = 1000
	// idleFor covers a keepalive on each link, and several rechecks of each credential.
	idleFor = 25 * time.Second
)

func (b *bench) sunrise(ctx context.Context) error {
	r, err := goBenchmarks(ctx, "200x", "./sunrise/saves")
	if err != nil {
		return err
	}
	for _, size := range []string{"new", "full"} {
		commit := r.of("Equip/"+size, "commit")
		b.compare("Equip on a "+size+" account", r.of("Equip/"+size, "equip"), "a bare commit", commit, max(2, 1+float64(time.Millisecond)/float64(commit)))
		b.compare("Snapshot of a "+size+" account", r.of("Snapshot/"+size, "snapshot"), "a bare read of its rows", r.of("Snapshot/"+size, "read"), 2)
	}
	return errors.Join(r.err, b.idle(ctx))
}

// idle measures the server with each link inside TLS, and subscribed to all of its own account.
func (b *bench) idle(ctx context.Context) error {
	data := b.path("accounts")
	server, at, err := b.serveSunrise(ctx, data)
	if err != nil {
		return err
	}
	pin, err := sunrise.ParsePin(at.Pin)
	if err != nil {
		return err
	}
	clients, err := dialUsers(ctx, store.Dir(data), sunrise.Remote{Address: at.Address, Pin: pin})
	for _, c := range clients {
		defer c.Close()
	}
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(idleFor):
	}
	for _, c := range clients {
		if err := c.Sync(ctx); err != nil {
			return err
		}
	}
	b.holds(fmt.Sprint(idleLinks, " idle links: the server's memory"), peakMemory(server.Process), 100)
	return nil
}

func dialUsers(ctx context.Context, dir store.Dir, remote sunrise.Remote) (clients []*saves.Client, err error) {
	users, err := store.OpenUsers(dir.Users())
	if err != nil {
		return nil, err
	}
	defer users.Close()
	for i := range idleLinks {
		if remote.Credential, err = users.Add(store.Name("user" + strconv.Itoa(i))); err != nil {
			return clients, err
		}
		c, err := saves.Dial(ctx, remote, nil)
		if err != nil {
			return clients, err
		}
		clients = append(clients, c)
		if _, err := c.Subscribe(ctx, append(objects.Families[:], objects.OverridesFamily)...); err != nil {
			return clients, err
		}
	}
	return clients, nil
}
