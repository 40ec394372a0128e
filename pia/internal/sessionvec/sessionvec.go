// Package sessionvec describes the vectors of Pia's session protocols, which more than one package runs.
package sessionvec

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

// Family is a file of session vectors.
type Family struct {
	Family    packet.Format
	Messages  []Message
	Exchanges []Exchange
}

// Message is a payload and its fields.
type Message struct {
	Name, Title, Layout string
	Family              packet.Format
	Protocol            uint16
	Port                uint32
	Flags               *uint8          `json:"message_flags"`
	Destination         *testvec.Number `json:"message_destination"`
	Payload             testvec.Hex
	// Wire is the payload as it was sent, if that was compressed.
	Wire testvec.Hex `json:"wire_payload"`
	// Free is a range of random bytes.
	Free   []int `json:"free_bytes"`
	Fields json.RawMessage
}

// Exchange is messages that answer one another.
type Exchange struct {
	Name  string
	Steps []struct{ From, Message string }
}

// Dialect returns the layouts that the message is written in.
func (m Message) Dialect() message.Dialect {
	return message.Dialect{Family: m.Family, Routed: m.Layout == "session_routed"}
}

// Parse reads the payload.
func (m Message) Parse() (message.Message, error) {
	return m.Dialect().Parse(m.Dialect().Protocol(m.Protocol), m.Port, m.Payload)
}

// EachFamily runs a subtest for every file of session vectors.
func EachFamily(t *testing.T, test func(*testing.T, Family)) {
	testvec.Each(t, testvec.Glob(t, "pia-session/*.json"), filepath.Base, func(t *testing.T, path string) {
		f := testvec.Load[Family](t, path)
		for i := range f.Messages {
			if f.Messages[i].Layout == "reliable_mesh" {
				f.Messages[i].Port = message.MeshWindowPort
			}
		}
		test(t, f)
	})
}
