package pcap

import (
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/radio/dot11"
)

// recorderQueue is how many packets wait for a slow disk or pipe.
const recorderQueue = 8192

// Recorder writes what a card's monitor delivers, without ever holding the card up.
type Recorder struct {
	queue chan Packet
	done  chan struct{}
	err   error

	frames, retries, dropped atomic.Uint64
}

// NewRecorder starts a capture. If writing fails, failed is called once, from another goroutine.
func NewRecorder(out io.Writer, failed func(error)) (*Recorder, error) {
	w, err := NewWriter(out, layers.LinkTypeIEEE80211Radio)
	if err != nil {
		return nil, err
	}
	r := &Recorder{queue: make(chan Packet, recorderQueue), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for p := range r.queue {
			if r.err = w.Write(p, ""); r.err == nil && len(r.queue) == 0 {
				r.err = w.Flush()
			}
			if r.err != nil {
				failed(r.err)
				return
			}
		}
	}()
	return r, nil
}

// Record queues a copy of a packet, radiotap header first. It suits radio.Options.Record.
func (r *Recorder) Record(packet []byte) {
	select {
	case r.queue <- Packet{Time: time.Now(), Link: layers.LinkTypeIEEE80211Radio, Data: slices.Clone(packet)}:
		r.frames.Add(1)
		if _, f, err := dot11.ParsePacket(packet); err == nil && f.Flags&dot11.Retry != 0 {
			r.retries.Add(1)
		}
	default:
		r.dropped.Add(1)
	}
}

// Counts returns how many frames were recorded, how many of them were retries, and how many found the queue full.
func (r *Recorder) Counts() (frames, retries, dropped uint64) {
	return r.frames.Load(), r.retries.Load(), r.dropped.Load()
}

// Close writes what is queued. Record must not be called from then on.
func (r *Recorder) Close() error {
	close(r.queue)
	<-r.done
	return r.err
}
