package store

import (
	"errors"
	"os"

	"modernc.org/sqlite"
)

// IntoMemory closes the file, and goes on with a copy of it that never reaches the disk. After an error both are closed.
func (db *Database) IntoMemory() error {
	source, err := uri(db.path)
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	memory, err := connect("")
	if err != nil {
		return err
	}
	type restorer interface {
		NewRestore(string) (*sqlite.Backup, error)
	}
	err = memory.conn.Raw(func(driver any) error {
		backup, err := driver.(restorer).NewRestore(source + "?mode=ro&_busy_timeout=5000")
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
	if err != nil {
		return errors.Join(storage(err), memory.disconnect())
	}
	memory.path = db.path
	*db = *memory
	return nil
}

// Backup writes a consistent copy to a file that does not exist yet, even while another process writes.
func (db *Database) Backup(path string) error {
	target, err := uri(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return storage(err)
	}
	if err = storage(file.Close()); err == nil {
		_, err = db.Exec("VACUUM INTO ?", target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
