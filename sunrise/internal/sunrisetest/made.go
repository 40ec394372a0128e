package sunrisetest

import (
	"os"
	"testing"

	"pgregory.net/rapid"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// Lacks skips a test that needs something which is missing, or fails it if AIRBRIDGE_REQUIRE_TOOLS is set.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("AIRBRIDGE_REQUIRE_TOOLS") != "" {
		t.Fatal("this test needs ", what)
	}
	t.Skip("this test needs ", what)
}

// The characters of a new account.
const (
	Hunter = account.DefaultSOID + 1 + iota
	Titan
	Warlock
)

// The Hunter's items with the built-in catalogue, of which the first four are equipped.
const (
	Sling ws.SOID = 0x4000000000000001 + iota
	Hat
	Subclass
	Badge
	Bow
	Helmet
)

// New returns a new account with the built-in catalogue.
func New(t testing.TB) account.Account {
	c, err := catalogue.Load("")
	Check(t, err)
	s, err := account.New(c)
	Check(t, err)
	return account.Account{State: s, Catalogue: c}
}

// Full returns an account with as many items as a character can carry, on each, and a catalogue with room for them.
func Full(t testing.TB) account.Account {
	a := New(t)
	for i := range a.Catalogue.Buckets {
		if b := &a.Catalogue.Buckets[i]; b.ID == a.Catalogue.Item(20).BucketID {
			b.FirstRow, b.Rows = 100, 200
		}
	}
	next := Sling + 0x100
	for slot := range a.Characters {
		for c := &a.Characters[slot]; len(c.Inventory) < account.MaxInventory; next++ {
			item := c.Inventory[0]
			// Varied plugs and levels keep the items from compressing better than real ones.
			item.SOID, item.Level, item.OwnPlugs, item.PlugCount = next, int32(next%97), true, catalogue.Lanes
			for lane := range item.Plugs {
				item.Plugs[lane] = a.Catalogue.Items[(int(next%1000)+lane*lane)%len(a.Catalogue.Items)].Hash
			}
			c.Inventory = append(c.Inventory, item)
		}
	}
	return a
}

// Request draws a request of any opcode for an account with the built-in catalogue. Many can succeed.
func Request(t *rapid.T) ws.Request {
	small := func(most int) int { return rapid.IntRange(0, most).Draw(t, "number") }
	one := func(of ...int16) int16 { return rapid.SampledFrom(of).Draw(t, "index") }
	item := func() ws.SOID { return Sling + ws.SOID(one(0, 1, 2, 3, 4, 4, 5, 5, 6, 8, 10, 18, 19, 20)) }
	rows := func() ws.NewRows { return ws.NewRows{small(1), 10 + small(11)} }
	root := func() ws.SOID { return account.DefaultSOID + ws.SOID(one(0, 0, 0, 1, 2)) }
	return rapid.SampledFrom([]func() ws.Request{
		func() ws.Request { return &ws.Equip{Item: item()} },
		func() ws.Request { return &ws.Unequip{Item: item()} },
		func() ws.Request { return &ws.Dismantle{Item: item()} },
		func() ws.Request { return &ws.Acquire{Collectible: int16(small(4))} },
		func() ws.Request { return &ws.Pick{Character: root() + 1} },
		func() ws.Request { return &ws.Buy{Vendor: int16(small(1)), Sale: int16(small(4))} },
		func() ws.Request {
			return &ws.SetFlags{Item: item(), Definition: one(20, 21, 31), Flags: int32(small(3))}
		},
		func() ws.Request {
			return &ws.InsertPlug{Item: item(), Lane: int32(small(1)), Plug: one(3, 12, 13, 10, 11)}
		},
		func() ws.Request {
			return &ws.ApplyPlug{Item: item(), Lane: int8(small(2)), Plug: one(3, 12, 13, 10, 11)}
		},
		func() ws.Request { return &ws.PickAbility{Item: Subclass + ws.SOID(one(0, 6)), Entry: int8(small(13))} },
		func() ws.Request { return &ws.TakeQuest{Slot: int16(small(1)), Sale: int32(one(-1, 4))} },
		func() ws.Request { return &ws.ClaimRecord{Record: one(1, 0, 2, 3)} },
		func() ws.Request { return &ws.EquipTitle{Record: one(1, -1, 0)} },
		func() ws.Request { return &ws.ClaimReward{Progression: 1, Reward: int16(small(3))} },
		func() ws.Request { return &ws.WriteBack{NewRows: rows()} },
		func() ws.Request { return &ws.Bootstrap{Account: root()} },
		func() ws.Request { return &ws.Plain{Op: ws.Opcode(one(505, 505, 205, 501, 601, 104, 304, 999))} },
		func() ws.Request {
			bindings := settings.Defaults().Bindings
			bindings[small(59)][0] = settings.Key(small(0x80))
			return &ws.SaveSettings{NewRows: rows(), Bindings: &bindings, Values: map[int]float64{
				small(settings.Preferences - 1): float64(small(1)), settings.BindingSource: float64(small(1)),
			}}
		},
	}).Draw(t, "kind")()
}
