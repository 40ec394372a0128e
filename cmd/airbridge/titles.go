package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/titles"
)

// titleEvent is what works for a game. Scanning works for all.
type titleEvent struct {
	Key              string                `json:"key"`
	Name             string                `json:"name"`
	CommunicationIDs []ldn.CommunicationID `json:"communication_ids"`
	TitleIDs         []ldn.CommunicationID `json:"title_ids"`
	Protocol         ldn.Protocol          `json:"protocol,omitempty"`
	Passphrase       bool                  `json:"passphrase_known"`
	Join             string                `json:"join"`
	Host             string                `json:"host"`
	Decode           string                `json:"decode"`
	Pia              string                `json:"pia"`
}

func (titleEvent) kind() string { return "title" }
func (titleEvent) text() string { return "" }

func newTitleEvent(t titles.Title) titleEvent {
	e := titleEvent{
		t.Key, t.Name, append([]ldn.CommunicationID{}, t.CommunicationIDs...), append([]ldn.CommunicationID{}, t.TitleIDs...),
		t.Protocol, t.Passphrase != nil, "yes", "yes", "to Pia", piaSupport(t),
	}
	switch {
	case t.Passphrase == nil && t.GameKey == nil:
		e.Decode = "networks only"
	case t.Passphrase == nil:
		e.Decode = "Pia in LAN mode"
	case t.GameKey == nil:
		e.Decode = "to UDP"
	}
	switch {
	case t.Passphrase == nil:
		e.Join, e.Host = "needs passphrase", "needs passphrase"
	case len(t.IDs()) == 0:
		e.Join, e.Host = "with --title", "needs --id"
	case len(t.CommunicationIDs) == 0:
		e.Host = "id is a guess"
	case t.Protocol == 0:
		e.Host = "protocol is a guess"
	}
	return e
}

func (a *app) titlesCommand() *cobra.Command {
	var game gameFlags
	command := &cobra.Command{
		Use:   "titles [WORD]...",
		Short: "List what works for each game",
		Long: `List what works for each game, or for those whose key, name or id holds each WORD.

Every Switch title can be scanned and captured. Joining needs its passphrase, and hosting
also the id that it advertises; --pia needs a profile. "yes" means that those facts are known.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := game.load(); err != nil {
				return err
			}
			a.listTitles(searchTitles(game.table, strings.Join(args, " ")))
			return nil
		},
	}
	game.registerFile(command)
	return command
}

// searchTitles returns those whose key and name hold each of some words, or one of whose ids holds them all.
func searchTitles(table titles.Table, words string) titles.Table {
	fold := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "é", "e") } // As in Pokémon.
	words = fold(words)
	return slices.DeleteFunc(slices.Clone(table), func(t titles.Title) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !strings.Contains(fold(t.Key+" "+t.Name), word) }) &&
			!slices.ContainsFunc(t.IDs(), func(id ldn.CommunicationID) bool { return strings.Contains(id.String(), words) })
	})
}

func (a *app) listTitles(table titles.Table) {
	slices.SortFunc(table, func(a, b titles.Title) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	rows := [][]string{{"TITLE", "JOIN", "HOST", "DECODE", "PIA", "PROTOCOL", "KEY"}}
	// The games that work come first.
	for _, known := range []bool{true, false} {
		for _, t := range table {
			if e := newTitleEvent(t); e.Passphrase == known {
				a.show(e)
				rows = append(rows, []string{e.Name, e.Join, e.Host, e.Decode, e.Pia, strings.Replace(strconv.Itoa(int(e.Protocol)), "0", "?", 1), e.Key})
			}
		}
	}
	if len(table) == 0 {
		a.note("no title matches; docs/titles.md says how to add one")
	} else if !a.json {
		a.table(rows)
	}
}
