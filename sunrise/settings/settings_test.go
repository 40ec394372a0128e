package settings

import (
	"math"
	"testing"
)

func TestMerge(t *testing.T) {
	for _, c := range []struct {
		name  string
		value float64
		good  bool
	}{
		{"controls.button_layout", 9, true}, {"controls.button_layout", 4, false}, {"audio.music_volume", 11, false}, {"audio.music_volume", -1, false},
		{"controls.ads_sensitivity_modifier", 1.5, true}, {"controls.ads_sensitivity_modifier", math.NaN(), false}, {"social.voice_chat_enabled", 1, true},
	} {
		place, _ := Find(c.name)
		if got, err := Defaults().Merge(map[int]float64{place: c.value}, nil); (err == nil) != c.good || c.good && got.Of[place] != c.value {
			t.Errorf("%s = %v: %v", c.name, c.value, err)
		}
	}
	if Table[VoiceChat].Name != "social.voice_chat_enabled" || Table[Preferences].Width != 0 || Table[Preferences-1].Width == 0 {
		t.Error("the named places are not the Table's")
	}
}

func TestBindingsAreTakenOnlyForTheAccountsTable(t *testing.T) {
	for key, good := range map[Key]bool{0: true, 0x473: true, 0x300: false, 0x75: false, 0x174: false} {
		bindings := Defaults().Bindings
		bindings[59][1] = key
		if got, err := Defaults().Merge(nil, &bindings); err != nil || got != Defaults() {
			t.Errorf("%#x from the computer: %v", key, err)
		}
		if got, err := Defaults().Merge(map[int]float64{BindingSource: 0}, &bindings); (err == nil) != good || good && got.Bindings != bindings {
			t.Errorf("%#x: %v", key, err)
		}
		if word := bindings[59].Word(); word != uint32(key)<<16|0x74 || BindingOf(word) != bindings[59] {
			t.Errorf("%#x as %#x", key, word)
		}
	}
}
