package store

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Dir is a server's data folder.
type Dir string

// Users returns the path of the users' database.
func (d Dir) Users() string { return filepath.Join(string(d), "users.sqlite3") }

// Rooms returns the path of the rooms' database.
func (d Dir) Rooms() string { return filepath.Join(string(d), "rooms.sqlite3") }

// Certificate returns the path of the server's own certificate and key.
func (d Dir) Certificate() string { return filepath.Join(string(d), "server.pem") }

// Account returns the path of a user's account.
func (d Dir) Account(user Name) string {
	return filepath.Join(string(d), "accounts", string(user)+".sqlite3")
}

// Name is a user's, and is safe as a file's name on every system.
type Name string

// Local is the user that a server with no users serves on loopback.
const Local Name = "local"

// The errors of users.
var (
	ErrBadName    = errors.New("a name is 1 to 32 letters (a to z), digits, - or _, and starts with a letter or digit")
	ErrUserExists = errors.New("the user exists")
	ErrNoUser     = errors.New("there is no such user")
)

// ParseName checks a name, and puts it in lower case.
func ParseName(text string) (Name, error) {
	name := strings.ToLower(text)
	if name == "" || len(text) > 32 || len(name) != len(text) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" ||
		name[0] == '-' || name[0] == '_' || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q: %w", text, ErrBadName)
	}
	return Name(name), nil
}

// User is a row of the users' database.
type User struct {
	Name  Name      `json:"name"`
	Added time.Time `json:"added"`
}

// Users is the users' database. It is safe for concurrent use.
type Users struct {
	mu sync.Mutex
	db *Database
}

// OpenUsers opens or creates it.
func OpenUsers(path string) (*Users, error) {
	const applicationID = 'A'<<24 | 'B'<<16 | 'U'<<8 | 'S'
	db, err := Format{applicationID, 1, func(db *Database, _ int32) error {
		return db.Script("CREATE TABLE users (name TEXT NOT NULL PRIMARY KEY, credential_sha256 BLOB NOT NULL UNIQUE, added INTEGER NOT NULL) STRICT")
	}}.Open(path)
	if err != nil {
		return nil, err
	}
	return &Users{db: db}, nil
}

// Close closes the database.
func (u *Users) Close() error { return u.db.Close() }

// digest needs neither salt nor stretching, since a credential is 130 random bits that nobody chose.
func digest(credential string) []byte {
	sum := sha256.Sum256([]byte(credential))
	return sum[:]
}

// Add makes a user, and returns its credential, of which only a hash is kept.
func (u *Users) Add(name Name) (credential string, err error) {
	credential = rand.Text()
	if err := u.changeOne(name, ErrUserExists, "INSERT INTO users VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING", digest(credential), time.Now().Unix()); err != nil {
		return "", err
	}
	return credential, nil
}

// Remove withdraws a user's credential. The account's file stays.
func (u *Users) Remove(name Name) error {
	return u.changeOne(name, ErrNoUser, "DELETE FROM users WHERE name = ?")
}

func (u *Users) changeOne(name Name, unchanged error, query string, more ...any) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.db.Change(fmt.Errorf("%s: %w", name, unchanged), query, append([]any{name}, more...)...)
}

// List returns the users in order of name.
func (u *Users) List() ([]User, error) { return u.find("ORDER BY name") }

// Empty reports whether there is no user.
func (u *Users) Empty() (bool, error) {
	users, err := u.find("LIMIT 1")
	return err == nil && len(users) == 0, err
}

// Authenticate returns the user that has a credential, or ErrNoUser.
func (u *Users) Authenticate(credential string) (Name, error) {
	users, err := u.find("WHERE credential_sha256 = ?", digest(credential))
	if err != nil {
		return "", err
	}
	if len(users) == 0 {
		return "", ErrNoUser
	}
	return users[0].Name, nil
}

func (u *Users) find(clause string, args ...any) (users []User, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	err = u.db.Query("SELECT name, added FROM users "+clause, func(rows *sql.Rows) error {
		var text string
		var added int64
		if err := rows.Scan(&text, &added); err != nil {
			return storage(err)
		}
		name, err := ParseName(text)
		users = append(users, User{name, time.Unix(added, 0).UTC()})
		return err
	}, args...)
	return users, err
}
