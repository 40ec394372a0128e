package rooms

import (
	"database/sql"
	"errors"
	"sync"
	"time"

	"airbridge/sunrise/store"
)

// Room is a user's room, as it is listed.
type Room struct {
	Name    store.Name `json:"name"`
	Created time.Time  `json:"created"`
	// Sites counts those that are in it now.
	Sites int `json:"sites"`

	lock Lock
}

// Store is the rooms' database. It is safe for concurrent use.
type Store struct {
	mu sync.Mutex
	db *store.Database
}

// OpenStore opens or creates it.
func OpenStore(path string) (*Store, error) {
	const applicationID = 'A'<<24 | 'B'<<16 | 'R'<<8 | 'M'
	db, err := store.Format{ApplicationID: applicationID, Version: 1, Upgrade: func(db *store.Database, _ int32) error {
		return db.Script(`CREATE TABLE rooms (
			owner TEXT NOT NULL, name TEXT NOT NULL, lock BLOB NOT NULL UNIQUE CHECK (length(lock) = 32), created INTEGER NOT NULL,
			PRIMARY KEY (owner, name)) STRICT`)
	}}.Open(path)
	if err != nil {
		return nil, err
	}
	return &Store{db: db}, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) write(unchanged error, query string, args ...any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.Change(unchanged, query, args...)
}

// Create makes a room.
func (s *Store) Create(owner string, name store.Name, lock Lock) error {
	err := s.write(ErrRoomExists, "INSERT INTO rooms SELECT ?1, ?2, ?3, ?4 WHERE (SELECT count(*) FROM rooms WHERE owner = ?1) < ?5 ON CONFLICT (owner, name) DO NOTHING",
		owner, name, lock[:], time.Now().Unix(), MaxRoomsPerUser)
	if errors.Is(err, ErrRoomExists) {
		if same, _ := s.named(owner, name); same == nil {
			return ErrTooMany
		}
	}
	return err
}

// Relock gives a room another lock, which withdraws its invite.
func (s *Store) Relock(owner string, name store.Name, lock Lock) error {
	return s.write(ErrNoRoom, "UPDATE rooms SET lock = ? WHERE owner = ? AND name = ?", lock[:], owner, name)
}

// Delete closes a room.
func (s *Store) Delete(owner string, name store.Name) error {
	return s.write(ErrNoRoom, "DELETE FROM rooms WHERE owner = ? AND name = ?", owner, name)
}

// DeleteAll closes a user's rooms. A server puts their sites out when it next checks its links.
func (s *Store) DeleteAll(owner string) error {
	return s.write(nil, "DELETE FROM rooms WHERE owner = ?", owner)
}

// List returns a user's rooms in order of name.
func (s *Store) List(owner string) ([]Room, error) { return s.find("owner = ? ORDER BY name", owner) }

// named returns one room, or none.
func (s *Store) named(owner string, name store.Name) ([]Room, error) {
	return s.find("owner = ? AND name = ?", owner, name)
}

func (s *Store) has(lock Lock) (bool, error) {
	rooms, err := s.find("lock = ?", lock[:])
	return len(rooms) > 0, err
}

func (s *Store) find(clause string, args ...any) (rooms []Room, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.Query("SELECT name, lock, created FROM rooms WHERE "+clause, func(rows *sql.Rows) error {
		var (
			r       Room
			lock    []byte
			created int64
		)
		err := rows.Scan(&r.Name, &lock, &created)
		copy(r.lock[:], lock)
		r.Created = time.Unix(created, 0).UTC()
		rooms = append(rooms, r)
		return err
	}, args...)
	return rooms, err
}
