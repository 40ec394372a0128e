package dot11

import (
	"crypto/aes"
	"encoding/binary"
	"errors"
	"math"
)

// Key is a CCMP temporal key.
type Key [16]byte

// The key indexes of unicast and of group frames.
const (
	PairwiseKeyID = 0
	GroupKeyID    = 1
)

const (
	ccmpHeaderSize = 8
	extendedIV     = 0x20
)

// ErrUndecryptable is returned for a protected frame that the key does not open.
var ErrUndecryptable = errors.New("the frame does not decrypt with this key")

// Shape is the state in which a card hands over a frame that was protected on the air.
// A card that holds the key may have decrypted it, and does not say so.
type Shape uint8

// Only a frame of the first shape can be authenticated.
const (
	// Sealed is a CCMP header, ciphertext and a MIC (shape A).
	Sealed Shape = iota
	// OpenedWithMIC is a CCMP header, plaintext and a MIC (shape B).
	OpenedWithMIC
	// Stripped is plaintext alone, with no packet number (shape C).
	Stripped
	// OpenedWithoutMIC is a CCMP header and plaintext (shape D).
	OpenedWithoutMIC
)

// Opened is the content of a protected frame.
type Opened struct {
	Shape     Shape
	KeyID     uint8
	PN        uint64
	Plaintext []byte
}

// Cipher applies CCMP under one key. It is not safe for concurrent use.
type Cipher struct {
	ccm       ccm
	plaintext []byte
}

// NewCipher returns a Cipher for a key.
func NewCipher(key Key) *Cipher {
	block, _ := aes.NewCipher(key[:]) // Only a key of another size fails.
	return &Cipher{ccm: newCCM(block)}
}

// Seal adds a protected frame to b. A transmitter must never use one packet number twice under one key.
func (c *Cipher) Seal(b []byte, h Header, keyID uint8, pn uint64, plaintext []byte) []byte {
	h.Flags |= Protected
	b = le.AppendUint16(h.Append(b), uint16(pn))
	b = le.AppendUint32(append(b, 0, extendedIV|keyID<<6), uint32(pn>>16))
	var aad [HeaderSize]byte
	nonce := h.nonce(pn)
	return c.ccm.seal(append(b, plaintext...), len(b), &nonce, h.appendAAD(aad[:0]))
}

// Open decrypts and authenticates a frame. The plaintext is valid until the next call.
func (c *Cipher) Open(f *Frame) (Opened, error) {
	o, ok := parseCCMPHeader(f.Body)
	if !ok || len(o.Plaintext) < micSize || len(o.Plaintext) > math.MaxUint16 {
		return Opened{}, ErrUndecryptable
	}
	var aad [HeaderSize]byte
	nonce := f.nonce(o.PN)
	if c.plaintext, ok = c.ccm.open(c.plaintext, o.Plaintext, &nonce, f.appendAAD(aad[:0])); !ok {
		return Opened{}, ErrUndecryptable
	}
	o.Plaintext = c.plaintext
	return o, nil
}

// OpenAnyShape is Open for a frame that the card may have decrypted already. Anyone can transmit a frame
// that looks like one of those, so a live link should call it only when the card holds the key.
// A payload that does not state its own length keeps the MIC, if the card left one.
func (c *Cipher) OpenAnyShape(f *Frame) (Opened, error) {
	if o, err := c.Open(f); err == nil {
		return o, nil
	}
	return Decrypted(f)
}

// Decrypted returns the content of a protected frame that a card has decrypted. It needs no key, and proves nothing.
func Decrypted(f *Frame) (Opened, error) {
	isPlain := hasSNAP
	if f.QoS&qosAMSDU != 0 {
		isPlain = func(b []byte) bool { return hasSNAP(b[min(len(b), EthernetHeaderSize):]) }
	}
	if isPlain(f.Body) {
		return Opened{Shape: Stripped, Plaintext: f.Body}, nil
	}
	o, ok := parseCCMPHeader(f.Body)
	if !ok || !isPlain(o.Plaintext) {
		return Opened{}, ErrUndecryptable
	}
	o.Shape = OpenedWithoutMIC
	if size, known := statedSize(o.Plaintext); known && size+micSize <= len(o.Plaintext) {
		o.Shape, o.Plaintext = OpenedWithMIC, o.Plaintext[:size]
	}
	return o, nil
}

// statedSize returns the length of a plaintext according to the packet inside it.
func statedSize(plaintext []byte) (int, bool) {
	packet := plaintext[snapSize:]
	if len(packet) < 8 || !hasSNAP(plaintext) {
		return 0, false
	}
	switch snapType(plaintext) {
	case IPv4:
		return snapSize + int(binary.BigEndian.Uint16(packet[2:])), true
	case ARP:
		return snapSize + 8 + 2*(int(packet[4])+int(packet[5])), true
	}
	return 0, false
}

func parseCCMPHeader(body []byte) (Opened, bool) {
	if len(body) < ccmpHeaderSize || body[3]&extendedIV == 0 {
		return Opened{}, false
	}
	pn := uint64(le.Uint16(body)) | uint64(le.Uint32(body[4:]))<<16
	return Opened{KeyID: body[3] >> 6, PN: pn, Plaintext: body[ccmpHeaderSize:]}, true
}

func (h *Header) nonce(pn uint64) (nonce [nonceSize]byte) {
	binary.BigEndian.PutUint64(nonce[5:], pn)
	nonce[0] = h.TID()
	copy(nonce[1:], h.Transmitter[:])
	return nonce
}

// appendAAD adds the header to b without the bits that may change on a retransmission.
func (h *Header) appendAAD(b []byte) []byte {
	flags := h.Flags&^(Retry|PowerManagement|MoreData) | Protected
	if h.Kind.IsQoS() {
		flags &^= Order
	}
	b = h.appendAddresses(append(b, byte(h.Kind&0x8f), byte(flags)))
	b = le.AppendUint16(b, h.Sequence&0x000f)
	if h.Kind.IsQoS() {
		b = append(b, h.TID(), 0)
	}
	return b
}
