package sniff

import (
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/radio/pcap"
)

// A data frame that does not open waits for its host's next advertisement, and everything after it waits too,
// so that the order is kept. These bound the wait.
const (
	MaxBacklogBytes = 8 << 20
	MaxBacklogTime  = 30 * time.Second

	// heldOverhead is about what holding a packet takes beside its bytes.
	heldOverhead = 128
)

type backlog struct {
	held  []pcap.Packet
	bytes int
	// advertisements has those among the held packets, by host.
	advertisements map[ldn.MAC][]pcap.Packet
	// waitsFor is the host that the first held packet waits for.
	waitsFor ldn.MAC
}

func (d *Decoder) push(p pcap.Packet) {
	b := &d.backlog
	p.Data = slices.Clone(p.Data)
	b.held, b.bytes = append(b.held, p), b.bytes+len(p.Data)+heldOverhead
	if host, ok := d.advertiser(&p); ok {
		if b.advertisements == nil {
			b.advertisements = map[ldn.MAC][]pcap.Packet{}
		}
		b.advertisements[host] = append(b.advertisements[host], p)
	}
}

func (d *Decoder) pop() {
	b := &d.backlog
	p := b.held[0]
	b.held[0] = pcap.Packet{}
	b.held, b.bytes = b.held[1:], b.bytes-len(p.Data)-heldOverhead
	if host, ok := d.advertiser(&p); ok {
		if b.advertisements[host] = b.advertisements[host][1:]; len(b.advertisements[host]) == 0 {
			delete(b.advertisements, host)
		}
	}
}

func (b *backlog) isOverdue() bool {
	return b.bytes > MaxBacklogBytes || b.held[len(b.held)-1].Time.Sub(b.held[0].Time) > MaxBacklogTime
}

func (d *Decoder) advertiser(p *pcap.Packet) (ldn.MAC, bool) {
	c, err := p.Unwrap()
	if !c.IsRadio {
		return wire, err == nil && d.announces(&c)
	}
	return c.Frame.Transmitter, err == nil && isAdvertisement(&c.Frame) && c.Frame.Transmitter != wire
}

func (d *Decoder) announces(c *pcap.Content) bool {
	return d.config.Wire != nil && d.config.Wire.Announces(c.Wired)
}

// Waiting returns the number of the packet that holds the others up, or zero.
func (d *Decoder) Waiting() int {
	if len(d.backlog.held) == 0 {
		return 0
	}
	return d.backlog.held[0].Number
}

// Add takes the capture's next packet. The handler may hear of it only in a later call.
func (d *Decoder) Add(p pcap.Packet) {
	if len(d.backlog.held) == 0 {
		var waits bool
		if d.backlog.waitsFor, waits = d.decode(p, true); !waits {
			return
		}
	}
	d.push(p)
	d.drain(false)
}

// Flush waits no longer, and decodes what is held. Call it at the capture's end.
func (d *Decoder) Flush() { d.drain(true) }

func (d *Decoder) drain(final bool) {
	for b := &d.backlog; len(b.held) > 0; {
		switch next := b.advertisements[b.waitsFor]; {
		case len(next) > 0:
			d.lookAhead(next[0], b.held[0].Time)
		case final || b.isOverdue():
			d.host(b.waitsFor).silent = true
		default:
			return
		}
		for mayWait := false; len(b.held) > 0; mayWait = true {
			var waits bool
			if b.waitsFor, waits = d.decode(b.held[0], mayWait); waits {
				break
			}
			d.pop()
		}
	}
}

// lookAhead learns a network early, from an advertisement that comes after its data. A change to a known one keeps its place.
func (d *Decoder) lookAhead(p pcap.Packet, now time.Time) {
	d.origin = Origin{Packet: p}
	d.origin.Time = now
	if d.content, _ = p.Unwrap(); d.content.IsRadio { // It was unwrapped when it was held.
		d.hearAdvertisement(&d.content.Frame, true)
	} else {
		d.config.Wire.Learn(d.content.Wired)
	}
}
