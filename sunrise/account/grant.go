package account

import (
	"math"
	"slices"

	"airbridge/sunrise/catalogue"
)

// The first SOIDs of items, and of the profile's plug sources.
const (
	firstItemSOID  SOID = 0x4000000000000001
	FirstStackSOID SOID = 0x5000000000000001
)

// freeSOID returns the first from a SOID that nothing in the account has, or 0 if they run out.
func (s *State) freeSOID(from SOID) SOID {
	all := s.soids()
	slices.Sort(all)
	for _, taken := range all {
		if taken == from {
			from++
		}
	}
	return from
}

func (s *State) topProfileSerial() (top int32) {
	for _, stack := range s.Profile {
		top = max(top, stack.Serial)
	}
	return top
}

// drain takes an amount from the profile's stacks in order, and removes those that it empties.
func (a *action) drain(amount catalogue.Amount) error {
	hash, owed := a.Catalogue.Item(amount.Item).Hash, amount.Quantity
	for i := range a.Profile {
		if stack := &a.Profile[i]; stack.Hash == hash {
			taken := min(owed, stack.Quantity)
			stack.Quantity, owed = stack.Quantity-taken, owed-taken
		}
	}
	if owed > 0 {
		return refuse("the profile lacks %d of item %d", owed, amount.Item)
	}
	a.Profile = slices.DeleteFunc(a.Profile, func(s Stack) bool { return s.Quantity == 0 })
	return nil
}

// charge drains a cost, and gives a new serial to each position whose content that changes.
func (a *action) charge(cost []catalogue.Amount) error {
	before, serial := slices.Clone(a.Profile), a.topProfileSerial()
	for _, amount := range cost {
		if err := a.drain(amount); err != nil {
			return err
		}
	}
	for i := range a.Profile {
		if a.Profile[i] != before[i] {
			serial++
			a.Profile[i].Serial = serial
		}
	}
	return nil
}

// stackOnto adds to the first stack of an item that is not full, or to a new one. What passes the stack's limit is lost.
func stackOnto(stacks *[]Stack, item *catalogue.Item, quantity, serial int32) *Stack {
	i := slices.IndexFunc(*stacks, func(s Stack) bool { return s.Hash == item.Hash && s.Quantity < item.MaxStack })
	if i < 0 {
		i, *stacks = len(*stacks), append(*stacks, Stack{Hash: item.Hash})
	}
	stack := &(*stacks)[i]
	stack.Quantity, stack.Serial = addUpTo(stack.Quantity, quantity, item.MaxStack), serial
	return stack
}

// credit adds to the profile, or refuses and leaves it as it was.
func (a *action) credit(item *catalogue.Item, quantity int32) error {
	count := len(a.Profile)
	stack := stackOnto(&a.Profile, item, quantity, a.topProfileSerial()+1)
	if len(a.Profile) > count {
		if count == catalogue.ProfileRows || a.ProfileLayout()[count].Row == NoRow {
			a.Profile = a.Profile[:count]
			return refuse("the profile has no room for item %d", item.Index)
		}
		if item.PlugSource {
			stack.SOID = a.freeSOID(FirstStackSOID)
		}
	}
	a.InProfile = append(a.InProfile, stack.Serial)
	return nil
}

// grant gives an item to the profile or to the selected character, as its bucket says.
func (a *action) grant(item *catalogue.Item, quantity int32) error {
	if item.Bucket.Array == catalogue.InProfile {
		return a.credit(item, quantity)
	}
	c, err := a.character()
	if err != nil {
		return err
	}
	if !item.Instanced {
		a.OnCharacter = append(a.OnCharacter, stackOnto(&c.Stacks, item, quantity, c.nextSerial()).Serial)
		return nil
	}
	var level int32
	for _, held := range c.Items() {
		level = max(level, held.Level)
	}
	for range quantity {
		made, err := a.newItem(c, item, level)
		if err != nil {
			return err
		}
		if len(c.Inventory) == MaxInventory {
			return refuse("the inventory is full")
		}
		c.Inventory, a.OnCharacter = append(c.Inventory, made), append(a.OnCharacter, made.Serial)
	}
	return nil
}

func (a *action) newItem(c *Character, item *catalogue.Item, level int32) (Item, error) {
	top := firstItemSOID - 1
	for i := range a.Characters {
		for _, held := range a.Characters[i].Items() {
			top = max(top, held.SOID)
		}
	}
	soid := a.freeSOID(top + 1)
	if top == math.MaxUint64 || soid == 0 {
		return Item{}, refuse("the account's item SOIDs are used up")
	}
	return Item{SOID: soid, Hash: item.Hash, Level: level, Quantity: 1, Serial: c.nextSerial(), Abilities: defaultAbilities}, nil
}

// grantPending gives the selected character its pending rewards, oldest first, until one does not fit.
// One that the catalogue lacks is kept.
func (a *action) grantPending() {
	for a.Selected() != nil {
		i := slices.IndexFunc(a.PendingRewards, func(r PendingReward) bool {
			return r.Character == a.Slot && a.Catalogue.ByHash(r.Hash) != nil
		})
		if i < 0 {
			return
		}
		trial, reward := *a, a.PendingRewards[i]
		trial.State = a.Clone()
		trial.PendingRewards = slices.Delete(trial.PendingRewards, i, i+1)
		if trial.grant(a.Catalogue.ByHash(reward.Hash), reward.Quantity) != nil || trial.fits(a.Account) != nil {
			return
		}
		*a = trial
	}
}
