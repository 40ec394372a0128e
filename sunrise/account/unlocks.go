package account

import (
	"cmp"
	"slices"

	"airbridge/sunrise/catalogue"
)

// FlagSet is the value of a flag that is set.
const FlagSet = 2

// WholeAccount stands for the character in a bank that the account has only one of.
const WholeAccount = -1

// Place is where an unlock is.
type Place struct {
	Character int8           `json:"character_slot"`
	Bank      catalogue.Bank `json:"bank"`
	Lane      uint8          `json:"lane"`
	Slot      int32          `json:"slot"`
}

// Unlock is a flag, a value or a progression's lane that is not zero.
type Unlock struct {
	Place
	Value int32 `json:"value"`
}

// Unlocks are in order of character, bank, slot and lane.
type Unlocks []Unlock

func (u Unlocks) search(p Place) (int, bool) {
	return slices.BinarySearchFunc(u, p, func(a Unlock, b Place) int {
		return cmp.Or(cmp.Compare(a.Character, b.Character), cmp.Compare(a.Bank, b.Bank), cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Lane, b.Lane))
	})
}

// Get returns the value at a place.
func (u Unlocks) Get(p Place) int32 {
	if i, found := u.search(p); found {
		return u[i].Value
	}
	return 0
}

// Set stores the value at a place.
func (u *Unlocks) Set(p Place, value int32) {
	i, found := u.search(p)
	if found {
		*u = slices.Delete(*u, i, i+1)
	}
	if value != 0 {
		*u = slices.Insert(*u, i, Unlock{p, value})
	}
}

// Bank returns the unlocks of a bank.
func (u Unlocks) Bank(character int, bank catalogue.Bank) Unlocks {
	from, _ := u.search(Place{Character: int8(character), Bank: bank})
	to, _ := u.search(Place{Character: int8(character), Bank: bank + 1})
	return u[from:to]
}

func accountPlace(bank catalogue.Bank, slot uint16) Place {
	return Place{Character: WholeAccount, Bank: bank, Slot: int32(slot)}
}
