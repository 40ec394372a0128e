package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"airbridge/sunrise/rooms"
	"airbridge/sunrise/store"
)

type userEvent struct{ store.User }

func (userEvent) kind() string { return "user" }
func (userEvent) text() string { return "" }

// credentialEvent is a result, and never goes to a log. Its text is the credential alone, so that it can be sent to a file.
type credentialEvent struct {
	Name       store.Name `json:"name"`
	Credential string     `json:"credential"`
}

func (credentialEvent) kind() string   { return "credential" }
func (e credentialEvent) text() string { return e.Credential }

func (a *app) userCommand() *cobra.Command {
	var data dataFlag
	command := func(use, short string, count int, work func(*store.Users, store.Name) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(count), RunE: func(_ *cobra.Command, args []string) error {
			var name store.Name
			dir, err := data.dir()
			if err == nil && count > 0 {
				name, err = parseUser(args[0])
			}
			if err != nil {
				return err
			}
			// Only a first user makes the folder, so that a mistyped name is not taken for a server without users.
			if _, err := os.Stat(string(dir)); errors.Is(err, os.ErrNotExist) && !strings.HasPrefix(use, "add") {
				return fmt.Errorf("%w at %s", errNoFolder, dir)
			}
			users, err := store.OpenUsers(dir.Users())
			if err != nil {
				return err
			}
			return errors.Join(work(users, name), users.Close())
		}}
	}
	group := commandGroup("user", "Add, list and remove users, while the server runs or not",
		command("add NAME", "Add a user, and print its credential, once", 1, a.addUser),
		command("list", "List the users", 0, a.listUsers),
		command("remove NAME", "Withdraw a user's credential and close its links and rooms; its account is kept", 1, func(users *store.Users, name store.Name) error {
			return a.removeUser(users, name, store.Dir(data))
		}))
	data.register(group)
	return group
}

func (a *app) addUser(users *store.Users, name store.Name) error {
	credential, err := users.Add(name)
	if err == nil {
		a.note(fmt.Sprintf("added %s; only a hash of its credential is kept, so it cannot be shown again", name))
		a.showSecret(credentialEvent{name, credential})
	}
	return err
}

func (a *app) listUsers(users *store.Users, _ store.Name) error {
	list, err := users.List()
	if err != nil {
		return err
	}
	rows := [][]string{{"USER", "ADDED"}}
	for _, user := range list {
		a.show(userEvent{user})
		rows = append(rows, []string{string(user.Name), user.Added.Format(time.DateOnly)})
	}
	if len(list) == 0 {
		a.note(fmt.Sprintf("no users: a server on loopback serves %q, with no credential", store.Local))
	} else if !a.json {
		a.table(rows)
	}
	return nil
}

func (a *app) removeUser(users *store.Users, name store.Name, dir store.Dir) error {
	if err := users.Remove(name); err != nil {
		return err
	}
	db, err := rooms.OpenStore(dir.Rooms())
	if err != nil {
		return err
	}
	if err = errors.Join(db.DeleteAll(string(name)), db.Close()); err == nil {
		a.note(fmt.Sprintf("removed %s; its account is kept, and whoever is next added under that name gets it", name))
	}
	return err
}
