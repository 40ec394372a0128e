// Package catalogue holds the definitions of items, vendors and records, which the operator supplies as a JSON file.
package catalogue

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"airbridge/sunrise/ws"
)

// Index is a row of a table, as the wire carries it.
type Index int16

// Hash names an item in the database.
type Hash uint32

// NoHash is the hash of nothing.
const NoHash Hash = 0x811C9DC5

// The sizes of the game's own arrays.
const (
	CharacterRows   = 350
	ProfileRows     = 701
	Lanes           = 12
	MaxEntries      = 36
	MaxProgressions = 127
	ObjectSlots     = 20
)

// Slots gives the object slot of each position at which the database keeps equipment.
var Slots = [...]uint8{7, 8, 9, 1, 2, 4, 5, 6, 12, 11, 10, 0, 15, 13, 14, 17, 18}

// Catalogue is a file that has been checked. It is never changed. The zero value is the empty catalogue.
type Catalogue struct {
	// Source and Origin are notes for people.
	Source        string        `json:"source"`
	Origin        string        `json:"origin"`
	Customisation Customisation `json:"customisation"`
	PowerStat     uint8         `json:"power_stat"`
	Buckets       []Bucket      `json:"buckets"`
	Items         []Item        `json:"items"`
	EntryLists    []EntryList   `json:"entry_lists"`
	Collectibles  []Collectible `json:"collectibles"`
	Vendors       []Vendor      `json:"vendors"`
	Artifact      *Artifact     `json:"artifact"`
	Records       []Record      `json:"records"`
	ScoreSlot     uint16        `json:"score_slot"`
	Pass          *Pass         `json:"season_pass"`
	Progressions  struct {
		Account   []uint8 `json:"account"`
		Character []uint8 `json:"character"`
	} `json:"progressions"`
	Starter Starter `json:"starter"`

	items        map[Index]*Item
	hashes       map[Hash]*Item
	collectibles map[Index]*Collectible
	vendors      map[Index]*Vendor
	records      map[Index]*Record
}

// Item returns the item with an index, or nil.
func (c *Catalogue) Item(i Index) *Item { return c.items[i] }

// ByHash returns the item with a hash, or nil.
func (c *Catalogue) ByHash(h Hash) *Item { return c.hashes[h] }

// Collectible returns the collectible with an index, or nil.
func (c *Catalogue) Collectible(i Index) *Collectible { return c.collectibles[i] }

// Vendor returns the vendor with an index, or nil.
func (c *Catalogue) Vendor(i Index) *Vendor { return c.vendors[i] }

// Record returns the record with an index, or nil.
func (c *Catalogue) Record(i Index) *Record { return c.records[i] }

// Customisation is a character's looks.
type Customisation [36]byte

// UnmarshalText reads hexadecimal digits.
func (c *Customisation) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil || len(b) != len(c) {
		return fmt.Errorf("customisation must be %d hexadecimal digits", 2*len(c))
	}
	*c = Customisation(b)
	return nil
}

// Amount is a quantity of an item. In the file it is [index, quantity].
type Amount struct {
	Item     Index
	Quantity int32
}

// UnmarshalJSON reads the pair.
func (a *Amount) UnmarshalJSON(text []byte) error {
	var pair []int32
	if err := json.Unmarshal(text, &pair); err != nil || len(pair) != 2 || pair[0] != int32(Index(pair[0])) || pair[1] < 1 {
		return fmt.Errorf("%.40s is not [item index, quantity of 1 or more]", bytes.Join(bytes.Fields(text), nil))
	}
	*a = Amount{Index(pair[0]), pair[1]}
	return nil
}

// Starter is what a new account owns.
type Starter struct {
	// Equipped and Inventory are for each character, at ItemLevel.
	Equipped         []Index           `json:"equipped"`
	Inventory        []Index           `json:"inventory"`
	ItemLevel        int32             `json:"item_level"`
	Profile          []Amount          `json:"profile"`
	Unlocks          []Unlock          `json:"unlocks"`
	FlagOverrides    []ws.Override     `json:"flag_overrides"`
	ValueOverrides   []ws.Override     `json:"value_overrides"`
	DismantleRewards []DismantleReward `json:"dismantle_rewards"`
	Entitlements     []Entitlement     `json:"entitlements"`
}

// Bank is an array of unlocks.
type Bank uint8

// The banks.
const (
	AccountFlags Bank = iota
	ProfileFlags
	RosterFlags
	AccountValues
	CharacterFlags
	CharacterValues
	AccountProgress
	CharacterProgress
)

// BankSizes gives each bank's number of slots.
var BankSizes = [...]int32{12300, 512, 256, 6200, 4096, 768, 256, 256}

// PerCharacter reports whether each character has a bank of its own.
func (b Bank) PerCharacter() bool {
	return b == RosterFlags || b == CharacterFlags || b == CharacterValues || b == CharacterProgress
}

// Unlock is a flag, a value, or one of the three lanes of a progression.
type Unlock struct {
	Bank  Bank  `json:"bank"`
	Slot  int32 `json:"slot"`
	Lane  uint8 `json:"lane"`
	Value int32 `json:"value"`
}

// DismantleReward is paid for gear that it matches. A mask of 0 matches all.
type DismantleReward struct {
	Item      Index `json:"item"`
	Quantity  int32 `json:"quantity"`
	TierMask  uint8 `json:"tier_mask"`
	ClassMask uint8 `json:"class_mask"`
	// Masterwork is 0 for any gear, 1 for masterworked gear and 2 for the rest.
	Masterwork uint8 `json:"masterwork"`
}

// Entitlement is owned content. Ownership is 0 for none, 1 for an id by position, and 2 for the id that Name spells.
type Entitlement struct {
	Name      string `json:"name"`
	Ownership uint8  `json:"ownership"`
}
