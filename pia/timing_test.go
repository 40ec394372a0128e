package pia

import (
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"airbridge/pia/message"
)

// times plays with only the messages of one part, or of neither, arriving. It returns when those of a kind were sent.
func (d *duet) times(duration time.Duration, heard int, kind func(said) bool) (at []time.Duration) {
	d.filter(duration, func(from int, m said) bool {
		if kind(m) {
			at = append(at, d.now)
		}
		return from == heard || is[*message.RoundTrip](m)
	})
	return at
}

const nobody = -1

// TestWhatIsUnansweredIsRepeatedAsAConsoleDoes answers only the round trips, so that no station is given up for its silence.
func TestWhatIsUnansweredIsRepeatedAsAConsoleDoes(t *testing.T) {
	const half, joining = 500 * time.Millisecond, -1
	for i, c := range []struct {
		key            string
		leaver, heard  int
		kind           func(said) bool
		count          int
		period, before time.Duration
		want           error
	}{
		{"lgpe", joining, hostPart, is[*message.ConnectionRequest], 20, half, 0, ErrNoAnswer},
		{"bdsp", joining, hostPart, is[*message.ConnectionRequest], 20, half, 0, ErrNoAnswer},
		{"swsh", joining, nobody, is[*message.LocalUpdate], 100, 100 * time.Millisecond, 0, ErrNoAnswer},
		{"sv", joining, hostPart, is[*message.SessionJoin], 16, half, 0, ErrNoAnswer},
		{"za", joining, nobody, is[*message.NetStatus], 20, half, 0, ErrNoAnswer},
		{"bdsp", guestPart, nobody, is[*message.DisconnectRequest], 8, half, 5 * time.Second, net.ErrClosed},
		{"za", guestPart, nobody, is[*message.SessionLeave], 4, half, 0, net.ErrClosed},
		{"swsh", hostPart, nobody, is[*message.LocalEnd], 4, 300 * time.Millisecond, 9 * time.Second, net.ErrClosed},
		{"sv", hostPart, nobody, is[*message.SessionMigration], 5, time.Second, 0, net.ErrClosed},
		{"sv", hostPart, nobody, is[*message.NetStatus], 11, half, 5 * time.Second, net.ErrClosed},
		{"sv", hostPart, nobody, is[*message.NetMigration], 4, 300 * time.Millisecond, 9 * time.Second, net.ErrClosed},
	} {
		d := newDuet(t, c.key).start(nil)
		e := d.engines[guestPart]
		if c.leaver != joining {
			e = d.seated().play(searchLimit).engines[c.leaver]
			e.leave()
		}
		start := d.now
		at := d.times(11*time.Second, c.heard, c.kind)
		if len(at) != c.count || at[0]-start < c.before || at[0]-start > c.before+40*time.Millisecond ||
			(at[len(at)-1]-at[0]-time.Duration(c.count-1)*c.period).Abs() > 20*time.Millisecond || !errors.Is(e.err, c.want) {
			t.Errorf("%d, %s: from %v at %v: %v", i, c.key, start, at, e.err)
		}
	}
}

func TestAJoinAckExtendsTheWait(t *testing.T) {
	d := newDuet(t, "pla").start(nil)
	guest := d.engines[guestPart]
	d.times(5*time.Second, hostPart, is[*message.SessionJoin])
	d.say(hostPart, message.Session, &message.SessionJoinAck{Host: guest.host.id, Joiner: guest.id})
	if at := d.times(9*time.Second, hostPart, is[*message.SessionJoin]); len(at) != 16 || !errors.Is(guest.err, ErrNoAnswer) {
		t.Error(at, guest.err)
	}
}

// TestTheUpdateAloneSeatsAGuest is for FireRed's Mystery Gift, which sends no response. A response alone does not.
func TestTheUpdateAloneSeatsAGuest(t *testing.T) {
	for _, lost := range []func(said) bool{is[*message.SessionJoinResponse], is[*message.SessionUpdate]} {
		d := newDuet(t, "frlg").start(nil).filter(time.Second, func(_ int, m said) bool { return !lost(m) })
		if want := lost(said{parsed: new(message.SessionJoinResponse)}); d.engines[guestPart].seated != want {
			t.Errorf("want a seat: %v", want)
		}
	}
}

// all returns the messages of a type among those that pass in a time.
func all[M message.Message](d *duet, duration time.Duration) (list []M) {
	d.filter(duration, func(_ int, m said) bool {
		if typed, ok := m.parsed.(M); ok {
			list = append(list, typed)
		}
		return true
	})
	return list
}

func TestWhatIsAcknowledgedIsNotRepeated(t *testing.T) {
	if list := all[*message.NetStatus](newDuet(t, "sv").start(nil), 3*time.Second); len(list) != 1 || list[0].Sequence != 2 {
		t.Errorf("%+v", list)
	}
	if list := all[*message.LocalUpdate](newDuet(t, "lgpe").start(nil), 3*time.Second); len(list) != 1 || list[0].Sequence != 2 {
		t.Errorf("%+v", list)
	}
}

func TestFireRedIsSentThePropertyWhenItsGameStarts(t *testing.T) {
	d := newDuet(t, "frlg").start(nil)
	early := all[*message.NetProperty](d, 3*time.Second)
	d.engines[hostPart].hosting.dataChanged()
	if list := all[*message.NetProperty](d, 3*time.Second); len(early) > 0 || len(list) != 1 || list[0].Sequence != 1 || list[0].Stations != 2 || list[0].Slots != 6 {
		t.Errorf("%+v, then %+v", early, list)
	}
}

func TestTheMeshCounterRisesOnlyWithAChange(t *testing.T) {
	responses := all[*message.MeshJoinResponse](newDuet(t, "bdsp").start(nil), time.Second)
	updates := all[*message.MeshUpdate](newDuet(t, "bdsp").start(nil), 2500*time.Millisecond)
	if r := responses[0]; r.Counter != 0 || r.MaxActive != 8 || r.MaxTotal != 8 || len(updates) != 3 ||
		slices.ContainsFunc(updates, func(u *message.MeshUpdate) bool { return u.Counter != 1 }) {
		t.Errorf("%+v, then %+v", r, updates)
	}
}

func TestALeaveIsAnsweredTwice(t *testing.T) {
	d := newDuet(t, "lgpe").start(nil).seated()
	d.engines[guestPart].leave()
	if list := all[*message.MeshLeaveResponse](d, time.Second); len(list) != 2 || list[0].HostIndex != 0 {
		t.Errorf("%+v", list)
	}
}

func TestTheHostsCallEndsTheSessionAtOnce(t *testing.T) {
	for _, c := range []struct {
		key      string
		protocol message.Protocol
		call     message.Message
		want     error
	}{
		{"swsh", message.Local, &message.LocalEnd{Type: message.LocalMigration}, ErrHostLeft},
		{"bdsp", message.Local, &message.LocalEnd{Type: message.LocalDestroy}, ErrHostLeft},
		{"sv", message.Net, &message.NetMigration{}, ErrHostLeft},
		{"za", message.Session, &message.SessionKick{Reason: 1}, ErrKicked},
	} {
		d := newDuet(t, c.key).start(nil).seated()
		if d.say(hostPart, c.protocol, c.call); !errors.Is(d.engines[guestPart].err, c.want) {
			t.Errorf("%s: %v", c.key, d.engines[guestPart].err)
		}
	}
}
