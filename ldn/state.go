package ldn

import (
	"context"
	"io"
	"iter"
	"sync"
	"sync/atomic"
)

// What a link holds for a slow reader.
const (
	// MaxBacklog is the most changes of the network.
	MaxBacklog = 64
	// MaxQueue is the most packets. Later ones are dropped, as a socket drops them.
	MaxQueue = 1024
)

// LinkState is the reading half of a Link, for a medium to build on. The medium calls Publish, Deliver and End.
type LinkState struct {
	packets chan *packet
	ended   context.Context
	end     context.CancelCauseFunc
	seating atomic.Pointer[Seating]
	divert  atomic.Pointer[func([]byte)]

	mu        sync.Mutex
	history   [MaxBacklog]Network
	published int
	changed   chan struct{}
}

type packet struct {
	size  int
	bytes [MTU]byte
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// NewLinkState returns the state of a link whose network is yet to be published.
func NewLinkState() *LinkState {
	s := &LinkState{packets: make(chan *packet, MaxQueue), changed: make(chan struct{})}
	s.ended, s.end = context.WithCancelCause(context.Background())
	return s
}

// Publish makes a copy of a network the current one.
func (s *LinkState) Publish(network Network) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.published++
	s.history[s.published%MaxBacklog] = network.Clone()
	close(s.changed)
	s.changed = make(chan struct{})
}

// PublishSeating is Publish for a medium that uses Seating, Self and Route.
func (s *LinkState) PublishSeating(seating *Seating) {
	s.seating.Store(seating)
	s.Publish(seating.Network)
}

// Seating returns the last that was published, or nil.
func (s *LinkState) Seating() *Seating { return s.seating.Load() }

// Self implements Link.
func (s *LinkState) Self() Member { return s.Seating().Self }

// Route does the checks of WritePacket, and returns the packet's way.
func (s *LinkState) Route(packet []byte) (Route, error) {
	if err := s.Err(); err != nil {
		return Route{}, err
	}
	return s.Seating().Route(packet)
}

// Deliver queues a copy of a packet, unless it is too long or there is no room.
func (s *LinkState) Deliver(b []byte) {
	if len(b) > MTU {
		return
	}
	if handle := s.divert.Load(); handle != nil {
		(*handle)(b)
		return
	}
	p := packets.Get().(*packet)
	p.size = copy(p.bytes[:], b)
	select {
	case s.packets <- p:
	default:
		packets.Put(p)
	}
}

// Divert implements Diverter.
func (s *LinkState) Divert(handle func(packet []byte)) { s.divert.Store(&handle) }

// End ends the link. The first cause stands.
func (s *LinkState) End(cause error) { s.end(cause) }

// Done implements Link.
func (s *LinkState) Done() <-chan struct{} { return s.ended.Done() }

// Err implements Link.
func (s *LinkState) Err() error { return context.Cause(s.ended) }

// Network implements Link.
func (s *LinkState) Network() Network {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history[s.published%MaxBacklog].Clone()
}

// Changes implements Link.
func (s *LinkState) Changes(ctx context.Context) iter.Seq[Network] {
	return func(yield func(Network) bool) {
		s.mu.Lock()
		next := s.published
		s.mu.Unlock()
		for ctx.Err() == nil {
			over := s.Err() != nil // Read first, so that the last change is not missed.
			network, changed := s.take(&next)
			switch {
			case changed == nil:
				if !yield(network) {
					return
				}
			case over:
				return
			default:
				select {
				case <-changed:
				case <-s.Done():
				case <-ctx.Done():
				}
			}
		}
	}
}

// take returns the change numbered next and moves on, or else a channel that is closed when there is one.
func (s *LinkState) take(next *int) (Network, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *next > s.published {
		return Network{}, s.changed
	}
	*next = max(*next, s.published-MaxBacklog+1) + 1
	return s.history[(*next-1)%MaxBacklog].Clone(), nil
}

// ReadPacket implements Link.
func (s *LinkState) ReadPacket(ctx context.Context, buffer []byte) (int, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	var p *packet
	select {
	case p = <-s.packets:
	default:
		select {
		case p = <-s.packets:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-s.Done():
			select {
			case p = <-s.packets: // It came with the end.
			default:
				return 0, s.Err()
			}
		}
	}
	defer packets.Put(p)
	n := copy(buffer, p.bytes[:p.size])
	if n < p.size {
		return n, io.ErrShortBuffer
	}
	return n, nil
}
