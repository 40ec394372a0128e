package bridge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/ldn"
)

// session is the mirror of one network.
type session struct {
	mirror   *Mirror
	origin   *origin
	from, to *side
	id       ldn.ID
	ended    context.Context
	end      context.CancelCauseFunc
	// ready is closed once hosted is set.
	ready   chan struct{}
	hosted  ldn.Hosted
	running sync.WaitGroup
	// routes is replaced, never changed, so that a packet's route takes no lock.
	routes atomic.Pointer[routes]
	copies copies

	mu sync.Mutex
	// seen is the network as the watch shows it, with what Choose added.
	seen ldn.Network
	// seats are in the order of their taking, those under way included.
	seats []*seat
	// departed are players whom the real host may list for a while yet.
	departed map[ldn.MAC]bool
	// leaving is closed, for each player whose seat is being given back, when that is done.
	leaving map[ldn.MAC]chan struct{}
	meters  map[ldn.MAC]*meter
	// early is the last seat that was begun for the side's Early, and earlyAt when.
	early   *seat
	earlyAt time.Time
	told    string
}

func newSession(m *Mirror, c candidate) *session {
	s := &session{
		mirror: m, origin: c.origin, from: c.side, to: m.across(c.side), id: c.ID, seen: c.Network,
		ready: make(chan struct{}), departed: map[ldn.MAC]bool{}, leaving: map[ldn.MAC]chan struct{}{}, meters: map[ldn.MAC]*meter{},
	}
	s.ended, s.end = context.WithCancelCause(context.Background())
	s.routes.Store(new(routes))
	return s
}

func (s *session) event(kind EventKind, player ldn.Member, err error) Event {
	return Event{Kind: kind, From: s.from.Name, To: s.to.Name, Network: s.seen, Player: player, Err: err}
}

func (s *session) open(ctx context.Context) (err error) {
	n := s.seen.Clone()
	n.Protocol, n.Version, n.Air = cmp.Or(n.Protocol, ldn.Protocol1), cmp.Or(n.Version, ldn.NewestVersion), s.to.air
	n.Limit, n.ListedElsewhere = limitOf(&n), true
	if s.hosted, err = s.to.Medium.Host(ctx, n, s.admit); err != nil {
		s.end(err)
		return err
	}
	s.to.air.Channel = s.hosted.Network().Air.Channel
	return nil
}

// limitOf returns a limit that holds the members. An ldn_mitm host does not keep to its own.
func limitOf(n *ldn.Network) int { return min(max(n.Limit, len(n.Members)), ldn.MaxMembers) }

func (s *session) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.ready)
	s.running.Go(func() { ldn.Forward(s.hosted, s.carryToHost) })
	s.running.Go(s.followMirror)
	s.running.Go(s.measure)
	for _, player := range s.to.late() {
		s.begin(player, nil).ahead = true
	}
	s.seatEarly()
	s.sync()
}

func (s *session) close(cause error) {
	s.mu.Lock()
	s.end(cause)
	s.mu.Unlock()
	s.hosted.Close()
	s.running.Wait()
}

// isBusy reports whether a player is seated or on the way. The seats then say when the network ends, not the watch.
func (s *session) isBusy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.seats, func(st *seat) bool { return !st.ahead })
}

// see takes the watch's view of the network.
func (s *session) see(n ldn.Network) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = n
	s.seatEarly()
	s.sync()
}

// actual returns the network as its host has it. The caller holds mu.
func (s *session) actual() ldn.Network {
	for _, st := range s.seats {
		if st.link != nil {
			return st.link.Network()
		}
	}
	return s.seen.Clone()
}

// followMirror notices who comes and goes on the mirror's side.
func (s *session) followMirror() {
	for range s.hosted.Changes(s.ended) {
		s.mu.Lock()
		s.catchUp()
		s.sync()
		s.mu.Unlock()
	}
	s.end(s.hosted.Err())
	s.mirror.rouse()
}

// sync copies the real table to the mirror. The caller holds mu.
func (s *session) sync() {
	actual := s.actual()
	s.route(&actual)
	err := s.hosted.Update(func(n *ldn.Network) { s.copyTable(n, &actual) })
	if errors.Is(err, ldn.ErrInvalid) {
		s.tellOnce(s.event(Failed, ldn.Member{}, err))
	}
}

// tellOnce reports a failure, unless it is the same as the last. The caller holds mu.
func (s *session) tellOnce(e Event) {
	if e.Err.Error() != s.told {
		s.told = e.Err.Error()
		s.mirror.report(e)
	}
}

// copyTable edits the mirror. A seat of ours is listed only once its player has come, and is reserved until then.
func (s *session) copyTable(mirror, actual *ldn.Network) {
	var members, reserved []ldn.Member
	awaited := false
	for _, st := range s.seats {
		if st.link == nil {
			awaited = true
		} else if listed, ok := mirror.ByMAC(st.self.MAC); ok && listed.SameSeat(st.self) && st.offered {
			members = append(members, st.self)
		} else {
			reserved, awaited = append(reserved, st.self), true
		}
	}
	ours := slices.Concat(members, reserved)
	for mac := range s.departed {
		if _, listed := actual.ByMAC(mac); !listed && len(ours) > 0 {
			delete(s.departed, mac)
		}
	}
	for _, m := range actual.Members {
		// One that stands in a seat of ours has left it, and the table in hand is older.
		stale := slices.ContainsFunc(ours, func(o ldn.Member) bool { return o.Slot == m.Slot || o.Addr == m.Addr })
		if m.Slot == 0 || !stale && !s.departed[m.MAC] && s.seatOf(m.MAC) == nil {
			members = append(members, m)
		}
	}
	mirror.Members, mirror.Reserved, mirror.AppData = members, reserved, actual.AppData
	mirror.Limit = max(limitOf(actual), len(members)+len(reserved))
	// A host that our seat has filled may close, and must not shut out the player whom the seat is for.
	if !awaited || actual.Policy != ldn.Closed {
		mirror.Policy = actual.Policy
	}
}
