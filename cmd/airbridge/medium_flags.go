package main

import (
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"airbridge/ldn/air"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

const keysUsage = "the prod.keys `FILE` (default: searched for, from ~/.switch/prod.keys on)"

// ofdmRates are the rates, in Mbit/s, that both bands have.
var ofdmRates = []uint{6, 9, 12, 18, 24, 36, 48, 54}

// mediumFlags say where networks are, and how the card is driven.
type mediumFlags struct {
	via, keyFile  string
	channels      []uint
	strategy      string
	broadcastRate uint
	unsafeDriver  bool
	options       radio.Options
	recording     recording

	admitted           []netip.Prefix
	ports              []uint16
	publish, relayOnly bool
	ownRoom            ownRoomFlags
	// game is the command's, and changed reports whether one of its flags was given.
	game    *gameFlags
	changed func(name string) bool
}

func (f *mediumFlags) register(command *cobra.Command, game *gameFlags, channelUsage string) {
	command.Flags().StringVar(&f.via, "via", "air", "the `ENDPOINT`: "+endpointForms)
	f.registerCard(command, channelUsage)
	f.registerWired(command, game)
}

// registerWired adds the flags of the media other than the air, and those of the game, which they need.
func (f *mediumFlags) registerWired(command *cobra.Command, game *gameFlags) {
	flags := command.Flags()
	f.game, f.changed = game, flags.Changed
	game.register(command)
	flags.Func("admit", "for ryuldn: let the emulator at this `ADDRESS` or subnet connect; may be repeated", func(text string) error {
		prefix, err := netip.ParsePrefix(text)
		if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
			prefix, err = netip.PrefixFrom(addr, addr.BitLen()), nil
		}
		f.admitted = append(f.admitted, prefix)
		return err
	})
	flags.Func("game-port", "let players reach this `PORT` of this machine too, beside 12345; may be repeated", func(text string) error {
		port, err := parseNumber[uint16](text)
		f.ports = append(f.ports, port)
		return err
	})
	flags.BoolVar(&f.publish, "publish", false, "for lanplay: let the relay list our network in public, with its players' names")
	flags.BoolVar(&f.relayOnly, "relay-only", false, "for a room: always use the relay, so that other sites do not learn our address")
}

func (f *mediumFlags) registerCard(command *cobra.Command, channelUsage string) {
	flags := command.Flags()
	flags.StringVar(&f.keyFile, "keys", "", keysUsage)
	flags.UintSliceVar(&f.channels, "channel", nil, channelUsage)
	flags.Lookup("channel").DefValue = ""
	flags.BoolVar(&f.unsafeDriver, "unsafe-driver", false, "use the named card although its driver can hang the machine")
}

// registerTransmit adds the flags of the commands that transmit.
func (f *mediumFlags) registerTransmit(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.strategy, "strategy", "", "the `STRATEGY` for acknowledgements: anchored or raw (default: by the driver)")
	flags.UintVar(&f.broadcastRate, "broadcast-rate", 12, "the rate of broadcasts, in `MBIT`/s")
	flags.BoolVar(&f.options.UnicastBroadcasts, "unicast-broadcasts", false, "send each broadcast as one acknowledged frame for each member")
	flags.StringVar(&f.recording.path, "write", "", "also record the network's frames in a new pcapng `FILE`")
}

// check reads the flags, and returns the endpoint and the channels.
func (f *mediumFlags) check() (via endpoint, channels []dot11.Channel, err error) {
	const lastChannel = 177
	via, err = parseEndpoint(f.via)
	f.options.Strategy, f.options.BroadcastRate = radio.Strategy(f.strategy), dot11.Rate(f.broadcastRate)*dot11.Mbps
	switch {
	case err != nil:
		return via, nil, err
	case !slices.Contains([]radio.Strategy{"", radio.Anchored, radio.Raw}, f.options.Strategy):
		return via, nil, usagef("--strategy %q is not anchored or raw", f.strategy)
	case f.broadcastRate != 0 && !slices.Contains(ofdmRates, f.broadcastRate):
		return via, nil, usagef("--broadcast-rate %d is not one of %v", f.broadcastRate, ofdmRates)
	case f.recording.path == "-" && !f.recording.essential:
		return via, nil, usagef("--write needs a file or a named pipe here")
	case f.unsafeDriver && via.detail == "":
		return via, nil, usagef("--unsafe-driver needs the card named, with --via air:CARD")
	}
	for _, channel := range f.channels {
		if channel == 0 || channel > lastChannel {
			return via, nil, usagef("there is no channel %d; consoles use %v", channel, air.Channels)
		}
		channels = append(channels, dot11.Channel(channel))
	}
	return via, channels, nil
}
