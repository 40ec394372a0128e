package relay

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio/heaptest"
	"airbridge/sunrise/internal/fixture"
)

// party is a member, and what reached it by its other way.
type party struct {
	*Member
	Binder
	addr      netip.AddrPort
	delivered int
}

func (r *Relay) party(t testing.TB, group *Group, number byte) *party {
	p := &party{Binder: Binder{Ticket: Ticket{number}}, addr: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, number}), 9)}
	var err error
	if p.Member, err = r.Add(group, ID{number}, p.Ticket, func([]byte) { p.delivered++ }); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *party) bind() {
	for again := true; again; {
		answer, _ := p.relay.handle(p.Bind(), way{AddrPort: p.addr}, time.Now())
		again = p.Hear(answer)
	}
}

// sends returns where a datagram from the party's address goes.
func (p *party) sends(from, to byte) netip.AddrPort {
	_, receiver := p.relay.handle(append(AppendHeader(nil, ID{to}, ID{from}), "sealed"...), way{AddrPort: p.addr}, time.Now())
	return receiver.AddrPort
}

func TestOnlyMembersOfOneGroupAreRelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, group := New(nil), new(Group)
		a, b, c, outsider := r.party(t, group, 1), r.party(t, group, 2), r.party(t, group, 3), r.party(t, new(Group), 4)
		if a.sends(1, 2).IsValid() {
			t.Error("an address that is not bound is relayed")
		}
		for _, p := range []*party{a, b, outsider} {
			p.bind()
		}
		if seen, bound := a.Bound(); seen != a.addr || !bound || a.sends(1, 2) != b.addr {
			t.Error(seen, bound)
		}
		for name, to := range map[string]netip.AddrPort{
			"from another group": outsider.sends(4, 2), "to another group": a.sends(1, 4), "in another's name": a.sends(3, 2),
			"to itself": a.sends(1, 1), "to one that is not bound": a.sends(1, 3),
		} {
			if to.IsValid() {
				t.Errorf("%s: sent to %s", name, to)
			}
		}
		time.Sleep(bindLife)
		a.sends(1, 2)
		b.Remove()
		a.sends(1, 2)
		if b.delivered != 1 || c.delivered != 1 || b.sends(2, 1).IsValid() || a.delivered+outsider.delivered > 0 {
			t.Error(a.delivered, b.delivered, c.delivered, outsider.delivered)
		}
	})
}

func TestABindCannotBeTurnedOnAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, group := New(nil), new(Group)
		a, b, victim := r.party(t, group, 1), r.party(t, group, 2), netip.MustParseAddrPort("198.51.100.1:53")
		a.bind()
		b.bind()
		old := b.Bind()
		r.handle(old, way{AddrPort: b.addr}, time.Now())
		if _, to := r.handle(old, way{AddrPort: victim}, time.Now()); to.IsValid() || a.sends(1, 2) != b.addr {
			t.Error("a bind that is played again is answered, or moves its member")
		}
		forged := b.Bind()
		if answer, _ := r.handle(forged, way{AddrPort: victim}, time.Now()); len(answer) > len(forged) || a.sends(1, 2) == victim {
			t.Error("a forged source is sent more than it sent")
		}
	})
}

func TestAMemberIsHeldToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, group := New(nil), new(Group)
		a, b := r.party(t, group, 1), r.party(t, group, 2)
		a.bind()
		b.bind()
		for range 1000 {
			for range 3 * Rate / 1000 {
				a.sends(1, 2)
			}
			time.Sleep(time.Millisecond)
		}
		if s := r.Stats(); s.Forwarded < Rate || s.Forwarded > Rate+Burst || s.Forwarded+s.Limited != 3*Rate || b.sends(2, 1) != a.addr {
			t.Errorf("%+v", s)
		}
	})
}

func TestOnARealSocket(t *testing.T) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	r, group := New(conn), new(Group)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { r.Serve(ctx) })
	buffer, sent := make([]byte, 2000), append(AppendHeader(nil, ID{1}, ID{2}), make([]byte, MaxDatagram-HeaderSize)...)
	var sockets []net.Conn
	for _, p := range []*party{r.party(t, group, 1), r.party(t, group, 2)} {
		socket, err := net.Dial("udp", conn.LocalAddr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		for again := true; again && err == nil; {
			var n int
			if _, err = socket.Write(p.Bind()); err == nil {
				n, err = socket.Read(buffer)
				again = p.Hear(buffer[:n])
			}
		}
		r.mu.Lock()
		p.expiry = time.Now().Add(time.Hour) // However slow the machine.
		r.mu.Unlock()
		sockets = append(sockets, socket)
	}
	for _, b := range [][]byte{append(bytes.Clone(sent), 0), nil, sent} {
		if _, err := sockets[1].Write(b); err != nil {
			t.Fatal(err)
		}
	}
	if n, err := sockets[0].Read(buffer); !bytes.Equal(buffer[:n], sent) {
		t.Error(n, err)
	}
}

func FuzzStranger(f *testing.F) {
	f.Add((&Binder{Ticket: Ticket{9}}).Bind())
	f.Add(AppendHeader(nil, ID{1}, ID{2}))
	f.Fuzz(func(t *testing.T, b []byte) {
		r, group := New(nil), new(Group)
		a := r.party(t, group, 1)
		r.party(t, group, 2).bind()
		if _, to := r.handle(b, way{AddrPort: netip.MustParseAddrPort("198.51.100.1:9")}, time.Now()); to.IsValid() || a.delivered > 0 || a.Hear(b) {
			t.Errorf("%x has an effect", b)
		}
	})
}

func TestAFloodOfAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, group := New(nil), new(Group)
		a, b := r.party(t, group, 1), r.party(t, group, 2)
		heaptest.Cap(t, 32<<10, func() {
			for port := range uint16(2000) {
				time.Sleep(time.Millisecond)
				a.addr = netip.AddrPortFrom(a.addr.Addr(), port)
				a.bind()
				passing := r.party(t, group, 3)
				passing.addr = netip.AddrPortFrom(passing.addr.Addr(), port)
				passing.bind()
				passing.Remove()
				r.handle(passing.Bind(), way{AddrPort: passing.addr}, time.Now())
			}
		})
		if b.bind(); len(r.byAddr) != 2 || len(r.byHandle) != 2 || b.sends(2, 1) != a.addr {
			t.Error(r.byAddr, r.byHandle)
		}
	})
}

// FuzzMember has two members, who hold their tickets, do anything from four addresses. A step is a deed, a member, an
// address and a body. They receive at the first three addresses, and forge the last.
func FuzzMember(f *testing.F) {
	const bind, sealAnything, send, forward, wait, rejoin, deeds = 0, 1, 2, 3, 4, 5, 6
	data := func(deed, member, to byte) []byte {
		return AppendHeader([]byte{deed, member, member}, ID{to}, ID{member})
	}
	f.Add(fixture.Script([]byte{bind, 0, 0}, []byte{bind, 0, 0}, []byte{bind, 1, 1}, []byte{bind, 1, 1}, data(send, 0, 1), data(send, 1, 9), []byte{bind, 1, 3},
		data(forward, 0, 1), []byte{wait, 0, 0}, []byte{rejoin, 1, 2}, append([]byte{sealAnything, 1, 3}, "counter.cookie.."...), data(send, 0, 1)))
	f.Fuzz(func(t *testing.T, script []byte) {
		synctest.Test(t, func(t *testing.T) {
			r, group := New(nil), new(Group)
			members, outsider := []*party{r.party(t, group, 0), r.party(t, group, 1)}, r.party(t, new(Group), 9)
			outsider.bind()
			for _, s := range fixture.Steps(script, 3) {
				p, b, forged := members[s[1]%2], s[3:], s[2]%4 == 3
				from := netip.AddrPortFrom(p.addr.Addr(), uint16(s[2]%4))
				switch s[0] % deeds {
				case bind:
					b = p.Bind()
				case sealAnything:
					b = append(bytes.Clone(b), make([]byte, 16)...)
					c := control{kind: typeBound, counter: binary.BigEndian.Uint64(b), cookie: cookie(b[8:])}
					p.Hear(c.seal(p.Ticket))
					c.kind = typeBind
					b = c.seal(p.Ticket)
				case wait:
					time.Sleep(bindLife / 2)
				case rejoin:
					p.Remove()
					members[s[1]%2] = r.party(t, group, s[1]%2)
				}
				out, to := r.handle(b, way{AddrPort: from}, time.Now())
				if s[0]%deeds == forward {
					to = r.route(p.Member, b, time.Now())
				}
				answer := to.IsValid() && out[0] == typeBound
				if answer && !forged {
					p.Hear(out)
				}
				if len(out) > len(b) || answer && to.AddrPort != from || !answer && to.Port() > 2 || outsider.delivered > 0 || len(r.byAddr) > 3 {
					t.Fatalf("%x from %v: %x to %v, with %d addresses bound", b, from, out, to, len(r.byAddr))
				}
			}
		})
	})
}
