package soak

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"airbridge/pia"
	"airbridge/pia/message"
)

// comeAndGo is a guest. Half of its visits last up to 140 s, and half up to 3 s, which may end them while it joins.
// It goes with a goodbye or without.
func (g *Game) comeAndGo(ctx context.Context, player int, door Door) {
	for random := rand.New(rand.NewPCG(g.config.Seed, uint64(player))); ctx.Err() == nil; time.Sleep(time.Second) {
		visit, leave := context.WithCancel(ctx)
		length, polite := time.Duration(random.IntN([]int{3_000, 140_000}[random.IntN(2)]))*time.Millisecond, random.IntN(2) == 0
		go func() {
			defer leave()
			for sleep(visit, length); !g.churning.Load() && visit.Err() == nil; {
				sleep(visit, length+time.Second)
			}
		}()
		if err := g.visit(visit, player, door, polite); err != nil && visit.Err() == nil {
			g.Logf("player %d cannot join: %v", player, err)
		}
		leave()
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (g *Game) visit(ctx context.Context, player int, door Door, polite bool) error {
	link, err := door(ctx)
	if err != nil {
		return err
	}
	defer link.Close()
	transport, err := pia.OverLDN(link, g.config.Title)
	if err != nil {
		return err
	}
	session, err := pia.Join(ctx, transport, pia.Config{Title: g.config.Title})
	if err == nil {
		g.play(ctx, player, session, polite)
	}
	return err
}

// play takes part until ctx or the session ends, and closes that.
func (g *Game) play(ctx context.Context, player int, session *pia.Session, polite bool) {
	defer session.Close()
	g.mu.Lock()
	s, serial := newStay(player, session.Self().ID, time.Now()), len(g.stays)
	g.stays, g.sessions[s] = append(g.stays, s), session
	g.mu.Unlock()

	playing, stop := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() { g.send(playing, s, serial, session) })
	for e, err := session.Receive(ctx); err == nil; e, err = session.Receive(ctx) {
		g.take(s, e)
	}
	stop()
	sending.Wait()

	g.mu.Lock()
	delete(g.sessions, s)
	if s.ended = time.Now(); ctx.Err() == nil && s.ended.After(g.excused[player]) {
		g.t.Errorf("%s %s has lost its seat for no reason: %v", s.ended.Format(time.TimeOnly), s, session.Err())
	}
	g.mu.Unlock()
	if polite && ctx.Err() != nil && session.Leave(context.WithoutCancel(ctx)) == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		s.flushed = true
	}
}

// payload names a stay and a number. The longest needs two segments.
func payload(serial, number int) []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(serial)), uint32(number)), 1+number%7*32)
}

func (g *Game) send(ctx context.Context, s *stay, serial int, session *pia.Session) {
	for ; ctx.Err() == nil; sleep(ctx, g.config.Period) {
		g.mu.Lock()
		number, hushed := len(s.sent), g.hushed
		if !hushed {
			s.sent = append(s.sent, time.Now())
		}
		g.mu.Unlock()
		if hushed {
			return
		}
		// It fails only if nobody is there, or the stay is over. Nobody is owed that message.
		if session.Send(ctx, pia.Message{Station: pia.Everyone, Protocol: message.Reliable, Payload: payload(serial, number)}) != nil {
			g.mu.Lock()
			s.sent = s.sent[:number]
			g.mu.Unlock()
		}
	}
}

func (g *Game) take(s *stay, e pia.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch b := e.Message.Payload; e.Kind {
	case pia.Joined:
		s.meet(e.Station.ID)
	case pia.Received:
		serial, number := int(binary.BigEndian.Uint32(b)), int(binary.BigEndian.Uint32(b[4:]))
		if !bytes.Equal(b, payload(serial, number)) {
			g.t.Errorf("%s got a message that nobody sent: %x", s, b)
		} else if err := s.hear(g.stays[serial], number); err != nil {
			g.t.Error(err)
		}
	}
}
