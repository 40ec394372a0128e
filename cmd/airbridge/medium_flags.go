package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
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

	admitted []netip.Prefix
	ports    []uint16
	publish  bool
	// game is the command's, and changed reports whether one of its flags was given.
	game    *gameFlags
	changed func(name string) bool
}

func (f *mediumFlags) register(command *cobra.Command, channelUsage string) {
	command.Flags().StringVar(&f.via, "via", "air", "the `ENDPOINT`: "+endpointForms)
	f.registerCard(command, channelUsage)
	f.registerWired(command)
}

// registerWired adds the flags of the media other than the air.
func (f *mediumFlags) registerWired(command *cobra.Command) {
	flags := command.Flags()
	f.changed = flags.Changed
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

func (a *app) loadKeys(path string) (*keys.Set, error) {
	if path == "" {
		var err error
		if path, err = keys.Locate(); err != nil {
			return nil, err
		}
		a.note("keys: " + path)
	}
	return keys.Load(path)
}

// withAir runs work on the air, and gives the cards back. A missing key file and a missing card are told together.
func (a *app) withAir(ctx context.Context, f *mediumFlags, needsKeys bool, work func(context.Context, *air.Medium) error) (err error) {
	via, channels, err := f.check()
	if err != nil {
		return err
	}
	if via.kind != viaAir {
		return usagef("this works only --via air")
	}
	var faults failures
	set, err := a.loadKeys(f.keyFile)
	keyless := errors.Is(err, keys.ErrNoKeys) && f.keyFile == "" && !needsKeys
	if err != nil && !keyless {
		faults = append(faults, err)
	}
	var cards []*radio.Card
	if f.recording.path != "" {
		f.options.Record = f.recording.record
	}
	for _, name := range via.cards() {
		device, err := a.openDevice(nl80211.Options{Card: name, UnsafeDriver: f.unsafeDriver})
		if err != nil {
			faults = append(faults, err)
			break
		}
		cards = append(cards, radio.NewCard(device, f.options))
	}
	medium := air.New(air.Config{Keys: set, Channels: channels, Logger: a.logger()}, cards...)
	defer func() {
		if err := medium.Close(); err != nil {
			a.note(fmt.Sprintf("warning: %v", err))
		}
	}()
	if faults != nil {
		return faults
	}
	for _, card := range cards {
		info := card.Info()
		a.note(fmt.Sprintf("card: %s (%s, %s)", info.Name, info.Driver, info.Strategy))
	}
	if keyless && !f.recording.essential {
		a.note("warning: with no prod.keys, networks are listed but not opened; " + fixKeys)
	}
	return f.recording.during(ctx, a, func(ctx context.Context) error { return work(ctx, medium) })
}
