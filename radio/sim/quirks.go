package sim

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"airbridge/radio/dot11"
)

// Quirks are the ways in which real cards differ from a perfect one. Every card has room for one anchor only.
type Quirks struct {
	// Shapes are how the monitor shows protected frames while the kernel holds a key, in turn. By default sealed.
	Shapes []dot11.Shape
	// StaleKey garbles the group frames that the monitor shows beside a kernel access point, as mt76x2u can.
	StaleKey bool
	// FCS leaves the checksum on each frame.
	FCS bool
	// Padding pads 802.11 headers to a multiple of four bytes.
	Padding bool
	// Antennas adds a radiotap present word and a signal for each.
	Antennas int
	// NoEcho reports the outcome of no transmission.
	NoEcho bool
	// NoAcknowledgements never acknowledges a frame, like a plain monitor.
	NoAcknowledgements bool
	// NoActiveMonitor leaves the card with the anchored strategy alone.
	NoActiveMonitor bool
	// DeafBesideStation withholds broadcast action frames from a kernel station and its monitor, as iwlwifi seems to.
	DeafBesideStation bool
	// DownOnStart sets a new anchor down at once, as NetworkManager can.
	DownOnStart bool
	// ListenOnly5GHz forbids transmitting on 5 GHz, as the world regulatory domain does.
	ListenOnly5GHz bool
}

// packet returns a frame as the card's monitor delivers it.
func (q *Quirks) packet(tap dot11.Radiotap, f *dot11.Frame) []byte {
	if q.FCS {
		tap.Flags |= dot11.HasFCS
	}
	if q.Padding {
		tap.Flags |= dot11.Padded
	}
	packet := q.withAntennas(tap.Append(nil))
	start := len(packet)
	packet = f.Header.Append(packet)
	if q.Padding {
		packet = append(packet, make([]byte, -f.Size()&3)...)
	}
	packet = append(packet, f.Body...)
	if q.FCS {
		packet = binary.LittleEndian.AppendUint32(packet, crc32.ChecksumIEEE(packet[start:]))
	}
	return packet
}

// withAntennas extends a radiotap header. The fields already in it need no more than two-byte alignment, which they keep.
func (q *Quirks) withAntennas(header []byte) []byte {
	const (
		anotherWord      = 0xa0 // in a word's last byte: the radiotap namespace goes on
		signalAndAntenna = 1<<5 | 1<<11
	)
	for antenna := range q.Antennas {
		end := 8 + 4*antenna
		header[end-1] |= anotherWord
		header = slices.Insert(header, end, binary.LittleEndian.AppendUint32(nil, signalAndAntenna)...)
		header = append(header, 0xb0, byte(antenna))
	}
	binary.LittleEndian.PutUint16(header[2:], uint16(len(header)))
	return header
}

// reshape returns the body of a protected frame as a card leaves it after decrypting it.
func reshape(shape dot11.Shape, sealed, plaintext []byte) []byte {
	header, mic := sealed[:8], sealed[len(sealed)-8:]
	switch shape {
	case dot11.OpenedWithMIC:
		return slices.Concat(header, plaintext, mic)
	case dot11.Stripped:
		return slices.Clone(plaintext)
	case dot11.OpenedWithoutMIC:
		return slices.Concat(header, plaintext)
	}
	return sealed
}
