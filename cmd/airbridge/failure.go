package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff"
	"airbridge/ldn/titles"
	"airbridge/ldn/tun"
	"airbridge/pia/dissect"
	"airbridge/pia/packet"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// The command's own errors.
var (
	errNothingHeard = errors.New("nothing heard")
	errNobodyHosts  = errors.New("nobody hosts")
	errInput        = errors.New("cannot read the file")
	errLostDatagram = errors.New("a UDP datagram lacks a fragment, or is malformed")
	errAmbiguous    = errors.New("more than one network would do")
)

const (
	fixPrivilege  = "run it with sudo, or once: sudo setcap cap_net_admin,cap_net_raw+ep \"$(command -v airbridge)\""
	fixKeys       = "dump prod.keys from your own console, and put it in ~/.switch/ or name it with --keys FILE"
	fixPassphrase = "give --passphrase, --passphrase-hex or --title, or a file of guesses with --try"
	fixGameKey    = "give --game-key or --title, or a file of guesses with --try"
	fixManager    = "run \"airbridge doctor\" to see what else uses the card"
	fixRange      = "check that the console still shows its room, and move the card closer to it"
)

// remedy gives the stage and the fix of the errors that it matches.
type remedy struct {
	matches    func(error) bool
	stage, fix string
}

func is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

// remedies is searched from the top.
var remedies = slices.Concat(gatewayRemedies, machineRemedies, roomRemedies, bridgeRemedies, mediaRemedies, radioRemedies, piaRemedies, sunriseRemedies())

var radioRemedies = []remedy{
	{is(keys.ErrNoKeys), "keys", fixKeys},
	{is(keys.ErrBadFile), "keys", fixKeys},
	{func(err error) bool {
		_, ok := errors.AsType[*keys.MissingError](err)
		return ok
	}, "keys", "dump prod.keys again, from a console with current firmware (master_key_12 came with firmware 19)"},
	{is(frame.ErrUnverified), "keys", "use prod.keys from a retail console, not dev.keys; titles made only for Switch 2 cannot work"},
	{is(frame.ErrUnknownFormat), "keys", "none: titles made only for Switch 2 use keys that no Switch has"},
	{is(titles.ErrBadFile), "titles", "correct the file; docs/titles.md gives its format"},
	{is(ldn.ErrNoPassphrase), "titles", "give --passphrase, --passphrase-hex or --title, or add the game to your title file (docs/titles.md)"},

	{func(err error) bool { return errors.Is(err, pcap.ErrWrite) && errors.Is(err, os.ErrExist) }, "output", "name another file; a capture is never overwritten"},
	{is(pcap.ErrWrite), "output", "check the folder, and the free space; what was written so far can be read"},
	{is(errInput), "input", "name a file that you may read, or - for standard input"},
	{is(pcap.ErrNotCapture), "input", "give a pcap or pcapng file, with or without gzip"},
	{is(pcap.ErrDamaged), "input", "what came before the damage is shown; pcapfix may recover more"},
	{is(pcap.ErrLinkType), "capture", "capture on a monitor interface, or on a wired one for LAN mode"},
	{is(sniff.ErrSnapped), "capture", "capture whole frames, as tcpdump -s 0 does"},
	{is(dot11.ErrDamaged), "radio", "move the card closer to the consoles"},
	{is(sniff.ErrOtherWiFi), "802.11", "none needed"},
	{is(sniff.ErrNoAdvertisement), "advertisement", "if this is a console's network, capture with an 802.11n card and no BSSID filter, as \"airbridge capture\" does"},
	{is(sniff.ErrNoPassphrase), "CCMP", fixPassphrase},
	{is(sniff.ErrWrongPassphrase), "CCMP", fixPassphrase},
	{is(sniff.ErrCorrupt), "CCMP", "none if they are few: they were damaged on the air"},
	{is(dissect.ErrNoGameKey), "Pia", fixGameKey},
	{is(dissect.ErrWrongGameKey), "Pia", fixGameKey + "; the capture must also show the sender's own MAC and IP address"},
	{is(dissect.ErrCorrupt), "Pia", "none if they are few; otherwise the sender's address was translated, or the session's start is missing"},
	{is(dissect.ErrNoSession), "Pia", "in LAN mode, capture while a player searches; for local wireless on a wire, give --session-id or --app-data"},
	{is(dissect.ErrNoMAC), "Pia", "give it with --mac ADDRESS=MAC"},
	{is(errLostDatagram), "IP", "none if they are few: the capture missed a part"},
	{is(packet.ErrNoAppHeader), "Pia", "give the advertised application data with --app-data"},

	{is(radio.ErrNoCard), "card", "plug in a card from the list in docs/radio.md, or name one with --via air:CARD; \"airbridge demo\", emulators and rooms (docs/bridge.md) need none"},
	{is(radio.ErrPrivilege), "privilege", fixPrivilege},
	{func(err error) bool { return errors.Is(err, tun.ErrInterface) && errors.Is(err, os.ErrPermission) }, "privilege", fixPrivilege},
	{is(tun.ErrInterface), "tun", "choose another name or subnet, or leave out --tun"},
	{is(radio.ErrBlocked), "card", "run \"rfkill unblock wifi\", and check the machine's wireless switch"},
	{is(radio.ErrBusy), "card", fixManager},
	{is(radio.ErrDown), "card", "plug it in again, and " + fixManager},
	{is(radio.ErrUnsupported), "card", "try another --strategy or --channel, or a card from the list in docs/radio.md"},
	{is(radio.ErrNoTransmit), "card", "use channel 1, 6 or 11, or set your country with \"iw reg set XX\""},

	{is(errNothingHeard), "scan", "open the game's local wireless room on the console, near the card, which must support 802.11n"},
	{is(errNobodyHosts), "scan", "open the game's local wireless room on the other side, and check that its firewall allows the port: 11452, or 30456 for ryuldn"},
	{is(ldn.ErrNotFound), "scan", "run \"airbridge scan\" to see what is in range"},
	{is(errAmbiguous), "scan", "name one as the NETWORK argument"},

	{is(radio.ErrNotAcknowledging), "association", "try the other --strategy, or a card from the list in docs/radio.md"},
	{is(radio.ErrNotAcknowledged), "association", fixRange + "; if that does not help, try the other --strategy"},
	{is(radio.ErrNoResponse), "association", fixRange},
	{is(ldn.ErrNoAnswer), "authentication", "the passphrase is probably wrong: check --title, --passphrase or --passphrase-hex, trailing NULs included"},
	{is(ldn.ErrFull), "admission", "wait until a player leaves"},
	{is(ldn.ErrRefused), "admission", "open the room to new players on the host; a game that has started usually closes it"},
	{is(ldn.ErrNotSeated), "seating", "this card may stop hearing advertisements once associated, as Intel's do; try a card from the list in docs/radio.md"},
	{is(ldn.ReasonLost), "session", fixRange},
	{func(err error) bool {
		_, ok := errors.AsType[ldn.Reason](err)
		return ok
	}, "session", "join again; a game may drop a member that does not speak its own protocol"},
}

// failures are independent errors, each told with its own fix.
type failures []error

func (f failures) Error() string { return errors.Join(f...).Error() }

// failure tells the stage, the cause and the fix of an error.
func (d *display) failure(err error) {
	if several, ok := errors.AsType[failures](err); ok {
		for _, err := range several {
			d.failure(err)
		}
		return
	}
	cause := withoutInvites(err.Error())
	if r := remedyFor(err); r.stage != "" {
		d.note(fmt.Sprintf("airbridge: %s: %s", r.stage, cause))
		d.note("  fix: " + r.fix)
		return
	}
	d.note("airbridge: " + cause)
}

// remedyFor returns the zero remedy for an error that has none.
func remedyFor(err error) remedy {
	for _, r := range remedies {
		if r.matches(err) {
			return r
		}
	}
	return remedy{}
}
