package packet

import (
	"bytes"
	"fmt"
)

const (
	magic         = "\x32\xab\x98\x64"
	encryptedFlag = 0x80
)

// The flags of a header, from version 15.
const (
	// FlagCompressed says that the packet's messages are one zstd frame.
	FlagCompressed = 1 << iota
	FlagSkipDestinationCheck
)

// Header is a packet's header. A field that its format lacks is zero.
type Header struct {
	Format    Format
	Encrypted bool
	// ConnectionID is in the formats up to version 5, and the variable ids Destination and Source in the later ones.
	ConnectionID        uint8
	Destination, Source uint32
	PacketID            uint16
	// The timers are in the legacy formats.
	SourceTimer, DestinationTimer uint16
	Flags                         uint8
	// Nonce must never be used twice by one sender in one session.
	Nonce uint64

	// The rest is worked out in sealing.

	PaddingSize, FooterSize uint8
	// Tag has 8 bytes from version 5 on.
	Tag [16]byte
}

// ParseHeader reads the header of a UDP payload, and tells its format from it.
func ParseHeader(b []byte) (Header, error) {
	if len(b) <= len(magic) || string(b[:len(magic)]) != magic {
		return Header{}, ErrNotPia
	}
	h := Header{Format: Format(b[4] &^ encryptedFlag), Encrypted: b[4]&encryptedFlag != 0}
	// The legacy formats have 1 there for clear and 2 for encrypted. A clear packet of the later one has a zero nonce and tag.
	switch gcm := LegacyGCM.traits(); {
	case b[4] == 2:
		h.Encrypted = true
	case b[4] == 1 && len(b) >= gcm.size && len(bytes.Trim(b[gcm.nonce.at:gcm.size], "\x00")) == 0:
		h.Format = LegacyGCM
	case h.Format.traits().size == 0, h.Format < V3 && h.Encrypted:
		return Header{}, fmt.Errorf("%w %d", ErrUnknownFormat, h.Format)
	}
	t := h.Format.traits()
	if len(b) < t.size {
		return Header{}, fmt.Errorf("%w: the header is cut short", ErrMalformed)
	}
	h.ConnectionID, h.Destination, h.Source = uint8(t.connection.get(b)), uint32(t.destination.get(b)), uint32(t.source.get(b))
	h.PacketID, h.FooterSize, h.Nonce = uint16(t.packetID.get(b)), uint8(t.footerSize.get(b)), t.nonce.get(b)
	timers := t.timers.get(b)
	h.SourceTimer, h.DestinationTimer = uint16(timers>>16), uint16(timers)
	copy(h.Tag[:t.tag.size], b[t.tag.at:])
	if t.sealedTail {
		h.PaddingSize, h.Flags = b[5]>>4, b[5]&0x0f
	}
	return h, nil
}

// Size returns the length of the header.
func (h *Header) Size() int { return h.Format.traits().size }

// append adds the header to b, with a zero tag.
func (h *Header) append(b []byte) []byte {
	t := h.Format.traits()
	b = append(b, make([]byte, t.size)...)
	header := b[len(b)-t.size:]
	copy(header, magic)
	switch header[4] = byte(h.Format); {
	case h.Format < V3 && !h.Encrypted:
		header[4] = 1
	case h.Format >= V3 && h.Encrypted:
		header[4] |= encryptedFlag
	}
	t.connection.put(header, uint64(h.ConnectionID))
	t.destination.put(header, uint64(h.Destination))
	t.source.put(header, uint64(h.Source))
	t.packetID.put(header, uint64(h.PacketID))
	t.timers.put(header, uint64(h.SourceTimer)<<16|uint64(h.DestinationTimer))
	t.footerSize.put(header, uint64(h.FooterSize))
	if h.Encrypted {
		t.nonce.put(header, h.Nonce)
	}
	if t.sealedTail {
		header[5] = h.PaddingSize<<4 | h.Flags&0x0f
	}
	return b
}
