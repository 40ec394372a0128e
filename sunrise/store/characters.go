package store

import (
	"errors"
	"fmt"
	"slices"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
)

type sheetRow = listed[account.Sheet]

// characters updates its rows in place, since items refer to them.
type characters struct{ table[sheetRow] }

func charactersTable() part {
	return characters{table[sheetRow]{
		"characters", []string{"slot"},
		func(r *sheetRow) []any {
			c := &r.value
			return []any{
				&r.position, (*bits)(&c.SOID), &c.Race, &c.Gender, (*uint8)(&c.Class), &c.Level, &c.PreviewAvailable, &c.AppearanceValue,
				&c.LastOrbited, &c.ContentBypass, &c.Title, (*bits)(&c.SubclassMask), &c.NextSerial,
			}
		},
		func(s *account.State) (rows []sheetRow) {
			for slot := range s.Characters {
				rows = append(rows, sheetRow{position: slot, value: s.Characters[slot].Sheet})
			}
			return rows
		},
		func(s *account.State, r sheetRow) error {
			if r.value.Class > account.Warlock {
				return fmt.Errorf("there is no class %d", r.value.Class)
			}
			return appendAt(&s.Characters, r.position, account.MaxCharacters, account.Character{Sheet: r.value})
		},
	}}
}

func (t characters) save(db *Database, before, after *account.State) error {
	_, changed := difference(t.rows(before), t.rows(after))
	if after.SOID > before.SOID {
		slices.Reverse(changed) // A character may be moving to the SOID that the next one has.
	}
	columns := "race, gender, class, level, preview_available, appearance_value, last_orbited_destination, " +
		"content_bypass, equipped_title, acquired_subclass_mask, next_inventory_serial"
	values := "?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13"
	// Naming the SOID when it has not changed would write one more page, its index's.
	if !slices.EqualFunc(t.rows(before), t.rows(after), func(a, b sheetRow) bool { return a.value.SOID == b.value.SOID }) {
		columns, values = "soid, "+columns, "?2, "+values
	}
	return t.insert(db, changed, " ON CONFLICT (slot) DO UPDATE SET ("+columns+") = ("+values+")")
}

// itemRow holds its item's plugs too. So an item whose plugs change is written again, and its old sockets go with it.
type itemRow struct {
	character, location, position int
	account.Item
}

const equipped, inInventory = 0, 1

// itemRows returns the rows of a state's items, but for those that another state has too.
func itemRows(s, other *account.State) (rows []itemRow) {
	lists := func(s *account.State, slot int) (lists [2][]account.Item) {
		if slot < len(s.Characters) {
			lists[equipped], lists[inInventory] = s.Characters[slot].Equipped[:], s.Characters[slot].Inventory
		}
		return lists
	}
	for slot := range s.Characters {
		for location, items := range lists(s, slot) {
			others := lists(other, slot)[location]
			for position := range items {
				if items[position].SOID != 0 && (position >= len(others) || items[position] != others[position]) {
					rows = append(rows, itemRow{slot, location, position, items[position]})
				}
			}
		}
	}
	return rows
}

// items is both the items and their sockets.
type items struct{ table[itemRow] }

func itemsTable() part {
	return items{table[itemRow]{
		"items", []string{"character_slot", "location", "position"},
		func(r *itemRow) []any {
			return []any{
				&r.character, &r.location, &r.position, (*bits)(&r.SOID), &r.Hash, &r.Level, &r.Quantity, &r.Serial, &r.Flags, &r.OwnPlugs,
				&r.PlugCount, &r.Abilities[0], &r.Abilities[1], &r.Abilities[2], &r.Abilities[3], &r.Abilities[4], &r.Seen,
			}
		},
		nil, // The rows are many, so save compares the lists themselves.
		func(s *account.State, r itemRow) error {
			c, err := characterAt(s, r.character)
			switch {
			case err != nil:
				return err
			case r.SOID == 0:
				return errors.New("an item's SOID is zero")
			case r.location == inInventory:
				return appendAt(&c.Inventory, r.position, account.MaxInventory, r.Item)
			case r.location != equipped || r.position < 0 || r.position >= len(c.Equipped):
				return fmt.Errorf("there is no position %d at location %d", r.position, r.location)
			}
			c.Equipped[r.position] = r.Item
			return nil
		},
	}}
}

func (t items) load(db *Database, into *account.State) error {
	if err := t.table.load(db, into); err != nil {
		return err
	}
	bySOID := map[account.SOID]*account.Item{}
	for slot := range into.Characters {
		for _, item := range into.Characters[slot].Items() {
			bySOID[item.SOID] = item
		}
	}
	sockets := socketsTable()
	sockets.add = func(_ *account.State, r socketRow) error {
		if bySOID[r.item] == nil || r.lane >= catalogue.Lanes {
			return fmt.Errorf("there is no item %v with a lane %d", r.item, r.lane)
		}
		bySOID[r.item].Plugs[r.lane] = r.plug
		return nil
	}
	return sockets.load(db, into)
}

func (t items) save(db *Database, before, after *account.State) error {
	gone, added := itemRows(before, after), itemRows(after, before)
	var sockets []socketRow
	for _, row := range added {
		for lane, plug := range row.Plugs {
			if plug != 0 {
				sockets = append(sockets, socketRow{row.SOID, uint8(lane), plug})
			}
		}
	}
	if err := t.replace(db, gone, added); err != nil {
		return err
	}
	return socketsTable().insert(db, sockets, "")
}

type socketRow struct {
	item account.SOID
	lane uint8
	plug catalogue.Hash
}

func socketsTable() table[socketRow] {
	return table[socketRow]{
		name: "sockets", keys: []string{"instance_soid", "lane"},
		columns: func(r *socketRow) []any { return []any{(*bits)(&r.item), &r.lane, &r.plug} },
	}
}
