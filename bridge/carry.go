package bridge

import (
	"context"
	"net/netip"
	"slices"

	"airbridge/ldn"
)

// routes is what a packet needs to know of a session. It is never changed once stored.
type routes struct {
	members []route
	// lead is the seat whose copy of a broadcast crosses. Every seat hears one.
	lead ldn.Link
}

type route struct {
	ldn.Member
	// link is the seat of a player on the mirror's side, and nil for a member on the real host's.
	link ldn.Link
	*gauge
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
	next, gauges := new(routes), map[ldn.MAC]*gauge{}
	add := func(m ldn.Member, link ldn.Link) {
		if link != nil || next.find(m.Addr) == nil {
			if gauges[m.MAC] = s.gauges[m.MAC]; gauges[m.MAC] == nil {
				gauges[m.MAC] = new(gauge)
			}
			next.members = append(next.members, route{m, link, gauges[m.MAC]})
		}
	}
	for _, st := range s.seats {
		if st.link != nil {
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
	s.gauges = gauges
	s.routes.Store(next)
}

// carry lends a function a link's packets until the link ends.
func carry(link ldn.Link, handle func(packet []byte)) {
	for buffer := make([]byte, ldn.MTU); ; {
		n, err := link.ReadPacket(context.Background(), buffer)
		if err != nil {
			return
		}
		handle(buffer[:n])
	}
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
func (s *session) carryToMirror(heardBy ldn.Link, b []byte) {
	p, _ := ldn.ParsePacket(b)
	r := s.routes.Load()
	from, to := r.find(p.Source), r.find(p.Destination)
	if from != nil && from.link == nil && (to == nil && heardBy == r.lead || to != nil && to.link == heardBy) {
		from.count(s.hosted.WritePacket(b))
	}
}
