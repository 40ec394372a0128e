// Package sniff reads a capture of local wireless: it finds the networks, derives their keys, and gives back
// what happened and the packets that were sent, each once and in the capture's order.
//
//	pcap.Packet → backlog, while a frame waits for its advertisement → advertisement | management | CCMP → Handler
package sniff

import (
	"errors"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// Why a frame is not decoded, beside the errors of pcap, dot11, and opening an advertisement.
var (
	ErrSnapped         = errors.New("the capture's snap length cut the frame, or its advertisement, short")
	ErrNoAdvertisement = errors.New("no advertisement was captured for the frame's network")
	ErrOtherWiFi       = errors.New("the frame belongs to an ordinary Wi-Fi network")
	ErrNoPassphrase    = errors.New("the title's passphrase is not known, and no other opens the frame")
	ErrWrongPassphrase = errors.New("the passphrase does not open the frame, nor does any other that is known")
	ErrCorrupt         = errors.New("the frame does not decrypt, although others of its network do")
	ErrFragment        = errors.New("the frame is an 802.11 fragment")
)

// Config says what is known beforehand.
type Config struct {
	// Keys may be nil.
	Keys   *keys.Set
	Titles titles.Table
	// Passphrase, if not nil, is tried first. Then come the title's, the other titles', and the Candidates.
	Passphrase []byte
	Candidates [][]byte
	// Wire, if not nil, lets packets on a wire wait for their key, as frames wait for their advertisement.
	Wire Wire
}

// Wire is the reader of a wire's packets.
type Wire interface {
	// Lacks reports whether a packet needs an announcement that has not come.
	Lacks(packet dot11.Ethernet) bool
	// Announces reports whether a packet is an announcement, and Learn takes one ahead of its turn.
	Announces(packet dot11.Ethernet) bool
	Learn(packet dot11.Ethernet)
}

// wire stands for a wire among the hosts.
var wire = dot11.Broadcast

// Origin is where an event comes from. It, and the bytes of the event, are valid only during the call.
type Origin struct {
	pcap.Packet
	// Network is nil on a wire, and has only its clear header if its advertisement does not open.
	Network *ldn.Network
}

// Handler is told what a Decoder finds.
type Handler interface {
	// Network is called on first sight of a network, and on each change.
	Network(at *Origin, news ldn.Sighting)
	// Opened says which passphrase opens a network's data, and under which key.
	Opened(at *Origin, passphrase []byte, key dot11.Key)
	Step(at *Origin, step Step)
	// Packet is given every packet once, LDN's own messages included.
	Packet(at *Origin, packet dot11.Ethernet)
	// Closed says why a frame is not decoded.
	Closed(at *Origin, why error)
}

// Stats counts a capture's packets.
type Stats struct {
	Packets, Radio, Networks int
	// Duplicates are retries, and second copies of other kinds.
	Duplicates int
	// Missed estimates how many frames of the networks the card did not capture, from gaps in their sequence numbers.
	Missed int
	// Hops counts the changes of channel from one frame to the next.
	Hops int
}

// Decoder decodes one capture. Its memory does not grow with the capture. It is not safe for concurrent use.
type Decoder struct {
	config  Config
	handler Handler
	hosts   map[ldn.MAC]*host
	backlog backlog
	recent  recent
	stats   Stats
	channel dot11.Channel
	// origin and content are those of the packet in hand.
	origin  Origin
	content pcap.Content
	// junkFCS says that the last frame opened only without its last four bytes.
	junkFCS bool
}

// NewDecoder returns a Decoder that tells a handler.
func NewDecoder(config Config, handler Handler) *Decoder {
	return &Decoder{config: config, handler: handler, hosts: map[ldn.MAC]*host{}}
}

// Stats returns the counts so far.
func (d *Decoder) Stats() Stats { return d.stats }

// decode handles a packet. If it may wait, and would do better after its host's next advertisement, it names that host instead.
func (d *Decoder) decode(p pcap.Packet, mayWait bool) (waitsFor ldn.MAC, waits bool) {
	var err error
	d.origin = Origin{Packet: p}
	d.recent.age(p.Time)
	d.content, err = p.Unwrap()
	f := &d.content.Frame
	switch {
	case errors.Is(err, dot11.ErrUnsupported): // Control frames, such as acknowledgements.
	case err != nil && p.Truncated:
		d.handler.Closed(&d.origin, ErrSnapped)
	case err != nil:
		d.handler.Closed(&d.origin, err)
	case !d.content.IsRadio && mayWait && d.config.Wire != nil && !d.host(wire).silent && d.config.Wire.Lacks(d.content.Wired):
		return wire, true
	case !d.content.IsRadio:
		if h := d.hosts[wire]; h != nil && h.silent && d.announces(&d.content) {
			h.silent = false
		}
		d.deliver(d.content.Wired)
	case f.Kind.IsManagement():
		d.hearManagement(f)
	case d.hearData(f, mayWait):
		return f.BSSID(), true
	}
	d.count()
	return ldn.MAC{}, false
}

func (d *Decoder) count() {
	if d.stats.Packets++; d.content.IsRadio {
		d.stats.Radio++
	}
	if channel := d.content.Tap.Channel; channel != 0 {
		if d.channel != 0 && channel != d.channel {
			d.stats.Hops++
		}
		d.channel = channel
	}
}
