package bridge

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"airbridge/ldn"
)

// maxOrigins is how many networks are remembered, so that their mirrors are known for what they are.
const maxOrigins = 1024

// networkKey is what a network and its mirrors have in common. Some emulators give every session the same id.
type networkKey struct {
	session ldn.SessionID
	host    ldn.MAC
}

func keyOf(n *ldn.Network) networkKey { return networkKey{n.ID.Session, n.Host().MAC} }

// origin is where a network comes from. Anywhere else, what is seen is a mirror.
type origin struct {
	side            *side
	bssid           ldn.MAC
	lastSeen, retry time.Time
	// told is the last failure that was reported.
	told string
}

// candidate is a network that may cross.
type candidate struct {
	ldn.Network
	*origin
}

func (c *candidate) isJoinable() bool { return c.Policy != ldn.Closed && !c.IsFull() }

// candidates returns the chosen networks that are no mirrors and have none of another bridge's, the one to keep first.
func (m *Mirror) candidates(ctx context.Context) (list []candidate) {
	var seen [2]ldn.Sightings
	for i, s := range m.sides {
		s.mu.Lock()
		seen[i] = slices.DeleteFunc(slices.Clone(s.inRange), func(in ldn.Sighting) bool { return in.Err != nil || in.Network.Air.BSSID == s.air.BSSID })
		s.mu.Unlock()
		for _, sighting := range seen[i] {
			m.trace(s, &sighting.Network, seen[i])
		}
	}
	current := m.current.Load()
	for i, s := range m.sides {
		for _, sighting := range seen[i] {
			n := sighting.Network.Clone()
			o := m.origins[keyOf(&n)]
			crossed := slices.ContainsFunc(seen[1-i], func(other ldn.Sighting) bool { return keyOf(&other.Network) == keyOf(&n) })
			if o != nil && o.side == s && o.bssid == n.Air.BSSID && (!crossed || current != nil && current.origin == o) && m.Choose(ctx, s.Name, &n) {
				list = append(list, candidate{n, o})
			}
		}
	}
	slices.SortFunc(list, precedence)
	var heard *Status
	if len(list) > 0 {
		heard = &Status{Stage: Heard, From: list[0].side.Name, To: m.across(list[0].side).Name, Network: list[0].Network}
	}
	m.heard.Store(heard)
	return list
}

// precedence puts first a network that can be joined, then one that has guests, then the lowest session id.
// It goes by nothing but the tables, which are the same at every site.
func precedence(a, b candidate) int {
	rank := func(c candidate) int {
		switch {
		case !c.isJoinable():
			return 2
		case len(c.Members) > 1:
			return 0
		}
		return 1
	}
	hostA, hostB := a.Host().MAC, b.Host().MAC
	return cmp.Or(rank(a)-rank(b), bytes.Compare(a.ID.Session[:], b.ID.Session[:]), bytes.Compare(hostA[:], hostB[:]))
}

// trace records where a network is seen. Its origin is where it was seen first, unless it turns up with its host's own
// MAC for a BSSID, as no mirror of ours has. On the same side, one that outlasts the origin succeeds it: a bridge that
// is started again has another BSSID, whereas a mirror of the origin ends with it.
func (m *Mirror) trace(s *side, n *ldn.Network, beside ldn.Sightings) {
	key := keyOf(n)
	o := m.origins[key]
	if o == nil && len(m.origins) >= maxOrigins {
		delete(m.origins, slices.MinFunc(slices.Collect(maps.Keys(m.origins)), func(a, b networkKey) int {
			return m.origins[a].lastSeen.Compare(m.origins[b].lastSeen)
		}))
	}
	isOrigin := func(in ldn.Sighting) bool { return keyOf(&in.Network) == key && in.Network.Air.BSSID == o.bssid }
	if o == nil || o.bssid != key.host && n.Air.BSSID == key.host ||
		o.side == s && time.Since(o.lastSeen) > afterlife && !slices.ContainsFunc(beside, isOrigin) {
		o = &origin{side: s, bssid: n.Air.BSSID}
		m.origins[key] = o
	}
	if o.side == s && o.bssid == n.Air.BSSID {
		o.lastSeen = time.Now()
	}
}
