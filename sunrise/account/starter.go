package account

import (
	"fmt"
	"math"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
)

// DefaultSOID is an account's until a client names another.
const DefaultSOID SOID = 0x1000000000000000

// New returns a new account: a Hunter, a Titan and a Warlock of level 50, with the catalogue's starter rows.
func New(c *catalogue.Catalogue) (*State, error) {
	starter := c.Starter
	a := action{Account: Account{Catalogue: c, State: &State{
		SOID: DefaultSOID, Settings: settings.Defaults(), Bootstrap: []Step{{"starter", true}},
		FlagOverrides: starter.FlagOverrides, ValueOverrides: starter.ValueOverrides, Entitlements: starter.Entitlements,
	}}}
	for slot, class := range [MaxCharacters]Class{Hunter, Titan, Warlock} {
		a.Characters = append(a.Characters, Character{Sheet: Sheet{
			SOID: DefaultSOID + 1 + SOID(slot), Class: class, Level: 50, PreviewAvailable: true, Title: NoTitle, SubclassMask: math.MaxUint64,
		}})
	}
	for _, r := range starter.DismantleRewards {
		a.DismantleRewards = append(a.DismantleRewards, DismantleReward{c.Item(r.Item).Hash, r.Quantity, int64(r.TierMask), int64(r.ClassMask), r.Masterwork})
	}
	if err := a.furnish(starter); err != nil {
		return nil, fmt.Errorf("%w: starter: %w", catalogue.ErrBadFile, err)
	}
	return a.Clone(), nil
}

func (a *action) furnish(starter catalogue.Starter) error {
	for slot := range a.Characters {
		a.Session = Session{Picked: true, Slot: slot}
		before := Account{a.Clone(), a.Session, a.Catalogue}
		if err := a.dress(starter); err != nil {
			return err
		}
		if err := a.fits(before); err != nil {
			return err
		}
		for _, u := range starter.Unlocks {
			place := Place{WholeAccount, u.Bank, u.Lane, u.Slot}
			if u.Bank.PerCharacter() {
				place.Character = int8(slot)
			}
			a.Unlocks.Set(place, u.Value)
		}
	}
	for _, amount := range starter.Profile {
		item := a.Catalogue.Item(amount.Item)
		if amount.Quantity > item.MaxStack {
			return fmt.Errorf("a stack of item %d holds only %d", amount.Item, item.MaxStack)
		}
		if err := a.credit(item, amount.Quantity); err != nil {
			return err
		}
	}
	return nil
}

func (a *action) dress(starter catalogue.Starter) (err error) {
	c := a.Selected()
	for _, index := range starter.Equipped {
		item := a.Catalogue.Item(index)
		if item.Position() < 0 || c.Equipped[item.Position()].SOID != 0 {
			return fmt.Errorf("item %d has no slot, or shares it with another", index)
		}
		if c.Equipped[item.Position()], err = a.newItem(c, item, 0); err != nil {
			return err
		}
	}
	for _, index := range starter.Inventory {
		if err := a.grant(a.Catalogue.Item(index), 1); err != nil {
			return err
		}
	}
	for _, item := range c.Items() {
		item.Seen = true
		if a.Catalogue.ByHash(item.Hash).GearClass() != 0 {
			item.Level = starter.ItemLevel
		}
	}
	return nil
}
