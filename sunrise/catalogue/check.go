package catalogue

import (
	"fmt"
	"slices"
	"strconv"

	"airbridge/sunrise/ws"
)

// The most of some lists.
const (
	maxCost             = 6
	maxUnlocks          = 1 << 15
	MaxDismantleRewards = 32
	MaxEntitlements     = 128
)

// checker keeps the first fault, with the row that it is in.
type checker struct {
	*Catalogue
	row string
	err error
}

func (c *checker) require(condition bool, format string, args ...any) {
	if !condition && c.err == nil {
		c.err = fmt.Errorf("%s: %s", c.row, fmt.Sprintf(format, args...))
	}
}

// byKey indexes a table, and checks each row.
func byKey[R any, K Index | uint16](c *checker, table string, rows []R, key func(*R) K, check func(*R)) map[K]*R {
	found := make(map[K]*R, len(rows))
	for i := range rows {
		k := key(&rows[i])
		c.row = fmt.Sprint(table, " ", k)
		c.require(k >= 0, "an index cannot be negative")
		c.require(found[k] == nil, "it stands twice")
		found[k] = &rows[i]
		check(&rows[i])
	}
	return found
}

// link builds the indexes, and checks every reference and range that the rules and the images rely on.
func (cat *Catalogue) link() error {
	c := &checker{Catalogue: cat}
	var taken [2][ProfileRows]bool
	buckets := byKey(c, "bucket", c.Buckets, func(b *Bucket) uint16 { return b.ID }, func(b *Bucket) {
		end := int(b.FirstRow) + int(b.Rows)
		c.require(b.Array == OnCharacter && end <= CharacterRows || b.Array == InProfile && end <= ProfileRows,
			"array 0 has %d rows, and array 1 has %d", CharacterRows, ProfileRows)
		for row := int(b.FirstRow); row < end && c.err == nil; row++ {
			c.require(!taken[b.Array][row], "row %d is another bucket's", row)
			taken[b.Array][row] = true
		}
	})
	lists := byKey(c, "entry list", c.EntryLists, func(l *EntryList) Index { return l.Index }, func(l *EntryList) {
		c.require(len(l.Entries) <= MaxEntries && (l.Index != 0 || len(l.Entries) == 0), "list 0 is empty, and others have at most %d entries", MaxEntries)
	})
	c.hashes = make(map[Hash]*Item, len(c.Items))
	c.items = byKey(c, "item", c.Items, func(i *Item) Index { return i.Index }, func(i *Item) {
		c.require(i.Hash != 0 && i.Hash != NoHash && c.hashes[i.Hash] == nil, "it needs a hash of its own, other than 0 and %d", NoHash)
		c.hashes[i.Hash], i.Bucket = i, buckets[i.BucketID]
		c.require(i.Bucket != nil, "there is no bucket %d", i.BucketID)
		if list := lists[i.EntryList]; list != nil {
			i.Entries = list.Entries
		} else {
			c.require(i.EntryList == 0, "there is no entry list %d", i.EntryList)
		}
	})
	if c.err != nil {
		return c.err
	}
	for i := range c.Items {
		c.checkItem(&c.Items[i])
	}
	c.linkRewards()
	c.row = "progressions"
	c.require(max(len(c.Progressions.Account), len(c.Progressions.Character)) <= MaxProgressions, "a list has at most %d", MaxProgressions)
	c.checkStarter(&c.Starter)
	return c.err
}

func (c *checker) checkItem(i *Item) {
	c.row = fmt.Sprint("item ", i.Index)
	c.require(i.Tier <= 5, "tier is 0 to 5")
	c.require(i.MaxStack >= 1, "max_stack must be 1 or more")
	c.require(!i.Instanced || i.Bucket.Array == OnCharacter, "an instanced item's bucket must be in array 0")
	c.require(i.Slot == nil || i.Instanced && i.Position() >= 0, "only an instanced item has a slot, which is 0 to 18, but not 3 or 16")
	c.require(len(i.Sockets) <= Lanes, "it has at most %d sockets", Lanes)
	for _, s := range i.Sockets {
		c.known(s.Allowed...)
		if s.Default != nil {
			c.known(*s.Default)
		}
	}
	c.cost(i.InsertCost)
}

func (c *checker) known(items ...Index) {
	for _, i := range items {
		if c.items[i] == nil {
			c.require(false, "there is no item %d", i)
		}
	}
}

func (c *checker) materials(amounts ...Amount) {
	for _, a := range amounts {
		c.known(a.Item)
		c.require(c.err != nil || c.items[a.Item].Bucket.Array == InProfile, "item %d is not kept in the profile (array 1)", a.Item)
	}
}

func (c *checker) cost(amounts []Amount) {
	c.require(len(amounts) <= maxCost, "a cost has at most %d materials", maxCost)
	c.materials(amounts...)
}

func (c *checker) slot(bank Bank, slots ...uint16) {
	c.require(int32(slices.Max(slots)) < BankSizes[bank], "bank %d has slots 0 to %d", bank, BankSizes[bank]-1)
}

func (c *checker) linkRewards() {
	c.collectibles = byKey(c, "collectible", c.Collectibles, func(x *Collectible) Index { return x.Index }, func(x *Collectible) {
		c.known(x.Item)
		c.cost(x.Cost)
	})
	for _, x := range slices.Backward(c.Collectibles) {
		if item := c.items[x.Item]; item != nil {
			item.Cost = x.Cost
		}
	}
	c.vendors = byKey(c, "vendor", c.Vendors, func(v *Vendor) Index { return v.Index }, func(v *Vendor) {
		c.known(slices.Concat(v.Sales, v.Interactions)...)
	})
	c.records = byKey(c, "record", c.Records, func(r *Record) Index { return r.Index }, func(r *Record) {
		c.slot(AccountFlags, r.Flag)
		c.slot(AccountValues, c.ScoreSlot, r.ProgressSlot, r.ClaimsSlot)
		c.require(len(r.Steps) == 0 || r.ClaimsSlot != r.ProgressSlot && r.ClaimsSlot != c.ScoreSlot, "steps need a claims_slot of their own")
		for _, o := range r.Objectives {
			c.slot(AccountValues, o.Slot)
		}
		for _, reward := range r.Rewards {
			c.known(reward.Item)
		}
	})
	if a := c.Artifact; a != nil {
		c.row = "artifact"
		c.require(a.Vendor >= 0 && c.vendors[a.Vendor] == nil, "it needs a vendor index of its own")
		c.require(max(a.PowerSlot, a.UsedSlot, a.EarnedSlot) <= ws.MaxValueSlot && a.PowerSlot != a.UsedSlot && a.UsedSlot != a.EarnedSlot && a.EarnedSlot != a.PowerSlot,
			"its three slots must differ, and be at most %d", ws.MaxValueSlot)
		for _, row := range a.Rows {
			c.slot(CharacterFlags, row.Flag)
			c.cost(row.Cost)
		}
	}
	if p := c.Pass; p != nil {
		c.row = "season_pass"
		c.require(p.XPPerRank >= 1 && p.TopRank >= 1, "xp_per_rank and top_rank must be 1 or more")
		for _, reward := range p.Rewards {
			c.known(reward.Item)
			c.require(reward.Quantity >= 1, "a quantity must be 1 or more")
			c.slot(AccountFlags, reward.Flag)
		}
	}
}

func (c *checker) checkStarter(s *Starter) {
	c.row = "starter"
	c.require(len(s.Inventory) <= CharacterRows && len(s.Profile) <= ProfileRows && len(s.Unlocks) <= maxUnlocks,
		"inventory has at most %d entries, profile %d and unlocks %d", CharacterRows, ProfileRows, maxUnlocks)
	c.known(slices.Concat(s.Equipped, s.Inventory)...)
	c.materials(s.Profile...)
	for _, u := range s.Unlocks {
		c.require(int(u.Bank) < len(BankSizes) && u.Slot >= 0 && u.Slot < BankSizes[u.Bank] && (u.Lane == 0 || u.Lane <= 2 && u.Bank >= AccountProgress),
			"bank %d has no slot %d with a lane %d", u.Bank, u.Slot, u.Lane)
	}
	for _, list := range [][]ws.Override{s.FlagOverrides, s.ValueOverrides} {
		c.require(len(list) <= ws.MaxOverrides, "a list of overrides has at most %d", ws.MaxOverrides)
		for i := 0; i < len(list) && c.err == nil; i++ {
			c.require(!slices.ContainsFunc(list[:i], func(o ws.Override) bool { return o.Slot == list[i].Slot }), "override %d stands twice", list[i].Slot)
		}
	}
	c.require(len(s.DismantleRewards) <= MaxDismantleRewards, "there are at most %d dismantle rewards", MaxDismantleRewards)
	for _, r := range s.DismantleRewards {
		c.materials(Amount{r.Item, r.Quantity})
		c.require(r.Quantity >= 1 && r.Masterwork <= 2, "a dismantle reward has a quantity of 1 or more, and masterwork 0 to 2")
	}
	c.require(len(s.Entitlements) <= MaxEntitlements, "there are at most %d entitlements", MaxEntitlements)
	for _, e := range s.Entitlements {
		_, valid := e.ID(0)
		c.require(len(e.Name) >= 1 && len(e.Name) <= 31 && (valid || e.Ownership == 0),
			"entitlement %q needs a name of 1 to 31 bytes, and ownership 0, 1, or 2 if the name is a number", e.Name)
	}
}

// ID returns what SignOn sends for the entitlement at a position, if it is owned.
func (e Entitlement) ID(position int) (id uint64, owned bool) {
	if e.Ownership == 1 {
		return 0xE0200001 + uint64(position), true
	}
	id, err := strconv.ParseUint(e.Name, 10, 64)
	return id, err == nil && e.Ownership == 2
}
