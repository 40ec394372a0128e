// Package store keeps each account in a SQLite file of its own, and the users in another.
package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// The errors of a file.
var (
	ErrForeign = errors.New("the file is another program's, or of another version, and was left untouched")
	ErrDamaged = errors.New("the file's rows do not make an account")
	ErrStorage = errors.New("cannot use the database")
)

// storage marks an error of SQLite or of the system.
func storage(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStorage, err)
}

// Format is a kind of file.
type Format struct {
	ApplicationID, Version int32
	// Upgrade brings a file to Version from an older one, where 0 is a new file.
	Upgrade func(db *Database, from int32) error
}

// Database is one connection to a file of a Format. One goroutine at a time may use it, and a process opens a file once.
type Database struct {
	path       string
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Statements are short and bounded by the busy timeout, and a write must not be given up halfway, so none is cancelled.
var background = context.Background()

// Open opens a file, and creates or upgrades it in one transaction.
func (f Format) Open(path string) (db *Database, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	if err := f.peek(path); err != nil {
		return nil, err
	}
	if db, err = connect(path); err != nil {
		return nil, err
	}
	version, err := f.versionOf(db)
	if err == nil && version != f.Version {
		err = db.Write(func() error { return f.upgrade(db) })
	}
	if err == nil {
		// With FULL, truncating the journal is synced. Deleting it is not, so a power cut could undo the last commit.
		err = db.Script("PRAGMA journal_mode = TRUNCATE")
	}
	if err != nil {
		return nil, errors.Join(err, db.disconnect())
	}
	return db, nil
}

// peek creates a missing file for its owner alone, and judges another by its header.
// SQLite itself would recover another program's journal, and so change its file.
func (f Format) peek(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return storage(err)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return storage(err)
	}
	defer file.Close()
	var header [100]byte
	switch _, err := io.ReadFull(file, header[:]); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return storage(err)
	case err != nil || string(header[:16]) != "SQLite format 3\x00":
		return fmt.Errorf("%w: it is not a SQLite database", ErrForeign)
	}
	// An unmarked file is new only if it is one page, whose list of tables is empty, and has no write-ahead log.
	const writeAhead = 2
	blank := binary.BigEndian.Uint32(header[28:]) <= 1 && header[18] != writeAhead
	return f.accept(int32(binary.BigEndian.Uint32(header[68:])), int32(binary.BigEndian.Uint32(header[60:])), blank)
}

func (f Format) accept(id, version int32, blank bool) error {
	if id == 0 && version == 0 && blank || id == f.ApplicationID && version >= 1 && version <= f.Version {
		return nil
	}
	return fmt.Errorf("%w: it has application id %#x and version %d, not %#x and at most %d", ErrForeign, id, version, f.ApplicationID, f.Version)
}

func (f Format) versionOf(db *Database) (version int32, err error) {
	var id, tables int32
	err = db.conn.QueryRowContext(background,
		"SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
	).Scan(&id, &version, &tables)
	if err != nil {
		return 0, storage(err)
	}
	return version, f.accept(id, version, tables == 0)
}

// upgrade looks at the version again, now that no other process can write.
func (f Format) upgrade(db *Database) error {
	version, err := f.versionOf(db)
	if err != nil || version == f.Version {
		return err
	}
	if err := f.Upgrade(db, version); err != nil {
		return err
	}
	return db.Script(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", f.ApplicationID, f.Version))
}

// uri names a file to SQLite, whatever characters its path has.
func uri(path string) (string, error) {
	path, err := filepath.Abs(path)
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String(), storage(err)
}

// connect opens a file or, with no path, a database in memory.
func connect(path string) (db *Database, err error) {
	name := ":memory:"
	if path != "" {
		if name, err = uri(path); err != nil {
			return nil, err
		}
	}
	db = &Database{path: path, statements: map[string]*sql.Stmt{}}
	if db.pool, err = sql.Open("sqlite", name+"?_busy_timeout=5000&_foreign_keys=1&_synchronous=FULL&_pragma=temp_store(MEMORY)&_pragma=trusted_schema(0)"); err != nil {
		return nil, storage(err)
	}
	if db.conn, err = db.pool.Conn(background); err != nil {
		return nil, storage(errors.Join(err, db.pool.Close()))
	}
	return db, nil
}

// Close closes the file, and removes its empty journal.
func (db *Database) Close() error {
	return errors.Join(db.Script("PRAGMA journal_mode = DELETE"), db.disconnect())
}

func (db *Database) disconnect() (err error) {
	for _, statement := range db.statements {
		err = errors.Join(err, statement.Close())
	}
	return storage(errors.Join(err, db.conn.Close(), db.pool.Close()))
}
