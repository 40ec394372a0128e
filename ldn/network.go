package ldn

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	mathrand "math/rand/v2"
	"net/netip"
	"slices"
	"strconv"

	"airbridge/radio/dot11"
)

// Limits of the protocol.
const (
	MaxMembers    = 8
	MaxName       = 32 // bytes
	MaxAppData    = 384
	MaxPassphrase = 64
	// MTU is the longest IPv4 packet.
	MTU = 1500
)

// GamePort is the UDP port of every game that uses Pia.
const GamePort = 12345

// MAC is a member's hardware address. Games derive their players' ids from it.
type MAC = dot11.MAC

// CommunicationID names the game. It is often, not always, the title id.
type CommunicationID uint64

// String returns 16 hexadecimal digits.
func (id CommunicationID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// MarshalText returns the id as String does.
func (id CommunicationID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads 16 hexadecimal digits.
func (id *CommunicationID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil || len(text) != 16 {
		return fmt.Errorf("%q is not an id of 16 hexadecimal digits", text)
	}
	*id = CommunicationID(value)
	return nil
}

// SessionID is random for each network.
type SessionID [16]byte

// String returns 32 lower-case hexadecimal digits, which are also the network's SSID.
func (id SessionID) String() string { return hex.EncodeToString(id[:]) }

// ID identifies a network.
type ID struct {
	Communication CommunicationID
	// Scene is the game's mode.
	Scene   uint16
	Session SessionID
}

// Protocol selects the master key and the ciphers. A title sees only the networks of its own.
type Protocol uint8

// The protocols that a Switch's keys open. 2 and 4 belong to titles made only for Switch 2.
const (
	Protocol1 Protocol = 1
	Protocol3 Protocol = 3
)

// The versions of the protocol that can be hosted. 3 adds the challenge, and protocol 3 needs 4.
const (
	OldestVersion = 2
	NewestVersion = 4
)

// Security says what is encrypted.
type Security uint8

// Retail consoles use only the first level.
const (
	SecureAll            Security = 1
	SecureAdvertisements Security = 2
	SecureNothing        Security = 3
)

// Policy says who may join.
type Policy uint8

// The accept policies.
const (
	Open Policy = iota
	Closed
	DenyListed
	AllowListed
)

// Platform is the kind of console.
type Platform uint8

// The platforms.
const (
	Switch Platform = iota
	Switch2
)

// Member is one seat of a network.
type Member struct {
	// Slot is 0 for the host, and at most 7.
	Slot int
	Addr netip.Addr
	MAC  MAC
	// Name may come from a stranger and hold any bytes but NUL.
	Name     string
	Platform Platform
	// AppVersion is the version of the game's own protocol. The host's is the network's.
	AppVersion uint16
}

// Network is everything that a game is told about a network.
type Network struct {
	ID ID
	// Protocol and Version are zero as seen on a medium that does not carry them.
	Protocol     Protocol
	Version      uint8
	Security     Security
	ServerRandom [16]byte
	Policy       Policy
	// Listed is the list of DenyListed or AllowListed. Only the host knows it.
	Listed []MAC
	// ListedElsewhere says that the list is another host's, as in a mirror, so that all whom it might allow reach Admit.
	ListedElsewhere bool
	// Limit is the most members, the host included.
	Limit int
	// Members are the taken seats in the order of their slots, which may have gaps.
	Members []Member
	// Reserved are seats that the host keeps, each for the joiner with its MAC. Only the host knows them.
	Reserved []Member
	// AppData belongs to the game, which filters its search results by it.
	AppData []byte
	// Passphrase is the title's, byte for byte. Nil means unknown; an empty one is valid.
	Passphrase []byte
	Air        Air
}

// Air is what only a radio knows of a network. A game does not depend on it, and a mirror need not copy it.
type Air struct {
	// BSSID is the host's radio address. In hosting it defaults to the MAC of slot 0.
	BSSID MAC
	// Channel is where the host is. In hosting it defaults to the quietest of 1, 6 and 11.
	Channel dot11.Channel
	// NoChallenge hosts as system applications do, without the challenge.
	NoChallenge bool

	// The rest is read from an advertisement, and ignored in hosting.

	Format  uint8
	Counter uint32
	Token   uint64
	// StatedBand, in GHz, and StatedChannel are zero before firmware 20.
	StatedBand    uint8
	StatedChannel dot11.Channel
}

// NewNetwork returns an open network of protocol 1 with a random session and subnet, and a host in slot 0.
// The host gets a random MAC and the address 169.254.X.1 unless it has its own.
func NewNetwork(game CommunicationID, passphrase []byte, host Member) Network {
	n := Network{
		ID: ID{Communication: game}, Protocol: Protocol1, Version: NewestVersion, Security: SecureAll,
		Limit: MaxMembers, Passphrase: passphrase,
	}
	rand.Read(n.ID.Session[:])
	rand.Read(n.ServerRandom[:])
	if host.Slot = 0; host.MAC.IsZero() {
		host.MAC = dot11.RandomMAC()
	}
	if !host.Addr.IsValid() {
		host.Addr = netip.AddrFrom4([4]byte{169, 254, 1 + mathrand.N[byte](127), 1})
	}
	n.Members = []Member{host}
	return n
}

// Clone returns a copy that shares no memory with n.
func (n Network) Clone() Network {
	n.Listed, n.Members, n.Reserved = slices.Clone(n.Listed), slices.Clone(n.Members), slices.Clone(n.Reserved)
	n.AppData, n.Passphrase = slices.Clone(n.AppData), slices.Clone(n.Passphrase)
	return n
}

// Host returns the member in slot 0, or the zero Member if a faulty host left it empty.
func (n *Network) Host() Member {
	host, _ := n.find(func(m *Member) bool { return m.Slot == 0 })
	return host
}

// ByMAC returns the member with a hardware address.
func (n *Network) ByMAC(mac MAC) (Member, bool) {
	return n.find(func(m *Member) bool { return m.MAC == mac })
}

// ByAddr returns the member with an IP address.
func (n *Network) ByAddr(addr netip.Addr) (Member, bool) {
	return n.find(func(m *Member) bool { return m.Addr == addr })
}

func (n *Network) find(match func(*Member) bool) (Member, bool) {
	for i := range n.Members {
		if match(&n.Members[i]) {
			return n.Members[i], true
		}
	}
	return Member{}, false
}

// IsFull reports whether every seat is taken.
func (n *Network) IsFull() bool { return len(n.Members) >= n.Limit }

// Accepts reports whether the policy lets a station join.
func (n *Network) Accepts(station MAC) bool {
	if n.ListedElsewhere {
		return n.Policy != Closed
	}
	listed := slices.Contains(n.Listed, station)
	return n.Policy == Open || n.Policy == DenyListed && !listed || n.Policy == AllowListed && listed
}

// IsBroadcast reports whether a packet to an address is for all the members.
func (n *Network) IsBroadcast(destination netip.Addr) bool {
	_, ok := n.find(func(m *Member) bool { return m.Addr != destination && m.Hears(destination) })
	return ok || destination.IsMulticast()
}

// SameSeat reports whether two members agree in all that a game goes by: slot, IP address and MAC.
func (m Member) SameSeat(other Member) bool {
	return m.Slot == other.Slot && m.Addr == other.Addr && m.MAC == other.MAC
}

// Subnet returns the /24 of a member's address.
func (m Member) Subnet() netip.Prefix { return netip.PrefixFrom(m.Addr, 24).Masked() }

// Broadcast returns the address at which a member reaches all the others.
func (m Member) Broadcast() netip.Addr { return withLastByte(m.Addr, 255) }

// Broadcast returns the address that reaches all of a subnet.
func Broadcast(subnet netip.Prefix) netip.Addr {
	b := subnet.Addr().As4()
	binary.BigEndian.PutUint32(b[:], binary.BigEndian.Uint32(b[:])|^uint32(0)>>subnet.Bits())
	return netip.AddrFrom4(b)
}

func withLastByte(addr netip.Addr, last byte) netip.Addr {
	if !addr.Is4() {
		return netip.Addr{}
	}
	b := addr.As4()
	b[3] = last
	return netip.AddrFrom4(b)
}

// Hears reports whether a packet to an address is for a member, alone or by broadcast.
func (m Member) Hears(destination netip.Addr) bool {
	return destination == m.Addr || destination == m.Broadcast() || destination == netip.AddrFrom4([4]byte{255, 255, 255, 255})
}
