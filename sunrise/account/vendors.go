package account

import (
	"slices"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/ws"
)

func (a *action) acquire(index catalogue.Index) error {
	collectible := a.Catalogue.Collectible(index)
	if collectible == nil {
		return refuse("there is no collectible %d", index)
	}
	return a.purchase(a.Catalogue.Item(collectible.Item), collectible.Cost)
}

func (a *action) purchase(item *catalogue.Item, cost []catalogue.Amount) error {
	if _, err := a.character(); err != nil {
		return err
	}
	if err := a.charge(cost); err != nil {
		return err
	}
	return a.grant(item, 1)
}

// buy takes a row of a vendor's sales or, if that is -1, one of its interactions.
func (a *action) buy(index catalogue.Index, sale, interaction int) error {
	c, err := a.character()
	if err != nil {
		return err
	}
	if artifact := a.Catalogue.Artifact; artifact != nil && artifact.Vendor == index && sale >= 0 && sale < len(artifact.Rows) {
		return a.buyArtifact(artifact, artifact.Rows[sale])
	}
	vendor := a.Catalogue.Vendor(index)
	if vendor == nil {
		return refuse("there is no vendor %d with a row %d", index, sale)
	}
	list, row := vendor.Sales, sale
	if sale < 0 {
		list, row = vendor.Interactions, interaction
	}
	if row >= len(list) {
		return refuse("vendor %d has no row %d", index, row)
	}
	item := a.Catalogue.Item(list[row])
	if item.IsQuest() && slices.ContainsFunc(a.Layout(c), func(p Placed) bool { return p.Hash == item.Hash }) {
		return refuse("quest %d is already held", item.Index)
	}
	return a.purchase(item, item.Cost)
}

func (a *action) buyArtifact(artifact *catalogue.Artifact, row catalogue.ArtifactRow) error {
	place := func(row catalogue.ArtifactRow) Place {
		return Place{Character: int8(a.Slot), Bank: catalogue.CharacterFlags, Slot: int32(row.Flag)}
	}
	owned := slices.DeleteFunc(slices.Clone(artifact.Rows), func(r catalogue.ArtifactRow) bool { return r.Reset || a.Unlocks.Get(place(r)) != FlagSet })
	xp := a.Unlocks.Get(accountPlace(catalogue.AccountProgress, uint16(artifact.Progression)))
	used, earned := int32(len(owned)), stepsReached(artifact.PointsAt, xp)
	switch {
	case row.Reset && used > 0:
		for _, r := range owned {
			a.Unlocks.Set(place(r), 0)
		}
		used = 0
	case row.Reset, a.Unlocks.Get(place(row)) == FlagSet, used >= earned, used < row.Threshold:
		return refuse("with %d of %d points used, the artifact's row is not on offer", used, earned)
	default:
		a.Unlocks.Set(place(row), FlagSet)
		used++
	}
	for _, o := range []ws.Override{
		{Slot: artifact.PowerSlot, Value: stepsReached(artifact.PowerAt, xp)}, {Slot: artifact.UsedSlot, Value: used}, {Slot: artifact.EarnedSlot, Value: earned},
	} {
		if i := slices.IndexFunc(a.ValueOverrides, func(old ws.Override) bool { return old.Slot == o.Slot }); i >= 0 {
			a.ValueOverrides[i] = o
		} else if a.ValueOverrides = append(a.ValueOverrides, o); len(a.ValueOverrides) > ws.MaxOverrides {
			return refuse("the value overrides are full")
		}
	}
	return a.charge(row.Cost)
}

func stepsReached(ladder []int32, xp int32) (steps int32) {
	for _, step := range ladder {
		if xp >= step {
			steps++
		}
	}
	return steps
}
