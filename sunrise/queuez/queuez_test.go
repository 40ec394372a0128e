package queuez

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var family = Family{Type: 9, Root: 1}

func viewOf(images map[Ref][]byte) *View {
	v := &View{Family: family}
	for _, ref := range slices.SortedFunc(maps.Keys(images), func(a, b Ref) int { return int(a.Key) - int(b.Key) }) {
		v.Entries = append(v.Entries, &Entry{Ref: ref, Content: Content{Encoding: Packed, Image: images[ref]}, Wave: -int(ref.Key)})
	}
	return v
}

func plainReplica() *Replica {
	return &Replica{Decode: func(o Object, _ []byte) ([]byte, error) { return o.Payload, nil }}
}

func TestAReplicaFollowsAnyFamily(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p Publisher
		r, images, send := plainReplica(), map[Ref][]byte{}, (*Publisher).Snapshot
		for range rapid.IntRange(1, 20).Draw(t, "rounds") {
			for range rapid.IntRange(0, 4).Draw(t, "edits") {
				ref, size := Ref{1, SOID(rapid.IntRange(1, 6).Draw(t, "key"))}, rapid.SampledFrom([]int{0, 1, 30000, room - objectSize}).Draw(t, "size")
				if images[ref] = bytes.Repeat([]byte{rapid.Byte().Draw(t, "fill")}, size); size == 0 {
					delete(images, ref)
				}
			}
			abandoned := p.Clone()
			_, _ = abandoned.Snapshot(viewOf(nil))
			notifications, err := send(&p, viewOf(images))
			for i := 0; i < len(notifications) && err == nil; i++ {
				var updates []Update
				if updates, err = Parse(notifications[i]); err == nil {
					err = r.Apply(updates[0])
				}
			}
			held, _ := r.Copy(family)
			if version, _ := p.Version(family); err != nil || version != held.Version || !maps.EqualFunc(held.Images, images, bytes.Equal) || !p.Holds(viewOf(images)) {
				t.Fatalf("at version %d of %d: %v", held.Version, version, err)
			}
			if again, err := p.Changes(viewOf(images)); again != nil || err != nil {
				t.Fatal("no change was sent:", err)
			}
			send = rapid.SampledFrom([]func(*Publisher, *View) ([][]byte, error){(*Publisher).Changes, (*Publisher).Snapshot, (*Publisher).Replace}).Draw(t, "method")
		}
	})
}

func TestCaps(t *testing.T) {
	var p Publisher
	if _, err := p.Snapshot(viewOf(map[Ref][]byte{{1, 1}: make([]byte, room-objectSize+1)})); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
	if _, live := p.Version(family); live {
		t.Error("a failure made the family live")
	}
	for size, want := range map[int]error{65491: nil, 65492: ErrTooLarge, MaxPayload + 1: ErrTooLarge} {
		if _, err := Encode(Update{Objects: []Object{{Encoding: Packed, Payload: make([]byte, size)}}}); !errors.Is(err, want) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestAReplicaRefusesWhatTheGameWould(t *testing.T) {
	r := plainReplica()
	for i, step := range []struct {
		Update
		want error
	}{
		{Update{family, 1, false, nil}, ErrSequence},
		{Update{family, 0, true, []Object{{Ref{1, 1}, Packed, []byte{1}}}}, nil},
		{Update{family, 2, false, nil}, ErrSequence},
		{Update{family, 1, false, []Object{{Ref: Ref{1, 1}}, {Ref: Ref{1, 2}}}}, ErrSequence},
		{Update{family, 1, false, []Object{{Ref: Ref{1, 1}}}}, nil},
	} {
		if err := r.Apply(step.Update); !errors.Is(err, step.want) {
			t.Errorf("update %d: %v", i, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	seed, _ := Encode(Update{family, 0, true, []Object{{Ref{1, 2}, Packed, []byte{3}}}}, Update{family, 1, false, []Object{{Ref: Ref{1, 2}}}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, b []byte) {
		if got, ok := ParseSubscription(b); ok && !bytes.Equal(got.Subscription(), b) {
			t.Error(got)
		}
		updates, err := Parse(b)
		if err != nil {
			return
		}
		if again, err := Encode(updates...); err != nil || len(again) != len(b) {
			t.Error(err)
		}
		r := plainReplica()
		for _, u := range updates {
			_ = r.Apply(u)
		}
	})
}
