package objects

import (
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
)

// Item returns the image of a character's item or, with no character, of a plug source in the profile.
func Item(a account.Account, c *account.Character, p account.Placed) []byte {
	m := newImage(ItemID, p.SOID)
	m.index(16, p.Definition)
	for lane, plug := range a.Plugs(p) {
		m.index(20+12*lane, plug)
	}
	if len(p.Definition.Sockets) > 0 {
		m.none(164, 8)
	}
	m.none(180, 4)
	m.none(196, 2)
	m.none(200, 3*12)
	m.u16(236, uint16(p.Definition.EntryList))
	for _, at := range []int{284, 300, 380} {
		m.none(at, 2)
	}
	m.noHash(288, 2)
	for i := range 6 {
		m.none(308+12*i, 8)
	}
	if p.Item != nil {
		m.i32(8, p.Item.Level)
		if len(p.Definition.Entries) > 0 {
			subclass(m[200:], m[247:], c, p.Definition, p.Item.Abilities)
		}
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

func subclass(selectors, states image, c *account.Character, item *catalogue.Item, abilities account.Abilities) {
	for i, entry := range item.Entries {
		switch {
		case entry.Source != nil && c.SubclassMask>>i&1 != 0:
			states[i] = entryAcquired
		case entry.Source != nil:
			states[i] = entryLocked
		case entry.Kind == kindInnate:
			states[i] = entryActive
		}
	}
	type pick struct{ entry, bucket uint8 }
	column := func(i int) pick { return pick{abilities[i], c.Class.AbilityBuckets()[i]} }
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
