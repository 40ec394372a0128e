package account

import (
	"math"
	"slices"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/ws"
)

// owned finds an item of the selected character.
func (a *action) owned(soid SOID) (*Character, Placed, error) {
	c, err := a.character()
	if err != nil {
		return nil, Placed{}, err
	}
	for _, p := range a.Layout(c) {
		if p.Item != nil && p.SOID == soid && p.Definition != nil {
			return c, p, nil
		}
	}
	return nil, Placed{}, refuse("the character has no item %v that the catalogue knows", soid)
}

func position(items []Item, soid SOID) int {
	return slices.IndexFunc(items, func(i Item) bool { return i.SOID == soid })
}

func (a *action) equip(soid SOID) error {
	c, chosen, err := a.owned(soid)
	if err != nil {
		return err
	}
	if chosen.Equipped || chosen.Definition.Position() < 0 {
		return refuse("item %v is equipped, or has no slot", soid)
	}
	at, slot := position(c.Inventory, soid), &c.Equipped[chosen.Definition.Position()]
	displaced := slot.SOID != 0
	a.restamp(c, func() {
		if *slot, c.Inventory[at] = c.Inventory[at], *slot; !displaced {
			c.Inventory = slices.Delete(c.Inventory, at, at+1)
		}
	})
	if displaced {
		c.Inventory[at].Serial = chosen.Serial
	}
	a.Dressed = true
	return nil
}

func (a *action) unequip(soid SOID) error {
	c, chosen, err := a.owned(soid)
	if err != nil {
		return err
	}
	if !chosen.Equipped {
		return refuse("item %v is not equipped", soid)
	}
	at := slices.IndexFunc(c.Inventory, func(i Item) bool {
		other := a.Catalogue.ByHash(i.Hash)
		return other != nil && other.Bucket == chosen.Definition.Bucket
	})
	if at < 0 {
		at = len(c.Inventory)
	}
	a.restamp(c, func() {
		c.Inventory = slices.Insert(c.Inventory, at, *chosen.Item)
		*chosen.Item = Item{}
	})
	a.Dressed = true
	return nil
}

func (a *action) setFlags(r *ws.SetFlags) error {
	_, p, err := a.owned(r.Item)
	if err != nil {
		return err
	}
	if p.Definition.Index != catalogue.Index(r.Definition) || p.Item.Flags == uint8(r.Flags) {
		return refuse("item %v has another definition, or those flags", r.Item)
	}
	p.Item.Flags = uint8(r.Flags)
	return nil
}

func (a *action) dismantle(soid SOID) error {
	c, p, err := a.owned(soid)
	if err != nil {
		return err
	}
	if p.Equipped || p.Item.Flags&Locked != 0 {
		return refuse("item %v is equipped or locked", soid)
	}
	payout, at := a.payout(p), position(c.Inventory, soid)
	a.restamp(c, func() { c.Inventory = slices.Delete(c.Inventory, at, at+1) })
	for _, amount := range payout {
		_ = a.credit(a.Catalogue.Item(amount.Item), amount.Quantity) // A payout with no room is dropped.
	}
	return nil
}

func (a *action) payout(p Placed) (sums []catalogue.Amount) {
	if p.Definition.GearClass() == 0 {
		return nil
	}
	var masterwork uint8 = 2
	if plugs := p.Item.Plugged(a.Catalogue); slices.ContainsFunc(plugs[:], func(plug *catalogue.Item) bool { return plug != nil && plug.Masterwork }) {
		masterwork = 1
	}
	matches := func(mask, bit int64) bool { return mask == 0 || mask&bit != 0 }
	for _, r := range a.DismantleRewards {
		material := a.Catalogue.ByHash(r.Hash)
		if material == nil || material.Bucket.Array != catalogue.InProfile || r.Masterwork != 0 && r.Masterwork != masterwork ||
			!matches(r.TierMask, 1<<p.Definition.Tier) || !matches(r.ClassMask, p.Definition.GearClass()) {
			continue
		}
		i := slices.IndexFunc(sums, func(sum catalogue.Amount) bool { return sum.Item == material.Index })
		if i < 0 {
			i, sums = len(sums), append(sums, catalogue.Amount{Item: material.Index})
		}
		sums[i].Quantity = addUpTo(sums[i].Quantity, r.Quantity, math.MaxInt32)
	}
	return sums
}

func addUpTo(a, b, limit int32) int32 {
	return int32(max(math.MinInt32, min(int64(a)+int64(b), int64(limit))))
}
