package objects_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"airbridge/radio/testvec"
	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/ws"
)

// named returns an account's images, under the names that the vectors give them.
func named(a account.Account) map[string][]byte {
	images := map[string][]byte{"roster": objects.Roster(a), "anchor": objects.Anchor(a, a.Slot)}
	for _, e := range objects.View(a, objects.AccountFamily, objects.Change{}).Entries {
		if name := objects.KindOf(e.ID).Name; e.ID == objects.ItemID {
			images[name+" "+e.Key.String()] = e.Bytes()
		} else {
			images[name] = e.Image
		}
	}
	for slot := range a.Characters {
		a.Picked, a.Slot = true, slot
		images[fmt.Sprint("account after picking slot ", slot)], images[fmt.Sprint("character slot ", slot)] = objects.Account(a), objects.Character(a, slot)
		images[fmt.Sprint("family3 record ", slot)], images[fmt.Sprint("family0 record ", slot)] = objects.Record(a, slot), objects.Banner(a, slot)
	}
	return images
}

func TestObjectVectors(t *testing.T) {
	fixture.Each(t, "objects.json", func(t *testing.T, kind string, v struct {
		Account   fixture.Account
		Images    map[string]fixture.Image
		Family5   fixture.Overrides
		Character ws.SOID
		Hex       testvec.Hex
	}) {
		switch kind {
		case "images":
			ours := named(v.Account.Convert(t))
			for name, image := range v.Images {
				if diff := cmp.Diff(image.Bytes(t), ours[name]); diff != "" {
					t.Errorf("%s: %.2000s", name, diff)
				}
			}
		case "family5":
			view, err := objects.OverridesView(v.Family5.Object())
			fixture.Check(t, err)
			if parsed, err := ws.ParseOverrides(v.Hex); err != nil || parsed.Clock != v.Family5.Clock || !bytes.Equal(view.Entries[0].Image, v.Hex) {
				t.Errorf("%x: %v", view.Entries[0].Image, err)
			}
		case "selection_patch":
			if got, err := ws.ParseSelection(v.Hex); err != nil || got != v.Character || !bytes.Equal(ws.EncodeSelection(got), v.Hex) {
				t.Error(got, err)
			}
		default:
			t.Fatal("unknown kind")
		}
	})
}

// outcome is character 0 and the profile, as the vectors give them.
type outcome struct {
	Next                int64 `json:"next_inventory_serial"`
	Equipped, Inventory [][]any
	Profile             [][3]int32 `json:"profile_items"`
}

func outcomeOf(a account.Account) *outcome {
	o := &outcome{Next: a.Characters[0].NextSerial}
	for _, p := range a.Layout(&a.Characters[0]) {
		if row := []any{p.SOID.String(), float64(p.Row), float64(p.Serial), float64(p.Item.Flags)}; p.Equipped {
			o.Equipped = append(o.Equipped, row)
		} else {
			o.Inventory = append(o.Inventory, row)
		}
	}
	for _, p := range a.ProfileLayout() {
		o.Profile = append(o.Profile, [3]int32{int32(p.Definition.Index), p.Quantity, p.Serial})
	}
	return o
}

func TestActionVectors(t *testing.T) {
	fixture.Each(t, "actions.json", func(t *testing.T, kind string, v struct {
		Account fixture.Account
		Steps   []struct {
			Request  testvec.Hex
			Accepted bool
			After    *outcome
			SHA256   map[string]testvec.Hex
		}
	}) {
		if kind != "scenario" || len(v.Steps) == 0 {
			t.Fatal("unknown kind")
		}
		a := v.Account.Convert(t)
		for i, step := range v.Steps {
			_, request, err := ws.ParseRequest(step.Request)
			if err == nil {
				a, _, err = a.Apply(request)
			}
			if (err == nil) != step.Accepted {
				t.Fatalf("step %d, %+v: %v", i, request, err)
			}
			if diff := cmp.Diff(step.After, outcomeOf(a), cmpopts.EquateEmpty()); step.After != nil && diff != "" {
				t.Fatalf("step %d, %+v: %s", i, request, diff)
			}
			images := named(a)
			for name, want := range step.SHA256 {
				if got := sha256.Sum256(images[name]); !bytes.Equal(got[:], want) {
					t.Fatalf("step %d, %T%+v: the image of %s differs", i, request, request, name)
				}
			}
		}
	})
}
