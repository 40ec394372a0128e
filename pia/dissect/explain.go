package dissect

import (
	"errors"
	"maps"
	"net/netip"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// The most reliable channels that are followed, and bytes of their unfinished messages. Past either, they start again.
const (
	MaxFlows = 256
	MaxHeld  = 16 << 20
)

// Meaning is what one of a packet's messages says. It is zero for a message that is only the game's.
type Meaning struct {
	// Kind names the type of the message, and Fields is a JSON object.
	Kind   string
	Fields []byte
	// Malformed says that the message does not have its protocol's layout.
	Malformed bool
	// Completes has the game's reliable messages, or blocks, that are whole and in order with this one.
	Completes [][]byte
}

// flowKey is one direction of a reliable channel.
type flowKey struct {
	session             ldn.SessionID
	source, destination netip.AddrPort
	// recipient is the variable id or the bitmap, as a console may broadcast what is for one station.
	recipient uint64
	protocol  uint16
	port      uint32
}

type flow struct {
	window *reliable.Receiver
	stream reliable.Stream
	bulk   reliable.Bulk
}

func (f *flow) held() int { return f.window.Held() + f.stream.Held() + f.bulk.Held() }

// Explain reads a message of the latest datagram. To join reliable messages, it must be given each once, in the capture's order.
// The meaning's Fields are written over a buffer, which may be nil.
func (d *Dissector) Explain(buffer []byte, network *ldn.Network, datagram *Datagram, m *packet.Message) (meaning Meaning) {
	dialect := message.Dialect{Family: datagram.Header.Format}
	protocol := message.Protocol(dialect.Family.ProtocolName(m.Protocol))
	if protocol == message.Unreliable {
		return meaning
	}
	key := flowKey{source: datagram.Source, destination: datagram.Destination, protocol: m.Protocol, port: m.Port}
	if network != nil {
		key.session = network.ID.Session
	}
	if network != nil && protocol == message.Session {
		title, _ := d.config.Titles.ByID(network.ID.Communication)
		dialect.Routed = title.Pia != nil && title.Pia.Routed
	}
	parsed, err := dialect.Parse(protocol, m.Port, m.Payload)
	if err != nil {
		return Meaning{Malformed: errors.Is(err, message.ErrMalformed)}
	}
	meaning.Kind, meaning.Fields = dialect.Describe(buffer, protocol, parsed)
	complete := func(data []byte) { meaning.Completes = append(meaning.Completes, data) }
	switch parsed := parsed.(type) {
	case *message.MeshJoin, *message.SessionJoin:
		// A joiner's streams begin anew, whoever had its address before.
		maps.DeleteFunc(d.flows, func(k flowKey, f *flow) bool {
			ends := k.session == key.session && (k.source == key.source || k.destination == key.source)
			if ends {
				d.held -= f.held()
			}
			return ends
		})
	case *message.BulkPiece:
		d.follow(key, dialect, func(f *flow) { f.bulk.Receive(parsed, complete) })
	case *message.Segment:
		if protocol == message.Reliable {
			key.recipient = uint64(datagram.Header.Destination) | m.Destination<<32
		}
		if protocol != message.Mesh {
			d.follow(key, dialect, func(f *flow) { f.overhear(dialect, protocol, parsed, complete) })
		}
	}
	return meaning
}

// follow has a channel hear something, within the limits.
func (d *Dissector) follow(key flowKey, dialect message.Dialect, hear func(*flow)) {
	f := d.flows[key]
	if f == nil && len(d.flows) >= MaxFlows || d.held > MaxHeld {
		clear(d.flows)
		f, d.held = nil, 0
	}
	if f == nil {
		f = &flow{window: reliable.NewReceiver(dialect.Family)}
		d.flows[key] = f
	}
	d.held -= f.held()
	hear(f)
	d.held += f.held()
}

func (f *flow) overhear(dialect message.Dialect, protocol message.Protocol, s *message.Segment, complete func([]byte)) {
	f.window.Overhear(s, func(data []byte) {
		var chunk message.Chunk
		if protocol != message.Stream {
			complete(data)
		} else if dialect.Read(&chunk, data) == nil {
			if chunk.Kind == message.ChunkFirst { // The request for the block went the other way.
				f.stream.Post(reliable.Post{Transfer: chunk.Transfer, Capacity: reliable.MaxBlock})
			}
			if outcome := f.stream.Receive(&chunk); outcome.Completed != nil {
				complete(outcome.Block)
			}
		}
	})
}
