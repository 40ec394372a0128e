package queuez

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
)

// Publisher knows what one link holds: for each family a version, and a digest of each object. The zero value holds nothing.
//
// Its methods return the notifications to send, in order, and assume that they will be.
// Work on a Clone when that is not yet certain.
type Publisher struct{ families map[Family]held }

// held is never changed once stored.
type held struct {
	version int32
	objects []heldObject
}

type heldObject struct {
	Ref
	digest uint64
}

// Clone returns a Publisher that goes its own way from here.
func (p *Publisher) Clone() Publisher { return Publisher{maps.Clone(p.families)} }

// Version returns the last version of a family that was sent, if it is live.
func (p *Publisher) Version(f Family) (version int32, live bool) {
	h, live := p.families[f]
	return h.version, live
}

// Forget ends a subscription. A later snapshot is version 0 again.
func (p *Publisher) Forget(f Family) { delete(p.families, f) }

// Holds reports whether the link's copy equals the view.
func (p *Publisher) Holds(v *View) bool {
	h, live := p.families[v.Family]
	return live && slices.EqualFunc(h.objects, v.Entries, func(o heldObject, e *Entry) bool { return o == heldObject{e.Ref, e.digest()} })
}

// Snapshot sends the whole family, and makes it live. If one notification cannot hold it, further versions complete it.
func (p *Publisher) Snapshot(v *View) ([][]byte, error) { return p.snapshot(v, nil) }

// Replace is a Snapshot that first deletes by name the objects that have gone.
func (p *Publisher) Replace(v *View) ([][]byte, error) {
	h := p.families[v.Family]
	digests, entries := h.compare(v)
	return p.snapshot(v, deletes(h, digests, entries))
}

func (p *Publisher) snapshot(v *View, gone []Object) ([][]byte, error) {
	objects, waves, size := make([]Object, len(v.Entries)), make(map[Ref]int, len(v.Entries)), len(gone)*objectSize
	for i, e := range v.Entries {
		var err error
		if objects[i], err = e.object(e.Ref); err != nil {
			return nil, err
		}
		waves[e.Ref], size = e.Wave, size+objectSize+len(objects[i].Payload)
	}
	if size > room {
		slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(waves[a.Ref], waves[b.Ref]) })
	}
	return p.send(v, true, append(gone, objects...))
}

// Changes sends what differs from the link's copy: nothing if nothing does, or if the family is not live.
func (p *Publisher) Changes(v *View) ([][]byte, error) {
	h, live := p.families[v.Family]
	if !live {
		return nil, nil
	}
	digests, entries := h.compare(v)
	objects := deletes(h, digests, entries)
	for _, e := range entries {
		digest, has := digests[e.Ref]
		if has && digest == e.digest() && !e.Resend {
			continue
		}
		content := &e.Content
		if e.Change != nil && (e.From == nil || has && digest == maphash.Bytes(seed, e.From)) {
			content = e.Change
		}
		o, err := content.object(e.Ref)
		if err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	if len(objects) == 0 {
		return nil, nil
	}
	if v.Rank != nil {
		rank := func(o Object) int { return v.Rank(o.Ref, len(o.Payload) == 0) }
		slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(rank(a), rank(b)) })
	}
	return p.send(v, false, objects)
}

// compare sets aside the entries that the link holds in the same place, counting from either end, which are nearly all.
// It returns the other entries, and the digests of the other objects that the link holds.
func (h held) compare(v *View) (digests map[Ref]uint64, entries []*Entry) {
	digests, objects, rest := map[Ref]uint64{}, h.objects, v.Entries
	same := func(o heldObject, e *Entry) bool { return o == heldObject{e.Ref, e.digest()} && !e.Resend }
	for len(objects) > 0 && len(rest) > 0 && same(objects[len(objects)-1], rest[len(rest)-1]) {
		objects, rest = objects[:len(objects)-1], rest[:len(rest)-1]
	}
	for i := range max(len(objects), len(rest)) {
		if i < min(len(objects), len(rest)) && same(objects[i], rest[i]) {
			continue
		}
		if i < len(objects) {
			digests[objects[i].Ref] = objects[i].digest
		}
		if i < len(rest) {
			entries = append(entries, rest[i])
		}
	}
	return digests, entries
}

// deletes returns, from what compare found, a delete for each object that has gone.
func deletes(h held, digests map[Ref]uint64, entries []*Entry) (objects []Object) {
	gone := maps.Clone(digests)
	for _, e := range entries {
		delete(gone, e.Ref)
	}
	for i := 0; i < len(h.objects) && len(objects) < len(gone); i++ {
		if _, ok := gone[h.objects[i].Ref]; ok {
			objects = append(objects, Object{Ref: h.objects[i].Ref})
		}
	}
	return objects
}

// room is for the objects of one notification. It stays a byte under the cap, so that a 16-bit length can carry it.
const room = MaxNotification - 1 - countSize - familySize

// send spreads objects over as few versions as hold them. After an error the Publisher is as it was.
func (p *Publisher) send(v *View, full bool, objects []Object) (notifications [][]byte, err error) {
	version, live := p.Version(v.Family)
	if !live {
		version = -1
	}
	for len(objects) > 0 || notifications == nil {
		count := 0
		for left := room; count < len(objects); count++ {
			if left -= objectSize + len(objects[count].Payload); left < 0 {
				break
			}
		}
		if count == 0 && len(objects) > 0 {
			return nil, ErrTooLarge
		}
		version++
		notification, err := Encode(Update{v.Family, version, full && notifications == nil, objects[:count]})
		if err != nil {
			return nil, err
		}
		notifications, objects = append(notifications, notification), objects[count:]
	}
	h := held{version, make([]heldObject, len(v.Entries))}
	for i, e := range v.Entries {
		h.objects[i] = heldObject{e.Ref, e.digest()}
	}
	if p.families == nil {
		p.families = map[Family]held{}
	}
	p.families[v.Family] = h
	return notifications, nil
}
