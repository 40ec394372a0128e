package bridge

import (
	"slices"
	"time"

	"airbridge/ldn"
)

func (s *side) late() []ldn.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.Late[:min(len(s.Late), ldn.MaxMembers-1)])
}

// seatEarly takes the seat of the mirror's Early, and tries again until that has worked once. The caller holds mu.
func (s *session) seatEarly() {
	const pause = 3 * time.Second
	if s.to.Early == nil || s.ended.Err() != nil || s.early != nil && (s.early.err == nil || time.Since(s.earlyAt) < pause) {
		return
	}
	if s.early != nil {
		s.tellOnce(s.event(Refused, *s.to.Early, s.early.err))
	}
	s.early, s.earlyAt = s.begin(*s.to.Early, nil), time.Now()
	s.early.ahead = true
}

// setLate remembers a player whose seat came too late, or forgets one who did not come for it.
// A player who is bound to an address waits as long as it takes, and is not remembered.
func (s *session) setLate(player ldn.Member, late bool) {
	if player.Addr.IsValid() {
		return
	}
	s.to.mu.Lock()
	s.to.Late = slices.DeleteFunc(s.to.Late, func(m ldn.Member) bool { return m.MAC == player.MAC })
	if late {
		s.to.Late = slices.Insert(s.to.Late[:min(len(s.to.Late), ldn.MaxMembers-2)], 0, player)
	}
	s.to.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.event(LateChanged, player, nil)
	e.Late = s.to.late()
	s.mirror.report(e)
}
