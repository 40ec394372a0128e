// Package message reads, writes and describes the messages of Pia's own protocols: the payloads of package packet.
// It does no I/O.
package message

import (
	"errors"
	"fmt"
	"strconv"

	"airbridge/pia/packet"
)

// Errors from the parsers.
var (
	ErrMalformed = errors.New("malformed Pia message")
	// ErrOpaque is returned for a protocol whose payloads are the game's.
	ErrOpaque = errors.New("the protocol has no messages of its own")
)

// Protocol is a protocol by its name, which unlike its number is the same in every family.
// One without a name is written as its number, such as "0x99".
type Protocol string

// The protocols.
const (
	KeepAlive  Protocol = "keep-alive"
	Local      Protocol = "local"
	LAN        Protocol = "lan"
	Station    Protocol = "station"
	Mesh       Protocol = "mesh"
	Net        Protocol = "net"
	Session    Protocol = "session"
	RTT        Protocol = "rtt"
	SyncClock  Protocol = "sync-clock"
	CloneClock Protocol = "clone-clock"
	Unreliable Protocol = "unreliable"
	Reliable   Protocol = "reliable"
	Broadcast  Protocol = "broadcast-reliable"
	Stream     Protocol = "stream-broadcast-reliable"
	Bulk       Protocol = "reliable-broadcast"
)

// MeshWindowPort is the port on which Mesh messages travel in a reliable window.
const MeshWindowPort = 1

// Windowed reports whether the payloads on a port are of type Segment.
func (p Protocol) Windowed(port uint32) bool {
	return p == Reliable || p == Broadcast || p == Stream || p == Mesh && port == MeshWindowPort
}

// Dialect says which layouts are meant.
type Dialect struct {
	// Family is the packet format: 3, 4, 9, 11, 15 or 16.
	Family packet.Format
	// Routed is for Legends: Arceus, whose Session messages have a field that the rest of its family lacks.
	Routed bool
}

// layout is the row of a family.
type layout struct {
	// early is for the Station and Mesh layouts before Pia 5.27, and late for those from Pia 6.32.
	early, late bool
	// idPadding is between a constant id and a variable id, which has idSize bytes.
	idPadding, idSize int
}

var layouts = [256]layout{
	packet.V3: {early: true, idSize: 4}, packet.V4: {early: true, idSize: 4}, packet.V9: {idSize: 4},
	packet.V11: {idPadding: 2, idSize: 2}, packet.V15: {late: true, idSize: 2}, packet.V16: {late: true, idSize: 2},
}

// Known reports whether the family's messages are described here.
func (d Dialect) Known() bool { return layouts[d.Family].idSize != 0 }

// Protocol returns the protocol with a number.
func (d Dialect) Protocol(id uint16) Protocol {
	if name := d.Family.ProtocolName(id); name != "" {
		return Protocol(name)
	}
	return Protocol(fmt.Sprintf("%#02x", id))
}

// ID returns the number of a protocol, which may itself be written as a number.
func (d Dialect) ID(p Protocol) (uint16, bool) {
	if id, err := strconv.ParseUint(string(p), 0, 8); err == nil {
		return uint16(id), true
	}
	return d.Family.ProtocolID(string(p))
}

// Message is a pointer to one of this package's messages. Its byte slices point into what it was read from.
type Message interface {
	// code goes through the fields in their order on the wire.
	code(c *coder)
}

// Parse reads a payload of a protocol and port. A type that it does not know gives an *Other.
func (d Dialect) Parse(p Protocol, port uint32, payload []byte) (Message, error) {
	k, err := d.kindOf(p, port, payload)
	if err != nil {
		return nil, err
	}
	m := k.make()
	if err := d.Read(m, payload); err != nil {
		return nil, err
	}
	return m, nil
}

// Read fills in a message whose type is known.
func (d Dialect) Read(m Message, payload []byte) error {
	c := d.coder(reading, payload)
	if m.code(c); c.failed {
		return ErrMalformed
	}
	return nil
}

// Append adds a message to b. Texts and lists must fit their fields.
func (d Dialect) Append(b []byte, m Message) []byte {
	c := d.coder(writing, b)
	m.code(c)
	return c.b
}

// Describe returns the name of a message's type, and its fields as a JSON object. Ids and bytes are hexadecimal strings.
// The object is written over a buffer, which may be nil.
func (d Dialect) Describe(buffer []byte, p Protocol, m Message) (name string, fields []byte) {
	c := d.coder(describing, buffer[:0])
	c.object("", func() {
		m.code(c)
		if s, ok := m.(*Segment); ok {
			name = s.describeContent(c, p)
		} else {
			k, _ := d.kindOf(p, 0, d.Append(nil, m)) // A message of another protocol has no name.
			name = k.name
		}
	})
	return name, c.b
}

// Other is a message of a type whose layout is not published.
type Other struct {
	Type uint8
	// Payload is all of the message.
	Payload []byte
	typeAt  int
}

func (m *Other) code(c *coder) {
	if c.rest("", &m.Payload); c.mode == reading {
		m.Type = m.Payload[m.typeAt]
	}
	c.note("type", int(m.Type))
}
