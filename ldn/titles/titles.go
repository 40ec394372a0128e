// Package titles knows games: the ids that they advertise, their passphrases and their game keys. Users extend it with a TOML file.
package titles

import (
	"cmp"
	_ "embed" // for builtin.toml
	"slices"
	"strings"
	"sync"

	"airbridge/ldn"
)

// Title is what is known of a game. Zero fields are unknown.
type Title struct {
	// Key is a short name, in lower case.
	Key, Name string
	// CommunicationIDs are those seen in advertisements. TitleIDs are only a hint at them.
	CommunicationIDs, TitleIDs []ldn.CommunicationID
	Protocol                   ldn.Protocol
	// Passphrase is nil if unknown.
	Passphrase []byte
	// AppVersion, Scene and Limit are what a console hosts with.
	AppVersion, Scene uint16
	Limit             int
	// GameKey is the 16 bytes that Pia's keys are derived from, or nil.
	GameKey []byte
	// GameKeySeeded says that the advertised application version is mixed into GameKey.
	GameKeySeeded bool
	// Pia is nil unless it is known how to take part in the game's session.
	Pia *Profile
}

// IDs returns the ids that the title may advertise, the likeliest first.
func (t *Title) IDs() []ldn.CommunicationID { return slices.Concat(t.CommunicationIDs, t.TitleIDs) }

// NewNetwork is ldn.NewNetwork with everything that is known of the title filled in.
func (t *Title) NewNetwork(host ldn.Member) ldn.Network {
	host.AppVersion = cmp.Or(host.AppVersion, t.AppVersion)
	n := ldn.NewNetwork(cmp.Or(t.IDs()...), t.Passphrase, host)
	n.ID.Scene, n.Protocol, n.Limit = t.Scene, cmp.Or(t.Protocol, n.Protocol), cmp.Or(t.Limit, n.Limit)
	return n
}

// Table is a list of titles. Where two have one id, the earlier wins. Do not change its titles' slices or profiles.
type Table []Title

//go:embed builtin.toml
var builtinText string

var builtin = sync.OnceValue(func() Table {
	table, err := Table(nil).Extend(strings.NewReader(builtinText))
	if err != nil {
		panic(err) // The file is part of the program, and a test reads it.
	}
	return table
})

// Builtin returns the titles that airbridge comes with.
func Builtin() Table { return slices.Clone(builtin()) }

// ByKey returns the title with a key, in any case.
func (table Table) ByKey(key string) (Title, bool) {
	return table.find(func(t Title) bool { return strings.EqualFold(t.Key, key) })
}

// ByID returns the title that advertises an id, or else the one whose title id it is.
func (table Table) ByID(id ldn.CommunicationID) (Title, bool) {
	if t, ok := table.find(func(t Title) bool { return slices.Contains(t.CommunicationIDs, id) }); ok {
		return t, true
	}
	return table.find(func(t Title) bool { return slices.Contains(t.TitleIDs, id) })
}

func (table Table) find(match func(Title) bool) (Title, bool) {
	if i := slices.IndexFunc(table, match); i >= 0 {
		return table[i], true
	}
	return Title{}, false
}
