package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
)

// piaFlags say whether we take part in the game's own session.
type piaFlags struct {
	on, stayGuest bool
	// script is standard input, which outlasts a session that is handed over.
	script *script
}

func (f *piaFlags) register(command *cobra.Command, game *gameFlags) {
	flags := command.Flags()
	flags.BoolVar(&f.on, "pia", false, "take part in the game's Pia session; with --json, its messages go through standard input and output")
	flags.Func("game-key", "with --pia: Pia's game key, in `HEX`", func(text string) error {
		key, err := parseBlock(text)
		game.gameKey = key[:]
		return err
	})
}

func (f *piaFlags) registerGuest(command *cobra.Command, game *gameFlags) {
	f.register(command, game)
	command.Flags().BoolVar(&f.stayGuest, "stay-guest", false, "with --pia: fail, rather than host, when a searching console hands over")
}

// prepare checks the flags of join and host, and returns the endpoint. LAN mode is Pia and nothing else.
func (f *seatFlags) prepare(command *cobra.Command, medium *mediumFlags, game *gameFlags) (endpoint, error) {
	via, _, err := medium.check()
	if err != nil {
		return via, err
	}
	f.pia.on = f.pia.on || via.kind == viaLANMode
	for _, name := range []string{"game-key", "stay-guest", "link-code", "game-data", "game-data-from"} {
		if command.Flags().Changed(name) && !f.pia.on {
			return via, usagef("--%s needs --pia", name)
		}
	}
	for _, name := range []string{"write", "link-code", "mac", "address", "seat", "allow", "deny"} {
		if command.Flags().Changed(name) && via.kind == viaLANMode {
			return via, usagef("LAN mode has no --%s", name)
		}
	}
	if command.Flags().Changed("attributes") && via.kind != viaLANMode {
		return via, usagef("--attributes needs --via lan-mode")
	}
	if err := f.check(); err != nil {
		return via, err
	}
	if err := game.load(); err != nil || game.key == "" {
		return via, err
	}
	return via, f.pia.check(game.chosen.Name, game.title(0))
}

// check refuses a game whose session we cannot take part in, if we are to.
func (f *piaFlags) check(name string, title titles.Title) error {
	if err := pia.Check(title); f.on && err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *piaFlags) takesOver(ended error) bool {
	return errors.Is(ended, pia.ErrHandedOver) && !f.stayGuest
}

// piaSupport says what --pia can do for a title.
func piaSupport(title titles.Title) string {
	switch {
	case lan.Check(title, true) == nil:
		return "yes, and LAN mode"
	case lan.Check(title, false) == nil:
		return "yes, and LAN scan"
	case pia.Check(title) == nil:
		return "yes"
	}
	return "no profile"
}

var piaRemedies = []remedy{
	{is(pia.ErrNoProfile), "titles", "add a profile (docs/titles.md), or use local wireless without --pia; capture, decode and bridging need none"},
	{is(lan.ErrNoLANMode), "titles", "use local wireless; \"airbridge titles\" shows which games have a LAN mode"},
	{is(lan.ErrDiscoveryOnly), "titles", "use local wireless; \"airbridge scan --via lan-mode\" works"},
	{is(lan.ErrInterface), "LAN mode", "name the interface on the console's network, with --via lan-mode:INTERFACE"},
	{is(lan.ErrPort), "LAN mode", "stop the other program that has the port, such as an emulator"},
	{is(errNoLANSession), "scan", "search in the game's LAN mode on the console; both need the same netmask, and a firewall must let UDP replies in"},
	{is(errNoRoom), "input", "capture a console while it hosts this game, and give the key file with --keys"},
	{is(errNoPiaHeader), "Pia", "the host runs no Pia session of this title: check --title, or leave out --pia"},
	{is(pia.ErrWrongKey), "Pia", "check --title or --game-key"},
	{is(pia.ErrNoAnswer), "Pia", "check that the game waits for a player, and that the title's profile suits its version"},
	{is(pia.ErrRefused), "Pia", "wait for a free seat, or change the title's profile to suit the game's version (docs/titles.md)"},
	{is(pia.ErrHandedOver), "Pia", "leave out --stay-guest, or host with the same link code"},
	{is(pia.ErrKicked), "Pia", "join again; a game may drop a station that does not play it"},
	{is(pia.ErrSilent), "Pia", fixRange},
	{is(pia.ErrUndelivered), "Pia", "the other station left or was lost; send again in a new session"},
}
