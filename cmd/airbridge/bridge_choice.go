package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/air"
)

// maxAsked is the most games, and the most hosts, that a user is asked about.
const maxAsked = 16

var errBridgePassphrase = fmt.Errorf("%w, and the air needs it", ldn.ErrNoPassphrase)

// bridgeChoice knows which game may cross a bridge.
type bridgeChoice struct {
	flags   *bridgeFlags
	learner *learner
	// needsPassphrase says that one side is the air, and the other will not tell it.
	needsPassphrase bool
	// ask puts a question to the user, and stop ends the bridge.
	ask  func(ctx context.Context, question string) bool
	note func(string)
	stop context.CancelCauseFunc

	// ids are the chosen game's, the likeliest first. Until there are some, the user is asked.
	ids      []ldn.CommunicationID
	declined []ldn.CommunicationID

	// hosts, if set, has the user's answer for each host on the air, by name. A console in range may be a neighbour's,
	// which is not to be shown to a room or a relay.
	hosts map[string]bool
	// mirroring reports whether a game is across. A question would hold it up.
	mirroring func() bool
}

func (a *app) newBridgeChoice(f *bridgeFlags, ends []endpoint, view *bridgeView, stop context.CancelCauseFunc) (*bridgeChoice, error) {
	if f.id == 0 && f.id.UnmarshalText([]byte(f.game.key)) == nil {
		f.game.key = ""
	}
	if err := f.game.load(); err != nil {
		return nil, err
	}
	if err := f.prepareGateway(ends); err != nil {
		return nil, err
	}
	has := func(kind endpointKind) bool {
		return slices.ContainsFunc(ends, func(e endpoint) bool { return e.kind == kind })
	}
	c := &bridgeChoice{
		flags: f, learner: a.newLearner(&f.game), needsPassphrase: has(viaAir) && !has(viaRyuLDN) && !has(viaRoom),
		note: a.note, stop: stop, ids: f.game.chosen.IDs(),
	}
	if f.id != 0 {
		c.ids = []ldn.CommunicationID{f.id}
	}
	terminal := a.terminal()
	if terminal != nil {
		answers := bufio.NewReader(terminal)
		c.ask = func(ctx context.Context, question string) bool { return view.ask(ctx, answers, question) }
		if !a.json && f.network == "" && slices.ContainsFunc(ends, endpoint.meetsStrangers) {
			c.hosts = map[string]bool{}
		}
	}
	switch {
	case len(c.ids) > 0:
		return c, c.checkPassphrase()
	case f.game.key != "":
		return nil, usagef("the id of %s is not known; add --id with what \"airbridge scan --json\" shows", f.game.key)
	case terminal == nil:
		return nil, usagef("say which game may cross, with --title KEY or --id ID; \"airbridge titles\" lists them")
	}
	return c, nil
}

func (c *bridgeChoice) checkPassphrase() error {
	if c.needsPassphrase && c.flags.game.title(c.ids[0]).Passphrase == nil {
		return errBridgePassphrase
	}
	return nil
}

// choose is a Mirror's Choose.
func (c *bridgeChoice) choose(ctx context.Context, side string, n *ldn.Network) bool {
	host, name := n.Host(), c.flags.network
	if name != "" && !strings.EqualFold(name, host.Name) && !strings.EqualFold(name, host.MAC.String()) {
		return false
	}
	if c.ids == nil {
		c.askAbout(ctx, side, n)
	}
	if n.ID.Communication == mitm.OwnID && c.ids != nil {
		n.ID.Communication = c.ids[0]
	}
	onAir := n.Air.Format != 0
	if !slices.Contains(c.ids, n.ID.Communication) || onAir && !c.mayShow(ctx, n) {
		return false
	}
	title := c.flags.game.title(n.ID.Communication)
	if onAir {
		c.learner.protocol(n.ID.Communication, n.Protocol)
	} else {
		n.Protocol = cmp.Or(c.flags.protocol, n.Protocol, c.learner.protocol(n.ID.Communication, 0), title.Protocol)
	}
	if n.Passphrase == nil {
		n.Passphrase = title.Passphrase
	}
	return true
}

// mayShow reports whether a network on the air may be shown to the other side.
func (c *bridgeChoice) mayShow(ctx context.Context, n *ldn.Network) bool {
	if c.hosts == nil {
		return true
	}
	name := n.Host().Name
	if _, asked := c.hosts[name]; !asked && len(c.hosts) < maxAsked && !c.mirroring() {
		c.hosts[name] = c.ask(ctx, fmt.Sprintf("%q hosts nearby. Show this game, with its players' names, over the internet?", name))
	}
	return c.hosts[name]
}

func (c *bridgeChoice) askAbout(ctx context.Context, side string, n *ldn.Network) {
	id := n.ID.Communication
	if slices.Contains(c.declined, id) || len(c.declined) >= maxAsked {
		return
	}
	c.declined = append(c.declined, id)
	l := c.flags.game.list(ldn.Sighting{Network: *n})
	if id == mitm.OwnID {
		c.note(fmt.Sprintf("%q hosts on %s without naming the game; to bridge it, start again with --title", n.Host().Name, side))
	} else if c.ask(ctx, fmt.Sprintf("%q hosts %s on %s. Bridge this game?", n.Host().Name, l.game(), side)) {
		c.ids = []ldn.CommunicationID{id}
		if err := c.checkPassphrase(); err != nil {
			c.ids = nil
			c.stop(err)
		}
	}
}

var bridgeRemedies = []remedy{
	{is(errBridgePassphrase), "titles",
		"give --passphrase or --passphrase-hex; or bridge to ryuldn once, which learns it from Ryujinx; or capture a session and run \"airbridge decode --try GUESSES\""},
	{is(air.ErrNoFreeCard), "card", "add a card for each player who joins a console's game, as air:CARD,CARD; or let the other side host, which needs only one"},
}
