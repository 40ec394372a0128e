package pia

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

func is[M message.Message](m said) bool {
	_, ok := m.parsed.(M)
	return ok
}

// TestAGuestNoticesThatItHasLostItsSeat loses the kick in LAN mode, where the host's keep-alives go on reaching everyone.
func TestAGuestNoticesThatItHasLostItsSeat(t *testing.T) {
	d := newDuet(t, "swsh-lan").start(nil).seated()
	host := d.engines[hostPart]
	host.evict(host.peers[0], ErrKicked)
	d.filter(silenceLimit+time.Second, func(_ int, m said) bool { return !is[*message.DisconnectRequest](m) })
	if err := d.engines[guestPart].err; !errors.Is(err, ErrSilent) {
		t.Error(err)
	}
}

// TestALateGoodbyeBarsNobody has the last words of a station that the host has forgotten come from the next joiner's address.
func TestALateGoodbyeBarsNobody(t *testing.T) {
	for _, key := range []string{"swsh-lan", "bdsp"} {
		d := newDuet(t, key).start(nil)
		d.say(guestPart, message.Station, &message.DisconnectRequest{})
		d.seated()
	}
}

// TestWhatWasSentToAPredecessorIsNotTaken has a guest start anew at its address, and a segment for the old one come late.
func TestWhatWasSentToAPredecessorIsNotTaken(t *testing.T) {
	for _, key := range []string{"swsh-lan", "lgpe"} {
		d := newDuet(t, key).start(nil).seated()
		host, old := d.engines[hostPart], d.engines[guestPart]
		send := func(text string) {
			host.channel(host.peers[0], message.Reliable, 0).window.Send([]byte(text), false)
			host.step()
		}
		send("old")
		late := d.outbox[hostPart][len(d.outbox[hostPart])-1]
		if d.outbox[hostPart] = nil; old.network.LAN == nil {
			alone := host.network
			alone.Members = alone.Members[:1]
			host.setNetwork(alone)
			host.setNetwork(d.networks[hostPart])
		}
		guest := newEngine(Config{Title: d.title}, old.network, old.write)
		guest.becomeGuest()
		d.engines[guestPart] = guest
		d.seated().relay(hostPart, late)
		send("new")
		if d.play(time.Second); len(guest.events) != 2 || string(guest.events[1].Message.Payload) != "new" {
			t.Errorf("%s: %+v", key, guest.events[1:])
		}
	}
}

func TestJoiningEndsWithAHostThatTalksAndNeverSeats(t *testing.T) {
	for _, key := range []string{"swsh", "sv"} {
		d := newDuet(t, key).start(nil)
		guest := d.engines[guestPart]
		for guest.now = 0; guest.now <= joinLimit; guest.now += time.Second {
			d.say(hostPart, message.RTT, &message.RoundTrip{})
		}
		if !errors.Is(guest.err, ErrNoAnswer) {
			t.Errorf("%s: %v", key, guest.err)
		}
	}
}

// crowd has more addresses speak to an engine in LAN mode than it keeps track of.
func crowd(e *engine) {
	for port := range uint16(2 * maxPeers) {
		e.hear(netip.AddrPortFrom(thirdStation.Addr(), port), packet.Packet{})
	}
}

func TestACrowdKeepsNobodyOut(t *testing.T) {
	d := newDuet(t, "swsh-lan").start(nil)
	host, guest := d.engines[hostPart], d.engines[guestPart]
	crowd(host)
	crowd(guest)
	d.tick()
	d.seated()
	crowd(host)
	crowd(guest)
	third := host.peerAt(thirdStation)
	if third == nil {
		t.Fatal("the host has no room")
	}
	third.id, third.index = message.ID{Constant: 3, Variable: 3}, 2
	third.mesh.location = message.NewLocation(thirdStation, third.id, 3)
	host.seat(third)
	host.hosting.stationsChanged()
	if d.play(100 * time.Millisecond); len(guest.where((*peer).listed)) != 2 || len(host.stations()) != 3 {
		t.Errorf("the guest lists %d, and the host has %v", len(guest.where((*peer).listed)), host.stations())
	}
}

// TestAJoinerCannotSpoilTheTable has it give a location that does not fit an entry, or that would be there twice.
// The longer form that a console takes is copied as it came.
func TestAJoinerCannotSpoilTheTable(t *testing.T) {
	six := netip.MustParseAddrPort("[fe80::1]:12345")
	for i, c := range []struct {
		edit   func(l *message.Location)
		seated bool
	}{
		{func(l *message.Location) { l.Public, l.Private = six, six }, false},
		{func(l *message.Location) { l.Private = thirdStation }, false},
		{func(l *message.Location) { l.Public, l.NATFlags, l.NATLocation = l.Private, 5, 1 }, true},
	} {
		d := newDuet(t, "swsh").start(nil)
		location, listed := &d.engines[guestPart].role.(*meshGuest).location, false
		c.edit(location)
		d.filter(time.Second, func(_ int, m said) bool {
			if update, ok := m.parsed.(*message.MeshUpdate); ok {
				listed = update.Entries[1].Location == *location
			}
			return true
		})
		if listed != c.seated || len(d.engines[hostPart].where((*peer).listed)) > 0 != c.seated {
			t.Errorf("%d: listed %v; %v", i, listed, d.engines[hostPart].stats)
		}
	}
}
