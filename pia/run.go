package pia

import (
	"context"
	"errors"
	"sync"
	"time"

	"airbridge/ldn"
)

// run keeps the engine's time until the session ends, and tells the transport what the engine has decided.
func (s *Session) run() {
	ctx, stop := context.WithCancel(context.Background())
	var helpers sync.WaitGroup
	for _, socket := range s.transport.Sockets() {
		helpers.Go(func() { s.read(socket) })
	}
	helpers.Go(func() {
		for n := range s.transport.Changes(ctx) {
			s.act(func(e *engine) { e.setNetwork(n) })
		}
	})
	timer := time.NewTimer(0)
	for s.tend(timer) {
		select {
		case <-timer.C:
		case <-s.nudge:
		}
	}
	timer.Stop()
	stop()
	_ = s.transport.Close() // The session has its cause already.
	helpers.Wait()
	close(s.done)
}

// tend reports whether the session goes on.
func (s *Session) tend(timer *time.Timer) bool {
	s.mu.Lock()
	e := s.e
	e.now = time.Since(s.started)
	s.step()
	var stations []Station
	if e.readvertise {
		stations = e.stations()
	}
	evicted, gameData, goesOn := e.evicted, e.gameData, e.err == nil
	s.alarm, e.readvertise, e.evicted = e.wake, false, nil
	timer.Reset(e.wake - e.now)
	s.mu.Unlock()
	// These fail only when the transport has ended, which the sockets tell.
	for _, member := range evicted {
		_ = s.transport.Remove(member)
	}
	if stations != nil {
		_ = s.transport.Advertise(stations, gameData)
	}
	return goesOn
}

func (s *Session) read(socket ldn.Socket) {
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			s.act(func(e *engine) {
				// A host that cannot read us puts us out about when we would give up on it.
				if errors.Is(err, ldn.ReasonKicked) && e.hosting == nil && errors.Is(e.silence(), ErrWrongKey) {
					err = ErrWrongKey
				}
				e.end(err)
			})
			return
		}
		s.act(func(e *engine) { e.receive(buffer[:n], from) })
	}
}

// act changes the engine, and sends what comes of that at once.
func (s *Session) act(change func(*engine)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.e
	e.now = time.Since(s.started)
	change(e)
	if s.step(); e.wake < s.alarm || e.err != nil || e.readvertise || e.evicted != nil {
		s.wakeTimer()
	}
}

func (s *Session) step() {
	s.e.step()
	if s.moved.Broadcast(); len(s.e.events) > 0 || s.e.err != nil {
		s.arrived.Broadcast()
	}
}

func (s *Session) wakeTimer() {
	select {
	case s.nudge <- struct{}{}:
	default:
	}
}

// wait returns once something holds, or the session or ctx has ended. The caller holds the lock.
func (s *Session) wait(ctx context.Context, cond *sync.Cond, holds func() bool) error {
	if holds() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		cond.Broadcast()
	})()
	for !holds() {
		switch {
		case s.e.err != nil:
			return s.e.err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		cond.Wait()
	}
	return nil
}
