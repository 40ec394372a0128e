package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/tun"
	"airbridge/pia"
)

// seatFlags say who we are in a network.
type seatFlags struct {
	member ldn.Member
	tun    string
	pia    piaFlags
}

func (f *seatFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.member.Name, "name", "airbridge", "our `NAME`, which the other members see")
	flags.Func("mac", "our `MAC` address (default: a random one)", func(text string) error {
		if err := f.member.MAC.UnmarshalText([]byte(text)); err != nil || f.member.MAC.IsStation() {
			return err
		}
		return errors.New("it must be a unicast address, not all zero")
	})
	flags.Uint16Var(&f.member.AppVersion, "app-version", 0, "the game's communication `VERSION` (default: the host's, or the title's)")
	flags.StringVar(&f.tun, "tun", "", "give other programs our address, on a new interface of this `NAME`")
}

func checkName(name string) error {
	if len(name) > ldn.MaxName {
		return usagef("--name has %d bytes, and the most is %d", len(name), ldn.MaxName)
	}
	return nil
}

func (f *seatFlags) check() error {
	if f.pia.on && f.tun != "" {
		return usagef("--tun does not go with --pia or LAN mode, where we read the packets ourselves")
	}
	return checkName(f.member.Name)
}

// countedLink counts the packets of a link.
type countedLink struct {
	ldn.Link
	received, sent atomic.Uint64
}

func (l *countedLink) ReadPacket(ctx context.Context, buffer []byte) (int, error) {
	n, err := l.Link.ReadPacket(ctx, buffer)
	if err == nil {
		l.received.Add(1)
	}
	return n, err
}

func (l *countedLink) WritePacket(packet []byte) error {
	err := l.Link.WritePacket(packet)
	if err == nil {
		l.sent.Add(1)
	}
	return err
}

// takePart enters a network, as guest or host, and reports on it until the link or ctx ends.
func (a *app) takePart(ctx context.Context, f *seatFlags, game *gameFlags, enter func() (ldn.Link, error)) (err error) {
	var device *tun.Interface
	if f.tun != "" {
		if device, err = tun.Open(f.tun); err != nil {
			return err
		}
		defer device.Close()
	}
	entered, err := enter()
	if err != nil {
		return err
	}
	defer entered.Close()
	link := &countedLink{Link: entered}
	seated, carry := seatedEvent{memberJSON: newMemberJSON(link.Self())}, a.showDatagrams
	if device != nil {
		if err := device.Configure(link.Self()); err != nil {
			return err
		}
		seated.Interface, carry = device.Name(), device.Carry
	}
	if f.pia.on {
		carry = func(ctx context.Context, _ tun.Link) error { return a.playOverLDN(ctx, f, game, link) }
	}
	a.show(seated)

	var following sync.WaitGroup
	following.Go(func() { a.showChanges(link, game) })
	err = carry(ctx, link)
	if err := link.Close(); err != nil {
		a.note(fmt.Sprintf("warning: %v", err))
	}
	following.Wait()
	if f.pia.takesOver(err) {
		return err
	}
	return a.conclude(ctx, link.received.Load(), link.sent.Load(), err)
}

// conclude shows the summary of a session, and returns its cause if that is a failure.
func (a *app) conclude(ctx context.Context, received, sent uint64, cause error) error {
	summary, weLeft := summaryEvent{received, sent, cause.Error()}, ctx.Err() != nil || errors.Is(cause, errLeft)
	if weLeft {
		summary.Ended = errLeft.Error()
	}
	a.show(summary)
	if weLeft || slices.ContainsFunc(orderlyEnds, func(end error) bool { return errors.Is(cause, end) }) {
		return nil
	}
	return cause
}

var (
	errLeft     = errors.New("left the network")
	orderlyEnds = []error{ldn.ReasonClosed, ldn.ReasonQuit, pia.ErrHostLeft}
)

// showChanges reports on the network and its other members until the link ends.
func (a *app) showChanges(link ldn.Link, game *gameFlags) {
	known, arrival := []ldn.Member{link.Self()}, "present"
	for n := range link.Changes(context.Background()) {
		if a.json || arrival == "present" && link.Self().Slot == 0 {
			a.show(game.list(ldn.Sighting{Network: n}).event())
		}
		for _, e := range memberEvents(known, n.Members, arrival) {
			a.show(e)
		}
		known, arrival = n.Members, "joined"
	}
}

// showDatagrams reads a link that has no interface. A game's traffic is too much for a person, so only JSON shows it.
func (a *app) showDatagrams(ctx context.Context, link tun.Link) error {
	var reassembler ldn.Reassembler
	for buffer := make([]byte, ldn.MTU); ; {
		n, err := link.ReadPacket(ctx, buffer)
		if err != nil {
			return err
		}
		if !a.json {
			continue
		}
		if d, ok := reassembler.Add(buffer[:n], time.Now()); ok {
			a.show(plainUDP(d))
		}
	}
}
