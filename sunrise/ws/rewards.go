package ws

import "airbridge/sunrise/internal/bitio"

// Buy takes a row of a vendor's sales.
type Buy struct {
	Vendor int16 `json:"vendor"`
	Sale   int16 `json:"sale"`
	// Clock is the client's, and is not used. Zero is written as absent.
	Clock uint64 `json:"clock,omitempty"`
}

// Opcode returns OpBuy.
func (*Buy) Opcode() Opcode { return OpBuy }

func (r *Buy) walk(c *bitio.Coder) {
	index(c, &r.Vendor, 16)
	index(c, &r.Sale, 16)
	if c.Flag(r.Clock != 0) {
		bitio.Uint(c, &r.Clock, 64)
	}
	end(c)
}

// TakeQuest takes a row of a vendor's sales or, if Sale is -1, entry Slot of its interactions.
type TakeQuest struct {
	Vendor int16 `json:"vendor"`
	Slot   int16 `json:"slot"`
	// Third is not used.
	Third int16 `json:"third,omitempty"`
	Sale  int32 `json:"sale"`
}

// Opcode returns OpTakeQuest.
func (*TakeQuest) Opcode() Opcode { return OpTakeQuest }

func (r *TakeQuest) walk(c *bitio.Coder) {
	index(c, &r.Vendor, 16)
	index(c, &r.Slot, 16)
	bitio.Signed(c, &r.Third, 16)
	bitio.Signed(c, &r.Sale, 32)
	c.Require(r.Sale >= -1)
	end(c)
}

// ClaimRecord claims a record's score and rewards.
type ClaimRecord struct {
	Record int16 `json:"record"`
}

// Opcode returns OpClaimRecord.
func (*ClaimRecord) Opcode() Opcode { return OpClaimRecord }

func (r *ClaimRecord) walk(c *bitio.Coder) {
	index(c, &r.Record, 16)
	end(c)
}

// Acquire buys a collectible's item.
type Acquire struct {
	Collectible int16 `json:"collectible"`
}

// Opcode returns OpAcquire.
func (*Acquire) Opcode() Opcode { return OpAcquire }

func (r *Acquire) walk(c *bitio.Coder) {
	index(c, &r.Collectible, 16)
	end(c)
}

// EquipTitle shows a claimed record as the character's title, or none if Record is -1.
type EquipTitle struct {
	Record int16 `json:"record"`
}

// Opcode returns OpEquipTitle.
func (*EquipTitle) Opcode() Opcode { return OpEquipTitle }

func (r *EquipTitle) walk(c *bitio.Coder) {
	bitio.Signed(c, &r.Record, 16)
	c.Require(r.Record >= -1)
	end(c)
}

// ClaimReward claims a row of the season pass.
type ClaimReward struct {
	Progression int16 `json:"progression"`
	Reward      int16 `json:"reward"`
}

// Opcode returns OpClaimReward.
func (*ClaimReward) Opcode() Opcode { return OpClaimReward }

func (r *ClaimReward) walk(c *bitio.Coder) {
	index(c, &r.Progression, 16)
	index(c, &r.Reward, 16)
	end(c)
}
