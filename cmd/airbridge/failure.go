package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/ldn/tun"
	"airbridge/radio"
)

// The command's own errors.
var (
	errUsage        = errors.New("wrong usage")
	errNothingHeard = errors.New("nothing heard")
	errAmbiguous    = errors.New("more than one network would do")
)

func usagef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errUsage, fmt.Sprintf(format, args...))
}

const (
	fixPrivilege = "run it with sudo, or once: sudo setcap cap_net_admin,cap_net_raw+ep \"$(command -v airbridge)\""
	fixKeys      = "dump prod.keys from your own console, and put it in ~/.switch/ or name it with --keys FILE"
	fixManager   = "keep NetworkManager, wpa_supplicant and iwd off this card; docs/radio.md says how"
	fixRange     = "check that the console still shows its room, and move the card closer to it"
)

// remedy gives the stage and the fix of the errors that it matches.
type remedy struct {
	matches    func(error) bool
	stage, fix string
}

func is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

// remedies is searched from the top.
var remedies = []remedy{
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

	{is(radio.ErrNoCard), "card", "plug in a card from the list in docs/radio.md, or name one with --via air:CARD; \"airbridge demo\" needs none"},
	{is(radio.ErrPrivilege), "privilege", fixPrivilege},
	{func(err error) bool { return errors.Is(err, tun.ErrInterface) && errors.Is(err, os.ErrPermission) }, "privilege", fixPrivilege},
	{is(tun.ErrInterface), "tun", "choose another name or subnet, or leave out --tun"},
	{is(radio.ErrBlocked), "card", "run \"rfkill unblock wifi\", and check the machine's wireless switch"},
	{is(radio.ErrBusy), "card", fixManager},
	{is(radio.ErrDown), "card", "plug it in again, and " + fixManager},
	{is(radio.ErrUnsupported), "card", "try another --strategy or --channel, or a card from the list in docs/radio.md"},
	{is(radio.ErrNoTransmit), "card", "use channel 1, 6 or 11, or set your country with \"iw reg set XX\""},

	{is(errNothingHeard), "scan", "open the game's local wireless room on the console, near the card, which must support 802.11n"},
	{is(ldn.ErrNotFound), "scan", "run \"airbridge scan\" to see what is in range"},
	{is(errAmbiguous), "scan", "name one: airbridge join NETWORK"},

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
	for _, r := range remedies {
		if r.matches(err) {
			d.note(fmt.Sprintf("airbridge: %s: %v", r.stage, err))
			d.note("  fix: " + r.fix)
			return
		}
	}
	d.note(fmt.Sprintf("airbridge: %v", err))
}

func (d *display) usageFailure(command string, err error) {
	for line := range strings.Lines("airbridge: " + strings.TrimSpace(err.Error())) {
		d.note(strings.TrimSpace(line))
	}
	d.note(fmt.Sprintf("  see: %s --help", command))
}
