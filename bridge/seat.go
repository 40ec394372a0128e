package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"airbridge/ldn"
)

const (
	// seatLife is how long a seat waits for its player. Hosts have borne a silent one for longer.
	seatLife = 30 * time.Second
	// joinPatience bounds the taking of a seat.
	joinPatience = 10 * time.Second
	// lateAfter is when a console, which wants its answer within about a second, may have given up.
	lateAfter = 900 * time.Millisecond
)

var (
	errUnused   = errors.New("the player did not come")
	errTooLate  = errors.New("the seat came too late, and is kept for another attempt")
	errImpostor = fmt.Errorf("%w: a member on the host's side has that MAC address", ldn.ErrRefused)
	errLeft     = errors.New("the player left")
	errMadeRoom = errors.New("its card or slot was needed")
)

// seat is a place at the real host, taken for a player on the mirror's side. The session's lock guards it.
type seat struct {
	player  ldn.Member
	release context.CancelCauseFunc
	// taken is closed when link or err is set, and gone when the seat has been given back.
	taken, gone chan struct{}
	link        ldn.Link
	self        ldn.Member
	err         error
	expiry      *time.Timer
	// ahead says that its player has not asked for it, offered that Admit has returned it, and joined that it was used.
	ahead, offered, joined bool
	// late says that it was offered when its player may have given up.
	late bool
}

func (s *session) seatOf(player ldn.MAC) *seat {
	if i := slices.IndexFunc(s.seats, func(st *seat) bool { return st.player.MAC == player }); i >= 0 {
		return s.seats[i]
	}
	return nil
}

// admit is the mirror's ldn.Admit. If the joiner gives up, the seat is still taken, and kept for its next attempt.
func (s *session) admit(ctx context.Context, request ldn.Request) (ldn.Member, error) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return ldn.Member{}, context.Cause(ctx)
	}
	for asked := time.Now(); ; {
		st, err := s.seatFor(request)
		if err != nil {
			return ldn.Member{}, err
		}
		select {
		case <-st.taken:
		case <-ctx.Done():
		}
		late := time.Since(asked) >= lateAfter
		if late && (ctx.Err() != nil || st.err == nil) {
			s.setLate(request.Member, true)
		}
		switch {
		case ctx.Err() != nil:
			return ldn.Member{}, context.Cause(ctx)
		case st.err == nil && s.offer(st, late):
			return st.self, nil
		case st.err == nil:
			<-st.gone // It was on its way out.
		case !s.makeRoom(st):
			s.reportLocked(Refused, request.Member, st.err)
			return ldn.Member{}, st.err
		}
	}
}

func (s *session) reportLocked(kind EventKind, player ldn.Member, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mirror.report(s.event(kind, player, err))
}

// seatFor returns a joiner's seat, which may be under way. One that has moved to the address of a waiting seat,
// and made a new MAC of that, is given the seat with its old MAC.
func (s *session) seatFor(request ldn.Request) (*seat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended.Err() != nil {
		return nil, ldn.ReasonClosed
	}
	s.catchUp()
	st := s.seatOf(request.MAC)
	if i := slices.IndexFunc(s.seats, func(st *seat) bool { return st.link != nil && !st.joined && st.self.Addr == request.Addr }); i >= 0 {
		st = s.seats[i]
	}
	if st == nil {
		if len(s.seats) >= 2*ldn.MaxMembers {
			return nil, ldn.ErrFull
		}
		actual := s.actual()
		if _, taken := actual.ByMAC(request.MAC); taken && !s.departed[request.MAC] {
			return nil, errImpostor // The real host would put that member out.
		}
		st = s.begin(request.Member, request.Passphrase)
	}
	st.ahead = false
	return st, nil
}

// offer reports whether a seat is still good, and if so has the mirror make room for it.
func (s *session) offer(st *seat, late bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.seats, st) {
		return false
	}
	s.sync()
	st.offered, st.late = true, late
	st.expiry.Reset(seatLife)
	return true
}

// makeRoom gives back a seat that was taken ahead for someone else, and reports whether there was one.
func (s *session) makeRoom(wanted *seat) bool {
	s.mu.Lock()
	i := slices.IndexFunc(s.seats, func(st *seat) bool { return st.ahead && st != wanted })
	if i < 0 {
		s.mu.Unlock()
		return false
	}
	st := s.seats[i]
	s.drop(st, errMadeRoom)
	s.mu.Unlock()
	<-st.gone
	return true
}

// begin starts to take a seat, from the freshest table that there is. The caller holds mu.
func (s *session) begin(player ldn.Member, passphrase []byte) *seat {
	n := s.actual()
	if n.ID, n.Air = s.seen.ID, s.seen.Air; passphrase == nil {
		passphrase = s.seen.Passphrase
	}
	n.Passphrase = passphrase
	n.Members = slices.DeleteFunc(n.Members, func(m ldn.Member) bool { return s.departed[m.MAC] })
	ctx, release := context.WithCancelCause(s.ended)
	st := &seat{player: player, release: release, taken: make(chan struct{}), gone: make(chan struct{})}
	st.expiry = time.AfterFunc(seatLife, func() { s.expire(st) })
	leaving := slices.Collect(maps.Values(s.leaving))
	s.seats = append(s.seats, st)
	s.running.Go(func() {
		defer close(st.gone)
		defer st.expiry.Stop()
		for _, gone := range leaving {
			<-gone // The real host must see the player go first, and a card is needed again.
		}
		s.keep(ctx, st, n)
	})
	return st
}

// keep takes a seat and holds it until it is released or lost.
func (s *session) keep(ctx context.Context, st *seat, n ldn.Network) {
	joining, cancel := context.WithTimeout(ctx, joinPatience)
	link, err := s.from.Medium.Join(joining, n, st.player)
	cancel()
	s.mu.Lock()
	if st.err = err; err == nil {
		st.link, st.self = link, link.Self()
		delete(s.departed, st.self.MAC)
		s.sync()
	} else {
		s.drop(st, err)
	}
	close(st.taken)
	s.mu.Unlock()
	if err == nil {
		s.running.Go(func() { ldn.Forward(link, func(packet []byte) { s.carryToMirror(&st.self, packet) }) })
		for range link.Changes(ctx) {
			s.mu.Lock()
			s.sync()
			s.mu.Unlock()
		}
		s.lose(st, link.Err())
		link.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaving[st.player.MAC] == st.gone {
		delete(s.leaving, st.player.MAC)
	}
}

// lose handles the end of a seat. The cause is nil if we gave it up. If the real host has gone, so has the network.
func (s *session) lose(st *seat, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alone := !slices.ContainsFunc(s.seats, func(other *seat) bool { return other != st && other.link != nil })
	if errors.Is(cause, ldn.ReasonClosed) || errors.Is(cause, ldn.ReasonQuit) || errors.Is(cause, ldn.ReasonLost) && alone {
		s.end(cause)
		s.mirror.rouse()
	}
	if cause == nil {
		cause = context.Cause(s.ended)
	}
	s.drop(st, cause)
}

func (s *session) expire(st *seat) {
	s.mu.Lock()
	s.catchUp()
	unused := !st.joined && s.drop(st, errUnused) && st.ahead && st != s.early
	s.mu.Unlock()
	if unused {
		s.setLate(st.player, false)
	}
}

// drop gives a seat back, takes its player out of the mirror, and reports whether that was still to do.
// The caller holds mu.
func (s *session) drop(st *seat, cause error) bool {
	i := slices.Index(s.seats, st)
	if i < 0 {
		return false
	}
	s.seats = slices.Delete(s.seats, i, i+1)
	s.leaving[st.player.MAC] = st.gone
	if st.release(cause); st.link != nil {
		s.depart(st.self.MAC)
	}
	if st.joined {
		s.mirror.report(s.event(Left, st.self, cause))
	}
	if s.ended.Err() == nil { // Otherwise the players are to hear that the network has closed, not that they are kicked.
		s.sync()
	}
	return true
}

func (s *session) depart(player ldn.MAC) {
	const most = 256
	if len(s.departed) >= most {
		clear(s.departed)
	}
	s.departed[player] = true
}

// catchUp notices who has come and gone on the mirror's side. The caller holds mu.
func (s *session) catchUp() {
	mirror := s.hosted.Network()
	for _, st := range slices.Clone(s.seats) {
		switch _, listed := mirror.ByMAC(st.self.MAC); {
		case !st.offered || s.ended.Err() != nil:
		case listed && !st.joined:
			st.joined = true
			s.mirror.report(s.event(Joined, st.self, nil))
		case !listed && st.joined && st.late && s.meters[st.self.MAC].packets.Load() == 0:
			st.offered, st.joined = false, false // The player never knew, and will be back.
			st.expiry.Reset(seatLife)
			s.mirror.report(s.event(Left, st.self, errTooLate))
		case !listed && st.joined:
			s.drop(st, errLeft)
		}
	}
}
