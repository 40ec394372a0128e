package main

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/lan"
	"airbridge/radio/dot11"
)

type hostFlags struct {
	medium mediumFlags
	game   gameFlags
	seat   seatFlags
	room   roomFlags
	id     ldn.CommunicationID
	// edits are the flags that change the title's network, in the order given.
	edits []func(*ldn.Network)
}

func (a *app) hostCommand() *cobra.Command {
	var f hostFlags
	command := &cobra.Command{
		Use:   "host",
		Short: "Open a network",
		Long: `Open a network, and keep it open until interrupted.

A game lists only networks whose id, scene and application data it expects;
"scan --json" shows those of a console's own room.`,
		Example: "  sudo airbridge host --title mk8d --tun ldn0\n  sudo airbridge host --pia --title za --link-code 12345678",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			via, err := f.seat.prepare(command, &f.medium, &f.game)
			if err == nil {
				err = a.prepareRoom(command.Context(), &f)
			}
			if err != nil {
				return err
			}
			if via.kind == viaLANMode {
				if f.game.key == "" {
					return usagef("give --title")
				}
				return a.withLANMode(command.Context(), &f.medium, via, true, func(subnet lan.Subnet, wanted []titles.Title) error {
					return a.hostLAN(command.Context(), subnet, wanted[0], &f)
				})
			}
			network, err := f.network()
			if err != nil {
				return err
			}
			return a.withMedium(command.Context(), &f.medium, true, func(ctx context.Context, medium surveyor) error {
				return a.takePart(ctx, &f.seat, &f.game, func() (ldn.Link, error) {
					return medium.Host(ctx, network, nil)
				})
			})
		},
	}
	f.medium.register(command, &f.game, "the `CHANNEL` (default: the quietest of 1, 6 and 11)")
	f.medium.registerTransmit(command)
	f.seat.register(command)
	f.register(command)
	f.seat.pia.register(command, &f.game)
	f.room.register(command)
	return command
}

// editFlag adds a flag that parses its value at once, and applies it to the network later.
func editFlag[T any](f *hostFlags, command *cobra.Command, name, usage string, parse func(string) (T, error), edit func(*ldn.Network, T)) {
	command.Flags().Func(name, usage, func(text string) error {
		value, err := parse(text)
		f.edits = append(f.edits, func(n *ldn.Network) { edit(n, value) })
		return err
	})
}

func parseSeat(text string) (m ldn.Member, err error) {
	parts := strings.Split(text, ",")
	if len(parts) != 3 {
		return m, errors.New("it must be MAC,SLOT,ADDRESS")
	}
	slot, err := parseNumber[uint8](parts[1])
	m.Slot = int(slot)
	return m, cmp.Or(m.MAC.UnmarshalText([]byte(parts[0])), err, m.Addr.UnmarshalText([]byte(parts[2])))
}

func (f *hostFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Func("id", "the local communication `ID` (default: the title's)", func(text string) error { return f.id.UnmarshalText([]byte(text)) })
	flags.Func("address", "our IP `ADDRESS` (default 169.254.X.1, with a random X)", func(text string) (err error) {
		f.seat.member.Addr, err = netip.ParseAddr(text)
		return err
	})
	flags.BoolVar(&f.medium.options.InjectBeacons, "inject-beacons", false, "inject beacons, for a driver whose access point sends none")
	editFlag(f, command, "scene", "the scene `NUMBER`, or game mode (default: the title's)", parseNumber[uint16],
		func(n *ldn.Network, scene uint16) { n.ID.Scene = scene })
	editFlag(f, command, "session-id", "the session id, in `HEX` (default: a random one)", parseBlock,
		func(n *ldn.Network, id [16]byte) { n.ID.Session = id })
	editFlag(f, command, "app-data", "the application data, in `HEX`", parseHex,
		func(n *ldn.Network, data hexBytes) { n.AppData = data })
	editFlag(f, command, "max-members", "the most members, a `NUMBER` up to 8 (default: the title's)", parseNumber[uint8],
		func(n *ldn.Network, limit uint8) { n.Limit = int(limit) })
	editFlag(f, command, "protocol", "the LDN protocol `NUMBER`, 1 or 3 (default: the title's, or 1)", parseNumber[ldn.Protocol],
		func(n *ldn.Network, protocol ldn.Protocol) { n.Protocol = protocol })
	editFlag(f, command, "ldn-version", "the LDN `VERSION`, 2 to 4 (default 4)", parseNumber[uint8],
		func(n *ldn.Network, version uint8) { n.Version = version })
	editFlag(f, command, "bssid", "the radio's `MAC` address (default: that of --mac)", dot11.ParseMAC,
		func(n *ldn.Network, bssid ldn.MAC) { n.Air.BSSID = bssid })
	editFlag(f, command, "seat", "keep a seat for a station, as `MAC,SLOT,ADDRESS`; may be repeated", parseSeat,
		func(n *ldn.Network, seat ldn.Member) { n.Reserved = append(n.Reserved, seat) })
	editFlag(f, command, "allow", "accept only this `MAC` address; may be repeated", dot11.ParseMAC,
		func(n *ldn.Network, mac ldn.MAC) { n.Policy, n.Listed = ldn.AllowListed, append(n.Listed, mac) })
	editFlag(f, command, "deny", "refuse this `MAC` address; may be repeated", dot11.ParseMAC,
		func(n *ldn.Network, mac ldn.MAC) { n.Policy, n.Listed = ldn.DenyListed, append(n.Listed, mac) })
	command.MarkFlagsMutuallyExclusive("allow", "deny")
}

// network returns the title's network with the flags applied.
func (f *hostFlags) network() (ldn.Network, error) {
	title, host := f.game.title(f.id), f.seat.member
	n := title.NewNetwork(host)
	n.ID.Communication = cmp.Or(f.id, n.ID.Communication)
	for _, edit := range f.edits {
		edit(&n)
	}
	via, channels, err := f.medium.check()
	n.Air.Channel = cmp.Or(channels...)
	switch {
	case err != nil:
		return n, err
	case len(channels) > 1:
		return n, usagef("a host has one --channel")
	case len(n.Reserved) > 0 && !host.Addr.IsValid():
		return n, usagef("--seat needs --address, as our subnet is otherwise random")
	case n.ID.Communication == 0:
		return n, usagef("give --id, or a --title whose id is known")
	case n.Passphrase == nil && via.kind == viaAir:
		return n, ldn.ErrNoPassphrase
	}
	if err := cmp.Or(f.advertise(&n, title), n.Validate()); err != nil {
		return n, usagef("%v", err)
	}
	return n, nil
}
