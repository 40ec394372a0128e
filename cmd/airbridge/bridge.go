package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"airbridge/bridge"
	"airbridge/bridge/mitm"
	"airbridge/bridge/room"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/radio/dot11"
)

type bridgeFlags struct {
	medium        mediumFlags
	game          gameFlags
	id            ldn.CommunicationID
	protocol      ldn.Protocol
	network, name string
}

func (a *app) bridgeCommand() *cobra.Command {
	var f bridgeFlags
	command := &cobra.Command{
		Use:   "bridge ENDPOINT ENDPOINT",
		Short: "Mirror whichever side hosts to the other",
		Long: `Let players on two sides play together, whichever of them hosts, until interrupted.

An ENDPOINT is one of:
  air[:CARD,...]         consoles nearby; a console that hosts needs a card for each joiner
  ryuldn[:LISTEN]        Ryujinx, with this machine as its RyuLDN server
  ldn-mitm               Ryujinx on this machine in ldn_mitm mode, and hosts on its LAN
  ldn-mitm:INTERFACE     ldn_mitm players on that interface's LAN
  lanplay://HOST[:PORT]  ldn_mitm players on a switch-lan-play relay
  sunrise://...          friends' bridges, in the room of an invite
  sunrise:FILE           the same, with the invite in a file, or for - on standard input
  lan-mode[:INTERFACE]   Sword or Shield in the game's own LAN mode, on that interface's LAN
  lan-mode+lanplay://HOST[:PORT]  the same, on a switch-lan-play relay

Only the chosen game crosses. Without --title, a terminal is asked. It is also asked
before a console is shown to a room or a relay, unless --network names its host.`,
		Example: "  sudo airbridge bridge air ryuldn --title mk8d\n  sudo airbridge bridge air ldn-mitm\n  sudo airbridge bridge air --serve --public-address home.example.org",
		Args: func(_ *cobra.Command, args []string) error {
			switch serve := f.medium.ownRoom.serve; {
			case serve && len(args) != 1:
				return usagef("--serve stands for one endpoint, so bridge takes just the other, as in \"bridge air --serve\"")
			case !serve && len(args) != 2:
				return usagef("bridge takes two endpoints, as in \"bridge air ryuldn\" or \"bridge air INVITE\", and was given %d", len(args))
			case !serve && f.medium.ownRoom.newInvite:
				return usagef("--new-invite needs --serve; on a standalone server, use \"airbridge sunrise room reinvite\"")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return a.bridge(command.Context(), &f, args) },
	}
	f.medium.registerCard(command, "listen on these `CHANNELS` only, and host on the first (default 1,6,11,36,40,44,48)")
	f.medium.registerTransmit(command)
	f.medium.registerWired(command, &f.game)
	f.medium.ownRoom.register(command)
	flags := command.Flags()
	flags.Func("id", "the game, by its local communication `ID`, if it has no title", func(text string) error { return f.id.UnmarshalText([]byte(text)) })
	flags.StringVar(&f.name, "name", "Emulator", "for ldn-mitm on this machine: the emulator's `NAME` in a console's game, whose seat is taken before it asks")
	flags.StringVar(&f.network, "network", "", "bridge only the network of the host with this `NAME` or MAC address")
	flags.Func("protocol", "the LDN protocol `NUMBER`, 1 or 3, for a game hosted off the air (default: the title's, or 1)", func(text string) (err error) {
		if f.protocol, err = parseNumber[ldn.Protocol](text); f.protocol != ldn.Protocol1 && f.protocol != ldn.Protocol3 {
			return cmp.Or(err, fmt.Errorf("it must be %d or %d", ldn.Protocol1, ldn.Protocol3))
		}
		return err
	})
	flags.BoolVar(&f.medium.options.InjectBeacons, "inject-beacons", false, "inject beacons, for a driver whose access point sends none")
	return command
}

// bridgeEnds reads the two endpoints, in the order of their opening: a card that fails should do so before anything is
// contacted, and an emulator's address, like a room's count of seats, depends on the other side.
func bridgeEnds(args []string) ([]endpoint, error) {
	var ends []endpoint
	for _, arg := range args {
		e, err := parseEndpoint(arg)
		if err != nil {
			return nil, err
		}
		ends = append(ends, e)
	}
	if len(ends) == 1 {
		ends = append(ends, endpoint{kind: viaRoom})
	}
	if ends[0] == ends[1] || ends[0].kind == viaAir && ends[1].kind == viaAir && (ends[0].detail == "" || ends[1].detail == "") {
		return nil, usagef("the two endpoints must name different places")
	}
	if ends[0].hasOwnAddresses() && ends[1].hasOwnAddresses() && ends[0].kind != ends[1].kind {
		return nil, fmt.Errorf("%w, on both sides", mitm.ErrNotTransparent)
	}
	rank := func(e endpoint) int {
		return slices.Index([]bool{e.kind == viaAir, e.hasOwnAddresses(), e.kind != viaRoom, true}, true)
	}
	slices.SortStableFunc(ends, func(a, b endpoint) int { return rank(a) - rank(b) })
	return ends, nil
}

func (a *app) bridge(ctx context.Context, f *bridgeFlags, args []string) error {
	ends, err := bridgeEnds(args)
	if err != nil {
		return err
	}
	if err := checkName(f.name); err != nil {
		return err
	}
	if f.medium.recording.path != "" && ends[0].kind != viaAir {
		return errNothingToRecord
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	view := &bridgeView{app: a, game: &f.game}
	choice, err := a.newBridgeChoice(f, ends, view, stop)
	if err != nil {
		return err
	}
	for i := range ends {
		if err := a.readInvite(ctx, &ends[i]); err != nil {
			return err
		}
	}
	m := &bridge.Mirror{Choose: choice.choose, Report: view.report}
	choice.mirroring = func() bool { return !slices.Contains([]bridge.Stage{bridge.Searching, bridge.Heard}, m.Status().Stage) }
	at := site{bridging: true, meetsConsoles: ends[0].kind == viaAir || ends[1].kind == viaRoom, seats: ldn.MaxMembers - 1, name: f.name, learn: choice.learner.learn}
	at.meetsStrangers = slices.ContainsFunc(ends, endpoint.meetsStrangers)
	var open func(ctx context.Context, i int) error
	open = func(ctx context.Context, i int) error {
		if i == len(ends) {
			for _, side := range m.Sides {
				if in, ok := side.Medium.(interface{ Sites() []room.Site }); ok {
					view.sites = in.Sites
				}
			}
			var showing sync.WaitGroup
			defer showing.Wait()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			showing.Go(func() { view.follow(ctx, m) })
			return m.Run(ctx)
		}
		if m.Sides[i].Name = string(ends[i].kind); ends[0].kind == ends[1].kind {
			m.Sides[i].Name += fmt.Sprintf(" %d", i+1)
		}
		m.Sides[i].Name = strings.Replace(m.Sides[i].Name, string(viaRoom), "room", 1)
		return a.withSide(ctx, f.medium, ends[i], &at, &m.Sides[i], func(ctx context.Context) error { return open(ctx, i+1) })
	}
	return open(ctx, 0)
}

// withSide runs work while one side of a bridge is open.
func (a *app) withSide(ctx context.Context, f mediumFlags, via endpoint, at *site, side *bridge.Side, work func(context.Context) error) error {
	if via.kind == viaAir {
		if f.via = via.String(); at.hasAir {
			f.recording.path = ""
		}
		at.hasAir, at.seats = true, min(at.seats, len(via.cards()))
		return a.withAir(ctx, &f, true, func(ctx context.Context, medium *air.Medium) error {
			_, channels, _ := f.check() // They have just been checked.
			side.Medium, side.Channel, side.Late = a.resuming(medium), cmp.Or(channels...), a.loadLatePlayers()
			return work(ctx)
		})
	}
	medium, err := a.openWired(ctx, &f, via, *at)
	if err != nil {
		return err
	}
	defer medium.Close()
	if via.makesInterface(true) && at.meetsConsoles {
		side.Early = &ldn.Member{MAC: dot11.RandomMAC(), Name: at.name}
	}
	if side.Medium = medium; via.hasOwnAddresses() {
		if at.beside, _ = medium.(*mitm.Medium); at.hasAir {
			a.note("note: a console can join a game hosted on " + side.Name + ", but its peers cannot join a console's")
		}
	}
	return work(ctx)
}
