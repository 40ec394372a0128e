package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

const (
	// A console that has joined is listened to for a time that ends before its game gives up on us.
	listenTime = 2 * time.Second
	probes     = 5
	probeWait  = time.Second
	ourName    = "airbridge"
)

// likeRoom returns a new network that the console's game will list, with us at an address if one is given.
func (c *checkup) likeRoom(at netip.Addr) ldn.Network {
	room := &c.room.Network
	n := ldn.NewNetwork(room.ID.Communication, room.Passphrase, ldn.Member{Name: ourName, Addr: at, AppVersion: room.Host().AppVersion})
	n.ID.Scene, n.Protocol, n.Version, n.Limit, n.AppData = room.ID.Scene, room.Protocol, room.Version, room.Limit, room.AppData
	n.Air.Channel = room.Air.Channel
	return n
}

// hostAt returns a step that hosts for the console. The addresses, if any, are ours, the console's and a third member's.
func (c *checkup) hostAt(addresses []string) func(context.Context) outcome {
	works, fails := checkPassed, checkFailed
	var at [3]netip.Addr
	for i, text := range addresses {
		at[i], works, fails = netip.MustParseAddr(text), answerYes, answerNo
	}
	return func(ctx context.Context) outcome {
		if c.room.Network.Members == nil {
			return needsRoom
		}
		n := c.likeRoom(at[0])
		if at[2].IsValid() {
			if _, err := n.Seat(ldn.Member{Slot: 2, Addr: at[2], MAC: dot11.RandomMAC(), Name: ourName}); err != nil || n.IsFull() {
				return found(checkSkipped, "the game's room has no seats for three")
			}
		}
		hosted, err := c.medium.Host(ctx, n, func(_ context.Context, r ldn.Request) (ldn.Member, error) {
			r.Slot, r.Addr = 1, at[1]
			return r.Member, nil
		})
		if err != nil {
			return foundFault(checkFailed, c.medium.Explain(err))
		}
		defer hosted.Close()
		guest, came := c.awaitGuest(ctx, hosted)
		switch {
		case hosted.Err() != nil:
			return foundFault(checkFailed, c.medium.Explain(hosted.Err()))
		case !came && addresses != nil:
			return found(checkUnclear, "no console asked for a seat in %v", c.flags.timeout)
		case !came:
			return found(checkFailed, "no console asked for a seat in %v", c.flags.timeout)
		}
		c.addresses = append(c.addresses, guest.MAC)
		alive, detail := signsOfLife(ctx, hosted, guest)
		if !alive {
			return found(fails, "it was seated at %s; %s", guest.Addr, detail)
		}
		return found(works, "it was seated at %s; %s", guest.Addr, detail)
	}
}

func (c *checkup) awaitGuest(ctx context.Context, hosted ldn.Hosted) (ldn.Member, bool) {
	ctx, cancel := context.WithTimeout(ctx, c.flags.timeout)
	defer cancel()
	c.app.note("waiting for the console to join")
	for n := range hosted.Changes(ctx) {
		if i := slices.IndexFunc(n.Members, func(m ldn.Member) bool { return m.Slot == 1 }); i >= 0 {
			return n.Members[i], true
		}
	}
	return ldn.Member{}, false
}

// signsOfLife reports whether a member answers ARP or sends from its address, and says where it sent to.
func signsOfLife(ctx context.Context, link ldn.Link, member ldn.Member) (bool, string) {
	var trips []time.Duration
	for range probes {
		asking, cancel := context.WithTimeout(ctx, probeWait)
		if start := time.Now(); link.(ldn.Prober).Probe(asking, member) == nil {
			trips = append(trips, time.Since(start))
		}
		cancel()
	}
	detail := fmt.Sprintf("%d of %d ARP requests were answered", len(trips), probes)
	if trips != nil {
		detail += fmt.Sprintf(", the fastest in %.1f ms", milliseconds(slices.Min(trips)))
	}
	ctx, cancel := context.WithTimeout(ctx, listenTime)
	defer cancel()
	packets, destinations := 0, map[netip.Addr]bool{}
	for buffer := make([]byte, ldn.MTU); ; {
		n, err := link.ReadPacket(ctx, buffer)
		if err != nil || ctx.Err() != nil {
			break
		}
		if p, ok := ldn.ParsePacket(buffer[:n]); ok && p.Source == member.Addr {
			packets, destinations[p.Destination] = packets+1, true
		}
	}
	if detail += fmt.Sprintf("; it sent %d IP packets", packets); packets > 0 {
		detail += fmt.Sprint(", to ", slices.SortedFunc(maps.Keys(destinations), netip.Addr.Compare))
	}
	return trips != nil || packets > 0, detail
}

// withholdSeat measures the time from a console's request until it leaves, or our own host sends it away.
func (c *checkup) withholdSeat(ctx context.Context) outcome {
	if c.room.Network.Members == nil {
		return needsRoom
	}
	waited := make(chan time.Duration, 1)
	hosted, err := c.medium.Host(ctx, c.likeRoom(netip.Addr{}), func(ctx context.Context, _ ldn.Request) (ldn.Member, error) {
		start := time.Now()
		<-ctx.Done()
		select {
		case waited <- time.Since(start):
		default:
		}
		return ldn.Member{}, ctx.Err()
	})
	if err != nil {
		return foundFault(checkFailed, c.medium.Explain(err))
	}
	defer hosted.Close()
	c.app.note("waiting for the console to ask")
	select {
	case c.consolePatience = <-waited:
		return found(checkMeasured, "it waited %.0f ms after its request; near 5000 it is airbridge that gives up", milliseconds(c.consolePatience))
	case <-time.After(c.flags.timeout):
	case <-ctx.Done():
	}
	return found(checkUnclear, "no console asked for a seat in %v", c.flags.timeout)
}

// seat joins the console's room, and notes how long that takes.
func (c *checkup) seat(ctx context.Context) (ldn.Link, error) {
	room, err := c.findRoom(ctx, false)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	link, err := c.medium.Join(ctx, room.Network, ldn.Member{Name: ourName})
	if err == nil {
		c.joinTime = time.Since(start)
	}
	return link, c.medium.Explain(err)
}

func (c *checkup) join(ctx context.Context) outcome {
	link, err := c.seat(ctx)
	if err != nil {
		return foundFault(checkFailed, err)
	}
	defer link.Close()
	n := link.Network()
	c.addresses = append(c.addresses, n.Host().MAC)
	alive, detail := signsOfLife(ctx, link, n.Host())
	o := found(checkPassed, "seated in %.0f ms; %s", milliseconds(c.joinTime), detail)
	if !alive {
		o.Result = checkFailed
	}
	return o
}

func (c *checkup) staySilent(ctx context.Context) outcome {
	if c.joinTime == 0 {
		return found(checkSkipped, "it needs a join that works")
	}
	link, err := c.seat(ctx)
	if err != nil {
		return foundFault(checkUnclear, err)
	}
	defer link.Close()
	c.app.note(fmt.Sprintf("keeping a seat for %v; watch the console", c.flags.stay))
	start := time.Now()
	select {
	case <-link.Done():
		if _, byHost := errors.AsType[ldn.Reason](link.Err()); !byHost {
			return foundFault(checkUnclear, c.medium.Explain(link.Err()))
		}
		return found(answerNo, "after %v: %v", time.Since(start).Round(time.Second), link.Err())
	case <-time.After(c.flags.stay):
	case <-ctx.Done():
	}
	return found(c.ask(ctx, "Does the console still show its room, with no error?"), "the seat was kept for %v; the rest is the user's answer", c.flags.stay)
}
