package dot11

import "errors"

// Errors from ParsePacket.
var (
	ErrRadiotap = errors.New("malformed radiotap header")
	ErrDamaged  = errors.New("the card marked the frame as damaged")
)

// Bits of radiotap's present word.
const (
	fieldFlags    = 1
	fieldRate     = 2
	fieldChannel  = 3
	fieldSignal   = 5
	fieldRXFlags  = 14
	fieldTXFlags  = 15
	fieldRetries  = 17
	fieldXChannel = 18
	fieldMore     = 31
)

// radiotapFields gives the layout of each field up to the last one that is read.
var radiotapFields = [fieldXChannel + 1]struct{ align, size int }{
	{8, 8}, {1, 1}, {1, 1}, {2, 4}, {2, 2}, {1, 1}, {1, 1}, {2, 2}, {2, 2}, {2, 2},
	{1, 1}, {1, 1}, {1, 1}, {1, 1}, {2, 2}, {2, 2}, {1, 1}, {1, 1}, {4, 8},
}

// RadiotapFlags is radiotap's flags field.
type RadiotapFlags uint8

// The bits of RadiotapFlags that matter here.
const (
	// Encrypt asks the kernel to protect an injected frame with its own key.
	Encrypt RadiotapFlags = 0x04
	// HasFCS says that the frame ends in four bytes of checksum.
	HasFCS RadiotapFlags = 0x10
	// Padded says that the 802.11 header is padded to a multiple of four bytes.
	Padded RadiotapFlags = 0x20
	// BadFCS says that the frame was damaged on the air.
	BadFCS RadiotapFlags = 0x40
)

const (
	rxBadPLCP = 0x0002
	txFailed  = 0x0001
)

// Radiotap is what a monitor interface says about a frame, or is told about one to inject. Zero fields are absent.
type Radiotap struct {
	Flags   RadiotapFlags
	Rate    Rate
	Channel Channel
	// Signal is in dBm.
	Signal int8
	// Echo marks a frame that this card sent, coming back with its outcome.
	Echo bool
	// Unacknowledged marks the echo of a unicast frame that nobody acknowledged.
	Unacknowledged bool
	// Retries is how often a unicast frame may be resent or, in an echo, was.
	Retries uint8
}

// ParsePacket reads what a monitor interface delivers: a radiotap header and a frame.
// It removes the FCS and any padding.
func ParsePacket(packet []byte) (Radiotap, Frame, error) {
	r, b, err := ParseRadiotap(packet)
	if err != nil {
		return r, Frame{}, err
	}
	if r.Flags&BadFCS != 0 {
		return r, Frame{}, ErrDamaged
	}
	if r.Flags&HasFCS != 0 {
		// Not verified: it no longer matches once a card has decrypted the frame.
		b = b[:max(0, len(b)-4)]
	}
	f, err := Parse(b)
	if err == nil && r.Flags&Padded != 0 {
		f.Body = f.Body[min(len(f.Body), -f.Size()&3):]
	}
	return r, f, err
}

// ParseRadiotap reads a radiotap header, and returns the bytes after it.
func ParseRadiotap(packet []byte) (Radiotap, []byte, error) {
	var r Radiotap
	if len(packet) < 8 || packet[0] != 0 {
		return r, nil, ErrRadiotap
	}
	size := int(le.Uint16(packet[2:]))
	if size < 8 || size > len(packet) {
		return r, nil, ErrRadiotap
	}
	present, at := le.Uint32(packet[4:]), 8
	for word := present; word>>fieldMore != 0; at += 4 {
		if at+4 > size {
			return r, nil, ErrRadiotap
		}
		word = le.Uint32(packet[at:])
	}
	for bit := range radiotapFields {
		if present>>bit&1 == 0 {
			continue
		}
		field := radiotapFields[bit]
		at += -at & (field.align - 1)
		if at+field.size > size {
			return r, nil, ErrRadiotap
		}
		r.read(bit, packet[at:])
		at += field.size
	}
	return r, packet[size:], nil
}

func (r *Radiotap) read(bit int, b []byte) {
	switch bit {
	case fieldFlags:
		r.Flags = RadiotapFlags(b[0])
	case fieldRate:
		r.Rate = Rate(b[0])
	case fieldChannel:
		r.Channel = ChannelAt(int(le.Uint16(b)))
	case fieldXChannel:
		r.Channel = ChannelAt(int(le.Uint16(b[4:])))
	case fieldSignal:
		r.Signal = int8(b[0])
	case fieldRXFlags:
		if le.Uint16(b)&rxBadPLCP != 0 {
			r.Flags |= BadFCS
		}
	case fieldTXFlags:
		r.Echo, r.Unacknowledged = true, le.Uint16(b)&txFailed != 0
	case fieldRetries:
		r.Retries = b[0]
	}
}

// Append adds the header to b.
func (r Radiotap) Append(b []byte) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0, 0, 0, 0, 0)
	var present uint32
	add := func(bit int, wanted bool, value uint32) {
		if !wanted {
			return
		}
		present |= 1 << bit
		field := radiotapFields[bit]
		b = append(b, make([]byte, -(len(b)-start)&(field.align-1))...)
		b = le.AppendUint32(b, value)
		b = b[:len(b)-4+field.size]
	}
	var outcome uint32
	if r.Unacknowledged {
		outcome = txFailed
	}
	add(fieldFlags, r.Flags != 0, uint32(r.Flags))
	add(fieldRate, r.Rate != 0, uint32(r.Rate))
	add(fieldChannel, r.Channel != 0, uint32(r.Channel.MHz()))
	add(fieldSignal, r.Signal != 0, uint32(r.Signal))
	add(fieldTXFlags, r.Echo, outcome)
	add(fieldRetries, r.Retries != 0, uint32(r.Retries))
	le.PutUint16(b[start+2:], uint16(len(b)-start))
	le.PutUint32(b[start+4:], present)
	return b
}
