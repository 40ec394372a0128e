package packet

import (
	"crypto/cipher"
	"crypto/subtle"
	"hash/crc32"
	"net/netip"
)

const (
	ivSize      = 12
	fullTagSize = 16
)

// Sender is whom a packet is from. One of its addresses is in every IV, which is why Pia does not survive NAT.
type Sender struct {
	// MAC is the one in the member table. Only Pia 5 over LDN uses it.
	MAC  [6]byte
	Addr netip.Addr
}

// Session is the key and the IV rule of one session. It is safe for concurrent use.
type Session struct {
	key       Key
	gcm       cipher.AEAD
	lan       bool
	networkID uint32
}

// NewLDNSession returns the session of an LDN network whose session key is known.
func NewLDNSession(key Key, networkID uint32) *Session {
	return &Session{key: key, gcm: key.gcm(ivSize), networkID: networkID}
}

// DeriveLDNSession returns the session of an LDN network, from what it advertises: Pia 6 goes by the session id,
// and Pia 5 by the application data.
func DeriveLDNSession(format Format, game Key, sessionID [16]byte, appData []byte) (*Session, error) {
	if format.IsPia6() {
		return NewLDNSession(game.encrypt(sessionID), crc32.ChecksumIEEE(sessionID[1:])), nil
	}
	header, _, err := ParseAppHeader5(appData)
	if err != nil {
		return nil, err
	}
	if header.SystemVersion == firstSystemVersion {
		return NewLDNSession(game, header.NetworkID), nil
	}
	return NewLDNSession(game.Pia5Key(header.SessionParameter), header.NetworkID), nil
}

// DeriveLANSession returns the session of a game in LAN mode.
func DeriveLANSession(game Key, parameter KeyParameter) *Session {
	s := NewLDNSession(game.LANKey(parameter), 0)
	s.lan = true
	return s
}

// Key returns the session key.
func (s *Session) Key() Key { return s.key }

// NetworkID returns Pia's id of an LDN network.
func (s *Session) NetworkID() uint32 { return s.networkID }

// AppendIV adds the IV of a packet to b.
func (s *Session) AppendIV(b []byte, h *Header, from Sender) []byte {
	id := uint64(h.ConnectionID | uint8(h.Source)) // A format has one or the other.
	switch {
	case h.Format.IsPia6():
		return be.AppendUint64(be.AppendUint32(b, s.networkID^addrBits(from.Addr)), h.Nonce)
	case s.lan:
		return be.AppendUint64(be.AppendUint32(b, addrBits(from.Addr)), id<<56|h.Nonce<<8>>8)
	}
	crc := crc32.ChecksumIEEE(append(le.AppendUint32(b[len(b):], s.networkID), from.MAC[:]...))
	return be.AppendUint64(be.AppendUint32(b, crc&^0xff|uint32(id)), h.Nonce)
}

// open decrypts into buffer's storage, and reports whether the tag is right.
func (s *Session) open(buffer, iv, ciphertext, tag []byte) ([]byte, bool) {
	size := len(ciphertext)
	if len(tag) == fullTagSize {
		buffer = append(append(buffer[:0], ciphertext...), tag...)
		_, err := s.gcm.Open(buffer[:0], iv, buffer, nil)
		return buffer[:size], err == nil
	}
	// The standard library takes no tag this short. Encrypting is its own inverse, and doing it twice gives the whole tag.
	buffer = s.gcm.Seal(buffer[:0], iv, ciphertext, nil)
	buffer = s.gcm.Seal(buffer, iv, buffer[:size], nil)
	return buffer[:size], subtle.ConstantTimeCompare(buffer[len(buffer)-fullTagSize:][:len(tag)], tag) == 1
}
