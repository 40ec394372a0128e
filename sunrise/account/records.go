package account

import (
	"math"

	"airbridge/sunrise/catalogue"
)

func (a *action) claimed(flag uint16) bool {
	return a.Unlocks.Get(accountPlace(catalogue.AccountFlags, flag)) == FlagSet
}

// claim sets one of the account's flags, and grants what goes with it.
func (a *action) claim(flag uint16, rewards ...catalogue.Amount) error {
	a.Unlocks.Set(accountPlace(catalogue.AccountFlags, flag), FlagSet)
	for _, reward := range rewards {
		if err := a.grant(a.Catalogue.Item(reward.Item), reward.Quantity); err != nil {
			return err
		}
	}
	return nil
}

func (a *action) claimRecord(index catalogue.Index) error {
	record := a.Catalogue.Record(index)
	if record == nil || a.claimed(record.Flag) {
		return refuse("record %d is unknown, or claimed", index)
	}
	value := func(slot uint16) Place { return accountPlace(catalogue.AccountValues, slot) }
	add := func(slot uint16, more int32) {
		a.Unlocks.Set(value(slot), addUpTo(a.Unlocks.Get(value(slot)), more, math.MaxInt32))
	}
	if len(record.Steps) > 0 {
		step := int(a.Unlocks.Get(value(record.ClaimsSlot)))
		if step < 0 || step >= len(record.Steps) || a.Unlocks.Get(value(record.ProgressSlot)) < record.Steps[step].Progress {
			return refuse("record %d has not reached its next step", index)
		}
		add(record.ClaimsSlot, 1)
		if add(a.Catalogue.ScoreSlot, record.Steps[step].Score); step < len(record.Steps)-1 {
			return nil
		}
	}
	for _, objective := range record.Objectives {
		a.Unlocks.Set(value(objective.Slot), max(objective.Goal, a.Unlocks.Get(value(objective.Slot))))
	}
	add(a.Catalogue.ScoreSlot, record.Score)
	return a.claim(record.Flag, record.Rewards...)
}

func (a *action) equipTitle(index catalogue.Index) error {
	c, err := a.character()
	if err != nil {
		return err
	}
	if record := a.Catalogue.Record(index); index != -1 && (record == nil || !record.Title || !a.claimed(record.Flag)) {
		return refuse("record %d is not a title that has been claimed", index)
	}
	c.Title, a.Dressed = uint16(index), c.Title != uint16(index)
	return nil
}

func (a *action) claimReward(progression, row int) error {
	pass := a.Catalogue.Pass
	if pass == nil || int(pass.Progression) != progression || row >= len(pass.Rewards) {
		return refuse("progression %d has no reward %d", progression, row)
	}
	xp, reward := a.Unlocks.Get(accountPlace(catalogue.AccountProgress, uint16(pass.Progression))), pass.Rewards[row]
	if rank := addUpTo(1, max(xp, 0)/pass.XPPerRank, pass.TopRank); rank < reward.Rank || a.claimed(reward.Flag) {
		return refuse("reward %d is claimed, or above rank %d", row, rank)
	}
	return a.claim(reward.Flag, catalogue.Amount{Item: reward.Item, Quantity: reward.Quantity})
}
