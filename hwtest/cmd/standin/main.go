// Standin runs the stand-in console on a card, as guest or as host, behind a TUN interface or playing Pia.
// It prints one JSON object a line, and exits with status 1 if a host breaks one of its rules.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/signal"
	"syscall"

	"airbridge/hwtest/console"
	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/ldn/tun"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
)

var (
	hosting   = flag.Bool("host", false, "host, rather than join")
	keyFile   = flag.String("keys", "", "the key file")
	titleKey  = flag.String("title", "mk8d", "the game")
	channel   = flag.Uint("channel", 6, "the channel")
	tunName   = flag.String("tun", "ldn0", "the interface to make")
	limit     = flag.Int("max-members", ldn.MaxMembers, "as host, the most members")
	closed    = flag.Bool("closed", false, "as host, accept nobody")
	slowness  = flag.Int("slowness", 1, "the factor on every deadline")
	pia       = flag.Bool("pia", false, "play the title's Pia session with one other station, in place of making an interface")
	searching = flag.Bool("searching", false, "with -pia and -host, hand over to the first member, and then join it")
	lanMode   = flag.String("lan-mode", "", "play Sword in LAN mode on this interface, in place of using a card")
	gateway   = flag.Bool("gateway", false, "with -pia or -lan-mode, play with another stand-in that is in the other mode")
	noACKs    = flag.Bool("no-acks", false, "acknowledge nothing")
	deaf      = flag.Bool("deaf", false, "with -no-acks, hear no unicast frame either, as a console at the edge of its range")
)

type event struct {
	Type   string     `json:"type"`
	IP     netip.Addr `json:"ip,omitzero"`
	MAC    ldn.MAC    `json:"mac,omitzero"`
	Broken string     `json:"broken,omitempty"`
}

func emit(e event) {
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		log.Fatal(err)
	}
}

func report(peer ldn.MAC, broken error) {
	if broken == nil {
		emit(event{Type: "satisfied", MAC: peer})
	} else {
		emit(event{Type: "rule_broken", MAC: peer, Broken: broken.Error()})
	}
}

// misaddressed acknowledges frames for an address other than the console's.
type misaddressed struct{ radio.Device }

func (d misaddressed) Acknowledge(tuning radio.Tuning, _ dot11.MAC) (radio.Injector, error) {
	if *deaf {
		tuning.Filter.Networks = nil
	}
	return d.Device.Acknowledge(tuning, dot11.RandomMAC())
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted && !errors.Is(err, ldn.ReasonClosed) {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	title, ok := titles.Builtin().ByKey(*titleKey)
	if !ok {
		return fmt.Errorf("no title %q", *titleKey)
	}
	if *lanMode != "" {
		return playLAN(ctx, title)
	}
	set, err := keys.Load(*keyFile)
	if err != nil {
		return err
	}
	device, err := nl80211.Open(nl80211.Options{})
	if err != nil {
		return err
	}
	defer device.Close()
	if *noACKs {
		device = misaddressed{device}
	}
	config := console.Config{
		Device: device, Keys: set, Passphrase: title.Passphrase, Channel: dot11.Channel(*channel), Name: "Console", Slowness: *slowness, Report: report,
	}
	if *pia {
		return play(ctx, title, config)
	}
	c, err := start(ctx, title, config)
	if err != nil {
		return err
	}
	defer c.Close()
	i, err := tun.Open(*tunName)
	if err != nil {
		return err
	}
	if err := i.Configure(c.Self()); err != nil {
		return err
	}
	emit(event{Type: "seated", IP: c.Self().Addr, MAC: c.Self().MAC})
	return i.Carry(ctx, c)
}

func start(ctx context.Context, title titles.Title, config console.Config) (*console.Console, error) {
	if !*hosting {
		return console.Join(ctx, config)
	}
	network := title.NewNetwork(ldn.Member{})
	if network.Limit = *limit; *closed {
		network.Policy = ldn.Closed
	}
	if *pia {
		network.AppData = console.AppData(title)
	}
	return console.Host(config, network)
}
