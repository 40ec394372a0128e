package ws

import (
	"math"
	"slices"

	"airbridge/sunrise/internal/bitio"
	"airbridge/sunrise/settings"
)

// NewRows lists, in order, the rows whose items the player has not looked at. Nil is a request that does not say.
type NewRows []int

// walk covers an optional bitmap of 32-bit words.
func (rows *NewRows) walk(c *bitio.Coder, count int) {
	if !c.Flag(*rows != nil) {
		return
	}
	words := make([]uint32, count)
	for _, row := range *rows {
		if c.Require(row >= 0 && row < 32*count); c.OK() {
			words[row/32] |= 1 << (row % 32)
		}
	}
	*rows = NewRows{}
	for i := range words {
		bitio.Uint(c, &words[i], 32)
		for bit := range 32 {
			if words[i]>>bit&1 != 0 {
				*rows = append(*rows, 32*i+bit)
			}
		}
	}
}

// skipGroup covers an optional group of optional fields, none of which is kept.
func skipGroup(c *bitio.Coder, count int, widths ...int) {
	if c.Flag(false) {
		c.SkipOptional(slices.Repeat(widths, count)...)
	}
}

// SaveSettings is the client's write-back of the account.
type SaveSettings struct {
	// Values holds those present, by their place in settings.Table.
	Values   map[int]float64    `json:"-"`
	Bindings *settings.Bindings `json:"key_bindings,omitempty"`
	NewRows  NewRows            `json:"new_rows,omitempty"`
}

// Opcode returns OpSaveSettings.
func (*SaveSettings) Opcode() Opcode { return OpSaveSettings }

func (r *SaveSettings) walk(c *bitio.Coder) {
	if r.Values == nil {
		r.Values = map[int]float64{}
	}
	for place := range r.Values {
		c.Require(place >= 0 && place < settings.Preferences || place == settings.BindingSource)
	}
	if c.Flag(false) {
		skipGroup(c, 128, 64)
		c.SkipOptional(416)
	}
	if c.Flag(true) {
		r.walkProfile(c)
	}
	blob(c, new([]byte))
	blob(c, new([]byte))
	c.Zeros()
}

func (r *SaveSettings) walkProfile(c *bitio.Coder) {
	skipGroup(c, 2, 64)
	if c.Flag(true) {
		for place := range settings.Preferences {
			r.walkValue(c, place)
		}
		skipGroup(c, 150, 32)
	}
	if c.Flag(true) {
		c.SkipOptional(32, 1, 3, 32)
		r.walkValue(c, settings.BindingSource)
		r.walkBindings(c)
	}
	c.SkipOptional(64)
	if c.Flag(false) {
		c.SkipOptional(64, 64, 64, 2, 64, 2, 6, 5)
		c.Skip(64)
		c.SkipOptional(3)
		c.Skip(1)
	}
	r.NewRows.walk(c, 22)
	if c.Flag(false) {
		if c.Flag(false) {
			c.SkipOptional(slices.Repeat([]int{16}, 100)...)
			c.Skip(64)
		}
		c.SkipOptional(16)
	}
	c.SkipOptional(1, 1, 1, 8, 32, 544, 32)
}

func (r *SaveSettings) walkValue(c *bitio.Coder, place int) {
	value, present := r.Values[place]
	if !c.Flag(present) {
		return
	}
	s, whole := settings.Table[place], int32(value)
	c.Require(s.Form == settings.Float || float64(whole) == value)
	switch s.Form {
	case settings.Float:
		r.Values[place] = float64(math.Float32frombits(uint32(c.Bits(uint64(math.Float32bits(float32(value))), s.Width))))
		return
	case settings.Bit:
		whole = int32(c.Bits(uint64(whole), s.Width))
	case settings.Enum:
		bitio.Enum(c, &whole, s.Width)
	case settings.Int:
		bitio.Signed(c, &whole, s.Width)
	}
	r.Values[place] = float64(whole)
}

func (r *SaveSettings) walkBindings(c *bitio.Coder) {
	if !c.Flag(r.Bindings != nil) {
		return
	}
	if r.Bindings == nil {
		r.Bindings = new(settings.Bindings)
	}
	for i, binding := range r.Bindings {
		word := int32(binding.Word())
		bitio.Signed(c, &word, 32)
		r.Bindings[i] = settings.BindingOf(uint32(word))
	}
}

// WriteBack is the client's write-back of the selected character.
type WriteBack struct {
	NewRows NewRows `json:"new_rows,omitempty"`
}

// Opcode returns OpWriteBack.
func (*WriteBack) Opcode() Opcode { return OpWriteBack }

func (r *WriteBack) walk(c *bitio.Coder) {
	if c.Flag(false) {
		skipGroup(c, 3, 32)
		c.SkipOptional(128, 32)
	}
	if c.Flag(true) {
		skipGroup(c, 1, 32, 32, 8, 64)
		if c.Flag(false) {
			skipGroup(c, 20, 64, 16, 16, 1024, 4)
			c.SkipOptional(64, 64, 32, 32, 8, 8, 4)
		}
		if c.Flag(false) {
			if c.Flag(false) {
				count := int(c.Bits(0, 8))
				c.Require(count <= 128)
				c.Skip(8 * count)
			}
			c.SkipOptional(64)
		}
		c.SkipOptional(32)
		if c.Flag(true) {
			r.NewRows.walk(c, 11)
			c.SkipOptional(350 * 32)
		}
		c.SkipOptional(192, 2304)
		skipGroup(c, 3, 1)
	}
	openEnd(c)
	c.Zeros()
}
