package bridge

import (
	"net/netip"
	"slices"

	"airbridge/ldn"
)

// routes is what a packet needs to know of a session. It is never changed once stored.
type routes struct {
	members []route
	// seats has a bit for each slot that is ours, and lead is the oldest of those.
	seats uint8
	lead  ldn.Link
}

type route struct {
	ldn.Member
	// link is the seat of a player on the mirror's side, and nil for a member on the real host's.
	link ldn.Link
	*meter
}

func (r *routes) find(addr netip.Addr) *route {
	for i := range r.members {
		if r.members[i].Addr == addr {
			return &r.members[i]
		}
	}
	return nil
}

// route brings the routes up to date. The caller holds mu.
func (s *session) route(actual *ldn.Network) {
	next, meters := new(routes), map[ldn.MAC]*meter{}
	add := func(m ldn.Member, link ldn.Link) {
		if link != nil || next.find(m.Addr) == nil {
			if meters[m.MAC] = s.meters[m.MAC]; meters[m.MAC] == nil {
				meters[m.MAC] = new(meter)
			}
			next.members = append(next.members, route{m, link, meters[m.MAC]})
		}
	}
	for _, st := range s.seats {
		if st.link != nil {
			next.seats |= 1 << st.self.Slot
			if add(st.self, st.link); next.lead == nil {
				next.lead = st.link
			}
		}
	}
	for _, m := range actual.Members {
		if !s.departed[m.MAC] && s.seatOf(m.MAC) == nil {
			add(m, nil)
		}
	}
	slices.SortFunc(next.members, func(a, b route) int { return a.Slot - b.Slot })
	s.meters = meters
	s.routes.Store(next)
}

// carryToHost takes a packet from a player on the mirror's side. What is for another such player has reached it there.
func (s *session) carryToHost(b []byte) {
	p, _ := ldn.ParsePacket(b)
	r := s.routes.Load()
	if from, to := r.find(p.Source), r.find(p.Destination); from != nil && from.link != nil && (to == nil || to.link == nil) {
		from.count(from.link.WritePacket(b))
	}
}

// carryToMirror takes a packet that one of our seats has heard. Our other seats' own do not go back.
func (s *session) carryToMirror(heardBy *ldn.Member, b []byte) {
	p, _ := ldn.ParsePacket(b)
	r := s.routes.Load()
	from, to := r.find(p.Source), r.find(p.Destination)
	if from != nil && from.link == nil && (to == nil && s.copies.isFirst(b, heardBy.Slot, r.seats) || p.Destination == heardBy.Addr) {
		from.count(s.hosted.WritePacket(b))
	}
}
