package catalogue_test

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
)

func TestAFileAsEditorsSaveIt(t *testing.T) {
	want := fixture.New(t).Catalogue
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(catalogue.BuiltinText)
	fixture.Check(t, err)
	for _, text := range []string{"\ufeff" + catalogue.BuiltinText, strings.ReplaceAll(catalogue.BuiltinText, "\n", "\r\n"), wide} {
		if got, err := catalogue.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestAFaultIsNamed(t *testing.T) {
	for _, c := range []struct{ from, to, says string }{
		{catalogue.BuiltinText, "", "one JSON object"},
		{`"rows": 10}`, `"rows": 10,}`, "line 4: invalid character"},
		{`"rows": 10}`, `"rows": "10"}`, "line 4: buckets.rows takes a whole number from 0 to 65535"},
		{`"rows": 10}`, `"rows": 10, "Rows": 9}`, `line 4: "rows" stands twice`},
		{`"rows": 10}`, `"rowz": 10}`, `unknown field "rowz"`},
		{`"rows": 10}`, `"rows": ` + strings.Repeat("[", 50) + strings.Repeat("]", 50) + "}", "nested"},
		{`"rows": 10}`, `"rows": 11}`, "bucket 2: row 10 is another bucket's"},
		{`"first_row": 50`, `"first_row": 345`, "bucket 6: array 0 has 350 rows"},
		{`"index": 2, "name"`, `"index": 1, "name"`, "item 1: it stands twice"},
		{`"hash": 1002`, `"hash": 1001`, "item 2: it needs a hash of its own"},
		{`"bucket": 20,`, `"bucket": 99,`, "item 1: there is no bucket 99"},
		{`"slot": 7`, `"slot": 3`, "item 20: only an instanced item has a slot"},
		{`"default": 11`, `"default": 99`, "item 20: there is no item 99"},
		{`[[1, 10]]`, `[[20, 10]]`, "item 12: item 20 is not kept in the profile"},
		{`[[1, 10]]`, `[[1, 10, 2]]`, "[1,10,2] is not [item index, quantity"},
		{`"flag": 2, "score"`, `"flag": 12300, "score"`, "record 1: bank 0 has slots 0 to 12299"},
		{`"xp_per_rank": 1000`, `"xp_per_rank": 0`, "season_pass: xp_per_rank"},
		{`"bank": 6`, `"bank": 8`, "starter: bank 8"},
		{`"equipped": [20,`, `"equipped": [20, 21,`, "starter: item 21 has no slot, or shares it"},
		{`"inventory": [21,`, `"inventory": [40, 40, 40,`, "the character has no room"},
		{`[3, 2]]`, `[3, 21]]`, "holds only 20"},
	} {
		got, err := catalogue.Read(strings.NewReader(strings.Replace(catalogue.BuiltinText, c.from, c.to, 1)))
		if err == nil {
			_, err = account.New(got)
		}
		if !errors.Is(err, catalogue.ErrBadFile) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.40s: %v", c.to, err)
		}
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return len(b), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := catalogue.Read(io.MultiReader(strings.NewReader("{"), endless{})); err == nil || !strings.Contains(err.Error(), "longer than the limit") {
		t.Error(err)
	}
}

// FuzzRead shows that a catalogue which is taken makes neither a rule nor an image panic.
func FuzzRead(f *testing.F) {
	f.Add(catalogue.BuiltinText)
	f.Add("{}")
	requests := rapid.SliceOfN(rapid.Custom(fixture.Request), 100, 100).Example(1)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := catalogue.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		state, err := account.New(c)
		if err != nil {
			return
		}
		a := account.Account{State: state, Session: account.Session{Picked: true}, Catalogue: c}
		for _, request := range requests {
			a, _, _ = a.Apply(request)
		}
		fixture.Check(t, a.CheckSOIDs())
		for _, family := range objects.Families {
			_, err := new(queuez.Publisher).Snapshot(objects.View(a, family, objects.Change{}))
			fixture.Check(t, err)
		}
	})
}
