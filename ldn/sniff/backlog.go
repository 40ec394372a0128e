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

func (b *backlog) push(p pcap.Packet) {
	p.Data = slices.Clone(p.Data)
	b.held, b.bytes = append(b.held, p), b.bytes+len(p.Data)+heldOverhead
	if host, ok := advertiser(&p); ok {
		if b.advertisements == nil {
			b.advertisements = map[ldn.MAC][]pcap.Packet{}
		}
		b.advertisements[host] = append(b.advertisements[host], p)
	}
}

func (b *backlog) pop() {
	p := b.held[0]
	b.held[0] = pcap.Packet{}
	b.held, b.bytes = b.held[1:], b.bytes-len(p.Data)-heldOverhead
	if host, ok := advertiser(&p); ok {
		if b.advertisements[host] = b.advertisements[host][1:]; len(b.advertisements[host]) == 0 {
			delete(b.advertisements, host)
		}
	}
}

func (b *backlog) isOverdue() bool {
	return b.bytes > MaxBacklogBytes || b.held[len(b.held)-1].Time.Sub(b.held[0].Time) > MaxBacklogTime
}

func advertiser(p *pcap.Packet) (ldn.MAC, bool) {
	c, err := p.Unwrap()
	return c.Frame.Transmitter, err == nil && c.IsRadio && isAdvertisement(&c.Frame)
}

// Add takes the capture's next packet. The handler may hear of it only in a later call.
func (d *Decoder) Add(p pcap.Packet) {
	if len(d.backlog.held) == 0 {
		var waits bool
		if d.backlog.waitsFor, waits = d.decode(p, true); !waits {
			return
		}
	}
	d.backlog.push(p)
	d.drain(false)
}

// Flush ends the capture, and decodes what is still held.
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
		for mayWait, waits := false, false; len(b.held) > 0; mayWait = true {
			if b.waitsFor, waits = d.decode(b.held[0], mayWait); waits {
				break
			}
			b.pop()
		}
	}
}

// lookAhead learns a network early, from an advertisement that comes after its data. A change to a known one keeps its place.
func (d *Decoder) lookAhead(p pcap.Packet, now time.Time) {
	d.origin = Origin{Packet: p}
	d.origin.Time = now
	d.content, _ = p.Unwrap() // It was unwrapped when it was held.
	d.hearAdvertisement(&d.content.Frame, true)
}
