package account

import (
	"encoding/json"

	"airbridge/sunrise/settings"
)

// MarshalJSON leaves the empty positions out of the equipment.
func (c Character) MarshalJSON() ([]byte, error) {
	type plain Character
	equipped := map[int]Item{}
	for position, item := range c.Equipped {
		if item.SOID != 0 {
			equipped[position] = item
		}
	}
	return json.Marshal(struct {
		plain
		Equipped map[int]Item `json:"equipped"`
	}{plain(c), equipped})
}

// Export is a State with its settings by name.
type Export struct {
	*State
	Settings map[string]float64 `json:"settings"`
	Bindings settings.Bindings  `json:"key_bindings"`
}

// Export returns the form of the state that is written as JSON.
func (s *State) Export() Export {
	e := Export{s, map[string]float64{}, s.Settings.Bindings}
	for i, setting := range settings.Kept() {
		e.Settings[setting.Name] = s.Settings.Of[i]
	}
	return e
}
