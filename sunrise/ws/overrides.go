package ws

import (
	"slices"

	"airbridge/sunrise/internal/bitio"
)

// OverridesSOID is the root of family 5, and the key of its one object.
const OverridesSOID SOID = 1<<63 - 1

// MaxOverrides is the length of each list.
const MaxOverrides = 100

// The last slots that the game has room for.
const (
	MaxFlagSlot  = 23499
	MaxValueSlot = 15499
)

// Override sets an unlock flag or a value for the whole account.
type Override struct {
	Slot  uint16 `json:"slot"`
	Value int32  `json:"value"`
}

// Overrides is the object of family 5. Rows that the game has no room for are not sent.
type Overrides struct {
	// Clock is in Unix seconds. A client ignores an object whose clock is not newer than the last.
	Clock  uint64     `json:"clock"`
	Flags  []Override `json:"flags"`
	Values []Override `json:"values"`
}

func (o *Overrides) walk(c *bitio.Coder) {
	c.Const(1, 1)
	c.Const(uint64(OverridesSOID), 64)
	c.Const(1, 1)
	bitio.Uint(c, &o.Clock, 64)
	c.Const(0, 2)
	walkList(c, &o.Flags, func(r Override) bool { return r.Slot > MaxFlagSlot || r.Value < 0 || r.Value > 2 },
		func(value *int32) { bitio.Enum(c, value, 2) })
	walkList(c, &o.Values, func(r Override) bool { return r.Slot > MaxValueSlot },
		func(value *int32) { bitio.Signed(c, value, 32) })
	c.Const(0, 1)
	c.SkipOptional(32)
	c.Const(0, 2)
}

func walkList(c *bitio.Coder, list *[]Override, unfit func(Override) bool, value func(*int32)) {
	if !c.Flag(len(*list) > 0) {
		return
	}
	sent := slices.DeleteFunc(slices.Clone(*list), unfit)
	count := int(c.Bits(uint64(len(sent)), 7))
	c.Require(count <= MaxOverrides)
	*list = make([]Override, count)
	copy(*list, sent)
	for i := range *list {
		row := &(*list)[i]
		slot := int16(row.Slot)
		c.Const(1, 1)
		index(c, &slot, 16)
		row.Slot = uint16(slot)
		c.Const(1, 1)
		value(&row.Value)
	}
}

// Encode returns the object as a queuez payload.
func (o Overrides) Encode() ([]byte, error) {
	c := bitio.NewWriter()
	o.walk(c)
	return c.Bytes(), verdict(c)
}

// ParseOverrides reads such a payload.
func ParseOverrides(payload []byte) (o Overrides, err error) {
	c := bitio.NewReader(payload)
	o.walk(c)
	c.Zeros()
	return o, verdict(c)
}

func walkSelection(c *bitio.Coder, character *SOID) {
	c.Const(1, 5)
	bitio.Uint(c, character, 64)
	c.Const(0, 60)
	c.Zeros()
}

// EncodeSelection returns the patch that changes only which character an account's image shows as selected.
func EncodeSelection(character SOID) []byte {
	c := bitio.NewWriter()
	walkSelection(c, &character)
	return c.Bytes()
}

// ParseSelection reads such a patch.
func ParseSelection(payload []byte) (character SOID, err error) {
	c := bitio.NewReader(payload)
	walkSelection(c, &character)
	return character, verdict(c)
}
