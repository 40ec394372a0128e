package objects_test

import (
	"bytes"
	"testing"

	"airbridge/radio/testvec"
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// TestWhatTheVectorsLack covers family 2, bank 2, a character's stacks and the change lists.
func TestWhatTheVectorsLack(t *testing.T) {
	a := fixture.New(t)
	a.Picked = true
	a.Unlocks.Set(account.Place{Character: 2, Bank: catalogue.RosterFlags, Slot: 5}, 2)
	a.Unlocks.Set(account.Place{Character: -1, Bank: catalogue.AccountFlags, Slot: 12300}, 2) // One past the bank.
	a.Unlocks.Set(account.Place{Character: -1, Bank: catalogue.ProfileFlags, Slot: -1}, 2)    // It sorts with the bank before.
	a, effect, err := a.Apply(&ws.Buy{Sale: 3})
	fixture.Check(t, err)
	effect.InProfile = make([]int32, 17)
	entries := objects.View(a, objects.AccountFamily, objects.Change{Effect: effect}).Entries
	for name, c := range map[string]struct {
		image []byte
		at    int
		want  string
	}{
		"directory":        {objects.Directory(a), 0, "00000000000000100000000000000010"},
		"emblem":           {objects.Member(a), 36, "3200ffff"},
		"no emblem":        {objects.Member(fixture.New(t)), 36, "ffffffff"},
		"bank 2":           {objects.Account(a), 66840 + 2*1280 + 4, "000200"},
		"after bank 0":     {objects.Account(a), 42040, "00"},
		"stack":            {objects.Character(a, 0), 56 + 32*50, "04000000000000000000000000000000010000000600000000"},
		"unseen stack":     {objects.Character(a, 0), 15148 + 50/8, "04"},
		"change list":      {entries[1].Change.Image, 11260, "01000100000000000600000001000000000000"},
		"no change list":   {entries[1].Image, 11260, "00000000"},
		"long change list": {entries[0].Change.Image, 27000, "10001000"},
	} {
		if !bytes.HasPrefix(c.image[c.at:], testvec.Bytes(c.want)) {
			t.Errorf("%s: %x", name, c.image[c.at:][:len(c.want)/2])
		}
	}
}

func TestAnAccountWithoutItsCatalogueShowsNoItem(t *testing.T) {
	a := fixture.New(t)
	a.Picked, a.Catalogue = true, new(catalogue.Catalogue)
	entries := objects.View(a, objects.AccountFamily, objects.Change{}).Entries
	if len(entries) != 2 || bytes.Contains(entries[1].Image, testvec.Bytes("0100000000000040")) {
		t.Errorf("%d objects, or a row names an item that has none", len(entries))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(uint32(objects.AccountID), uint32(queuez.Packed), ws.EncodeSelection(1))
	f.Add(uint32(objects.MemberID), uint32(queuez.Oodle), append([]byte{0xCC, 6}, make([]byte, 80)...))
	held := objects.Account(fixture.New(f))
	f.Fuzz(func(t *testing.T, id, encoding uint32, payload []byte) {
		o := queuez.Object{Ref: queuez.Ref{ID: id}, Encoding: queuez.Encoding(encoding), Payload: payload}
		for _, held := range [][]byte{nil, held} {
			if image, err := objects.Decode(o, held); err == nil && o.Encoding == queuez.Oodle && len(image) != objects.KindOf(id).Size {
				t.Error(len(image))
			}
		}
	})
}
