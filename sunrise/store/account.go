package store

import (
	"database/sql"
	_ "embed" // For the schemas.
	"errors"
	"fmt"
	"os"

	"airbridge/sunrise/account"
	"airbridge/sunrise/settings"
)

var (
	//go:embed schema.sql
	accountSchema string
	//go:embed settings.sql
	settingsSchema string
)

const addSeen = `
ALTER TABLE items ADD COLUMN seen INTEGER NOT NULL DEFAULT 0 CHECK (seen IN (0, 1));
ALTER TABLE profile_items ADD COLUMN seen INTEGER NOT NULL DEFAULT 1 CHECK (seen IN (0, 1));
`

// Account is an account's file.
type Account struct {
	*Database
	// state is what the file held at dataVersion, a number that SQLite changes when another connection has written.
	state       *account.State
	dataVersion int64
}

// ErrNoAccount is a file that is missing or blank, when there is no starter state to write to it.
var ErrNoAccount = errors.New("there is no account")

// OpenAccount opens a file, and upgrades one of version 1. It writes the starter state to a new one, unless that is nil.
func OpenAccount(path string, starter *account.State) (*Account, error) {
	if _, err := os.Stat(path); starter == nil && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, ErrNoAccount)
	}
	db, err := Format{0x53524E49, 2, func(db *Database, from int32) error {
		schema, first := accountSchema, starter
		if from == 1 {
			schema, first = addSeen, &account.State{Settings: settings.Defaults()}
		} else if starter == nil {
			return ErrNoAccount
		}
		if err := db.Script(schema + settingsSchema); err != nil {
			return err
		}
		if err := save(db, &account.State{}, first); err != nil {
			return err
		}
		_, err := load(db) // A file that would not open afterwards stays at version 1.
		return err
	}}.Open(path)
	if err != nil {
		return nil, err
	}
	return &Account{Database: db}, nil
}

// IntoMemory is the Database's.
func (a *Account) IntoMemory() error {
	a.state = nil
	return a.Database.IntoMemory()
}

// State returns what the file holds now. The caller must not change it.
func (a *Account) State() (*account.State, error) {
	if err := a.Read(a.refresh); err != nil {
		return nil, err
	}
	return a.state, nil
}

// Update stores what a function makes of the state, all of it or none. The function must not change the state that it is given.
func (a *Account) Update(change func(*account.State) (*account.State, error)) error {
	var after *account.State
	err := a.Write(func() (err error) {
		if err = a.refresh(); err != nil {
			return err
		}
		if after, err = change(a.state); err != nil {
			return err
		}
		return save(a.Database, a.state, after)
	})
	if err == nil {
		a.state = after
	} else if after != nil {
		a.state = nil // The file alone knows how far a failed commit got.
	}
	return err
}

// refresh reads the tables unless they are known to be as they were.
func (a *Account) refresh() error {
	var version int64
	err := a.Query("PRAGMA data_version", func(rows *sql.Rows) error { return rows.Scan(&version) })
	if err == nil && (a.state == nil || version != a.dataVersion) {
		a.dataVersion = version
		a.state, err = load(a.Database)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a.path, err)
	}
	return nil
}

func load(db *Database) (*account.State, error) {
	state := &account.State{Settings: settings.Defaults()}
	for _, p := range parts() {
		if err := p.load(db, state); err != nil {
			return nil, err
		}
	}
	if err := state.CheckSOIDs(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return state, nil
}

func save(db *Database, before, after *account.State) error {
	for _, p := range parts() {
		if err := p.save(db, before, after); err != nil {
			return err
		}
	}
	return nil
}
