// Package netinfo reads and writes the structures in which a console's LDN service tells a game of a network.
// ldn_mitm and RyuLDN both send them as they are. Everything is little-endian, IPv4 addresses too.
package netinfo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// ErrMalformed is returned for bytes that are not the structure expected.
var ErrMalformed = errors.New("malformed LDN structure")

// TypeLDN is the type of every game's network.
const TypeLDN = 2

// Network is a NetworkInfo, of 0x480 bytes.
type Network struct {
	Intent
	Session           ldn.SessionID
	BSSID             ldn.MAC
	SSID              SSID
	Channel           uint16
	LinkLevel, Type   uint8
	_                 [4]byte
	SecurityParameter [16]byte
	SecurityMode      uint16
	Policy            ldn.Policy
	_                 [3]byte
	Limit, Count      uint8
	Nodes             [ldn.MaxMembers]Node
	_                 [2]byte
	AppDataSize       uint16
	AppData           [ldn.MaxAppData]byte
	_                 [0x94]byte
}

// Intent names a game and its mode.
type Intent struct {
	Communication ldn.CommunicationID
	_             [2]byte
	Scene         uint16
	_             [4]byte
}

// SSID is a network's name in 802.11.
type SSID struct {
	Size uint8
	Text [33]byte
}

// Node is a NodeInfo, of 0x40 bytes.
type Node struct {
	Addr            Addr
	MAC             ldn.MAC
	Slot, Connected uint8
	Name            Name
	_               byte
	AppVersion      uint16
	_               [16]byte
}

// Addr is an IPv4 address as a number, and so reversed.
type Addr [4]byte

// NewAddr converts an IPv4 address.
func NewAddr(addr netip.Addr) Addr {
	b := addr.As4()
	return Addr{b[3], b[2], b[1], b[0]}
}

// Addr returns the address.
func (a Addr) Addr() netip.Addr { return netip.AddrFrom4([4]byte{a[3], a[2], a[1], a[0]}) }

// Name is a player's name and a NUL.
type Name [ldn.MaxName + 1]byte

func (n Name) String() string {
	name, _, _ := bytes.Cut(n[:ldn.MaxName], []byte{0})
	return string(name)
}

// Parse reads a structure of fixed size from the start of b, and returns the rest.
func Parse[T any](b []byte) (value T, rest []byte, err error) {
	size, err := binary.Decode(b, binary.LittleEndian, &value)
	if err != nil {
		return value, nil, fmt.Errorf("%w: it has %d bytes, not %d", ErrMalformed, len(b), binary.Size(value))
	}
	return value, b[size:], nil
}

// Append adds a structure of fixed size to b.
func Append[T any](b []byte, value T) []byte {
	b, err := binary.Append(b, binary.LittleEndian, value)
	if err != nil {
		panic(err) // Only a type of no fixed size fails.
	}
	return b
}

// NewNode converts a member.
func NewNode(m ldn.Member) Node {
	node := Node{Addr: NewAddr(m.Addr), MAC: m.MAC, Slot: uint8(m.Slot), Connected: 1, AppVersion: m.AppVersion}
	copy(node.Name[:ldn.MaxName], m.Name)
	return node
}

// Member converts the node. Its slot is where it stands in a table, not what it says.
func (n *Node) Member(slot int) ldn.Member {
	return ldn.Member{Slot: slot, Addr: n.Addr.Addr(), MAC: n.MAC, Name: n.Name.String(), AppVersion: n.AppVersion}
}

// New converts a valid network.
func New(n *ldn.Network) Network {
	const usualChannel, bestLinkLevel = 6, 3
	info := Network{
		Intent: Intent{Communication: n.ID.Communication, Scene: n.ID.Scene}, Session: n.ID.Session,
		BSSID: cmp.Or(n.Air.BSSID, n.Host().MAC), Channel: uint16(cmp.Or(n.Air.Channel, usualChannel)), LinkLevel: bestLinkLevel, Type: TypeLDN,
		SecurityParameter: n.ServerRandom, SecurityMode: uint16(n.Security), Policy: n.Policy, Limit: uint8(n.Limit), Count: uint8(len(n.Members)),
	}
	info.SSID.Size = uint8(copy(info.SSID.Text[:], n.ID.Session.String()))
	info.AppDataSize = uint16(copy(info.AppData[:], n.AppData))
	for slot := range info.Nodes {
		info.Nodes[slot].Slot = uint8(slot)
	}
	for _, m := range n.Members {
		info.Nodes[m.Slot] = NewNode(m)
	}
	return info
}

// Network converts the structure. A vacated slot keeps its old content and the count may be stale, so only the
// connected byte counts. The security is what a retail console would impose, whatever the game asked for.
func (info *Network) Network() (ldn.Network, error) {
	if info.AppDataSize > ldn.MaxAppData {
		return ldn.Network{}, fmt.Errorf("%w: it states %d bytes of application data", ErrMalformed, info.AppDataSize)
	}
	n := ldn.Network{
		ID: ldn.ID{Communication: info.Communication, Scene: info.Scene, Session: info.Session}, Security: ldn.SecureAll,
		ServerRandom: info.SecurityParameter, Policy: info.Policy, Limit: int(info.Limit), AppData: bytes.Clone(info.AppData[:info.AppDataSize]),
		Air: ldn.Air{BSSID: info.BSSID, Channel: dot11.Channel(info.Channel)},
	}
	for slot, node := range info.Nodes {
		if node.Connected != 0 {
			n.Members = append(n.Members, node.Member(slot))
		}
	}
	return n, nil
}
