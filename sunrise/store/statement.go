package store

import "database/sql"

// Script runs statements that take no arguments, and are not run again soon.
func (db *Database) Script(text string) error {
	_, err := db.conn.ExecContext(background, text)
	return storage(err)
}

func (db *Database) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = db.statements[query]; statement == nil {
		if statement, err = db.conn.PrepareContext(background, query); err == nil {
			db.statements[query] = statement
		}
	}
	return statement, storage(err)
}

// Exec runs a statement, and returns how many rows it changed.
func (db *Database) Exec(query string, args ...any) (int64, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, storage(err)
	}
	return result.RowsAffected()
}

// Query calls a function for each row of a result.
func (db *Database) Query(query string, each func(*sql.Rows) error, args ...any) error {
	statement, err := db.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return storage(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return storage(rows.Err())
}

// Write runs a function in a savepoint. When it returns nil, all that the function wrote is on the disk; otherwise none is.
func (db *Database) Write(work func() error) error {
	// The lock is taken first: SQLite does not wait for another writer in a transaction that has already read.
	return db.within([]string{"BEGIN IMMEDIATE", "SAVEPOINT change"}, work, "RELEASE change", "COMMIT")
}

// Change is Write for one statement. If that changes no row, it returns the error that it is given, which may be nil.
func (db *Database) Change(unchanged error, query string, args ...any) error {
	return db.Write(func() error {
		count, err := db.Exec(query, args...)
		if err == nil && count == 0 {
			return unchanged
		}
		return err
	})
}

// Read runs a function that sees no other process's writes come halfway.
func (db *Database) Read(work func() error) error {
	return db.within([]string{"BEGIN"}, work, "COMMIT")
}

func (db *Database) within(begin []string, work func() error, end ...string) error {
	run := func(queries []string) error {
		for _, query := range queries {
			if _, err := db.Exec(query); err != nil {
				return err
			}
		}
		return nil
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = db.Exec("ROLLBACK") // After a full disk SQLite has rolled back by itself, and this fails.
		}
	}()
	if err := run(begin); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	err := run(end)
	committed = err == nil
	return err
}
