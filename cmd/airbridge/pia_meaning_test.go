package main

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMembersAgreesWithEncodingJSON(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune(`\",:{}[]aé`)))
	type nested struct {
		Name  string
		Lists [][]string
	}
	encode := func(encoded []byte, _ error) json.RawMessage { return encoded }
	value := rapid.OneOf(
		rapid.Map(rapid.Int(), func(n int) json.RawMessage { return encode(json.Marshal(n)) }),
		rapid.Map(text, func(s string) json.RawMessage { return encode(json.Marshal(s)) }),
		rapid.Map(rapid.SliceOf(text), func(s []string) json.RawMessage { return encode(json.Marshal([]nested{{`"`, [][]string{s, nil}}})) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.MapOf(rapid.StringMatching(`[a-z_]+`), value).Draw(t, "object"), map[string]json.RawMessage{}
		for key, value := range members(encode(json.Marshal(want))) {
			got[string(key)] = value
		}
		if difference := cmp.Diff(want, got); difference != "" {
			t.Fatal(difference)
		}
	})
}
