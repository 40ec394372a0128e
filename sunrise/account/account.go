package account

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// Session is what is lost when the server exits.
type Session struct {
	// Picked says that Slot holds the selected character. Before a pick it is 0.
	Picked bool
	Slot   int
	// Changing says that the player has gone back to choose a character.
	Changing bool
	// SignIn is in Unix seconds.
	SignIn int64
}

// Account is what the rules and the images work on.
type Account struct {
	*State
	Session
	Catalogue *catalogue.Catalogue
}

// Selected returns the selected character, or nil.
func (a Account) Selected() *Character {
	if !a.Picked || a.Slot >= len(a.Characters) {
		return nil
	}
	return &a.Characters[a.Slot]
}

// ErrRefused is an action that the rules do not allow.
var ErrRefused = errors.New("refused")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Effect is what a link needs to know of an action beyond its result.
type Effect struct {
	// OnCharacter and InProfile are the serials of the rows that gained something.
	OnCharacter, InProfile []int32
	// Dressed says that an equipped item or the title changed.
	Dressed bool
}

// action is an account that is being changed, and that is thrown away on a refusal.
type action struct {
	Account
	Effect
}

// Apply returns the account as a request leaves it, and does not change the one that it is called on.
// A request that has no action on the account leaves it as it is.
func (a Account) Apply(request ws.Request) (Account, Effect, error) {
	act := action{Account: a}
	act.State = a.Clone()
	err := act.run(request)
	if err == nil {
		err = act.fits(a)
	}
	if err != nil {
		return a, Effect{}, err
	}
	act.grantPending()
	return act.Account, act.Effect, nil
}

func (a *action) run(request ws.Request) error {
	switch r := request.(type) {
	case *ws.Bootstrap:
		return a.adopt(r.Account)
	case *ws.Pick:
		return a.pick(r.Character)
	case *ws.SaveSettings:
		return a.saveSettings(r)
	case *ws.WriteBack:
		if c := a.Selected(); c != nil {
			markSeen(a.Layout(c), r.NewRows)
		}
	case *ws.Equip:
		return a.equip(r.Item)
	case *ws.Unequip:
		return a.unequip(r.Item)
	case *ws.SetFlags:
		return a.setFlags(r)
	case *ws.Dismantle:
		return a.dismantle(r.Item)
	case *ws.InsertPlug:
		return a.insertPlug(r.Item, int(r.Lane), catalogue.Index(r.Plug), false)
	case *ws.ApplyPlug:
		return a.insertPlug(r.Item, int(r.Lane), catalogue.Index(r.Plug), true)
	case *ws.PickAbility:
		return a.pickAbility(r.Item, int(r.Entry))
	case *ws.Acquire:
		return a.acquire(catalogue.Index(r.Collectible))
	case *ws.Buy:
		return a.buy(catalogue.Index(r.Vendor), int(r.Sale), 0)
	case *ws.TakeQuest:
		return a.buy(catalogue.Index(r.Vendor), int(r.Sale), int(r.Slot))
	case *ws.ClaimRecord:
		return a.claimRecord(catalogue.Index(r.Record))
	case *ws.EquipTitle:
		return a.equipTitle(catalogue.Index(r.Record))
	case *ws.ClaimReward:
		return a.claimReward(int(r.Progression), int(r.Reward))
	}
	return nil
}

// fits refuses an action that has overfilled the selected character or the profile, or used up a run of serials.
func (a *action) fits(before Account) error {
	if n := a.ProfileLayout().homeless(); n > 0 && n > before.ProfileLayout().homeless() || len(a.Profile) > catalogue.ProfileRows {
		return refuse("the profile has no room")
	}
	if slices.ContainsFunc(a.Profile, func(s Stack) bool { return s.Serial < 0 }) {
		return refuse("the profile's serials are used up")
	}
	if c := a.Selected(); c != nil {
		old := &before.Characters[a.Slot]
		if n := a.Layout(c).homeless(); n > 0 && n > before.Layout(old).homeless() || len(c.Inventory) > MaxInventory || len(c.Stacks) > MaxStacks {
			return refuse("the character has no room")
		}
		if c.NextSerial > max(math.MaxInt32, old.NextSerial) {
			return refuse("the character's serials are used up")
		}
	}
	return nil
}

func (a *action) character() (*Character, error) {
	if c := a.Selected(); c != nil {
		return c, nil
	}
	return nil, refuse("no character is selected")
}

func (a *action) adopt(soid SOID) error {
	if soid == 0 || soid == a.SOID {
		return nil
	}
	a.SOID = soid
	for i := range a.Characters {
		a.Characters[i].SOID = soid + 1 + SOID(i)
	}
	if err := a.CheckSOIDs(); err != nil {
		return refuse("%v", err)
	}
	return nil
}

func (a *action) pick(soid SOID) error {
	slot := slices.IndexFunc(a.Characters, func(c Character) bool { return c.SOID == soid })
	if slot < 0 {
		return refuse("there is no character %v", soid)
	}
	a.Picked, a.Slot, a.Changing = true, slot, false
	return nil
}

func (a *action) saveSettings(r *ws.SaveSettings) (err error) {
	if a.Settings, err = a.Settings.Merge(r.Values, r.Bindings); err != nil {
		return refuse("%v", err)
	}
	a.ProfileSetupDone = a.ProfileSetupDone || r.Values[settings.SetupDone] == 1
	markSeen(a.ProfileLayout(), r.NewRows)
	return nil
}

func markSeen(layout Layout, unseen ws.NewRows) {
	for _, p := range layout {
		if unseen != nil && p.seen != nil && p.Row != NoRow {
			*p.seen = !slices.Contains(unseen, p.Row)
		}
	}
}
