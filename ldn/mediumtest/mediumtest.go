// Package mediumtest holds any ldn.Medium to what the interface promises, and has helpers for other tests of media.
package mediumtest

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"

	"airbridge/ldn"
)

// Place is somewhere that networks can be.
type Place struct {
	// New returns the medium of one more party there.
	New func() ldn.Medium
	// HostAddr, if set, returns the address that a host must have.
	HostAddr func(ldn.Medium) netip.Addr
	// Alone says that a party can stand for nobody but itself.
	Alone bool
}

// Run runs the suite. For each case, enter makes a new place and calls the case with it.
func Run(t *testing.T, enter func(t *testing.T, test func(*testing.T, Place))) {
	for name, test := range map[string]func(suite){
		"watch": suite.watch, "play": suite.play, "update": suite.update, "refusals": suite.refusals,
		"admit": suite.admit, "ends": suite.ends, "undeliverable": suite.undeliverable, "stand-for": suite.standFor, "echo": suite.echo,
	} {
		t.Run(name, func(t *testing.T) { enter(t, func(t *testing.T, p Place) { test(suite{t, p}) }) })
	}
}

type suite struct {
	*testing.T
	Place
}

func (s suite) host(admit ldn.Admit, edits ...func(*ldn.Network)) ldn.Hosted {
	s.Helper()
	m, self := s.New(), ldn.Member{Name: "Host ホスト", AppVersion: 7}
	if s.HostAddr != nil {
		self.Addr = s.HostAddr(m)
	}
	n := ldn.NewNetwork(0x0100152000022000, Passphrase, self)
	n.ID.Scene, n.Limit, n.AppData = 3, 5, []byte("data\x00\x00")
	for _, edit := range edits {
		edit(&n)
	}
	return Host(s, m, n, admit)
}

func (s suite) tryJoin(h ldn.Hosted, member ldn.Member) (ldn.Link, error) {
	s.Helper()
	return TryJoin(s, s.New(), h.Network().ID.Session, member)
}

func (s suite) join(h ldn.Hosted, name string) ldn.Link {
	s.Helper()
	return Join(s, s.New(), h.Network().ID.Session, ldn.Member{Name: name})
}

// watch has a network appear, change and vanish.
func (s suite) watch() {
	h, step := s.host(nil), 0
	for news, err := range s.New().Watch(patiently(s)) {
		Check(s, err)
		switch n, want := news.Network, h.Network(); {
		case step == 0:
			if news.Gone || n.ID != want.ID || n.Limit != want.Limit || !bytes.Equal(n.AppData, want.AppData) || !slices.Equal(n.Members, want.Members) {
				s.Errorf("seen as %+v\nhosted as %+v", n, want)
			}
			Check(s, h.Update(func(n *ldn.Network) { n.AppData = []byte("new") }))
			step++
		case step == 1 && string(n.AppData) == "new":
			Check(s, h.Close())
			step++
		case step == 2 && news.Gone:
			return
		}
	}
	s.Errorf("the watch ended at step %d", step)
}

func (s suite) play() {
	h, mac := s.host(nil), ldn.MAC{0x70, 0x48, 0xf7, 0, 0, 1}
	one := Join(s, s.New(), h.Network().ID.Session, ldn.Member{Name: "One", MAC: mac})
	two := s.join(h, "Two")
	if self := one.Self(); self.Slot != 1 || self.MAC != mac || self.Name != "One" || self.AppVersion != 7 || two.Self().Slot != 2 {
		s.Errorf("seated as %+v and %+v", self, two.Self())
	}
	Agree(s, 0, h, one, two)
	Talk(s, h, one, two)
	Check(s, one.Close())
	Agree(s, 0, h, two)
	if three := s.join(h, "Three"); three.Self().Slot != 1 {
		s.Errorf("the freed slot is not used again: %+v", three.Self())
	}
}

// echo has a host, and then a guest, answer from inside the function that is lent its packets.
func (s suite) echo() {
	for echoing := range 2 {
		h := s.host(nil)
		links := []ldn.Link{h, s.join(h, "Guest")}
		Agree(s, 0, links...)
		mirror, caller := links[echoing], links[1-echoing]
		back := Packet(mirror.Self().Addr, caller.Self().Addr, 2)
		answer := func([]byte) { _ = mirror.WritePacket(back) } // It is missed below.
		if d, ok := mirror.(ldn.Diverter); ok {
			d.Divert(answer)
		}
		go ldn.Forward(mirror, answer)
		Check(s, caller.WritePacket(Packet(caller.Self().Addr, mirror.Self().Addr, 1)))
		Expect(s, caller, back)
		Check(s, errors.Join(links[1].Close(), h.Close()))
	}
}

func (s suite) update() {
	h := s.host(nil)
	guest := s.join(h, "Guest")
	Check(s, h.Update(func(n *ldn.Network) {
		n.AppData, n.Policy, n.Limit = bytes.Repeat([]byte{0, 1}, ldn.MaxAppData/2), ldn.Closed, 2
	}))
	Agree(s, 0, h, guest)
	for name, edit := range map[string]func(*ldn.Network){
		"session":   func(n *ldn.Network) { n.ID.Session[0]++ },
		"long data": func(n *ldn.Network) { n.AppData = make([]byte, ldn.MaxAppData+1) },
		"a move":    func(n *ldn.Network) { n.Members[1].Slot = 4 },
	} {
		if err := h.Update(edit); !errors.Is(err, ldn.ErrInvalid) {
			s.Errorf("%s: %v", name, err)
		}
	}
	Agree(s, 0, h, guest)
}

func (s suite) refusals() {
	denied := ldn.MAC{2, 0, 0, 0, 0, 9}
	h := s.host(nil, func(n *ldn.Network) { n.Limit, n.Policy, n.Listed = 2, ldn.DenyListed, []ldn.MAC{denied} })
	if _, err := s.tryJoin(h, ldn.Member{MAC: denied}); !errors.Is(err, ldn.ErrRefused) {
		s.Errorf("denied: %v", err)
	}
	guest := s.join(h, "Guest")
	if _, err := s.tryJoin(h, ldn.Member{}); !errors.Is(err, ldn.ErrFull) {
		s.Errorf("full: %v", err)
	}
	Check(s, h.Update(func(n *ldn.Network) { n.Limit, n.Policy = 4, ldn.Closed }))
	Agree(s, 0, h, guest)
	if _, err := s.tryJoin(h, ldn.Member{}); !errors.Is(err, ldn.ErrRefused) {
		s.Errorf("closed: %v", err)
	}
	Agree(s, 0, h, guest)
}

// admit has Admit refuse one joiner, and dictate the slot of another.
func (s suite) admit() {
	var h ldn.Hosted
	ready := make(chan struct{})
	h = s.host(func(_ context.Context, r ldn.Request) (ldn.Member, error) {
		if <-ready; r.Name != "Friend" {
			return ldn.Member{}, errors.New("a stranger")
		}
		if r.Slot = 4; !r.Addr.IsValid() {
			r.Addr = h.Self().Addr.Next().Next()
		}
		return r.Member, nil
	})
	close(ready)
	if _, err := s.tryJoin(h, ldn.Member{Name: "Stranger"}); !errors.Is(err, ldn.ErrRefused) {
		s.Errorf("a stranger: %v", err)
	}
	friend := s.join(h, "Friend")
	if Agree(s, 0, h, friend); friend.Self().Slot != 4 {
		s.Errorf("seated as %+v", friend.Self())
	}
	Talk(s, h, friend)
}

func (s suite) ends() {
	h := s.host(nil)
	kicked, last := s.join(h, "Kicked"), s.join(h, "Last")
	Agree(s, 0, h, kicked, last)
	Check(s, h.Kick(kicked.Self().MAC))
	if err := AwaitEnd(s, kicked); !errors.Is(err, ldn.ReasonKicked) {
		s.Errorf("kicked: %v", err)
	}
	if err := h.Kick(kicked.Self().MAC); !errors.Is(err, ldn.ErrInvalid) {
		s.Errorf("kicked twice: %v", err)
	}
	Agree(s, 0, h, last)
	Check(s, h.Close())
	if err := AwaitEnd(s, last); !errors.Is(err, ldn.ReasonClosed) {
		s.Errorf("closed: %v", err)
	}
	_, reading := h.ReadPacket(s.Context(), make([]byte, ldn.MTU))
	for _, err := range []error{h.Err(), reading, h.Update(func(*ldn.Network) {}), h.WritePacket(Packet(h.Self().Addr, h.Self().Broadcast(), 0))} {
		if !errors.Is(err, net.ErrClosed) {
			s.Errorf("after Close: %v", err)
		}
	}
	Check(s, h.Close())
}

func (s suite) undeliverable() {
	h := s.host(nil)
	guest := s.join(h, "Guest")
	Agree(s, 0, h, guest)
	host, self := h.Self().Addr, guest.Self().Addr
	long := append(Packet(self, host, 0), 0)
	long[3]++
	for name, packet := range map[string][]byte{
		"empty": nil, "cut short": Packet(self, host, 0)[:99], "too long": long, "forged": Packet(host, guest.Self().Broadcast(), 0),
		"to itself": Packet(self, self, 0), "to a stranger": Packet(self, netip.AddrFrom4([4]byte{192, 0, 2, 1}), 0),
	} {
		if err := guest.WritePacket(packet); !errors.Is(err, ldn.ErrUndeliverable) {
			s.Errorf("%s: %v", name, err)
		}
	}
	Expect(s, h)
}

// standFor has a host list a member that is elsewhere, and speak and listen for it.
func (s suite) standFor() {
	if s.Alone {
		s.Skip("a party stands only for itself here")
	}
	var absent ldn.Member
	h := s.host(nil, func(n *ldn.Network) {
		absent = ldn.Member{Slot: 1, Addr: n.Host().Addr.Next(), MAC: ldn.MAC{0x98, 0x41, 0x5c, 0, 0, 1}, Name: "Absent", AppVersion: 7}
		if absent.Addr == absent.Broadcast() {
			absent.Addr = n.Host().Addr.Prev()
		}
		n.Members = append(n.Members, absent)
	})
	guest := s.join(h, "Guest")
	Agree(s, 1, h, guest)
	there, back := Packet(guest.Self().Addr, absent.Addr, 1), Packet(absent.Addr, guest.Self().Addr, 2)
	Check(s, h.WritePacket(back))
	Expect(s, guest, back)
	Check(s, guest.WritePacket(there))
	Expect(s, h, there)
	Check(s, h.Kick(absent.MAC))
	Agree(s, 0, h, guest)
}
