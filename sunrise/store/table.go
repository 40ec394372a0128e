package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"airbridge/sunrise/account"
)

// bits is a 64-bit id or mask, which SQLite holds as the signed number with the same bits.
type bits account.SOID

func (b *bits) Value() (driver.Value, error) { return int64(*b), nil }

func (b *bits) Scan(value any) error {
	number, ok := value.(int64)
	if !ok {
		return errors.New("not an integer")
	}
	*b = bits(number)
	return nil
}

// part is a piece of an account's file.
type part interface {
	load(db *Database, into *account.State) error
	// save writes what differs between two states.
	save(db *Database, before, after *account.State) error
}

// table maps a part of the state to rows of type R, and back.
type table[R comparable] struct {
	name string
	// keys names the first columns.
	keys []string
	// columns returns a pointer to the field of each column.
	columns func(*R) []any
	rows    func(*account.State) []R
	// add takes the rows in the order of their keys.
	add func(*account.State, R) error
}

func (t table[R]) load(db *Database, into *account.State) error {
	var row R
	columns := t.columns(&row)
	return db.Query("SELECT * FROM "+t.name+" ORDER BY "+strings.Join(t.keys, ", "), func(rows *sql.Rows) error {
		err := rows.Scan(columns...)
		if err == nil {
			err = t.add(into, row)
		}
		if err != nil {
			return fmt.Errorf("%w: table %s: %w", ErrDamaged, t.name, err)
		}
		return nil
	})
}

func (t table[R]) save(db *Database, before, after *account.State) error {
	gone, added := difference(t.rows(before), t.rows(after))
	return t.replace(db, gone, added)
}

// replace deletes before it inserts, so that two rows can swap a unique value.
func (t table[R]) replace(db *Database, gone, added []R) error {
	for i := range gone {
		if _, err := db.Exec("DELETE FROM "+t.name+" WHERE "+strings.Join(t.keys, " = ? AND ")+" = ?", t.columns(&gone[i])[:len(t.keys)]...); err != nil {
			return err
		}
	}
	return t.insert(db, added, "")
}

func (t table[R]) insert(db *Database, rows []R, onConflict string) error {
	for i := range rows {
		columns := t.columns(&rows[i])
		if _, err := db.Exec("INSERT INTO "+t.name+" VALUES "+placeholders(len(columns))+onConflict, columns...); err != nil {
			return err
		}
	}
	return nil
}

func placeholders(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

// difference returns the rows that only the one list has, and those that only the other has.
func difference[R comparable](before, after []R) (gone, added []R) {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	if len(before) == 0 || len(after) == 0 {
		return before, after
	}
	without := func(rows, others []R) []R {
		set := make(map[R]bool, len(others))
		for _, row := range others {
			set[row] = true
		}
		return slices.DeleteFunc(slices.Clone(rows), func(row R) bool { return set[row] })
	}
	return without(before, after), without(after, before)
}

// listed is an element of a list, with the list's number where a table holds several, and its position.
type listed[T comparable] struct {
	list, position int
	value          T
}

func number[T comparable](list int, values []T) []listed[T] {
	rows := make([]listed[T], len(values))
	for i, value := range values {
		rows[i] = listed[T]{list, i, value}
	}
	return rows
}

// appendAt adds an element whose position must be the next, and below a limit.
func appendAt[T any](list *[]T, position, limit int, value T) error {
	if position != len(*list) || position >= limit {
		return fmt.Errorf("position %d stands where %d should: positions run from 0 with no gap, and stay below %d", position, len(*list), limit)
	}
	*list = append(*list, value)
	return nil
}

// list is the table of one list of the state.
func list[T comparable](name string, limit int, of func(*account.State) *[]T, columns func(*T) []any) table[listed[T]] {
	return table[listed[T]]{
		name, []string{"position"},
		func(r *listed[T]) []any { return append([]any{&r.position}, columns(&r.value)...) },
		func(s *account.State) []listed[T] { return number(0, *of(s)) },
		func(s *account.State, r listed[T]) error { return appendAt(of(s), r.position, limit, r.value) },
	}
}

// set is the table of a list whose elements hold their own keys.
func set[T comparable, L ~[]T](name string, keys []string, of func(*account.State) *L, columns func(*T) []any) table[T] {
	return table[T]{
		name, keys, columns,
		func(s *account.State) []T { return *of(s) },
		func(s *account.State, row T) error {
			*of(s) = append(*of(s), row)
			return nil
		},
	}
}
