package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
)

const (
	idleLinks          = 1000
	idleLinksMegabytes = 100
	// idleFor covers a keepalive on each link, and several rechecks of each credential.
	idleFor = 25 * time.Second
)

// benchSunrise measures the Sunrise server, each figure beside its limit, and fails if one misses its goal.
func benchSunrise(ctx context.Context, work string) error {
	results, err := output(exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=Equip", "-count=5", "-benchtime=200x", "./sunrise/saves"))
	if err != nil {
		return err
	}
	var missed []error
	for _, size := range []string{"new", "full"} {
		equip, equipErr := median(results, `(?m)^BenchmarkEquip/`+size+`\b.*\s([\d.]+) ns/equip`)
		commit, commitErr := median(results, `(?m)^BenchmarkEquip/`+size+`\b.*\s([\d.]+) ns/commit`)
		if err := errors.Join(equipErr, commitErr); err != nil {
			return err
		}
		most := max(2*commit, commit+float64(time.Millisecond))
		log.Printf("an equip on a %-4s account  %.2f ms, beside a bare commit's %.2f ms; the goal is %.2f ms", size, equip/1e6, commit/1e6, most/1e6)
		if equip > most {
			missed = append(missed, fmt.Errorf("an equip on a %s account misses its goal", size))
		}
	}
	megabytes, err := idleLinksMemory(ctx, work)
	if err != nil {
		return errors.Join(append(missed, err)...)
	}
	log.Printf("%d idle links, of as many users  %.0f MB at the peak; the goal is under %d MB", idleLinks, megabytes, idleLinksMegabytes)
	if megabytes >= idleLinksMegabytes {
		missed = append(missed, errors.New("the idle links miss their goal"))
	}
	return errors.Join(missed...)
}

// idleLinksMemory returns the server's peak with each link inside TLS, and subscribed to all of its own account.
func idleLinksMemory(ctx context.Context, work string) (megabytes float64, err error) {
	data := filepath.Join(work, "accounts")
	server, at, err := startServer(ctx, filepath.Join(work, "bin", "airbridge"), "sunrise", "serve", "--json", "--data", data, "--listen", "127.0.0.1:0", "--tls",
		"--metrics", "off", "--max-links-per-address", strconv.Itoa(2*idleLinks))
	if err != nil {
		return 0, err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	pin, err := sunrise.ParsePin(at.Pin)
	if err != nil {
		return 0, err
	}
	clients, err := dialUsers(ctx, store.Dir(data), sunrise.Remote{Address: at.Address, Pin: pin})
	for _, c := range clients {
		defer c.Close()
	}
	if err != nil {
		return 0, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(idleFor):
	}
	for _, c := range clients {
		if err := c.Sync(ctx); err != nil {
			return 0, err
		}
	}
	return peakMegabytes(server)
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
