package room

import (
	"net/netip"
	"reflect"
	"testing"

	"airbridge/bridge/room/tunnel"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/sunrise/relay"
)

// fullState has everything at its largest.
func fullState() state {
	n := ldn.NewNetwork(1, make([]byte, ldn.MaxPassphrase), ldn.Member{Name: "\xff\xfe", Platform: ldn.Switch2})
	n.Protocol, n.AppData, n.Air = ldn.Protocol3, make([]byte, ldn.MaxAppData), ldn.Air{BSSID: ldn.MAC{2}, Channel: 11}
	s := state{seats: 3, hosted: &table{n, [ldn.MaxMembers]relay.ID{{1}}}}
	for i := range uint32(maxSeats) {
		r := request{id: i, session: n.ID.Session, Request: ldn.Request{Member: ldn.Member{MAC: ldn.MAC{2, byte(i)}, AppVersion: 9}}}
		if i%2 == 0 {
			r.Addr, r.Passphrase = netip.MustParseAddr("10.13.1.1"), []byte{}
		}
		s.requests, s.verdicts = append(s.requests, r), append(s.verdicts, verdict{i, r.MAC, uint8(i)})
	}
	return s
}

func TestAStateSurvivesTheWire(t *testing.T) {
	for _, want := range []state{{}, fullState()} {
		if got, err := parseState(want.bytes()); err != nil || !reflect.DeepEqual(got, want) || len(want.bytes()) > tunnel.MaxMessage {
			t.Errorf("%v, %d bytes:\n%+v\n%+v", err, len(want.bytes()), got, want)
		}
	}
}

func FuzzState(f *testing.F) {
	full := fullState()
	f.Add(full.bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		s, err := parseState(b)
		if err != nil {
			return
		}
		for _, v := range s.verdicts {
			if (v.err() == nil) != (v.Fault == 0) {
				t.Errorf("%+v", v)
			}
		}
		if _, err := parseState(s.bytes()); err != nil {
			t.Error(err)
		}
	})
}

func TestASiteSendsOnlyAsItsOwnPlayers(t *testing.T) {
	n := ldn.NewNetwork(1, nil, ldn.Member{})
	self, _ := n.Seat(ldn.Member{MAC: ldn.MAC{2, 1}})
	other, _ := n.Seat(ldn.Member{MAC: ldn.MAC{2, 2}})
	m, l, delivered := new(Medium), &link{state: ldn.NewLinkState(), tag: tagOf(relay.ID{'h'}, n.ID.Session)}, 0
	m.links.Add(l)
	l.sites.Store(&[ldn.MaxMembers]relay.ID{{'h'}, {'u'}, {'o'}})
	l.state.PublishSeating(ldn.GuestSeating(n, self))
	l.state.Divert(func([]byte) { delivered++ })
	for i, c := range []struct {
		site     byte
		tag      tag
		from, to netip.Addr
		want     int
	}{
		{'o', l.tag, other.Addr, self.Addr, 1},
		{'o', l.tag, other.Addr, self.Broadcast(), 1},
		{'o', l.tag, n.Host().Addr, self.Addr, 0},
		{'h', l.tag, other.Addr, self.Addr, 0},
		{'x', l.tag, other.Addr.Next(), self.Addr, 0},
		{'o', l.tag, other.Addr, netip.MustParseAddr("192.168.1.1"), 0},
		{'o', tagOf(relay.ID{'h'}, ldn.SessionID{}), other.Addr, self.Addr, 0},
		{'o', tagOf(relay.ID{'x'}, n.ID.Session), other.Addr, self.Addr, 0},
	} {
		p, _ := ldn.ParsePacket(mediumtest.Packet(c.from, c.to, 0))
		delivered = 0
		if m.deliver(relay.ID{c.site}, c.tag, p); delivered != c.want {
			t.Errorf("case %d", i)
		}
	}
}
