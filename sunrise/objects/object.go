// Package objects turns an account into the game's own structures, and those into queuez families.
//
// Images are little-endian, and every byte that is not written is zero.
package objects

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/oodle"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// The ids of the objects' definitions.
const (
	AnchorID    = 0xC6040EB0
	BannerID    = 0xD859602C
	DirectoryID = 0xDA277CE4
	MemberID    = 0x811115CE
	RosterID    = 0x1C35451D
	RecordID    = 0x63E0C862
	AccountID   = 0x32D7B974
	CharacterID = 0xE5E86992
	ItemID      = 0x6CFBA3AB
	OverridesID = 0x8C4757F3
)

// Kind is what a client must know of a definition.
type Kind struct {
	ID   uint32
	Name string
	// Size is the image's, or 0 if it is bit-packed.
	Size int
}

var kinds = [...]Kind{
	{AnchorID, "anchor", 96}, {BannerID, "banner", 3856}, {DirectoryID, "directory", 96}, {MemberID, "member", 80},
	{RosterID, "roster", 1768}, {RecordID, "record", 3904},
	{AccountID, "account", 96280}, {CharacterID, "character", 46928}, {ItemID, "item", 416}, {OverridesID, "overrides", 0},
}

// KindOf returns the definition with an id. An unknown one has only that.
func KindOf(id uint32) Kind {
	if i := slices.IndexFunc(kinds[:], func(k Kind) bool { return k.ID == id }); i >= 0 {
		return kinds[i]
	}
	return Kind{ID: id, Name: fmt.Sprintf("%08x", id)}
}

// Decode is the queuez.Replica's, for these objects.
func Decode(o queuez.Object, held []byte) ([]byte, error) {
	switch {
	case o.Encoding == queuez.Oodle:
		return oodle.Decode(o.Payload, KindOf(o.ID).Size)
	case o.Encoding == queuez.Packed && o.ID == AccountID && len(held) == KindOf(AccountID).Size:
		character, err := ws.ParseSelection(o.Payload)
		return withSelected(held, character), err
	case o.Encoding == queuez.Packed && o.ID != AccountID, o.Encoding == queuez.Raw:
		return slices.Clone(o.Payload), nil
	}
	return nil, fmt.Errorf("%w: encoding %d cannot be applied", queuez.ErrMalformed, o.Encoding)
}

// image is a structure, or the part of one from some offset on.
type image []byte

var le = binary.LittleEndian

// newImage returns an object's image, which starts with its key.
func newImage(id uint32, key ws.SOID) image {
	m := make(image, KindOf(id).Size)
	m.soid(0, key)
	return m
}

func (m image) u16(at int, v uint16)   { le.PutUint16(m[at:], v) }
func (m image) i32(at int, v int32)    { le.PutUint32(m[at:], uint32(v)) }
func (m image) f32(at int, v float32)  { le.PutUint32(m[at:], math.Float32bits(v)) }
func (m image) soid(at int, v ws.SOID) { le.PutUint64(m[at:], uint64(v)) }

func (m image) flag(at int, set bool) {
	if set {
		m[at] = 1
	}
}

// none fills bytes with FF, which in every width stands for nothing.
func (m image) none(at, count int) {
	for i := range m[at : at+count] {
		m[at+i] = 0xFF
	}
}

// noHash writes the hash of nothing some times over.
func (m image) noHash(at, count int) {
	for i := range count {
		le.PutUint32(m[at+4*i:], uint32(catalogue.NoHash))
	}
}

// index writes an item's index, or none.
func (m image) index(at int, item *catalogue.Item) {
	if item == nil {
		m.none(at, 2)
	} else {
		m.u16(at, uint16(item.Index))
	}
}
