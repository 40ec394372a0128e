package queuez

import (
	"hash/maphash"

	"airbridge/sunrise/oodle"
)

// View is a family as it is now. Many links can share one, a link at a time, and each image is compressed once.
type View struct {
	Family
	// Entries are in the order of a snapshot.
	Entries []*Entry
	// Rank, if set, orders the objects of a change, lowest first.
	Rank func(ref Ref, deleted bool) int
}

// Entry is an object of a View.
type Entry struct {
	Ref
	Content
	// Wave orders the entries of a snapshot that does not fit one notification, lowest first.
	Wave int
	// Resend puts the entry in a change even if the link holds it.
	Resend bool
	// Change, if set, is sent in a change in place of the content: to a link that holds the image From, or to any if From is nil.
	Change *Content
	From   []byte

	sum uint64
}

// Content is an image, and how it travels: Oodle compresses it, and the other encodings take it as it is.
type Content struct {
	Encoding Encoding
	Image    []byte

	draw    func() []byte
	payload []byte
}

// Defer leaves the entry's image undrawn until a link lacks it. Equal inputs must give equal images.
func Defer[Inputs comparable](e *Entry, inputs Inputs, draw func() []byte) {
	e.sum, e.draw = maphash.Comparable(seed, inputs), draw
}

// Bytes returns the image, also one that was deferred.
func (c *Content) Bytes() []byte {
	if c.draw != nil {
		c.Image, c.draw = c.draw(), nil
	}
	return c.Image
}

func (c *Content) object(ref Ref) (o Object, err error) {
	if c.Encoding != Oodle {
		c.payload = c.Bytes()
	} else if c.payload == nil {
		c.payload, err = oodle.Encode(c.Bytes())
	}
	return Object{ref, c.Encoding, c.payload}, err
}

// seed keeps clients from choosing two images with one digest.
var seed = maphash.MakeSeed()

func (e *Entry) digest() uint64 {
	if e.sum == 0 {
		e.sum = maphash.Bytes(seed, e.Image)
	}
	return e.sum
}
