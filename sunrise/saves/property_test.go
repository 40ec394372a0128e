package saves_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

var le = binary.LittleEndian

// copies returns all that a client holds under a root, without what belongs to one push: change lists, and the clock.
func (p *player) copies(root ws.SOID) map[queuez.Ref][]byte {
	p.take()
	all := map[queuez.Ref][]byte{}
	for _, kind := range allFamilies {
		held, live := p.Copy(objects.FamilyOf(kind, root))
		if !live {
			p.Fatalf("family %d is not live", kind)
		}
		for ref, image := range held.Images {
			switch ref.ID {
			case objects.AccountID:
				image = bytes.Clone(image)
				clear(image[27000:][:196])
			case objects.CharacterID:
				image = bytes.Clone(image)
				clear(image[11260:][:196])
			case objects.OverridesID:
				o, err := ws.ParseOverrides(image)
				fixture.Check(p, err)
				o.Clock = 0
				image, _ = o.Encode()
			}
			all[ref] = image
		}
	}
	return all
}

func sameState(t tester, want, got *account.State) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

// TestEveryCopyEqualsAFreshSnapshot has two links act in turn. The rules, applied with no server, say what the file must hold.
func TestEveryCopyEqualsAFreshSnapshot(t *testing.T) {
	start, parent := fixture.New(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(parent, "")
			fixture.Check(t, err)
			l, model := newLab(t, store.Dir(dir), start), start
			for range 2 {
				players := []*player{l.dial("", allFamilies...), l.dial("", allFamilies...)}
				pick := &ws.Pick{Character: model.Characters[0].SOID}
				for _, request := range append([]ws.Request{pick}, rapid.SliceOfN(rapid.Custom(fixture.Request), 6, 16).Draw(t, "requests")...) {
					actor := players[rapid.IntRange(0, 1).Draw(t, "actor")]
					reply := actor.call(request)
					if model, _, err = model.Apply(request); (err == nil) != (reply.Code == ws.Success) {
						t.Fatalf("%T%+v has code %d: %v", request, request, reply.Code, err)
					}
					fresh := l.dial("", allFamilies...)
					want := fresh.copies(model.SOID)
					fresh.leave()
					for i, p := range players {
						if !maps.EqualFunc(p.copies(model.SOID), want, bytes.Equal) {
							t.Fatalf("after %T%+v, the copy of link %d differs", request, request, i)
						}
					}
					if held, _ := actor.Copy(objects.FamilyOf(objects.AccountFamily, model.SOID)); reply.Version != ws.NoVersion && reply.Version != held.Version {
						t.Fatalf("the reply names version %d, and the copy has %d", reply.Version, held.Version)
					}
				}
				again := &ws.Pick{Character: model.Selected().SOID}
				before := players[0].does(again).copies(model.SOID)
				l.stop()
				sameState(t, model.State, stored(t, l.config.Dir, store.Local))
				after := l.restart().dial("", allFamilies...)
				if soid := after.call(&ws.Plain{Op: ws.OpSelected}).SOID; soid != 0 {
					t.Fatal("the selection was saved:", soid)
				}
				if !maps.EqualFunc(before, after.does(again).copies(model.SOID), bytes.Equal) {
					t.Fatal("the snapshot differs after a restart")
				}
			}
		})
	})
}
