package ws

import "airbridge/sunrise/internal/bitio"

// instance is an item's SOID, behind the bit which says that it has one.
func instance(c *bitio.Coder, item *SOID) {
	c.Const(1, 1)
	bitio.Uint(c, item, 64)
}

func onlyItem(c *bitio.Coder, item *SOID) {
	bitio.Uint(c, item, 64)
	c.Require(*item != 0)
	end(c)
}

// Dismantle destroys an item for a payout.
type Dismantle struct {
	Item SOID `json:"item"`
	// Definition and Ordinal are not used.
	Definition int16 `json:"definition,omitempty"`
	Ordinal    int8  `json:"ordinal,omitempty"`
}

// Opcode returns OpDismantle.
func (*Dismantle) Opcode() Opcode { return OpDismantle }

func (r *Dismantle) walk(c *bitio.Coder) {
	instance(c, &r.Item)
	index(c, &r.Definition, 16)
	c.Const(1<<31+1, 32) // The quantity is 1.
	bitio.Signed(c, &r.Ordinal, 8)
	end(c)
}

// Equip moves an item from the inventory to its slot.
type Equip struct {
	Item SOID `json:"item"`
}

// Opcode returns OpEquip.
func (*Equip) Opcode() Opcode        { return OpEquip }
func (r *Equip) walk(c *bitio.Coder) { onlyItem(c, &r.Item) }

// Unequip moves an item from its slot to the inventory.
type Unequip struct {
	Item SOID `json:"item"`
}

// Opcode returns OpUnequip.
func (*Unequip) Opcode() Opcode        { return OpUnequip }
func (r *Unequip) walk(c *bitio.Coder) { onlyItem(c, &r.Item) }

// SetFlags replaces an item's flags, of which bit 0 locks it.
type SetFlags struct {
	Item       SOID  `json:"item"`
	Definition int16 `json:"definition"`
	Flags      int32 `json:"flags"`
}

// Opcode returns OpSetFlags.
func (*SetFlags) Opcode() Opcode { return OpSetFlags }

func (r *SetFlags) walk(c *bitio.Coder) {
	instance(c, &r.Item)
	index(c, &r.Definition, 16)
	index(c, &r.Flags, 32)
	c.Require(r.Flags <= 3)
	end(c)
}

// PickAbility picks an entry of the equipped subclass.
type PickAbility struct {
	Item  SOID `json:"item"`
	Entry int8 `json:"entry"`
}

// Opcode returns OpPickAbility.
func (*PickAbility) Opcode() Opcode { return OpPickAbility }

func (r *PickAbility) walk(c *bitio.Coder) {
	bitio.Uint(c, &r.Item, 64)
	index(c, &r.Entry, 8)
	end(c)
}

// InsertPlug puts a plug in a lane of an item.
type InsertPlug struct {
	Item SOID  `json:"item"`
	Lane int32 `json:"lane"`
	Plug int16 `json:"plug"`
}

// Opcode returns OpInsertPlug.
func (*InsertPlug) Opcode() Opcode { return OpInsertPlug }

func (r *InsertPlug) walk(c *bitio.Coder) {
	instance(c, &r.Item)
	c.Const(1<<15-1, 16) // The definition is -1.
	index(c, &r.Lane, 32)
	index(c, &r.Plug, 16)
	c.Const(0, 7)
	end(c)
}

// ApplyPlug is InsertPlug with the lane as a hint.
type ApplyPlug struct {
	Item SOID  `json:"item"`
	Lane int8  `json:"lane"`
	Plug int16 `json:"plug"`
}

// Opcode returns OpApplyPlug.
func (*ApplyPlug) Opcode() Opcode { return OpApplyPlug }

func (r *ApplyPlug) walk(c *bitio.Coder) {
	c.Const(1, 4) // One plug.
	index(c, &r.Plug, 16)
	index(c, &r.Lane, 8)
	c.Const(1, 2)
	c.Const(uint64(1<<31+int64(r.Lane)), 32)
	c.Const(1<<63, 64)
	bitio.Uint(c, &r.Item, 64)
	end(c)
}
