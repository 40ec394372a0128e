package dot11

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
)

// EtherType names the protocol of a payload.
type EtherType uint16

// The EtherTypes whose payloads state their own length.
const (
	IPv4 EtherType = 0x0800
	ARP  EtherType = 0x0806
)

// ErrNotEthernet is returned for a data frame whose payload does not begin with an LLC/SNAP header.
var ErrNotEthernet = errors.New("802.11 payload is not an Ethernet packet")

var snap = []byte{0xaa, 0xaa, 0x03, 0, 0, 0}

const snapSize = 8

// EthernetHeaderSize is the length of two addresses and a type.
const EthernetHeaderSize = 14

// Ethernet is the plaintext content of a data frame.
type Ethernet struct {
	Destination, Source MAC
	Type                EtherType
	Payload             []byte
}

// ParseEthernet reads the plaintext of a data frame.
func ParseEthernet(h *Header, plaintext []byte) (Ethernet, error) {
	if !hasSNAP(plaintext) {
		return Ethernet{}, ErrNotEthernet
	}
	return Ethernet{h.Destination(), h.Source(), snapType(plaintext), plaintext[snapSize:]}, nil
}

func hasSNAP(b []byte) bool { return len(b) >= snapSize && bytes.HasPrefix(b, snap) }

func snapType(b []byte) EtherType { return EtherType(binary.BigEndian.Uint16(b[len(snap):])) }

// Header returns the header of a plain data frame that carries e through a network, with the given DS bits.
func (e *Ethernet) Header(bssid MAC, ds Flags) Header {
	h := Header{Kind: Data, Flags: ds, Receiver: e.Destination, Transmitter: e.Source, Address3: bssid}
	switch ds {
	case ToDS:
		h.Receiver, h.Address3 = bssid, e.Destination
	case FromDS:
		h.Transmitter, h.Address3 = bssid, e.Source
	}
	return h
}

// Append adds e to b as it would be on a wire.
func (e *Ethernet) Append(b []byte) []byte {
	b = append(append(b, e.Destination[:]...), e.Source[:]...)
	return append(binary.BigEndian.AppendUint16(b, uint16(e.Type)), e.Payload...)
}

// Packets yields the packets in the plaintext of a data frame: one, or those of an A-MSDU. An error is the last.
func Packets(h *Header, plaintext []byte) iter.Seq2[Ethernet, error] {
	return func(yield func(Ethernet, error) bool) {
		if h.QoS&qosAMSDU == 0 {
			yield(ParseEthernet(h, plaintext))
			return
		}
		// A few bytes may follow the last subframe: padding, or a MIC that the card left.
		for b := plaintext; len(b) >= EthernetHeaderSize || len(b) == len(plaintext); {
			end := EthernetHeaderSize
			if len(b) >= end {
				end += int(binary.BigEndian.Uint16(b[12:]))
			}
			if end > len(b) {
				yield(Ethernet{}, ErrTruncated)
				return
			}
			e, err := ParseEthernet(&Header{Receiver: MAC(b), Transmitter: MAC(b[6:])}, b[EthernetHeaderSize:end])
			if b = b[min(len(b), end+(-end&3)):]; !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// AppendBody adds the plaintext of the data frame that carries e to b.
func (e *Ethernet) AppendBody(b []byte) []byte {
	return append(binary.BigEndian.AppendUint16(append(b, snap...), uint16(e.Type)), e.Payload...)
}
