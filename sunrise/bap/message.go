// Package bap is the link as bytes: the SignOn reply, frames, messages, the handshake and the cipher.
package bap

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrProtocol is anything that a peer may not send. It ends the link.
var ErrProtocol = errors.New("BAP protocol error")

func violation(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrProtocol, fmt.Sprintf(format, args...))
}

// Service names what a message is for.
type Service uint16

// The requests that have a meaning here, and the push.
const (
	Call          Service = 10
	Subscribe     Service = 12
	Unsubscribe   Service = 14
	Configuration Service = 18
	Translate     Service = 23
	Hello         Service = 25
	Start         Service = 30
	UserMessage   Service = 32
	SecondCall    Service = 110
	Register      Service = 121
	Notification  Service = 123
	Keepalive     Service = 250
	Relay         Service = 302
)

// The services that the game does not know, and that are airbridge's own. Below FirstOwnPush, an even id is a request,
// and the next its response.
const (
	FirstOwn     Service = 0x4000
	FirstOwnPush Service = 0x4080
	LastOwn      Service = 0x40FF
)

// Response returns the service that answers a request, if one does.
func (s Service) Response() (response Service, ok bool) {
	switch s {
	case SecondCall:
		return 112, true
	case Call, Subscribe, Unsubscribe, Configuration, Translate, Hello, Start, UserMessage, Register, Keepalive, Relay,
		6, 16, 21, 34, 36, 38, 40, 42, 44, 48, 304, 306:
		return s + 1, true
	}
	return s + 1, s >= FirstOwn && s < FirstOwnPush && s%2 == 0
}

// IsPush reports whether a server sends the service unasked.
func (s Service) IsPush() bool {
	return s == 9 || s == Notification || s >= FirstOwnPush && s <= LastOwn
}

// Message is a request, a response or a push. A response has its request's Task, and a push has 0.
type Message struct {
	Service Service
	Task    uint32
	Body    []byte
}

// Respond returns the response to a request that has one.
func (m Message) Respond(body []byte) Message {
	service, _ := m.Service.Response()
	return Message{service, m.Task, body}
}

// Side is an end of the link.
type Side bool

// The two sides.
const (
	Client Side = false
	Server Side = true
)

const statusOK = 200

var be = binary.BigEndian

// Append adds the message as a side sends it.
func (m Message) Append(b []byte, from Side) []byte {
	b = be.AppendUint32(be.AppendUint16(b, uint16(m.Service)), m.Task)
	if from == Server && !m.Service.IsPush() {
		b = be.AppendUint16(b, statusOK)
	}
	return append(b, m.Body...)
}

// ParseMessage reads what a side sent. The body points into it.
func ParseMessage(b []byte, from Side) (Message, error) {
	if len(b) < 6 {
		return Message{}, violation("a message of %d bytes", len(b))
	}
	m := Message{Service(be.Uint16(b)), be.Uint32(b[2:]), b[6:]}
	if from == Server && !m.Service.IsPush() {
		if len(m.Body) < 2 || be.Uint16(m.Body) != statusOK {
			return Message{}, violation("response %d does not have status %d", m.Service, statusOK)
		}
		m.Body = m.Body[2:]
	}
	return m, nil
}
