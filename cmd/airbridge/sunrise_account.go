package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/store"
)

// accountEvent is all that is saved of an account.
type accountEvent struct {
	User store.Name `json:"user"`
	account.Export
}

func (accountEvent) kind() string { return "account" }

func (e accountEvent) text() string {
	return fmt.Sprintf("account %v of %s: %d unlocks, %d pending rewards", e.SOID, e.User, len(e.Unlocks), len(e.PendingRewards))
}

func (a *app) accountCommand() *cobra.Command {
	var data dataFlag
	var cataloguePath string
	// with runs work on the account that a command's first argument names.
	with := func(work func(name store.Name, file *store.Account, args []string) error) func(*cobra.Command, []string) error {
		return func(_ *cobra.Command, args []string) error {
			dir, dirErr := data.dir()
			name, err := parseUser(cmp.Or(cmp.Or(args...), string(store.Local)))
			if err = cmp.Or(dirErr, err); err != nil {
				return err
			}
			file, err := store.OpenAccount(dir.Account(name), nil)
			if err != nil {
				return err
			}
			return errors.Join(work(name, file, args), file.Close())
		}
	}
	show := &cobra.Command{
		Use: "show [USER]", Short: "List an account's characters and items", Args: cobra.MaximumNArgs(1),
		RunE: with(func(name store.Name, file *store.Account, _ []string) error {
			return a.showAccount(name, file, cataloguePath)
		}),
	}
	show.Flags().StringVar(&cataloguePath, "catalogue", "", "take the items' names from `FILE`")
	group := commandGroup("account", "Show, export and back up an account, while the server runs or not", show, &cobra.Command{
		Use: "export [USER]", Short: "Print all of an account as JSON", Args: cobra.MaximumNArgs(1),
		RunE: with(func(name store.Name, file *store.Account, _ []string) error {
			a.json = true
			return a.showAccount(name, file, "")
		}),
	}, &cobra.Command{
		Use: "backup USER FILE", Short: "Copy an account to a new SQLite file", Args: cobra.ExactArgs(2),
		RunE: with(func(name store.Name, file *store.Account, args []string) error {
			err := file.Backup(args[1])
			if err == nil {
				a.note(fmt.Sprintf("copied the account of %s to %s", name, args[1]))
			}
			return err
		}),
	})
	data.register(group)
	return group
}

func (a *app) showAccount(name store.Name, file *store.Account, cataloguePath string) error {
	definitions, err := catalogue.Load(cataloguePath)
	if err != nil {
		return err
	}
	state, err := file.State()
	if err != nil {
		return err
	}
	if a.show(accountEvent{name, state.Export()}); a.json {
		return nil
	}
	view := account.Account{State: state, Catalogue: definitions}
	rows := [][]string{{"OWNER", "SOID", "INDEX", "NAME", "COUNT", "LEVEL", "STATE"}}
	for i := range state.Characters {
		c := &state.Characters[i]
		rows = append(rows, []string{c.Class.String(), c.SOID.String(), "", "(the character)", "", strconv.Itoa(int(c.Level)), ""})
		rows = appendHoldings(rows, c.Class.String(), view.Layout(c))
	}
	a.table(appendHoldings(rows, "profile", view.ProfileLayout()))
	return nil
}

func appendHoldings(rows [][]string, owner string, layout account.Layout) [][]string {
	for _, p := range layout {
		var soid, index, level, state string
		name := fmt.Sprintf("(hash %d, not in the catalogue)", p.Hash)
		if p.Definition != nil {
			index, name = strconv.Itoa(int(p.Definition.Index)), p.Definition.Name
		}
		if p.SOID != 0 {
			soid = p.SOID.String()
		}
		if p.Equipped {
			state = "equipped "
		}
		if p.Item != nil {
			if level = strconv.Itoa(int(p.Item.Level)); p.Item.Flags&account.Locked != 0 {
				state += "locked"
			}
		}
		rows = append(rows, []string{owner, soid, index, name, strconv.Itoa(int(p.Quantity)), level, state})
	}
	return rows
}
