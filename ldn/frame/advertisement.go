package frame

import (
	"bytes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/keys"
)

// AdvertisementPrefix is how the body of an advertisement's action frame begins.
const AdvertisementPrefix = "\x7f\x00\x22\xaa\x04\x00\x01\x01"

// MaxVersion is the highest version that a message may state.
const MaxVersion = 15

// The formats of an advertisement.
const (
	FormatPlain = 1
	FormatCTR   = 2
	FormatGCM   = 3
)

// ErrUnknownFormat is returned for an advertisement in a format that no Switch key opens.
var ErrUnknownFormat = errors.New("its format is unknown: the title is probably for Switch 2 only")

// The header is the part that needs no key: the network id, version, format, size of the body, and counter.
const (
	headerStart = 0x0c
	headerSize  = 40
	headerEnd   = headerStart + headerSize

	versionAt = 0x20
	formatAt  = 0x21
	sizeAt    = 0x22
	counterAt = 0x24
)

// ParseAdvertisement reads the body of an action frame from a host. Unless the error is ErrOtherKind,
// the network has at least what the clear header holds: its ID, Version and Air.
func ParseAdvertisement(host ldn.MAC, b []byte, set *keys.Set) (ldn.Network, error) {
	if len(b) < headerEnd || !bytes.HasPrefix(b, []byte(AdvertisementPrefix)) {
		return ldn.Network{}, ErrOtherKind
	}
	header, sealed := b[headerStart:headerEnd], b[headerEnd:]
	clearPart := ldn.Network{
		ID: parseID(header, be), Version: header[versionAt],
		Air: ldn.Air{BSSID: host, Format: header[formatAt], Counter: be.Uint32(header[counterAt:])},
	}
	n, parseBody := clearPart, parseFixedBody
	switch n.Protocol = ldn.Protocol1; n.Air.Format {
	case FormatPlain, FormatCTR:
	case FormatGCM:
		n.Protocol, parseBody = ldn.Protocol3, parseCompactBody
	default:
		return clearPart, ErrUnknownFormat
	}
	if size := int(be.Uint16(header[sizeAt:])); size > fixedBodySize || size+overhead(n.Air.Format) != len(sealed) {
		return clearPart, fmt.Errorf("%w: the advertisement's size does not match its frame", ErrMalformed)
	}
	if n.Version == 0 || n.Version > MaxVersion {
		return clearPart, fmt.Errorf("%w: version %d", ErrMalformed, n.Version)
	}
	body, err := unseal(&n, header, sealed, set)
	if err == nil {
		err = parseBody(&n, body)
	}
	if err != nil {
		return clearPart, err
	}
	n.Air.Channel = n.Air.StatedChannel
	return n, nil
}

// overhead returns the size of the tag or hash in front of a format's body.
func overhead(format uint8) int {
	if format == FormatGCM {
		return tagSize
	}
	return sha256.Size
}

// TrimAdvertisement returns the body of an action frame without the four bytes that a capture may leave after it.
func TrimAdvertisement(b []byte) []byte {
	if len(b) < headerEnd {
		return b
	}
	size := headerEnd + int(be.Uint16(b[headerStart+sizeAt:])) + overhead(b[headerStart+formatAt])
	if len(b) == size+4 {
		return b[:size]
	}
	return b
}

// FormatOf returns the format in which a network is advertised.
func FormatOf(n *ldn.Network) uint8 {
	switch {
	case n.Security == ldn.SecureNothing:
		return FormatPlain
	case n.Protocol == ldn.Protocol3:
		return FormatGCM
	}
	return FormatCTR
}

// Advertisement returns the body of the action frame for a valid network, with the counter, token, and stated band
// and channel of its Air. The counter is the cipher's nonce: never send two contents under one value.
func Advertisement(network ldn.Network, set *keys.Set) ([]byte, error) {
	n := network.Clone()
	if err := n.Validate(); err != nil {
		return nil, err
	}
	n.Air.Format = FormatOf(&n)
	body := fixedBody
	if n.Air.Format == FormatGCM {
		body = compactBody
	}
	plaintext := body(&n)
	b := make([]byte, headerEnd)
	copy(b, AdvertisementPrefix)
	header := b[headerStart:]
	putID(header, n.ID, be)
	header[versionAt], header[formatAt] = n.Version, n.Air.Format
	be.PutUint16(header[sizeAt:], uint16(len(plaintext)))
	be.PutUint32(header[counterAt:], n.Air.Counter)

	key, err := advertisementKey(&n, header, set)
	if err != nil {
		return nil, err
	}
	if n.Air.Format == FormatGCM {
		return append(b, sealGCM(key, nonce(header, 12), plaintext, header)...), nil
	}
	sealed := slices.Concat(digest(header, plaintext), plaintext)
	if n.Air.Format == FormatCTR {
		cipher.NewCTR(key.Block(), nonce(header, 16)).XORKeyStream(sealed, sealed)
	}
	return append(b, sealed...), nil
}

func unseal(n *ldn.Network, header, sealed []byte, set *keys.Set) ([]byte, error) {
	key, err := advertisementKey(n, header, set)
	switch {
	case err != nil:
		return nil, err
	case n.Air.Format == FormatGCM:
		return openGCM(key, nonce(header, 12), sealed, header)
	case n.Air.Format == FormatCTR:
		sealed = slices.Clone(sealed)
		cipher.NewCTR(key.Block(), nonce(header, 16)).XORKeyStream(sealed, sealed)
	}
	hash, body := sealed[:sha256.Size], sealed[sha256.Size:]
	if !bytes.Equal(hash, digest(header, body)) {
		return nil, ErrUnverified
	}
	return body, nil
}

func advertisementKey(n *ldn.Network, header []byte, set *keys.Set) (keys.Key, error) {
	if n.Air.Format == FormatPlain {
		return keys.Key{}, nil
	}
	deriver, err := set.For(n.Protocol)
	if err != nil {
		return keys.Key{}, err
	}
	return deriver.Advertisement(header[:idSize]), nil
}

func nonce(header []byte, size int) []byte {
	b := make([]byte, size)
	copy(b, header[counterAt:])
	return b
}

// digest hashes an advertisement with zeros in place of the hash.
func digest(header, body []byte) []byte {
	var blank [sha256.Size]byte
	h := sha256.New()
	h.Write(header)
	h.Write(blank[:])
	h.Write(body)
	return h.Sum(nil)
}
