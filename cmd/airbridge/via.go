package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/tun"
)

// withMedium runs work on the medium that --via names, and gives back what that took.
func (a *app) withMedium(ctx context.Context, f *mediumFlags, needsKeys bool, work func(context.Context, surveyor) error) error {
	via, _, err := f.check()
	switch {
	case err != nil:
		return err
	case via.kind == viaAir:
		return a.withAir(ctx, f, needsKeys, func(ctx context.Context, medium *air.Medium) error { return work(ctx, medium) })
	case f.recording.path != "":
		return errNothingToRecord
	case f.changed("tun") && via.kind == viaMitm:
		return usagef("on ldn-mitm our address is on an interface already; leave out --tun, and let programs use that")
	}
	if err := a.readInvite(ctx, &via); err != nil {
		return err
	}
	medium, err := a.openWired(ctx, f, via, site{seats: ldn.MaxMembers - 1, learn: a.newLearner(f.game).learn})
	if err != nil {
		return err
	}
	defer medium.Close()
	u := &unbridged{Medium: medium, since: time.Now(), keepsAddress: f.changed("address")}
	if u.lan, _ = medium.(*mitm.Medium); f.changed("tun") {
		u.guard = tun.NewGuard(f.ports...)
	}
	switch err = work(ctx, u); {
	case !errors.Is(err, errNothingHeard):
		return err
	case via.kind == viaRoom:
		return errEmptyRoom
	}
	return fmt.Errorf("%w on %s", errNobodyHosts, via.kind)
}

// unbridged is a medium other than the air, as scan, join and host use it.
type unbridged struct {
	ldn.Medium
	since time.Time
	// lan is the same medium, if it is a LAN, where a host needs one of its addresses unless it keeps its own.
	lan          *mitm.Medium
	keepsAddress bool
	// guard is set if the machine is given an interface. Strangers can join here.
	guard *tun.Guard
}

// Passes implements surveyor. A pass is the time in which every host has answered, even on a relay.
func (u *unbridged) Passes() int { return int(time.Since(u.since) / (700 * time.Millisecond)) }

func (u *unbridged) Join(ctx context.Context, n ldn.Network, member ldn.Member) (ldn.Link, error) {
	link, err := u.Medium.Join(ctx, n, member)
	if err != nil || u.guard == nil {
		return link, err
	}
	return guardedLink{link, u.guard}, nil
}

func (u *unbridged) Host(ctx context.Context, n ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	if n = n.Clone(); u.lan != nil && !u.keepsAddress {
		addr, err := u.lan.HostAddr(ctx)
		if err != nil {
			return nil, err
		}
		n.Members[0].Addr = addr
	}
	hosted, err := u.Medium.Host(ctx, n, admit)
	if err != nil || u.guard == nil {
		return hosted, err
	}
	return guardedHost{guardedLink{hosted, u.guard}, hosted}, nil
}

type guardedHost struct {
	guardedLink
	host ldn.Hosted
}

func (h guardedHost) Update(edit func(*ldn.Network)) error { return h.host.Update(edit) }
func (h guardedHost) Kick(member ldn.MAC) error            { return h.host.Kick(member) }

// guardedLink keeps its members to the game. See tun.Guard.
type guardedLink struct {
	ldn.Link
	guard *tun.Guard
}

func (l guardedLink) ReadPacket(ctx context.Context, buffer []byte) (int, error) {
	for {
		n, err := l.Link.ReadPacket(ctx, buffer)
		if p, ok := ldn.ParsePacket(buffer[:n]); err != nil || ok && l.guard.LetsIn(p) {
			return n, err
		}
	}
}

func (l guardedLink) WritePacket(b []byte) error {
	if p, ok := ldn.ParsePacket(b); ok && !l.guard.LetsOut(p) {
		return tun.ErrNotTheGames
	}
	return l.Link.WritePacket(b)
}
