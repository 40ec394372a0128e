package packet

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"hash/crc32"
	"net/netip"
)

// Key is a game's key or a session's.
type Key [16]byte

// Seeded returns the key of a game that mixes its advertised application version into a constant.
func (k Key) Seeded(appVersion uint16) Key {
	k[1], k[3], k[7], k[12] = byte(appVersion>>8), byte(appVersion>>4), byte(appVersion>>1), byte(appVersion)
	return k
}

func (k Key) block() cipher.Block {
	block, _ := aes.NewCipher(k[:]) // Only a key of another size fails.
	return block
}

func (k Key) gcm(nonceSize int) cipher.AEAD {
	gcm, _ := cipher.NewGCMWithNonceSize(k.block(), nonceSize) // Only an empty nonce fails.
	return gcm
}

func (k Key) encrypt(block [16]byte) Key {
	k.block().Encrypt(block[:], block[:])
	return block
}

func (k Key) hmac(message []byte) Key {
	mac := hmac.New(sha256.New, k[:])
	mac.Write(message)
	return Key(mac.Sum(nil))
}

// SEAD is the random generator of Nintendo's games.
type SEAD [4]uint32

// NewSEAD returns a seeded generator.
func NewSEAD(seed uint32) (s SEAD) {
	for i := range s {
		seed = (seed^seed>>30)*0x6c078965 + uint32(i+1)
		s[i] = seed
	}
	return s
}

// Uint32 draws a number.
func (s *SEAD) Uint32() uint32 {
	t := s[0] ^ s[0]<<11
	*s = SEAD{s[1], s[2], s[3], t ^ t>>8 ^ s[3] ^ s[3]>>19}
	return s[3]
}

// Pia5Key returns the session key that a game key gives for an advertised session parameter, from Pia 5.9 on.
func (k Key) Pia5Key(sessionParameter uint32) Key {
	var block [16]byte
	random := NewSEAD(sessionParameter)
	for at := 0; at < len(block); at += 4 {
		le.PutUint32(block[at:], random.Uint32())
	}
	return k.encrypt(block)
}

// KeyParameter is what a LAN session's key is derived from. Every browse reply carries it in the clear.
type KeyParameter [32]byte

// LANKey returns the session key that a game key gives in LAN mode.
func (k Key) LANKey(parameter KeyParameter) Key {
	parameter[len(parameter)-1]++ // With no carry. Whether a console carries is not known, so never host with 0xff there.
	return k.hmac(parameter[:])
}

// StationIDs are what a station's address makes of it.
type StationIDs struct {
	Constant uint64
	// ServiceVariable is used by Pia 5 only.
	ServiceVariable uint32
}

// LDNStationIDs returns the ids of a member of an LDN network.
func LDNStationIDs(mac [6]byte) StationIDs {
	return StationIDs{be.Uint64([]byte{mac[2], mac[4], mac[5], mac[3], mac[1], mac[0], 0, 0}), crc32.ChecksumIEEE(mac[:])}
}

// LANStationIDs returns the ids of a Pia 5 station in LAN mode.
func LANStationIDs(station netip.AddrPort) StationIDs {
	addr, port := addrBits(station.Addr()), uint32(station.Port())
	return StationIDs{uint64(addr)<<32 | uint64(port), addr<<16 | port}
}

// addrBits returns an IPv4 address as a number, or zero for any other.
func addrBits(addr netip.Addr) uint32 {
	if !addr.Is4() {
		return 0
	}
	b := addr.As4()
	return be.Uint32(b[:])
}

func addrAt(b []byte) netip.Addr { return netip.AddrFrom4([4]byte(b)) }
