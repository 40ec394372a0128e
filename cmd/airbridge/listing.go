package main

import (
	"cmp"
	"fmt"
	"strconv"

	"airbridge/ldn"
	"airbridge/ldn/titles"
)

// shortID is how many digits of a session id name a network in a listing.
const shortID = 8

// listing is a sighting as a user is shown it.
type listing struct {
	ldn.Sighting
	// title has the passphrase that a join would use.
	title titles.Title
}

func (l listing) name() string { return l.Network.ID.Session.String()[:shortID] }

func (l listing) game() string { return cmp.Or(l.title.Name, l.Network.ID.Communication.String()) }

// obstacle says why joining is not worth a try, if it is not.
func (l listing) obstacle() error {
	if l.Err == nil && l.title.Passphrase == nil && l.Network.Security == ldn.SecureAll && l.Network.Air.Format != 0 { // Only the air needs one.
		return ldn.ErrNoPassphrase
	}
	return l.Err
}

func (l listing) state() string {
	switch {
	case l.Gone:
		return "gone"
	case l.Err != nil:
		return "cannot be opened: " + l.Err.Error()
	case l.Network.Policy == ldn.Closed:
		return "closed"
	case l.Network.IsFull():
		return "full"
	case l.obstacle() != nil:
		return "open, passphrase unknown"
	case l.Network.Policy == ldn.AllowListed:
		return "open to listed players"
	}
	return "open"
}

func (l listing) String() string {
	n, channel := &l.Network, ""
	if n.Air.Channel != 0 {
		channel = fmt.Sprintf(", channel %d", n.Air.Channel)
	}
	if l.Err != nil {
		return fmt.Sprintf("%s  %s%s: %s", l.name(), l.game(), channel, l.state())
	}
	return fmt.Sprintf("%s  %s, hosted by %q%s, %d of %d players: %s",
		l.name(), l.game(), n.Host().Name, channel, len(n.Members), n.Limit, l.state())
}

func listingHeadings() []string {
	return []string{"NETWORK", "TITLE", "HOST", "PLAYERS", "CHANNEL", "SIGNAL", "STATE"}
}

func (l listing) row() []string {
	n := &l.Network
	host, players, signal := "?", "?", "?"
	if l.Err == nil {
		host, players = n.Host().Name, fmt.Sprintf("%d/%d", len(n.Members), n.Limit)
	}
	if l.Signal != 0 {
		signal = fmt.Sprintf("%d dBm", l.Signal)
	}
	return []string{l.name(), l.game(), host, players, strconv.Itoa(int(n.Air.Channel)), signal, l.state()}
}
