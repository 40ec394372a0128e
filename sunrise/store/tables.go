package store

import (
	"fmt"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/ws"
)

// parts returns the whole of a file, each table after those that it refers to.
func parts() []part {
	return []part{
		accountTable(), charactersTable(), itemsTable(), stacksTable(), overridesTable(),
		list("profile_items", catalogue.ProfileRows, func(s *account.State) *[]account.Stack { return &s.Profile },
			func(r *account.Stack) []any { return []any{(*bits)(&r.SOID), &r.Hash, &r.Quantity, &r.Serial, &r.Seen} }),
		list("dismantle_rewards", catalogue.MaxDismantleRewards, func(s *account.State) *[]account.DismantleReward { return &s.DismantleRewards },
			func(r *account.DismantleReward) []any {
				return []any{&r.Hash, &r.Quantity, &r.TierMask, &r.ClassMask, &r.Masterwork}
			}),
		list("entitlements", catalogue.MaxEntitlements, func(s *account.State) *[]catalogue.Entitlement { return &s.Entitlements },
			func(r *catalogue.Entitlement) []any { return []any{&r.Name, &r.Ownership} }),
		set("unlocks", []string{"character_slot", "bank", "slot", "lane"}, func(s *account.State) *account.Unlocks { return &s.Unlocks },
			func(r *account.Unlock) []any { return []any{&r.Character, &r.Bank, &r.Slot, &r.Lane, &r.Value} }),
		set("bootstrap", []string{"name"}, func(s *account.State) *[]account.Step { return &s.Bootstrap },
			func(r *account.Step) []any { return []any{&r.Name, &r.Completed} }),
		set("pending_rewards", []string{"id"}, func(s *account.State) *[]account.PendingReward { return &s.PendingRewards },
			func(r *account.PendingReward) []any { return []any{&r.ID, &r.Character, &r.Kind, &r.Hash, &r.Quantity} }),
		settingsTables{}, bindingsTable(),
	}
}

func accountTable() part {
	type row struct {
		id        int
		soid      account.SOID
		setupDone bool
	}
	return table[row]{
		"account", []string{"id"},
		func(r *row) []any { return []any{&r.id, (*bits)(&r.soid), &r.setupDone} },
		func(s *account.State) []row { return []row{{1, s.SOID, s.ProfileSetupDone}} },
		func(s *account.State, r row) error {
			s.SOID, s.ProfileSetupDone = r.soid, r.setupDone
			return nil
		},
	}
}

func overridesTable() part {
	type row = listed[ws.Override]
	return table[row]{
		"family5", []string{"kind", "position"},
		func(r *row) []any { return []any{&r.list, &r.position, &r.value.Slot, &r.value.Value} },
		func(s *account.State) []row {
			return append(number(0, s.FlagOverrides), number(1, s.ValueOverrides)...)
		},
		func(s *account.State, r row) error {
			if r.list == 0 {
				return appendAt(&s.FlagOverrides, r.position, ws.MaxOverrides, r.value)
			}
			return appendAt(&s.ValueOverrides, r.position, ws.MaxOverrides, r.value)
		},
	}
}

func stacksTable() part {
	type row = listed[account.Stack]
	return table[row]{
		"character_stacks", []string{"character_slot", "position"},
		func(r *row) []any {
			return []any{&r.list, &r.position, &r.value.Hash, &r.value.Quantity, &r.value.Serial}
		},
		func(s *account.State) (rows []row) {
			for slot := range s.Characters {
				rows = append(rows, number(slot, s.Characters[slot].Stacks)...)
			}
			return rows
		},
		func(s *account.State, r row) error {
			c, err := characterAt(s, r.list)
			if err != nil {
				return err
			}
			return appendAt(&c.Stacks, r.position, account.MaxStacks, r.value)
		},
	}
}

func characterAt(s *account.State, slot int) (*account.Character, error) {
	if slot < 0 || slot >= len(s.Characters) {
		return nil, fmt.Errorf("there is no character in slot %d", slot)
	}
	return &s.Characters[slot], nil
}
