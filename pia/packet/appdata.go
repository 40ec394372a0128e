package packet

import (
	"bytes"
	"errors"
	"hash/crc32"

	"golang.org/x/text/encoding/unicode"
)

// ErrNoAppHeader is returned for application data that does not begin with Pia's header.
var ErrNoAppHeader = errors.New("the application data has no Pia header")

const (
	// firstSystemVersion is that of Pia 5.2 to 5.7, whose header does not state its size.
	firstSystemVersion = 1
	firstHeaderSize    = 20
	minHeader5Size     = 16
	header6Size        = 0x5c
)

// AppHeader5 is what Pia 5 puts in front of the game's application data.
type AppHeader5 struct {
	NetworkID uint32
	// PasswordCRC is zero with no password.
	PasswordCRC   uint32
	SystemVersion uint8
	// Size is 16 to 24 in the versions known.
	Size             uint8
	SessionParameter uint32
}

// PasswordCRC returns what Pia 5 advertises for a password or link code.
func PasswordCRC(password string) uint32 { return crc32.ChecksumIEEE([]byte(password)) }

// ParseAppHeader5 reads application data, and returns the game's own part, if the data goes that far.
func ParseAppHeader5(b []byte) (h AppHeader5, game []byte, err error) {
	if len(b) < minHeader5Size || IsAppHeader6(b) {
		return h, nil, ErrNoAppHeader
	}
	h = AppHeader5{le.Uint32(b), le.Uint32(b[4:]), b[8], b[9], le.Uint32(b[12:])}
	if h.SystemVersion == firstSystemVersion {
		h.Size = firstHeaderSize
	}
	if h.SystemVersion == 0 || h.Size < minHeader5Size {
		return AppHeader5{}, nil, ErrNoAppHeader
	}
	return h, b[min(len(b), int(h.Size)):], nil
}

// Append adds the header to b.
func (h AppHeader5) Append(b []byte) []byte {
	stated, size := h.Size, max(h.Size, minHeader5Size)
	if h.SystemVersion == firstSystemVersion {
		stated, size = 0, firstHeaderSize
	}
	b = append(le.AppendUint32(le.AppendUint32(b, h.NetworkID), h.PasswordCRC), h.SystemVersion, stated, 0, 0)
	return append(le.AppendUint32(b, h.SessionParameter), make([]byte, size-minHeader5Size)...)
}

// AppHeader6 is what Pia 6 puts in front of the game's application data, and in a browse reply.
type AppHeader6 struct {
	SystemVersion uint8
	AppVersion    uint16
	// Password is masked, by MaskPassword, or zero with none.
	Password    [16]byte
	PlayerLimit bool
	Players     uint8
	Name        Name
}

// IsAppHeader6 reports whether application data begins with the header of Pia 6.
func IsAppHeader6(b []byte) bool {
	return len(b) >= header6Size && be.Uint16(b) == header6Size && (b[2] == 21 || b[2] == 22)
}

// ParseAppHeader6 reads application data, and returns the game's own part.
func ParseAppHeader6(b []byte) (h AppHeader6, game []byte, err error) {
	if len(b) < header6Size || be.Uint16(b) != header6Size {
		return h, nil, ErrNoAppHeader
	}
	return parseHeader6(b), b[header6Size:], nil
}

func parseHeader6(b []byte) AppHeader6 {
	name := b[0x1c:header6Size]
	return AppHeader6{
		SystemVersion: b[2], AppVersion: be.Uint16(b[3:]), Password: [16]byte(b[5:]), PlayerLimit: b[0x15] != 0, Players: b[0x16],
		Name: Name{b[0x1b], string(name[:min(be.Uint32(b[0x17:]), uint32(len(name)))])},
	}
}

// Append adds the header to b. A name is cut to 64 bytes.
func (h AppHeader6) Append(b []byte) []byte { return h.append(b, header6Size) }

func (h AppHeader6) append(b []byte, statedSize uint16) []byte {
	var name [64]byte
	b = be.AppendUint16(append(be.AppendUint16(b, statedSize), h.SystemVersion), h.AppVersion)
	b = append(append(b, h.Password[:]...), flag(h.PlayerLimit), h.Players)
	b = be.AppendUint32(b, uint32(copy(name[:], h.Name.Bytes)))
	return append(append(b, h.Name.Encoding), name[:]...)
}

// MaskPassword turns a password into what Pia 6 advertises, or back.
func (k Key) MaskPassword(password [16]byte) [16]byte {
	iv := []byte{k[1], k[8], k[7], k[2]}
	return [16]byte(k.gcm(len(iv)).Seal(nil, iv, password[:], nil))
}

// The encodings of a Name.
const (
	UTF8  = 1
	UTF16 = 2
)

// Name is a player's name as it is on the wire.
type Name struct {
	Encoding uint8
	Bytes    string
}

// String returns the name as UTF-8, up to any NUL. It comes from a stranger, and may hold control characters.
func (n Name) String() string {
	text := []byte(n.Bytes)
	if n.Encoding == UTF16 {
		// Invalid units are replaced, not refused.
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(append(text, make([]byte, len(text)&1)...))
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
