// Package account is the model of an account, and the rules of the actions on it. It does no I/O.
package account

import (
	"errors"
	"fmt"
	"slices"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// SOID names an account, a character or an item.
type SOID = ws.SOID

// The most that an account holds.
const (
	MaxCharacters = 3
	MaxInventory  = 135
	MaxStacks     = 32
)

// State is all of an account that is saved.
type State struct {
	SOID             SOID                    `json:"soid"`
	ProfileSetupDone bool                    `json:"profile_setup_completed"`
	Characters       []Character             `json:"characters"`
	Profile          []Stack                 `json:"profile_items"`
	Unlocks          Unlocks                 `json:"unlocks"`
	FlagOverrides    []ws.Override           `json:"flag_overrides"`
	ValueOverrides   []ws.Override           `json:"value_overrides"`
	Entitlements     []catalogue.Entitlement `json:"entitlements"`
	DismantleRewards []DismantleReward       `json:"dismantle_rewards"`
	PendingRewards   []PendingReward         `json:"pending_rewards"`
	Bootstrap        []Step                  `json:"bootstrap"`
	Settings         settings.Values         `json:"-"`
}

// Character is one of the three.
type Character struct {
	Sheet
	// Equipped goes by position. An item with no SOID is an empty one.
	Equipped  [len(catalogue.Slots)]Item `json:"-"`
	Inventory []Item                     `json:"inventory"`
	Stacks    []Stack                    `json:"stacks"`
}

// Sheet is a character without its belongings.
type Sheet struct {
	SOID             SOID    `json:"soid"`
	Race             uint8   `json:"race"`
	Gender           uint8   `json:"gender"`
	Class            Class   `json:"class"`
	Level            uint8   `json:"level"`
	PreviewAvailable bool    `json:"preview_available"`
	AppearanceValue  float64 `json:"appearance_value"`
	LastOrbited      int64   `json:"last_orbited_destination"`
	ContentBypass    bool    `json:"content_bypass"`
	Title            uint16  `json:"equipped_title"`
	SubclassMask     SOID    `json:"acquired_subclass_mask"`
	NextSerial       int64   `json:"next_inventory_serial"`
}

// NoTitle is the Title of a character that shows none.
const NoTitle = 0xFFFF

// Class is a character's.
type Class uint8

// The classes.
const (
	Titan Class = iota
	Hunter
	Warlock
)

func (c Class) String() string { return [...]string{"Titan", "Hunter", "Warlock"}[c] }

// Item is an instance.
type Item struct {
	SOID     SOID           `json:"soid"`
	Hash     catalogue.Hash `json:"definition_hash"`
	Level    int32          `json:"level"`
	Quantity int32          `json:"quantity"`
	Serial   int32          `json:"mutation_serial"`
	Flags    uint8          `json:"flags"`
	// OwnPlugs says that Plugs, of which PlugCount are lanes, replace the catalogue's defaults. An empty lane is 0.
	OwnPlugs  bool                            `json:"own_plugs"`
	PlugCount uint8                           `json:"plug_count"`
	Plugs     [catalogue.Lanes]catalogue.Hash `json:"plugs"`
	Abilities Abilities                       `json:"abilities"`
	Seen      bool                            `json:"seen"`
}

// Locked is the flag that keeps an item from being dismantled.
const Locked = 1

// Stack is a quantity of a material. Only a profile's plug source has a SOID.
type Stack struct {
	SOID     SOID           `json:"soid"`
	Hash     catalogue.Hash `json:"definition_hash"`
	Quantity int32          `json:"quantity"`
	Serial   int32          `json:"mutation_serial"`
	Seen     bool           `json:"seen"`
}

// DismantleReward is a stored catalogue.DismantleReward.
type DismantleReward struct {
	Hash       catalogue.Hash `json:"definition_hash"`
	Quantity   int32          `json:"quantity"`
	TierMask   int64          `json:"tier_mask"`
	ClassMask  int64          `json:"class_mask"`
	Masterwork uint8          `json:"masterwork"`
}

// PendingReward was earned, and waits for its character to be selected and to have room.
type PendingReward struct {
	ID        int64          `json:"id"`
	Character int            `json:"character_slot"`
	Kind      uint8          `json:"kind"`
	Hash      catalogue.Hash `json:"definition_hash"`
	Quantity  int32          `json:"quantity"`
}

// Step is a piece of set-up that is done once.
type Step struct {
	Name      string `json:"name"`
	Completed bool   `json:"completed"`
}

// Clone returns a copy that shares nothing with the state.
func (s *State) Clone() *State {
	c := *s
	c.Characters, c.Profile, c.Unlocks = slices.Clone(s.Characters), slices.Clone(s.Profile), slices.Clone(s.Unlocks)
	c.FlagOverrides, c.ValueOverrides = slices.Clone(s.FlagOverrides), slices.Clone(s.ValueOverrides)
	c.Entitlements, c.DismantleRewards = slices.Clone(s.Entitlements), slices.Clone(s.DismantleRewards)
	c.PendingRewards, c.Bootstrap = slices.Clone(s.PendingRewards), slices.Clone(s.Bootstrap)
	for i := range c.Characters {
		character := &c.Characters[i]
		character.Inventory, character.Stacks = slices.Clone(character.Inventory), slices.Clone(character.Stacks)
	}
	return &c
}

// worn returns the equipped items by position, with room for some more.
func (c *Character) worn(room int) []*Item {
	items := make([]*Item, 0, len(c.Equipped)+room)
	for i := range c.Equipped {
		if c.Equipped[i].SOID != 0 {
			items = append(items, &c.Equipped[i])
		}
	}
	return items
}

// Items returns the equipped items by position, and then the inventory.
func (c *Character) Items() []*Item {
	items := c.worn(len(c.Inventory))
	for i := range c.Inventory {
		items = append(items, &c.Inventory[i])
	}
	return items
}

// soids returns every SOID in the account.
func (s *State) soids() []SOID {
	all := []SOID{s.SOID}
	for i := range s.Characters {
		all = append(all, s.Characters[i].SOID)
		for _, item := range s.Characters[i].Items() {
			all = append(all, item.SOID)
		}
	}
	for _, stack := range s.Profile {
		if stack.SOID != 0 {
			all = append(all, stack.SOID)
		}
	}
	return all
}

// CheckSOIDs fails unless they are all distinct, and none is zero.
func (s *State) CheckSOIDs() error {
	all := s.soids()
	slices.Sort(all)
	if all[0] == 0 {
		return errors.New("a SOID is zero")
	}
	for i := 1; i < len(all); i++ {
		if all[i] == all[i-1] {
			return fmt.Errorf("SOID %v stands twice", all[i])
		}
	}
	return nil
}

// EntitlementIDs returns what SignOn sends.
func (s *State) EntitlementIDs() (ids []uint64) {
	for position, e := range s.Entitlements {
		if id, owned := e.ID(position); owned && len(ids) < catalogue.MaxEntitlements {
			ids = append(ids, id)
		}
	}
	return ids
}
