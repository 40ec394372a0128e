package account

import (
	"slices"

	"airbridge/sunrise/catalogue"
)

// NoRow is the row of something that the catalogue lacks, or has no room for. It is kept, but not shown.
const NoRow = -1

// Placed is an item or a stack with the row that it takes. Rows are derived, and never stored.
type Placed struct {
	Stack
	Row int
	// Definition is nil if the catalogue has none.
	Definition *catalogue.Item
	// Item is nil for a stack.
	Item     *Item
	Equipped bool

	seen *bool
}

// Layout is the content of a character or of the profile, in the order in which it takes rows.
type Layout []Placed

// Layout places a character's equipped items, then its inventory, then its stacks.
func (a Account) Layout(c *Character) Layout { return a.layout(c.Items(), len(c.Inventory), c.Stacks) }

// Equipment is the start of a character's Layout: its equipped items, by position.
func (a Account) Equipment(c *Character) Layout { return a.layout(c.worn(0), 0, nil) }

func (a Account) layout(items []*Item, carried int, stacks []Stack) Layout {
	layout := make(Layout, 0, len(items)+len(stacks))
	for i, item := range items {
		layout = append(layout, Placed{
			Stack: Stack{item.SOID, item.Hash, item.Quantity, item.Serial, item.Seen},
			Item:  item, Equipped: i < len(items)-carried, seen: &item.Seen,
		})
	}
	for _, stack := range stacks {
		layout = append(layout, Placed{Stack: stack})
	}
	return layout.place(a.Catalogue, catalogue.OnCharacter)
}

// ProfileLayout places the profile's stacks.
func (a Account) ProfileLayout() Layout {
	layout := make(Layout, len(a.Profile))
	for i, stack := range a.Profile {
		layout[i] = Placed{Stack: stack, seen: &a.Profile[i].Seen}
	}
	return layout.place(a.Catalogue, catalogue.InProfile)
}

func (l Layout) place(c *catalogue.Catalogue, array catalogue.Array) Layout {
	var used [catalogue.ProfileRows + 1]uint16 // By a bucket's first row, since buckets do not overlap.
	for i := range l {
		p := &l[i]
		if p.Row, p.Definition = NoRow, c.ByHash(p.Hash); p.Definition == nil {
			continue
		}
		if b := p.Definition.Bucket; b.Array == array && used[b.FirstRow] < b.Rows {
			p.Row = int(b.FirstRow + used[b.FirstRow])
			used[b.FirstRow]++
		}
	}
	return l
}

// Shown returns what has a row, in the order of the rows.
func (l Layout) Shown() []*Placed {
	var byRow [catalogue.ProfileRows]*Placed
	for i := range l {
		if l[i].Row != NoRow {
			byRow[l[i].Row] = &l[i]
		}
	}
	shown := make([]*Placed, 0, len(l))
	for _, p := range &byRow {
		if p != nil {
			shown = append(shown, p)
		}
	}
	return shown
}

func (l Layout) homeless() (count int) {
	for i := range l {
		if l[i].Row == NoRow {
			count++
		}
	}
	return count
}

// Hidden returns the hashes of the items and plugs that are stored, but that the catalogue lacks or has no row for.
func (a Account) Hidden() (hashes []catalogue.Hash) {
	layout := a.ProfileLayout()
	for i := range a.Characters {
		layout = append(layout, a.Layout(&a.Characters[i])...)
	}
	for _, p := range layout {
		if p.Row == NoRow {
			hashes = append(hashes, p.Hash)
		} else if p.Item != nil {
			hashes = append(hashes, slices.DeleteFunc(slices.Clone(p.Item.Plugs[:]), func(h catalogue.Hash) bool {
				return h == 0 || a.Catalogue.ByHash(h) != nil
			})...)
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (c *Character) nextSerial() int32 {
	c.NextSerial++
	return int32(c.NextSerial - 1)
}

// restamp makes a move, and gives a new serial to each item whose row or equipped state it changes.
func (a *action) restamp(c *Character, move func()) {
	type spot struct {
		row      int
		equipped bool
	}
	layout := a.Layout(c)
	before := make(map[SOID]spot, len(layout))
	for _, p := range layout {
		before[p.SOID] = spot{p.Row, p.Equipped}
	}
	move()
	for _, p := range a.Layout(c) {
		if p.Item != nil && before[p.SOID] != (spot{p.Row, p.Equipped}) {
			p.Item.Serial = c.nextSerial()
		}
	}
}
