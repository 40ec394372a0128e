// Package reliable delivers messages once and in order between two Pia stations: the sliding window, and the stream and
// bulk transfers. It does no I/O; it takes messages and the time, and returns messages.
package reliable

import (
	"math"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// Limits.
const (
	// MaxMessage is the longest message of a window. Games have been seen to send 2657 bytes.
	MaxMessage = 64 << 10
	// MaxBlock is the longest block of a transfer. Scarlet is ready for 1,044,488 bytes.
	MaxBlock = 1 << 20
	// MaxWindow is the most segments that may be unacknowledged: as many as an acknowledgement can speak of.
	MaxWindow = message.MaskSize
	// MaxHeld is the most that an Allowance grants.
	MaxHeld = 4 * MaxBlock
	// maxQueue is how many segments may wait before a sender is full.
	maxQueue = 512
)

// Never is the time of something that is not going to happen. Times count from any fixed origin.
const Never = time.Duration(math.MaxInt64)

// Drop is why something that arrived was not used. It is empty if it was.
type Drop string

// The reasons.
const (
	DropNotForUs   Drop = "not for us"
	DropMalformed  Drop = "malformed"
	DropUnopened   Drop = "stream not opened"
	DropStream     Drop = "other stream"
	DropDuplicate  Drop = "duplicate"
	DropPastWindow Drop = "past the window"
	DropFalseAck   Drop = "ack of what was not sent"
	DropReset      Drop = "reset"
	DropIncomplete Drop = "incomplete message"
	DropTooLong    Drop = "too long"
	DropNoRoom     Drop = "no room"
	DropUnasked    Drop = "block not asked for"
)

// Timeout returns how long a console waits before it sends again, given the round-trip time, or zero if that is unknown.
func Timeout(roundTrip time.Duration) time.Duration {
	if roundTrip == 0 {
		return 250 * time.Millisecond
	}
	return 33*time.Millisecond + roundTrip*14/10
}

// numbering is how a family numbers and cuts its segments.
type numbering struct {
	// first is a stream's first id, and ackSequence stands where an acknowledgement has none.
	first, ackSequence uint32
	// spare is how many bits of a uint32 an id does not have.
	spare uint8
	// segment is the most data that fits in a packet.
	segment int
	// bare says that there are no masks, no pending ids, no compression, and no flags for a start.
	bare bool
}

var numberings = map[packet.Format]numbering{
	packet.V3:  {first: 0xfffff82f, segment: 1392, bare: true},
	packet.V4:  {first: 1, ackSequence: 0xffff, spare: 16, segment: 1396},
	packet.V9:  {first: 1, ackSequence: 0xffff, spare: 16, segment: 1392},
	packet.V11: {first: 1, ackSequence: 0xffff, spare: 16, segment: 1395},
	packet.V15: {first: 0xfff0, ackSequence: 0xfff0, spare: 16, segment: 1384},
	packet.V16: {first: 0xfff0, ackSequence: 0xfff0, spare: 16, segment: 1384},
}

// ahead returns how far one id is after another. Bits that an id does not have are ignored.
func (n *numbering) ahead(id, of uint32) int { return int(int32((id-of)<<n.spare) >> n.spare) }

// SegmentSize returns the most data that a family's segment carries.
func SegmentSize(family packet.Format) int { return numberings[family].segment }
