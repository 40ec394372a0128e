package main

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/dissect"
)

// titleEntryEvent is a title as a capture has shown it to be.
type titleEntryEvent struct {
	TOML string `json:"toml"`
}

func (titleEntryEvent) kind() string { return "title_entry" }

func (titleEntryEvent) text() string {
	return "# This opened the capture. To keep it, add it to " + cmp.Or(titles.UserFile(), "your title file")
}

func (e titleEntryEvent) details() []string { return strings.Split(e.TOML, "\n") }

// findings are the titles for which something worked that the table does not have.
// What the user gives for a title that has its own is taken for a one-off.
type findings struct {
	entries []*titles.Title
}

// entry returns the title to amend. On a wire, with no network, there is no id to go by.
func (f *findings) entry(table titles.Table, n *ldn.Network) *titles.Title {
	t := titles.Title{Key: "new-game"}
	if n != nil && n.ID.Communication != mitm.OwnID {
		if known, ok := table.ByID(n.ID.Communication); ok {
			t = known
		} else {
			t = titles.Title{Key: "game-" + n.ID.Communication.String(), AppVersion: n.Host().AppVersion, Scene: n.ID.Scene, Limit: min(n.Limit, ldn.MaxMembers)}
		}
		if t.Protocol = cmp.Or(n.Protocol, t.Protocol); !slices.Contains(t.CommunicationIDs, n.ID.Communication) {
			t.CommunicationIDs = append(slices.Clone(t.CommunicationIDs), n.ID.Communication)
		}
	}
	if i := slices.IndexFunc(f.entries, func(e *titles.Title) bool { return e.Key == t.Key }); i >= 0 {
		return f.entries[i]
	}
	if len(f.entries) < maxReasons {
		f.entries = append(f.entries, &t)
	}
	return &t
}

func (f *findings) passphrase(game *gameFlags, n *ldn.Network, worked []byte) {
	known, _ := game.table.ByID(n.ID.Communication)
	if known.Passphrase == nil || !bytes.Equal(worked, known.Passphrase) && (game.passphrase == nil || !bytes.Equal(worked, game.passphrase)) {
		f.entry(game.table, n).Passphrase = append([]byte{}, worked...)
	}
}

func (f *findings) gameKey(flags *decodeFlags, n *ldn.Network, worked dissect.GameKey) {
	table := flags.game.table
	has := func(t titles.Title) bool { return bytes.Equal(t.GameKey, worked.Key[:]) }
	if (n == nil || n.ID.Communication == mitm.OwnID) && slices.ContainsFunc(table, has) {
		return
	}
	if n != nil {
		if known, _ := table.ByID(n.ID.Communication); has(known) || known.GameKey != nil && flags.gameKey != nil && *flags.gameKey == worked.Key {
			return
		}
	}
	t := f.entry(table, n)
	t.GameKey, t.GameKeySeeded = worked.Key[:], worked.Seeded
}
