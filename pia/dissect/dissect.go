// Package dissect explains IPv4 packets down to Pia's messages, and finds the keys for that by itself.
package dissect

import (
	"errors"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
)

// Why a Pia packet stays closed, beside the errors of package packet.
var (
	ErrNoGameKey    = errors.New("the title's game key is not known, and no other opens the Pia packet")
	ErrWrongGameKey = errors.New("the game key does not open the Pia packet, nor does any other that is known")
	ErrCorrupt      = errors.New("the Pia packet does not verify, although others of its session do")
	ErrNoSession    = errors.New("the capture has no advertisement or browse reply for the Pia packet's session")
	ErrNoMAC        = errors.New("the Pia 5 packet needs the sender's MAC address, which the capture does not show")
)

// Config says what is known beforehand.
type Config struct {
	Titles titles.Table
	// GameKey, if not nil, is tried first. Then come the title's, the other titles', and those Candidates that have 16 bytes.
	GameKey    *packet.Key
	Candidates [][]byte
	// Assumed, if not nil, stands in for the advertisement that a wired capture of an LDN session lacks.
	Assumed *ldn.Network
}

// GameKey is a key that has opened a packet.
type GameKey struct {
	packet.Key
	// Seeded says that it did so only with the network's application version mixed in.
	Seeded bool
}

// Datagram is a UDP datagram and what it means. It is valid until the next packet is added.
type Datagram struct {
	ldn.Datagram
	// Header is set if the payload is a Pia packet, and Pia too if that opens. Its messages are inflated.
	Header *packet.Header
	Pia    *packet.Packet
	// Request or Reply is set if the payload is LAN mode's browsing.
	Request *packet.BrowseRequest
	Reply   *packet.BrowseReply
	// Found is set for the first packet that a session's key opens.
	Found *GameKey
	// Err says why the payload is not explained, or only in part.
	Err error
}

// Dissector explains the packets of one capture. Its memory does not grow with the capture. It is not safe for concurrent use.
type Dissector struct {
	config      Config
	reassembler ldn.Reassembler
	codec       packet.Codec
	networks    map[ldn.ID]*lock
	wire        wire
	// flows are the reliable channels that Explain follows, and held is the sum of what they hold.
	flows map[flowKey]*flow
	held  int

	datagram Datagram
	header   packet.Header
	// opener is the session that opened the datagram.
	opener *lock
	// peeked is the packet that Lacks has just opened as the datagram.
	peeked []byte
}

// New returns a Dissector.
func New(config Config) *Dissector {
	return &Dissector{config: config, networks: map[ldn.ID]*lock{}, flows: map[flowKey]*flow{}}
}

// Add takes an IPv4 packet, and returns the datagram that it completes, if any. The network is nil on a wire.
// The sender is the link's source address; the member table's wins over it.
func (d *Dissector) Add(network *ldn.Network, sender ldn.MAC, ip []byte, now time.Time) *Datagram {
	opened := network == nil && len(ip) > 0 && len(ip) == len(d.peeked) && &ip[0] == &d.peeked[0]
	if d.peeked = nil; opened {
		d.datagram.Header = &d.header
		d.unpack()
		return &d.datagram
	}
	whole, ok := d.reassembler.Add(ip, now)
	if !ok {
		return nil
	}
	out := &d.datagram
	*out = Datagram{Datagram: whole}
	switch d.header, out.Err = packet.ParseHeader(whole.Payload); {
	case errors.Is(out.Err, packet.ErrNotPia):
		if out.Err = browse(out); out.Reply != nil {
			d.wire.learn(out.Reply.KeyParameter())
		}
	case out.Err == nil:
		out.Header = &d.header
		d.open(network, packet.Sender{MAC: sender, Addr: whole.Source.Addr()})
	}
	return out
}

func (d *Dissector) open(network *ldn.Network, from packet.Sender) {
	out := &d.datagram
	switch {
	case !d.header.Encrypted:
		out.Pia, out.Err = d.codec.Open(out.Payload, nil, from)
	case network != nil:
		d.openLDN(network, from)
	default:
		d.openWired(from)
	}
	if out.Pia != nil {
		d.unpack()
	}
}

// unpack completes a datagram that has opened.
func (d *Dissector) unpack() {
	out := &d.datagram
	if l := d.opener; d.header.Encrypted && !l.told {
		out.Found, l.told = l.found, true
	}
	for i, m := range out.Pia.Messages {
		var err error
		if out.Pia.Messages[i], err = d.codec.Inflate(d.header.Format, m); out.Err == nil {
			out.Err = err
		}
	}
}

// browse reads a datagram on a browse port.
func browse(out *Datagram) error {
	if !slices.ContainsFunc([]uint16{packet.BrowsePort5, packet.BrowsePort6}, func(port uint16) bool {
		return out.Source.Port() == port || out.Destination.Port() == port
	}) {
		return nil
	}
	request, err := packet.ParseBrowseRequest(out.Payload)
	if err == nil {
		out.Request = &request
	} else if errors.Is(err, packet.ErrNotBrowse) {
		var reply packet.BrowseReply
		if reply, err = packet.ParseBrowseReply(out.Payload); err == nil {
			out.Reply = &reply
		}
	}
	if errors.Is(err, packet.ErrNotBrowse) {
		return nil
	}
	return err
}

// Lost returns how many UDP datagrams so far were malformed, or lack a fragment.
func (d *Dissector) Lost() int { return d.reassembler.Lost() }

// Clear returns the payload of a datagram that has opened as Pia, with its encryption and compression undone.
func (d *Dissector) Clear(datagram *Datagram) ([]byte, error) {
	p := *datagram.Pia
	p.Encrypted, p.Flags = false, p.Flags&^packet.FlagCompressed
	return d.codec.Seal(nil, &p, nil, packet.Sender{})
}
