package pia

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// TestTheReceiversRules sends a host one unreliable message after another, each in a packet that breaks one rule or none.
func TestTheReceiversRules(t *testing.T) {
	type edit func(p *packet.Packet, host, guest message.ID)
	direct := func(id uint16) edit {
		return func(p *packet.Packet, host, guest message.ID) {
			p.Destination, p.Source, p.PacketID = host.Variable, guest.Variable, id
		}
	}
	group := func(id uint16, listed uint32) edit {
		return func(p *packet.Packet, host, guest message.ID) {
			p.Destination, p.Source, p.PacketID, p.Footer = 1, guest.Variable, id, []uint16{uint16(host.Variable + listed)}
		}
	}
	type rule struct {
		edit edit
		want Drop
	}
	numbered := []rule{
		{direct(0xfffe), ""}, {direct(0xfffe), DropPacketID}, {direct(0xfff0), DropPacketID}, {direct(0), ""}, {direct(2), ""},
		{group(1, 0), ""}, {group(1, 0), DropPacketID}, {group(2, 1), DropNotForUs}, {group(2, 0), ""},
		{func(p *packet.Packet, host, _ message.ID) { p.Destination = max(host.Variable^1, 2) }, DropNotForUs},
		{func(p *packet.Packet, host, guest message.ID) {
			p.Destination, p.Source = host.Variable, guest.Variable^1
		}, DropSource},
		{func(p *packet.Packet, _, _ message.ID) { p.Messages[0].Port = MaxPort + 1 }, DropPort},
	}
	to := func(flags uint8, destination uint64) edit {
		return func(p *packet.Packet, _, _ message.ID) {
			p.Messages[0].Flags, p.Messages[0].Destination = flags, destination
		}
	}
	connection := func(id uint8) edit { return func(p *packet.Packet, _, _ message.ID) { p.ConnectionID = id } }
	for key, rules := range map[string][]rule{
		"bdsp": numbered, "sv": numbered, "za": numbered,
		"swsh": {
			{to(1, 1), ""}, {to(1, 2), DropNotForUs}, {to(0, 7), DropNotForUs}, {to(0x11, 1), DropMalformed},
			{connection(1), ""}, {connection(9), ""}, {connection(10), DropConnection},
			{func(p *packet.Packet, _, _ message.ID) { p.PacketID = 5 }, ""}, {func(p *packet.Packet, _, _ message.ID) { p.PacketID = 5 }, DropPacketID},
		},
	} {
		d := newDuet(t, key).start(func(_ int, e *engine) { e.random = func() uint32 { return 7 } }).seated()
		host := d.engines[hostPart]
		for i, r := range rules {
			p := packet.Packet{Messages: []packet.Message{{Protocol: host.protocolIDs[message.Unreliable], Payload: []byte("game")}}}
			r.edit(&p, host.id, d.engines[guestPart].id)
			host.events, host.stats.Drops = nil, map[Drop]uint64{}
			d.tell(guestPart, p)
			if got := slices.Collect(maps.Keys(host.stats.Drops)); r.want == "" && (len(got) > 0 || len(host.events) != 1) ||
				r.want != "" && (!slices.Equal(got, []Drop{r.want}) || len(host.events) > 0) {
				t.Errorf("%s, packet %d: dropped as %q, want %q; %d events", key, i, got, r.want, len(host.events))
			}
		}
	}
}

func TestPacketsThatDoNotOpenAreCounted(t *testing.T) {
	d := newDuet(t, "sv").start(nil).seated()
	host, n := d.engines[hostPart], d.networks[guestPart]
	seal := func(h packet.Header, keys *packet.Session) []byte {
		b, _ := new(packet.Codec).Seal(nil, &packet.Packet{Header: h}, keys, n.Members[guestPart])
		return b
	}
	good := seal(packet.Header{Format: packet.V11, Encrypted: true}, n.Keys)
	host.stats.Drops = map[Drop]uint64{}
	host.receive(good, netip.MustParseAddrPort("169.254.1.9:12345"))
	host.receive(good[:20], n.Self)
	host.receive(seal(packet.Header{Format: packet.V11, Encrypted: true}, packet.NewLDNSession(packet.Key{9}, 2)), n.Self)
	host.receive(seal(packet.Header{Format: packet.V11}, nil), n.Self)
	host.receive(seal(packet.Header{Format: packet.V16, Encrypted: true}, n.Keys), n.Self)
	d.pass(guestPart, packet.Message{Protocol: host.protocolIDs[message.Unreliable], Payload: make([]byte, packet.MaxSize)})
	if want := (map[Drop]uint64{DropStranger: 1, reliable.DropTooLong: 1, DropMalformed: 1, DropUnverified: 1, DropClear: 1, DropFamily: 1}); !maps.Equal(host.stats.Drops, want) {
		t.Error(host.stats.Drops)
	}
}

func TestOurPacketIDsSkipZeroAndNoncesRise(t *testing.T) {
	d := newDuet(t, "za").start(nil).seated()
	guest := d.engines[guestPart]
	guest.host.nextID = [2]uint16{0xfffe, 0xfffe}
	for range 3 {
		if err := guest.sendUnreliable(message.Unreliable, Message{}); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range []uint16{0xffff, 1, 2} {
		if h := d.outbox[guestPart][i].header; h.PacketID != want || h.Nonce != d.outbox[guestPart][0].header.Nonce+uint64(i) {
			t.Errorf("%+v", h)
		}
	}
}

func TestJoinsThatAreRefusedOrIgnored(t *testing.T) {
	version := func(change byte) func(*engine) {
		return func(e *engine) { e.profile.Protocols[3] += change }
	}
	fewer := func(e *engine) { e.profile.Protocols = e.profile.Protocols[2:] }
	for i, c := range []struct {
		key   string
		guest func(*engine)
		want  error
	}{
		{"bdsp", version(1), ErrRefused}, {"bdsp", version(255), ErrRefused}, {"bdsp", fewer, ErrNoAnswer},
		{"sv", version(1), ErrRefused}, {"sv", fewer, ErrNoAnswer},
		{"za", func(e *engine) { e.network.AppVersion++ }, ErrRefused},
		{"bdsp", func(e *engine) { e.id.Variable = 77 }, ErrRefused}, {"swsh", func(e *engine) { e.id.Variable = 77 }, ErrRefused},
		{"sv", func(e *engine) { e.id.Variable = 77 }, nil},
		{"bdsp", func(e *engine) { e.profile.Protocols = slices.Repeat([]byte{0xff, 0}, 9) }, nil},
	} {
		d := newDuet(t, c.key).start(func(part int, e *engine) {
			if e.profile = new(*e.profile); part == guestPart {
				e.profile.Protocols = slices.Clone(e.profile.Protocols)
				c.guest(e)
			} else {
				e.id.Variable = 77
			}
		}).play(11 * time.Second)
		if guest := d.engines[guestPart]; !errors.Is(guest.err, c.want) || guest.seated != (c.want == nil) {
			t.Errorf("%d, %s: %v", i, c.key, guest.err)
		}
	}
}

func TestAMeshNoticeEndsTheSession(t *testing.T) {
	for kind, want := range map[byte]error{0x10: ErrHostLeft, 0x21: ErrKicked, 0x49: ErrHostLeft, 0x25: nil} {
		d := newDuet(t, "swsh").start(nil).seated()
		host := d.engines[hostPart]
		host.sendInMeshWindow(host.peers[0], &message.Other{Payload: []byte{kind, 0}})
		if d.play(time.Second); !errors.Is(d.engines[guestPart].err, want) || !host.channel(host.peers[0], message.Mesh, 1).idle() {
			t.Errorf("%#x: %v", kind, d.engines[guestPart].err)
		}
	}
}

func TestResendingFollowsTheRoundTrip(t *testing.T) {
	d := newDuet(t, "sv").start(nil).seated()
	host := d.engines[hostPart]
	p := host.peers[0]
	for _, ms := range []int{5, 5, 5, 5, 200, 200, 200, 200, 200, 900} {
		p.roundTrips.add(time.Duration(ms)*time.Millisecond, host.family.samples)
	}
	host.channel(p, message.Reliable, 0).window.Send([]byte("lost"), false)
	p.probeAt, p.idleAt, host.hosting.(*netHost).againAt = never, never, never
	if host.step(); host.wake-host.now != (33+280)*time.Millisecond {
		t.Errorf("again after %v", host.wake-host.now)
	}
	host.now = host.wake
	if host.step(); len(d.outbox[hostPart]) != 2 || d.outbox[hostPart][1].Flags != 0x40 || d.outbox[hostPart][1].header.PacketID != d.outbox[hostPart][0].header.PacketID+1 {
		t.Errorf("%+v", d.outbox[hostPart])
	}
}
