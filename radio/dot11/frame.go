package dot11

import (
	"encoding/binary"
	"errors"
)

var le = binary.LittleEndian

// Errors from Parse and the parsers built on it.
var (
	ErrTruncated   = errors.New("802.11 frame is cut short")
	ErrUnsupported = errors.New("802.11 frame of a kind that is not handled")
)

// Kind is the first byte of a frame: its type and subtype.
type Kind uint8

// The kinds of frame that are told apart.
const (
	AssociationRequest    Kind = 0x00
	AssociationResponse   Kind = 0x10
	ReassociationRequest  Kind = 0x20
	ReassociationResponse Kind = 0x30
	ProbeRequest          Kind = 0x40
	ProbeResponse         Kind = 0x50
	Beacon                Kind = 0x80
	Disassociation        Kind = 0xa0
	Authentication        Kind = 0xb0
	Deauthentication      Kind = 0xc0
	Action                Kind = 0xd0
	Data                  Kind = 0x08
	Null                  Kind = 0x48
	QoSData               Kind = 0x88
)

// IsManagement reports whether k is a management frame of protocol version 0.
func (k Kind) IsManagement() bool { return k&0x0f == 0 }

// IsData reports whether k is a data frame, with or without a payload.
func (k Kind) IsData() bool { return k&0x0f == Data }

// HasPayload reports whether k is a data frame other than the null ones.
func (k Kind) HasPayload() bool { return k&0x4f == Data }

// IsQoS reports whether k is a data frame with a QoS control field.
func (k Kind) IsQoS() bool { return k&0x8f == QoSData }

// EndsAssociation reports whether k is a deauthentication or a disassociation.
func (k Kind) EndsAssociation() bool { return k == Deauthentication || k == Disassociation }

// Flags is the second byte of a frame.
type Flags uint8

// The bits of Flags.
const (
	ToDS Flags = 1 << iota
	FromDS
	MoreFragments
	Retry
	PowerManagement
	MoreData
	Protected
	Order
)

// HeaderSize is the size of a header with no optional field.
const HeaderSize = 24

// Header is the header of a management or data frame with three addresses.
type Header struct {
	Kind     Kind
	Flags    Flags
	Duration uint16
	// Receiver, Transmitter and Address3 are addresses 1, 2 and 3.
	Receiver, Transmitter, Address3 MAC
	// Sequence is the sequence control field: the sequence number, shifted left by 4, and the fragment number.
	Sequence  uint16
	QoS       uint16
	HTControl uint32
}

// Frame is a header and what follows it, without the FCS.
type Frame struct {
	Header
	Body []byte
}

// Parse reads a management or data frame. Control frames and four-address frames give ErrUnsupported.
func Parse(b []byte) (Frame, error) {
	if len(b) < 2 {
		return Frame{}, ErrTruncated
	}
	var f Frame
	f.Kind, f.Flags = Kind(b[0]), Flags(b[1])
	if !f.Kind.IsManagement() && !f.Kind.IsData() || f.DS() == ToDS|FromDS {
		return Frame{}, ErrUnsupported
	}
	size := f.Size()
	if len(b) < size {
		return Frame{}, ErrTruncated
	}
	f.Duration = le.Uint16(b[2:])
	f.Receiver, f.Transmitter, f.Address3 = MAC(b[4:]), MAC(b[10:]), MAC(b[16:])
	f.Sequence = le.Uint16(b[22:])
	if f.Kind.IsQoS() {
		f.QoS = le.Uint16(b[HeaderSize:])
	}
	if f.hasHTControl() {
		f.HTControl = le.Uint32(b[size-4:])
	}
	f.Body = b[size:]
	return f, nil
}

// Append adds the frame to b.
func (f *Frame) Append(b []byte) []byte { return append(f.Header.Append(b), f.Body...) }

// Append adds the header to b.
func (h *Header) Append(b []byte) []byte {
	b = le.AppendUint16(append(b, byte(h.Kind), byte(h.Flags)), h.Duration)
	b = le.AppendUint16(h.appendAddresses(b), h.Sequence)
	if h.Kind.IsQoS() {
		b = le.AppendUint16(b, h.QoS)
	}
	if h.hasHTControl() {
		b = le.AppendUint32(b, h.HTControl)
	}
	return b
}

func (h *Header) appendAddresses(b []byte) []byte {
	return append(append(append(b, h.Receiver[:]...), h.Transmitter[:]...), h.Address3[:]...)
}

// Size returns the length of the header on the air.
func (h *Header) Size() int {
	size := HeaderSize
	if h.Kind.IsQoS() {
		size += 2
	}
	if h.hasHTControl() {
		size += 4
	}
	return size
}

func (h *Header) hasHTControl() bool {
	return h.Flags&Order != 0 && (h.Kind.IsManagement() || h.Kind.IsQoS())
}

// DS returns the ToDS and FromDS bits.
func (h *Header) DS() Flags { return h.Flags & (ToDS | FromDS) }

// IsFragment reports whether the frame is part of a longer one.
func (h *Header) IsFragment() bool { return h.Flags&MoreFragments != 0 || h.Sequence&0x0f != 0 }

// TID returns the traffic identifier, which is zero without QoS.
func (h *Header) TID() uint8 { return uint8(h.QoS & 0x0f) }

// BSSID returns the address of the network that the frame belongs to.
func (h *Header) BSSID() MAC {
	switch h.DS() {
	case ToDS:
		return h.Receiver
	case FromDS:
		return h.Transmitter
	}
	return h.Address3
}

// Source returns the address of the station that the payload comes from.
func (h *Header) Source() MAC {
	if h.DS() == FromDS {
		return h.Address3
	}
	return h.Transmitter
}

// Destination returns the address that the payload is meant for.
func (h *Header) Destination() MAC {
	if h.DS() == ToDS {
		return h.Address3
	}
	return h.Receiver
}
