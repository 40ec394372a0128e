package objects

import (
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
)

// instance is all that the image of an item, or of a plug source in the profile, depends on.
type instance struct {
	// Item has zeros for what only the item's row shows.
	account.Item
	ownerClass account.Class
	ownerMask  account.SOID
}

func instanceOf(owner *account.Sheet, p *account.Placed) instance {
	item := account.Item{SOID: p.SOID, Hash: p.Hash}
	if p.Item != nil {
		item.Level, item.OwnPlugs, item.Plugs, item.Abilities = p.Item.Level, p.Item.OwnPlugs, p.Item.Plugs, p.Item.Abilities
	}
	return instance{item, owner.Class, owner.SubclassMask}
}

func (n instance) image(c *catalogue.Catalogue) []byte {
	m, definition := newImage(ItemID, n.SOID), c.ByHash(n.Hash)
	m.i32(8, n.Level)
	m.index(16, definition)
	for lane, plug := range n.Plugged(c) {
		m.index(20+12*lane, plug)
	}
	if len(definition.Sockets) > 0 {
		m.none(164, 8)
	}
	m.none(180, 4)
	m.none(196, 2)
	m.none(200, 3*12)
	m.u16(236, uint16(definition.EntryList))
	for _, at := range []int{284, 300, 380} {
		m.none(at, 2)
	}
	m.noHash(288, 2)
	for i := range 6 {
		m.none(308+12*i, 8)
	}
	if len(definition.Entries) > 0 {
		n.subclass(m[200:], m[247:], definition)
	}
	return m
}

// The states of a subclass's entry.
const (
	entryLocked   = 16
	entryAcquired = 17
	entryActive   = 18
	// An entry of kindInnate is active without a pick.
	kindInnate = 34
)

func (n instance) subclass(selectors, states image, item *catalogue.Item) {
	for i, entry := range item.Entries {
		switch {
		case entry.Source != nil && n.ownerMask>>i&1 != 0:
			states[i] = entryAcquired
		case entry.Source != nil:
			states[i] = entryLocked
		case entry.Kind == kindInnate:
			states[i] = entryActive
		}
	}
	type pick struct{ entry, bucket uint8 }
	column := func(i int) pick { return pick{n.Abilities[i], n.ownerClass.AbilityBuckets()[i]} }
	var decided [256]bool
	for _, p := range []pick{column(account.Grenade), column(account.Super), column(account.Melee), column(account.Movement), {1, 4}, column(account.ClassAbility)} {
		if int(p.entry) >= len(item.Entries) {
			continue
		}
		copy(selectors[3*p.bucket:], []byte{p.entry, 0, 0})
		picked := item.Entries[p.entry]
		if picked.Source == nil || picked.Group == nil || decided[*picked.Group] {
			continue
		}
		group, pathEnd := *picked.Group, 0
		decided[group] = true
		if item.IsLargeGroup(group) {
			pathEnd = item.Path(int(p.entry), group)
		}
		for i, entry := range item.Entries {
			if entry.In(group) && entry.Source != nil && *entry.Source == *picked.Source || i > int(p.entry) && i < pathEnd {
				states[i] = entryActive
			}
		}
	}
}
