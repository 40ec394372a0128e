package main

import (
	"slices"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/titles"
)

// gameFlags say which game is meant. What the user gives wins over the title table.
type gameFlags struct {
	key, file  string
	passphrase hexBytes
	gameKey    []byte
	table      titles.Table
	chosen     titles.Title
}

func (g *gameFlags) registerFile(command *cobra.Command) {
	command.Flags().StringVar(&g.file, "titles", "", "your own titles, in a TOML `FILE` (default "+titles.UserFile()+")")
}

func (g *gameFlags) registerTitle(command *cobra.Command) {
	g.registerFile(command)
	command.Flags().StringVar(&g.key, "title", "", "the game, by its `KEY` in \"airbridge titles\"")
}

func (g *gameFlags) register(command *cobra.Command) {
	flags := command.Flags()
	g.registerTitle(command)
	flags.Func("passphrase", "the game's LDN passphrase, as `TEXT`", func(text string) error {
		g.passphrase = hexBytes(text)
		return nil
	})
	flags.Func("passphrase-hex", "the game's LDN passphrase, in `HEX`", func(text string) error { return g.passphrase.UnmarshalText([]byte(text)) })
	command.MarkFlagsMutuallyExclusive("passphrase", "passphrase-hex")
}

// load reads the title table and checks the flags against it.
func (g *gameFlags) load() (err error) {
	if len(g.passphrase) > ldn.MaxPassphrase {
		return usagef("the passphrase has %d bytes, and the most is %d", len(g.passphrase), ldn.MaxPassphrase)
	}
	if g.table, err = titles.Load(g.file); err != nil || g.key == "" {
		return err
	}
	var known bool
	if g.chosen, known = g.table.ByKey(g.key); known {
		return nil
	}
	if like := searchTitles(g.table, g.key); len(like) == 1 {
		return usagef("there is no title %q; the key of %s is %s", g.key, like[0].Name, like[0].Key)
	}
	return usagef("there is no title %q; \"airbridge titles\" lists their keys", g.key)
}

// wants reports whether a network can be of the chosen title. An id that no title has may be another region's.
func (g *gameFlags) wants(id ldn.CommunicationID) bool {
	_, known := g.table.ByID(id)
	return g.key == "" || !known || g.isChosen(id)
}

func (g *gameFlags) isChosen(id ldn.CommunicationID) bool { return slices.Contains(g.chosen.IDs(), id) }

// title returns what is taken to be true of the game with an id.
func (g *gameFlags) title(id ldn.CommunicationID) titles.Title {
	t := g.chosen
	if g.key == "" {
		t, _ = g.table.ByID(id)
	}
	if g.passphrase != nil {
		t.Passphrase = g.passphrase
	}
	if g.gameKey != nil {
		t.GameKey = g.gameKey
	}
	return t
}

func (g *gameFlags) list(s ldn.Sighting) listing {
	return listing{s, g.title(s.Network.ID.Communication)}
}
