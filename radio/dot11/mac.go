// Package dot11 reads and writes IEEE 802.11 frames, their radiotap headers and their CCMP protection.
// It does no I/O, and a parsed frame points into the bytes that it was parsed from.
package dot11

import (
	"crypto/rand"
	"fmt"
	"net"
)

// MAC is a hardware address.
type MAC [6]byte

// Broadcast is the address of every station.
var Broadcast = MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}

// ParseMAC reads an address such as 02:00:5e:10:00:01.
func ParseMAC(s string) (MAC, error) {
	addr, err := net.ParseMAC(s)
	if err != nil || len(addr) != len(MAC{}) {
		return MAC{}, fmt.Errorf("%q is not a MAC address such as 02:00:5e:10:00:01", s)
	}
	return MAC(addr), nil
}

// RandomMAC returns a locally administered address for one station.
func RandomMAC() MAC {
	m := MAC{0x02}
	rand.Read(m[1:])
	return m
}

// IsGroup reports whether m is a broadcast or multicast address.
func (m MAC) IsGroup() bool { return m[0]&1 != 0 }

// IsZero reports whether m is unset.
func (m MAC) IsZero() bool { return m == MAC{} }

// IsStation reports whether m can belong to one station.
func (m MAC) IsStation() bool { return !m.IsGroup() && !m.IsZero() }

// String returns m in lower case, with colons.
func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// MarshalText returns m as String does.
func (m MAC) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads m as ParseMAC does.
func (m *MAC) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMAC(string(text))
	return err
}
