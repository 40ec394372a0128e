package bridge

import (
	"slices"

	"airbridge/ldn"
)

func (s *side) late() []ldn.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.Late[:min(len(s.Late), ldn.MaxMembers-1)])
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
