package account

import "airbridge/sunrise/catalogue"

// Abilities holds the entry that is picked for each column.
type Abilities [5]uint8

// The columns of Abilities.
const (
	Movement = iota
	Grenade
	Super
	Melee
	ClassAbility
)

var defaultAbilities = Abilities{4, 7, 10, 11, 2}

// AbilityBuckets returns the ability bucket that sets each column.
func (c Class) AbilityBuckets() [len(Abilities{})]uint8 {
	return [...]uint8{Movement: 3, Grenade: 0, Super: 1, Melee: 2, ClassAbility: [...]uint8{6, 9, 11}[c]}
}

// subclassPosition is where a subclass is equipped.
const subclassPosition = 11

func (a *action) pickAbility(soid SOID, picked int) error {
	c, p, err := a.owned(soid)
	if err != nil {
		return err
	}
	entries := p.Definition.Entries
	if c.Equipped[subclassPosition].SOID != soid || picked >= len(entries) || entries[picked].Source == nil || entries[picked].Group == nil {
		return refuse("item %v is not the equipped subclass, or entry %d cannot be picked", soid, picked)
	}
	group, abilities := *entries[picked].Group, p.Item.Abilities
	// set stores a value in the column of an entry, if it has one.
	set := func(entry int, value func(column int) uint8) {
		for column, bucket := range c.Class.AbilityBuckets() {
			if b := entries[entry].AbilityBucket; b != nil && *b == bucket {
				abilities[column] = value(column)
			}
		}
	}
	from, to := picked, picked+1
	if p.Definition.IsLargeGroup(group) {
		for i, entry := range entries {
			if entry.In(group) {
				set(i, func(column int) uint8 { return defaultAbilities[column] })
			}
		}
		for from > 0 && picked-from < catalogue.SmallGroup-1 && entries[from-1].In(group) {
			from--
		}
		to = p.Definition.Path(from, group)
	}
	for i := from; i < to; i++ {
		set(i, func(int) uint8 { return uint8(i) })
	}
	if abilities == p.Item.Abilities {
		return refuse("entry %d changes nothing", picked)
	}
	p.Item.Abilities, a.Dressed = abilities, true
	return nil
}
