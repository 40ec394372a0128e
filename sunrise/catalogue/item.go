package catalogue

import "slices"

// Array is where a bucket's rows are.
type Array uint8

// The arrays.
const (
	OnCharacter Array = iota
	InProfile
)

// Bucket is a range of rows that items of one sort take.
type Bucket struct {
	ID       uint16 `json:"id"`
	Array    Array  `json:"array"`
	FirstRow uint16 `json:"first_row"`
	Rows     uint16 `json:"rows"`
}

// Item defines gear, a material or a plug.
type Item struct {
	Index    Index  `json:"index"`
	Name     string `json:"name"`
	Hash     Hash   `json:"hash"`
	BucketID uint16 `json:"bucket"`
	// Slot is the object slot, if it can be equipped.
	Slot      *uint8   `json:"slot"`
	Tier      uint8    `json:"tier"`
	Instanced bool     `json:"instanced"`
	MaxStack  int32    `json:"max_stack"`
	EntryList Index    `json:"entry_list"`
	Sockets   []Socket `json:"sockets"`
	// A stack of a PlugSource has an object of its own. Inserting a plug that is Consumed takes one from its stack.
	PlugSource bool     `json:"plug_source"`
	Consumed   bool     `json:"consumed"`
	Masterwork bool     `json:"masterwork"`
	InsertCost []Amount `json:"insert_cost"`

	// Bucket and Entries are what BucketID and EntryList name.
	Bucket  *Bucket `json:"-"`
	Entries []Entry `json:"-"`
	// Cost is that of the first collectible that names the item.
	Cost []Amount `json:"-"`
}

// Position returns where the database keeps the item when it is equipped, or -1.
func (i *Item) Position() int {
	if i.Slot == nil {
		return -1
	}
	return slices.Index(Slots[:], *i.Slot)
}

// GearClass is 1 for a weapon, 2 for armour, and otherwise 0.
func (i *Item) GearClass() int64 {
	if i.Slot == nil {
		return 0
	}
	return [ObjectSlots]int64{7: 1, 8: 1, 9: 1, 1: 2, 2: 2, 4: 2, 5: 2, 6: 2}[*i.Slot]
}

// IsQuest reports whether a character can hold only one.
func (i *Item) IsQuest() bool {
	return i.Slot == nil && i.MaxStack == 1 && i.Bucket.Array == OnCharacter
}

// Socket is a lane of an item.
type Socket struct {
	Default *Index  `json:"default"`
	Allowed []Index `json:"allowed"`
}

// EntryList is a subclass's abilities.
type EntryList struct {
	Index   Index   `json:"index"`
	Entries []Entry `json:"entries"`
}

// Entry is an ability.
type Entry struct {
	Source        *uint32 `json:"source"`
	Group         *uint8  `json:"group"`
	Kind          uint8   `json:"kind"`
	AbilityBucket *uint8  `json:"ability_bucket"`
}

// In reports whether the entry is a member of a group.
func (e Entry) In(group uint8) bool { return e.Group != nil && *e.Group == group }

// SmallGroup is the most members that a group of alternatives has. A larger one is made of paths of that length.
const SmallGroup = 4

// IsLargeGroup reports whether a group of the item's entries is made of paths.
func (i *Item) IsLargeGroup(group uint8) bool {
	members := 0
	for _, e := range i.Entries {
		if e.In(group) {
			members++
		}
	}
	return members > SmallGroup
}

// Path returns the end of the run of up to SmallGroup members of a group that starts at an entry.
func (i *Item) Path(from int, group uint8) (end int) {
	for end = from; end < min(from+SmallGroup, len(i.Entries)) && i.Entries[end].In(group); {
		end++
	}
	return end
}
