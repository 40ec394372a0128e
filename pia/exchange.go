package pia

import (
	"context"
	"fmt"
	"slices"

	"airbridge/pia/message"
	"airbridge/pia/reliable"
)

// Receive waits for the next event. When the session has ended and none is left, it returns Err.
func (s *Session) Receive(ctx context.Context) (Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.wait(ctx, &s.arrived, func() bool { return len(s.e.events) > 0 }); err != nil {
		return Event{}, err
	}
	return s.e.take(), nil
}

// Await waits until the session has so many stations, our own included.
func (s *Session) Await(ctx context.Context, stations int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wait(ctx, &s.moved, func() bool { return len(s.e.stations()) >= stations })
}

// Send sends a copy of a message to a station, or to Everyone. A reliable one is queued, and Send waits while the queue
// to one of its receivers is full. A block of message.Stream goes to those that have asked for it, or returns ErrNotPosted.
func (s *Session) Send(ctx context.Context, m Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.e
	protocol, most, err := e.check(m.Protocol, m.Port)
	switch {
	case err != nil:
		return err
	case len(m.Payload) > most, len(m.Payload) == 0 && most == reliable.MaxBlock:
		return fmt.Errorf("%w: the payload has %d bytes, and %s takes up to %d, or in a block at least 1", ErrInvalid, len(m.Payload), protocol, most)
	}
	if most == MaxUnreliable {
		return e.sendUnreliable(protocol, m)
	}
	channels, err := s.channels(ctx, m.Station, protocol, m.Port)
	if err != nil {
		return err
	}
	payload, refusals := slices.Clone(m.Payload), []error(nil)
	for _, c := range channels {
		if err := e.queue(c, m, payload); err != nil {
			refusals = append(refusals, err)
		}
	}
	if len(refusals) == len(channels) {
		return refusals[0]
	}
	// The timer's goroutine sends it, in one packet with whatever is queued by then.
	e.toldGame = true
	s.wakeTimer()
	return nil
}

// Expect asks a station for one block of message.Stream, of up to a size. Games use the port with the sender's index.
func (s *Session) Expect(ctx context.Context, from Index, port, transfer uint8, capacity int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, _, err := s.e.check(message.Stream, port); err != nil {
		return err
	}
	if capacity < 1 || capacity > reliable.MaxBlock || transfer == message.NoTransfer {
		return fmt.Errorf("%w: the capacity must be 1 to %d, and the transfer below %d", ErrInvalid, reliable.MaxBlock, message.NoTransfer)
	}
	channels, err := s.channels(ctx, from, message.Stream, port)
	for _, c := range channels {
		s.e.sendChunk(c, c.stream.Post(reliable.Post{Transfer: transfer, Capacity: capacity}))
	}
	s.wakeTimer()
	return err
}

// Flush waits until all that was sent has been acknowledged. It returns ErrUndelivered, once, if a station has gone before that.
func (s *Session) Flush(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.wait(ctx, &s.moved, s.e.idle); err != nil {
		return err
	}
	return s.e.takeUndelivered()
}

// SetGameData replaces the game's own part of a host's application data.
func (s *Session) SetGameData(data []byte) error {
	return s.asHost(func(e *engine) error {
		err := checkGameData(e.network.Header, data)
		if err == nil {
			e.gameData, e.readvertise = slices.Clone(data), true
			e.hosting.dataChanged()
		}
		return err
	})
}

// Kick removes a station from a host's session, and from its network.
func (s *Session) Kick(station Index) error {
	return s.asHost(func(e *engine) error {
		peers, err := e.receivers(station)
		for _, p := range peers {
			e.evict(p, ErrKicked)
		}
		return err
	})
}

func (s *Session) asHost(work func(*engine) error) (err error) {
	s.act(func(e *engine) {
		if err = e.err; e.hosting == nil {
			err = fmt.Errorf("%w: only the host can do that", ErrInvalid)
		} else if err == nil {
			err = work(e)
		}
	})
	return err
}

// channels waits until there is room for a message to each of its receivers. The caller holds the lock.
func (s *Session) channels(ctx context.Context, to Index, protocol message.Protocol, port uint8) (channels []*channel, err error) {
	ended := s.wait(ctx, &s.moved, func() bool {
		var peers []*peer
		peers, err = s.e.receivers(to)
		channels = channels[:0]
		for _, p := range peers {
			channels = append(channels, s.e.channel(p, protocol, port))
		}
		return !slices.ContainsFunc(channels, (*channel).full)
	})
	if ended != nil {
		return nil, ended
	}
	return channels, err
}
