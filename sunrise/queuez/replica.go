package queuez

import (
	"errors"
	"fmt"
	"maps"
)

// The most that a Replica holds, which is far more than an account.
const (
	MaxFamilies    = 256
	MaxObjects     = 4096 // in a family, which each update copies
	MaxReplicaSize = 64 << 20
)

// overhead is about what holding an object takes, beside its image.
const overhead = 128

// ErrSequence is an update that does not follow from what the client holds.
var ErrSequence = errors.New("queuez update out of sequence")

// Copy is a client's copy of a family. It is never changed once returned.
type Copy struct {
	Version int32
	Images  map[Ref][]byte
}

func (c Copy) size() (size int) {
	for _, image := range c.Images {
		size += overhead + len(image)
	}
	return size
}

// Replica is a client's copies of its families.
type Replica struct {
	// Decode returns the image of an object that has a payload, given the one held, if any. It must not change that.
	Decode func(o Object, held []byte) ([]byte, error)

	families map[Family]Copy
	size     int
}

// Copy returns a family, if a snapshot of it has come.
func (r *Replica) Copy(f Family) (Copy, bool) {
	c, ok := r.families[f]
	return c, ok
}

// Apply takes an update, or refuses it whole.
func (r *Replica) Apply(u Update) error {
	old, live := r.families[u.Family]
	next := Copy{u.Version, map[Ref][]byte{}}
	if !u.Full {
		if !live || u.Version != old.Version+1 {
			return fmt.Errorf("%w: version %d of family %d is neither a snapshot nor the next", ErrSequence, u.Version, u.Type)
		}
		next.Images = maps.Clone(old.Images)
	}
	size := r.size - old.size() + next.size()
	for _, o := range u.Objects {
		if image, has := next.Images[o.Ref]; has {
			size -= overhead + len(image)
		}
		if len(o.Payload) == 0 {
			if _, had := old.Images[o.Ref]; !had {
				return fmt.Errorf("%w: it deletes %v, which is not held", ErrSequence, o.Key)
			}
			delete(next.Images, o.Ref)
			continue
		}
		image, err := r.Decode(o, next.Images[o.Ref])
		if err != nil {
			return fmt.Errorf("object %v of family %d: %w", o.Key, u.Type, err)
		}
		next.Images[o.Ref] = image
		if size += overhead + len(image); size > MaxReplicaSize {
			return fmt.Errorf("the server sent more than %d bytes of objects", MaxReplicaSize)
		}
		if len(next.Images) > MaxObjects {
			return fmt.Errorf("the server sent more than %d objects in family %d", MaxObjects, u.Type)
		}
	}
	if !live && len(r.families) == MaxFamilies {
		return fmt.Errorf("the server sent more than %d families", MaxFamilies)
	}
	if r.families == nil {
		r.families = map[Family]Copy{}
	}
	r.families[u.Family], r.size = next, size
	return nil
}
