// Package settings describes the game's settings once, for the wire, the account's image and the database.
package settings

import (
	"fmt"
	"iter"
	"slices"
)

// Form is how a setting is written.
type Form uint8

// The forms. In an image the first two take one byte, and the others four.
const (
	Bit Form = iota
	Enum
	Int
	Float
)

// Setting is a row of the Table.
type Setting struct {
	// Name is "table.column", without the table's prefix "account_". It is empty for a setting that is not kept.
	Name string
	Form Form
	// Width is in bits on the wire, and Offset in the account's image.
	Width, Offset        int
	Least, Most, Default float64
}

// Places in the Table.
const (
	SetupDone     = 0
	buttonLayout  = 2
	VoiceChat     = 49
	Preferences   = 62
	BindingSource = len(Table) - 1
)

// Kept yields the settings that have a name, with their places in the Table.
func Kept() iter.Seq2[int, Setting] {
	return func(yield func(int, Setting) bool) {
		for i, s := range &Table {
			if s.Name != "" && !yield(i, s) {
				return
			}
		}
	}
}

// Find returns the place in the Table of a setting with a name.
func Find(name string) (place int, ok bool) {
	place = slices.IndexFunc(Table[:], func(s Setting) bool { return s.Name == name })
	return place, place >= 0 && name != ""
}

// Key is a key's code, with a modifier in its high byte, or Unbound.
type Key int32

// Unbound is no key, which is unboundCode outside the database.
const (
	Unbound     Key = -1
	unboundCode Key = 0x74
)

func (k Key) valid() bool {
	return k == Unbound || k&0xFF < unboundCode && slices.Contains([]Key{0, 1, 2, 4}, k>>8)
}

// Binding is an action's primary and secondary key.
type Binding [2]Key

// Word returns the binding as the wire and the image hold it.
func (b Binding) Word() (word uint32) {
	for i, k := range b {
		if k == Unbound {
			k = unboundCode
		}
		word |= uint32(uint16(k)) << (16 * i)
	}
	return word
}

// BindingOf is the inverse of Word.
func BindingOf(word uint32) (b Binding) {
	for i := range b {
		if b[i] = Key(uint16(word >> (16 * i))); b[i] == unboundCode {
			b[i] = Unbound
		}
	}
	return b
}

// Bindings has a binding for each action.
type Bindings [60]Binding

// Values is an account's settings.
type Values struct {
	// Of goes by place in the Table. A float64 holds each form exactly.
	Of       [len(Table)]float64
	Bindings Bindings
}

// Defaults returns a new account's settings.
func Defaults() (v Values) {
	for i, s := range Kept() {
		v.Of[i] = s.Default
	}
	for i := range v.Bindings {
		v.Bindings[i] = Binding{Unbound, Unbound}
	}
	return v
}

// Merge takes the kept settings among some, and any bindings if the account's table is then the one in use.
// It fails if a merged value is out of range.
func (v Values) Merge(some map[int]float64, bindings *Bindings) (Values, error) {
	for i, s := range Kept() {
		if value, ok := some[i]; ok && value != v.Of[i] {
			v.Of[i] = value // A negative zero, which the database cannot hold, counts as no change.
		}
		inRange := v.Of[i] >= s.Least && v.Of[i] <= s.Most // NaN is in none.
		if !inRange || i == buttonLayout && slices.Contains([]float64{4, 7, 8}, v.Of[i]) {
			return v, fmt.Errorf("%s cannot be %v", s.Name, v.Of[i])
		}
	}
	if bindings != nil && v.Of[BindingSource] == 0 {
		v.Bindings = *bindings
	}
	for action, b := range v.Bindings {
		if !b[0].valid() || !b[1].valid() {
			return v, fmt.Errorf("action %d cannot be bound to %d", action, b)
		}
	}
	return v, nil
}
