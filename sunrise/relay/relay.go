// Package relay forwards datagrams between the members of a group, and tells each its public address.
// It cannot read them, and says nothing to a stranger.
//
//	a bound UDP address, or Member.Forward → the rate → the receiver's bound address, or else its Deliver
package relay

import (
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// What one member may send. Seven players at one site, broadcasting full packets to seven others, need 5,900 a second.
const (
	Rate  = 8000 // datagrams a second
	Burst = 2000
)

// ErrTaken is returned for a ticket that a member has already.
var ErrTaken = errors.New("the ticket is in use")

// Stats counts datagrams.
type Stats struct {
	// Forwarded left by UDP, and Delivered by a member's other way.
	Forwarded, Delivered, Bytes uint64
	// Refused came from strangers or were for nobody, and Limited were over the rate.
	Refused, Limited uint64
}

// Relay is safe for concurrent use.
type Relay struct {
	conn   Conn
	secret [32]byte

	mu       sync.Mutex
	byHandle map[ID]*Member
	byAddr   map[netip.AddrPort]*Member
	stats    Stats
}

// way leads to a member by UDP.
type way struct {
	netip.AddrPort
	// control names the address of ours that it sent to. Its NAT would take nothing from another.
	control []byte
}

// Group is the members that can reach each other. The zero value has none.
type Group struct{ members []*Member }

// Member is a place at a relay, whose lock guards it.
type Member struct {
	relay   *Relay
	group   *Group
	id      ID
	ticket  Ticket
	deliver func(datagram []byte)

	// addr is where it is bound until expiry, by the bind with counter.
	addr    way
	expiry  time.Time
	counter uint64
	// paid is the time up to which its datagrams have used its rate.
	paid time.Time
}

// New returns a relay that owns a socket.
func New(conn Conn) *Relay {
	r := &Relay{conn: conn, byHandle: map[ID]*Member{}, byAddr: map[netip.AddrPort]*Member{}}
	rand.Read(r.secret[:])
	return r
}

// Stats returns the counts so far.
func (r *Relay) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stats
}

// Add makes a member of a group. While it is not bound, its datagrams are lent to a function that must not block.
func (r *Relay) Add(group *Group, id ID, ticket Ticket, deliver func(datagram []byte)) (*Member, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byHandle[ticket.handle()] != nil {
		return nil, ErrTaken
	}
	m := &Member{relay: r, group: group, id: id, ticket: ticket, deliver: deliver}
	r.byHandle[ticket.handle()], group.members = m, append(group.members, m)
	return m, nil
}

// Remove takes the member away.
func (m *Member) Remove() {
	m.relay.mu.Lock()
	defer m.relay.mu.Unlock()
	if i := slices.Index(m.group.members, m); i >= 0 {
		m.group.members, m.group = slices.Delete(m.group.members, i, i+1), new(Group)
		delete(m.relay.byHandle, m.ticket.handle())
		m.unbind()
	}
}

func (m *Member) unbind() {
	if m.relay.byAddr[m.addr.AddrPort] == m {
		delete(m.relay.byAddr, m.addr.AddrPort)
	}
	m.addr, m.expiry = way{}, time.Time{}
}

// Forward takes a datagram that the member has sent by another way than UDP.
func (m *Member) Forward(datagram []byte) {
	m.relay.mu.Lock()
	to := m.relay.route(m, datagram, time.Now())
	m.relay.mu.Unlock()
	m.relay.write(datagram, to)
}

// handle takes a datagram from the socket, and returns what to send and where, if anywhere. The caller holds mu.
func (r *Relay) handle(b []byte, from way, now time.Time) ([]byte, way) {
	from.AddrPort = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
	if len(b) == controlSize && b[0] == typeBind {
		return r.bind(b, from, now)
	}
	return b, r.route(r.byAddr[from.AddrPort], b, now)
}

func (r *Relay) bind(b []byte, from way, now time.Time) ([]byte, way) {
	m := r.byHandle[ID(b[1:])]
	var (
		c  control
		ok bool
	)
	if m != nil {
		c, ok = openControl(b, typeBind, m.ticket)
	}
	if !ok || c.counter <= m.counter || !m.pay(now) {
		r.stats.Refused++
		return nil, way{}
	}
	m.unbind()
	want := cookie(sum(r.secret[:], from.AppendTo(slices.Clone(m.ticket[:]))))
	if m.counter = c.counter; c.cookie == want {
		m.addr, m.expiry, r.byAddr[from.AddrPort] = way{from.AddrPort, slices.Clone(from.control)}, now.Add(bindLife), m
	}
	return control{typeBound, c.counter, want, from.AddrPort}.seal(m.ticket), from
}

// pay reports whether the member's rate allows one more datagram.
func (m *Member) pay(now time.Time) bool {
	const cost = time.Second / Rate
	if earliest := now.Add(-Burst * cost); m.paid.Before(earliest) {
		m.paid = earliest
	}
	if !m.paid.Before(now) {
		return false
	}
	m.paid = m.paid.Add(cost)
	return true
}

// route returns where a member's datagram goes by UDP, unless it is dropped or delivered. The caller holds mu.
func (r *Relay) route(sender *Member, b []byte, now time.Time) (none way) {
	to, from, ok := ParseHeader(b)
	i := -1
	if ok && sender != nil && from == sender.id && to != from {
		i = slices.IndexFunc(sender.group.members, func(m *Member) bool { return m.id == to })
	}
	if i < 0 {
		r.stats.Refused++
		return none
	}
	if !sender.pay(now) {
		r.stats.Limited++
		return none
	}
	receiver := sender.group.members[i]
	if r.stats.Bytes += uint64(len(b)); now.Before(receiver.expiry) {
		r.stats.Forwarded++
		return receiver.addr
	}
	r.stats.Delivered++
	receiver.deliver(b)
	return none
}
