package store

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// FuzzCalls applies any bodies in turn, settings among them. What the rules allow must be stored, be read back the same, and be sent.
func FuzzCalls(f *testing.F) {
	encode := func(request ws.Request) []byte {
		body, err := ws.EncodeRequest(1, request)
		fixture.Check(f, err)
		return body
	}
	all := &ws.SaveSettings{Values: map[int]float64{settings.BindingSource: 0}, Bindings: new(settings.Bindings), NewRows: ws.NewRows{1}}
	for place, s := range settings.Table[:settings.Preferences] {
		all.Values[place] = s.Most
	}
	f.Add(encode(all))
	for seed := range 8 {
		var steps [][]byte
		for _, request := range rapid.SliceOfN(rapid.Custom(fixture.Request), 6, 6).Example(seed) {
			steps = append(steps, encode(request))
		}
		f.Add(fixture.Script(steps...))
	}
	start := fixture.New(f)
	start.Picked = true
	file, err := OpenAccount(filepath.Join(f.TempDir(), "account"), start.State)
	fixture.Check(f, err)
	fixture.Check(f, file.IntoMemory())
	f.Cleanup(func() { fixture.Check(f, file.Close()) })
	f.Fuzz(func(t *testing.T, script []byte) {
		a := start
		put := func(s *account.State) {
			fixture.Check(t, file.Update(func(*account.State) (*account.State, error) { return s, nil }))
		}
		defer put(start.State)
		for _, body := range fixture.Steps(script, ws.HeaderSize) {
			if _, request, err := ws.ParseRequest(body); err == nil {
				a, _, _ = a.Apply(request)
				put(a.State)
			}
		}
		stored, err := load(file.Database)
		fixture.Check(t, err)
		if diff := cmp.Diff(a.State, stored, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
		_, err = new(queuez.Publisher).Snapshot(objects.View(a, objects.AccountFamily, objects.Change{}))
		fixture.Check(t, err)
	})
}
