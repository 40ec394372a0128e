package catalogue

// Collectible is an item that can be had for a cost.
type Collectible struct {
	Index Index    `json:"index"`
	Item  Index    `json:"item"`
	Cost  []Amount `json:"cost"`
}

// Vendor hands out items, by their place in either list.
type Vendor struct {
	Index        Index   `json:"index"`
	Sales        []Index `json:"sales"`
	Interactions []Index `json:"interactions"`
}

// Artifact is the vendor that sells a character's flags for points.
type Artifact struct {
	Vendor Index `json:"vendor"`
	// Progression is the account's, and holds the XP in its first lane.
	Progression uint8 `json:"progression"`
	// PointsAt and PowerAt are ladders: each step that the XP has reached is worth one.
	PointsAt []int32       `json:"points_at"`
	PowerAt  []int32       `json:"power_at"`
	Rows     []ArtifactRow `json:"rows"`
	// These three are the value overrides that show the result.
	PowerSlot  uint16 `json:"power_slot"`
	UsedSlot   uint16 `json:"used_slot"`
	EarnedSlot uint16 `json:"earned_slot"`
}

// ArtifactRow sells a flag once Threshold points are used or, with Reset, takes all flags back for a cost.
type ArtifactRow struct {
	Flag      uint16   `json:"flag"`
	Threshold int32    `json:"threshold"`
	Reset     bool     `json:"reset"`
	Cost      []Amount `json:"cost"`
}

// Record is an achievement. Its slots are in the account's flags and values.
type Record struct {
	Index      Index       `json:"index"`
	Flag       uint16      `json:"flag"`
	Objectives []Objective `json:"objectives"`
	Score      int32       `json:"score"`
	Title      bool        `json:"title"`
	Rewards    []Amount    `json:"rewards"`
	// A record with Steps is claimed once for each, as the value at ProgressSlot reaches it. ClaimsSlot counts them.
	Steps        []Step `json:"steps"`
	ProgressSlot uint16 `json:"progress_slot"`
	ClaimsSlot   uint16 `json:"claims_slot"`
}

// Objective is complete when the value at Slot is Goal.
type Objective struct {
	Slot uint16 `json:"slot"`
	Goal int32  `json:"goal"`
}

// Step is a stage of a record.
type Step struct {
	Progress int32 `json:"progress"`
	Score    int32 `json:"score"`
}

// Pass is the season pass.
type Pass struct {
	// Progression is the account's, and holds the XP in its first lane.
	Progression uint8        `json:"progression"`
	XPPerRank   int32        `json:"xp_per_rank"`
	TopRank     int32        `json:"top_rank"`
	Rewards     []PassReward `json:"rewards"`
}

// PassReward can be claimed from a rank, once: Flag, in the account's flags, says that it was.
type PassReward struct {
	Rank     int32  `json:"rank"`
	Item     Index  `json:"item"`
	Quantity int32  `json:"quantity"`
	Flag     uint16 `json:"flag"`
}
