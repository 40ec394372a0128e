package store

import (
	"database/sql"
	"fmt"
	"strings"

	"airbridge/sunrise/account"
	"airbridge/sunrise/settings"
)

// settingsTables is the six tables of one row, whose columns settings.Table names.
type settingsTables struct{}

// each calls a function with each table's name and columns, and pointers to their values.
func (settingsTables) each(v *settings.Values, do func(table, columns string, values []any) error) error {
	for _, table := range []string{"preferences", "controls", "audio", "display", "interface", "social"} {
		var columns []string
		var values []any
		for i, s := range settings.Kept() {
			if column, ok := strings.CutPrefix(s.Name, table+"."); ok {
				columns, values = append(columns, column), append(values, &v.Of[i])
			}
		}
		if err := do("account_"+table, strings.Join(columns, ", "), values); err != nil {
			return err
		}
	}
	return nil
}

func (t settingsTables) load(db *Database, into *account.State) error {
	return t.each(&into.Settings, func(table, columns string, values []any) error {
		fault := sql.ErrNoRows
		err := db.Query("SELECT "+columns+" FROM "+table, func(rows *sql.Rows) error {
			fault = rows.Scan(values...)
			return nil
		})
		if err == nil && fault != nil {
			return fmt.Errorf("%w: table %s: %w", ErrDamaged, table, fault)
		}
		return err
	})
}

func (t settingsTables) save(db *Database, before, after *account.State) error {
	if before.Settings.Of == after.Settings.Of {
		return nil
	}
	return t.each(&after.Settings, func(table, columns string, values []any) error {
		_, err := db.Exec("INSERT OR REPLACE INTO "+table+" (id, "+columns+") VALUES "+placeholders(1+len(values)), append([]any{1}, values...)...)
		return err
	})
}

// bindingsTable reads a missing row as unbound.
func bindingsTable() part {
	type row = listed[settings.Binding]
	return table[row]{
		"account_key_bindings", []string{"action"},
		func(r *row) []any { return []any{&r.position, &r.value[0], &r.value[1]} },
		func(s *account.State) []row { return number(0, s.Settings.Bindings[:]) },
		func(s *account.State, r row) error {
			if r.position < 0 || r.position >= len(s.Settings.Bindings) {
				return fmt.Errorf("there is no action %d", r.position)
			}
			s.Settings.Bindings[r.position] = r.value
			return nil
		},
	}
}
