// Package gauge measures a path by probes.
package gauge

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"time"
)

// Reading is zero until a probe has been answered.
type Reading struct {
	// RoundTrip is smoothed, and Jitter is its mean deviation.
	RoundTrip, Jitter time.Duration
	// Loss is the share of the last 64 probes that went unanswered.
	Loss float64
}

// Gauge is safe for concurrent use. The zero value is ready.
type Gauge struct {
	mu      sync.Mutex
	reading Reading
	// lost has a bit for each of the last probes, from the first that was answered.
	lost   uint64
	probes int
}

// Time runs a probe. It is lost if it ends with context.DeadlineExceeded, and does not count with any other error.
func (g *Gauge) Time(probe func() error) {
	start := time.Now()
	err := probe()
	took := max(time.Since(start), 1)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch r := &g.reading; {
	case err == nil && g.probes == 0:
		r.RoundTrip = took
	case err == nil:
		r.Jitter += ((took - r.RoundTrip).Abs() - r.Jitter) / 4
		r.RoundTrip += (took - r.RoundTrip) / 4
		g.lost <<= 1
	case g.probes > 0 && errors.Is(err, context.DeadlineExceeded):
		g.lost = g.lost<<1 | 1
	default:
		return
	}
	g.probes = min(g.probes+1, 64)
	g.reading.Loss = float64(bits.OnesCount64(g.lost)) / float64(g.probes)
}

// Read returns the figures so far.
func (g *Gauge) Read() Reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reading
}
