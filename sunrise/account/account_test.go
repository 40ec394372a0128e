package account_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// The built-in catalogue's materials.
const acorn, twine, dye = 1, 2, 3

// player has a new account, with the Hunter picked.
type player struct {
	*testing.T
	account.Account
}

func newPlayer(t *testing.T) *player {
	return (&player{t, fixture.New(t)}).does(&ws.Pick{Character: fixture.Hunter})
}

func (p *player) does(requests ...ws.Request) *player {
	p.Helper()
	for _, r := range requests {
		var err error
		if p.Account, _, err = p.Apply(r); err != nil {
			p.Fatalf("%T%+v: %v", r, r, err)
		}
	}
	return p
}

func (p *player) cannot(requests ...ws.Request) *player {
	p.Helper()
	for _, r := range requests {
		if _, _, err := p.Apply(r); !errors.Is(err, account.ErrRefused) {
			p.Errorf("%T%+v: %v", r, r, err)
		}
	}
	return p
}

// has counts an item in the profile and on the selected character.
func (p *player) has(item catalogue.Index, want int32) *player {
	p.Helper()
	var got int32
	for _, held := range append(p.ProfileLayout(), p.Layout(p.Selected())...) {
		if held.Definition != nil && held.Definition.Index == item {
			got += held.Quantity
		}
	}
	if got != want {
		p.Errorf("%d of item %d, not %d", got, item, want)
	}
	return p
}

func (p *player) unlocked(character int8, bank catalogue.Bank, slot, want int32) *player {
	p.Helper()
	if got := p.Unlocks.Get(account.Place{Character: character, Bank: bank, Slot: slot}); got != want {
		p.Errorf("bank %d has %d at %d, not %d", bank, got, slot, want)
	}
	return p
}

func TestANewAccount(t *testing.T) {
	s, err := account.New(new(catalogue.Catalogue))
	fixture.Check(t, err)
	for i, class := range []account.Class{account.Hunter, account.Titan, account.Warlock} {
		if c := s.Characters[i]; c.Class != class || c.Level != 50 || c.SOID != s.SOID+1+ws.SOID(i) || len(c.Items()) != 0 {
			t.Errorf("%+v", c.Sheet)
		}
	}
	(&player{t, fixture.New(t)}).cannot(&ws.Equip{Item: fixture.Bow}, &ws.Acquire{Collectible: 2}, &ws.Buy{Sale: 2}, &ws.EquipTitle{Record: -1})
}

func TestAdoption(t *testing.T) {
	p := newPlayer(t).does(&ws.Bootstrap{Account: 0xF000000000000000}, &ws.Bootstrap{})
	if p.SOID != 0xF000000000000000 || p.Selected().SOID != p.SOID+1 || p.Characters[2].SOID != p.SOID+3 {
		t.Error(p.SOID, p.Characters[2].SOID)
	}
	p.cannot(&ws.Bootstrap{Account: math.MaxUint64 - 2}, &ws.Bootstrap{Account: fixture.Sling - 3})
	next := fixture.Sling + 18
	if p.does(&ws.Bootstrap{Account: next}, &ws.Acquire{Collectible: 3}); p.Selected().Inventory[2].SOID != next+4 {
		t.Error("a new item has SOID", p.Selected().Inventory[2].SOID)
	}
}

func TestEquipAndUnequip(t *testing.T) {
	p := newPlayer(t).does(&ws.Equip{Item: fixture.Bow}).cannot(&ws.Equip{Item: fixture.Bow}, &ws.Unequip{Item: fixture.Sling}, &ws.Equip{Item: fixture.Bow + 6})
	if c := p.Selected(); c.Equipped[0].SOID != fixture.Bow || c.Equipped[0].Serial != 6 || c.Inventory[0].SOID != fixture.Sling || c.Inventory[0].Serial != 4 {
		t.Errorf("%+v, %+v", c.Equipped[0], c.Inventory[0])
	}
	if c := p.does(&ws.Unequip{Item: fixture.Hat}).Selected(); c.Equipped[3].SOID != 0 || c.Inventory[1].SOID != fixture.Hat || c.Inventory[2].SOID != fixture.Helmet {
		t.Errorf("%+v", c.Inventory)
	}
	p.Selected().NextSerial = math.MaxInt32
	p.cannot(&ws.Equip{Item: fixture.Hat})
	(&player{t, fixture.Full(t)}).does(&ws.Pick{Character: fixture.Hunter}, &ws.Equip{Item: fixture.Bow}).cannot(&ws.Unequip{Item: fixture.Hat}, &ws.Acquire{Collectible: 3})
}

func TestDismantling(t *testing.T) {
	newPlayer(t).does(&ws.SetFlags{Item: fixture.Bow, Definition: 21, Flags: account.Locked}).cannot(&ws.Dismantle{Item: fixture.Bow}, &ws.Dismantle{Item: fixture.Sling}).
		does(&ws.Dismantle{Item: fixture.Helmet}).has(acorn, 1025).has(twine, 22).
		does(&ws.Unequip{Item: fixture.Badge}, &ws.Dismantle{Item: fixture.Badge}).has(acorn, 1025). // An emblem pays nothing.
		does(&ws.InsertPlug{Item: fixture.Sling, Plug: 13}).has(twine, 17).
		does(&ws.Unequip{Item: fixture.Sling}, &ws.Dismantle{Item: fixture.Sling}).has(twine, 22) // Tier 2, but masterworked.
}

func TestAFullProfile(t *testing.T) {
	p := newPlayer(t)
	p.Profile = slices.Repeat([]account.Stack{{Hash: 1001, Quantity: 500}}, 10)
	p.does(&ws.Dismantle{Item: fixture.Helmet}).has(acorn, 5025).has(twine, 0) // The payout that has no row is dropped.
	p.Profile[9].Serial = math.MaxInt32
	p.cannot(&ws.Dismantle{Item: fixture.Bow})
}

func TestPlugs(t *testing.T) {
	p := newPlayer(t).cannot(&ws.InsertPlug{Item: fixture.Sling, Plug: dye}, &ws.InsertPlug{Item: fixture.Sling, Plug: 11}, &ws.InsertPlug{Item: fixture.Sling, Lane: 12, Plug: 12}).
		does(&ws.ApplyPlug{Item: fixture.Sling, Plug: dye}, &ws.InsertPlug{Item: fixture.Hat, Plug: dye}).has(dye, 0).cannot(&ws.InsertPlug{Item: fixture.Bow, Lane: 1, Plug: dye})
	if sling := p.Selected().Equipped[0]; !sling.OwnPlugs || sling.PlugCount != 2 || sling.Plugs != [12]catalogue.Hash{1011, 1003} || len(p.Profile) != 2 {
		t.Errorf("%+v, %+v", sling, p.Profile)
	}
	if p.does(&ws.PickAbility{Item: fixture.Subclass, Entry: 9}).cannot(&ws.PickAbility{Item: fixture.Subclass, Entry: 9}, &ws.PickAbility{Item: fixture.Subclass, Entry: 10}); p.Selected().Equipped[11].Abilities[account.Grenade] != 9 {
		t.Error(p.Selected().Equipped[11])
	}
}

func TestVendors(t *testing.T) {
	p := newPlayer(t).cannot(&ws.Buy{Vendor: 2}, &ws.Buy{Sale: 5}, &ws.TakeQuest{Slot: 1, Sale: -1}, &ws.TakeQuest{Vendor: 1, Sale: -1}).
		does(&ws.Buy{Sale: 0}).has(21, 2).has(acorn, 900). // A collectible names the bow.
		does(&ws.Buy{Sale: 1}, &ws.Buy{Sale: 3}, &ws.Buy{Sale: 3}).has(22, 1).has(4, 2).has(acorn, 900).
		does(&ws.TakeQuest{Sale: 4}, &ws.TakeQuest{Sale: -1}).has(5, 1).has(6, 1).cannot(&ws.Buy{Sale: 4}, &ws.TakeQuest{Sale: -1})
	if c := p.Selected(); len(c.Stacks) != 1 || c.Inventory[2].Level != 80 || c.Inventory[2].Seen {
		t.Errorf("%+v, %+v", c.Stacks, c.Inventory[2])
	}
	p.does(slices.Repeat([]ws.Request{&ws.Buy{Sale: 1}}, 9)...).cannot(&ws.Buy{Sale: 1})
}

func TestArtifact(t *testing.T) {
	row := func(n int16) ws.Request { return &ws.Buy{Vendor: 1, Sale: n} }
	p := newPlayer(t).cannot(row(1), row(3), row(4)).does(row(0)).cannot(row(0)).does(row(1)).cannot(row(2)).unlocked(0, catalogue.CharacterFlags, 2, 2)
	if want := []ws.Override{{Slot: 1, Value: 1}, {Slot: 2, Value: 2}, {Slot: 3, Value: 2}}; !slices.Equal(p.ValueOverrides, want) {
		t.Error(p.ValueOverrides)
	}
	if p.does(row(3)).has(acorn, 975).unlocked(0, catalogue.CharacterFlags, 2, 0); p.ValueOverrides[1].Value != 0 {
		t.Error(p.ValueOverrides)
	}
}

func TestRecordsTitlesAndThePass(t *testing.T) {
	claim := func(n int16) ws.Request { return &ws.ClaimRecord{Record: n} }
	const flags, values, score = catalogue.AccountFlags, catalogue.AccountValues, 1
	p := newPlayer(t).does(claim(0)).cannot(claim(0), claim(3), &ws.EquipTitle{Record: 0}, &ws.EquipTitle{Record: 1}).
		has(acorn, 1200).has(22, 1).unlocked(-1, flags, 1, 2).unlocked(-1, values, 2, 5).unlocked(-1, values, score, 10).
		does(claim(2)).unlocked(-1, flags, 3, 0).unlocked(-1, values, score, 15).has(twine, 20).
		does(claim(2)).unlocked(-1, flags, 3, 2).unlocked(-1, values, score, 30).has(twine, 30).cannot(claim(2)).
		does(claim(1), &ws.EquipTitle{Record: 1})
	if p.Selected().Title != 1 || p.does(&ws.EquipTitle{Record: -1}).Selected().Title != 65535 {
		t.Error(p.Selected().Title)
	}
	reward := func(n int16) ws.Request { return &ws.ClaimReward{Progression: 1, Reward: n} }
	p.cannot(&ws.ClaimReward{}, reward(2), reward(3)).does(reward(0), reward(1)).cannot(reward(0)).has(acorn, 1700).has(31, 2)

	p = newPlayer(t).does(slices.Repeat([]ws.Request{&ws.Buy{Sale: 1}}, 10)...).cannot(claim(0))
	p.Unlocks.Set(account.Place{Character: -1, Bank: values, Slot: 3}, 9)
	p.does(claim(2)).cannot(claim(2))
}

func TestWriteBacks(t *testing.T) {
	p := newPlayer(t).does(&ws.WriteBack{NewRows: ws.NewRows{1}}, &ws.WriteBack{},
		&ws.SaveSettings{NewRows: ws.NewRows{10}, Values: map[int]float64{settings.SetupDone: 1}}, &ws.SaveSettings{Values: map[int]float64{settings.SetupDone: 0}})
	if c := p.Selected(); c.Inventory[0].Seen || !c.Inventory[1].Seen || !p.Profile[0].Seen || p.Profile[2].Seen || !p.ProfileSetupDone {
		t.Errorf("%+v, %+v", c.Inventory, p.Profile)
	}
}

func TestPendingRewardsWaitForTheirCharacterAndForRoom(t *testing.T) {
	p := &player{t, fixture.New(t)}
	p.PendingRewards = []account.PendingReward{
		{ID: 1, Character: 1, Hash: 1022, Quantity: 1}, {ID: 2, Hash: 9999, Quantity: 1}, {ID: 3, Kind: 1, Hash: 1001, Quantity: 7},
		{ID: 4, Hash: 1021, Quantity: 9}, {ID: 5, Hash: 1022, Quantity: 1},
	}
	p.does(&ws.Pick{Character: fixture.Hunter}).has(acorn, 1007).has(21, 1).has(22, 0).does(&ws.Dismantle{Item: fixture.Bow}).has(21, 9).has(22, 1)
	if len(p.PendingRewards) != 2 {
		t.Error(p.PendingRewards)
	}
}

func TestAnUnknownItemIsNamedAndKept(t *testing.T) {
	p := newPlayer(t)
	p.Selected().Inventory[0].Hash = 777
	if p.cannot(&ws.Dismantle{Item: fixture.Bow}).does(&ws.Dismantle{Item: fixture.Helmet}); !slices.Equal(p.Hidden(), []catalogue.Hash{777}) {
		t.Error(p.Hidden())
	}
}

func TestNoActionBreaksAnAccountOrTouchesTheOldOne(t *testing.T) {
	start := newPlayer(t).Account
	rapid.Check(t, func(t *rapid.T) {
		a := start
		for _, request := range rapid.SliceOfN(rapid.Custom(fixture.Request), 30, 80).Draw(t, "requests") {
			before := a.Clone()
			after, _, _ := a.Apply(request)
			if !reflect.DeepEqual(a.State, before) || after.CheckSOIDs() != nil || after.Hidden() != nil ||
				slices.ContainsFunc(after.Layout(after.Selected()), func(p account.Placed) bool { return int64(p.Serial) >= after.Selected().NextSerial }) {
				t.Fatalf("after %T%+v", request, request)
			}
			a = after
		}
	})
}
