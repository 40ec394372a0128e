package lanmode_test

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/lanmode"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

var peerStation = netip.MustParseAddrPort("192.168.7.31:49153")

func TestOnlyFamily4IsServed(t *testing.T) {
	for key, want := range map[string]error{"mk8d": pia.ErrNoProfile, "bdsp": lan.ErrNoLANMode, "sv": lanmode.ErrFamily} {
		title, _ := titles.Builtin().ByKey(key)
		if _, err := lanmode.New(lan.Subnet{}, lanmode.Config{Title: title}); !errors.Is(err, want) {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestAnAdvertisementBecomesAReply(t *testing.T) {
	for scene, want := range map[uint16]struct{ seats, data int }{60001: {2, 0}, 60006: {4, 0x168}, 123: {6, 0x168}} {
		synctest.Test(t, func(t *testing.T) {
			wire, n := new(lantest.Wire), room(func(n *ldn.Network) { n.ID.Scene, n.Limit, n.AppData[0x18] = scene, 6, 9 })
			gateway, searcher := open(t, wire.Subnet(gatewayAddress)), wire.Subnet(peerAddress)
			h := mediumtest.Host(t, gateway, n, nil)
			s := browse(t, searcher)[0].Session5
			if s.GameMode != uint32(scene) || int(s.MaxParticipants) != want.seats || !bytes.Equal(s.AppData, n.AppData[0x18:][:want.data]) || !s.Opened ||
				s.NetworkID != 0x0402c000 || s.HostIDs.Constant != packet.LDNStationIDs(n.Host().MAC).Constant || s.Stations[0].Name.Bytes != "Console" {
				t.Errorf("%+v", s)
			}
			must(0, h.Update(func(n *ldn.Network) { n.Policy = ldn.Closed }))
			if later := browse(t, searcher)[0].Session5; later.Opened || later.KeyParameter != s.KeyParameter {
				t.Errorf("closed: %+v", later)
			}
			for _, m := range []ldn.Medium{gateway, open(t, searcher)} {
				if seen := must(ldn.Scan(t.Context(), m, time.Second)); len(seen) > 0 {
					t.Errorf("a mirror is taken for a game: %+v", seen)
				}
			}
			if h.Close(); len(browse(t, searcher)) > 0 {
				t.Error("it still answers")
			}
		})
	}
}

func TestOnlyAnAdventureTakesTheSearchersAttributes(t *testing.T) {
	for scene, want := range map[uint16]int{50000: 3, 60001: 0} {
		synctest.Test(t, func(t *testing.T) {
			wire := new(lantest.Wire)
			mediumtest.Host(t, open(t, wire.Subnet(gatewayAddress)), room(func(n *ldn.Network) { n.ID.Scene = scene }), nil)
			searcher := wire.Subnet(peerAddress)
			socket, request := must(searcher.Listen(0, false)), lan.NewRequest(sword, searcher.Broadcast(), 1)
			replies, search := inbox(t, socket), request.Search5
			search.Flags, search.UseRange[0], search.RangeMin[0], search.RangeMax[0] = packet.SearchAttribute, true, 5, 6
			must(socket.WriteToUDPAddrPort(request.Append(nil), netip.AddrPortFrom(searcher.Broadcast(), 30000)))
			if synctest.Wait(); len(replies) != want {
				t.Errorf("scene %d: %d replies", scene, len(replies))
			}
		})
	}
}

func TestRoomsThatDoNotCross(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subnet := new(lantest.Wire).Subnet(gatewayAddress)
		gateway := open(t, subnet)
		for _, c := range []struct {
			want error
			edit func(*ldn.Network)
		}{
			{lanmode.ErrLinkCode, func(n *ldn.Network) { must(0, pia.Advertise(n, sword, pia.Room{LinkCode: "1234"})) }},
			{lanmode.ErrNoCounterpart, func(n *ldn.Network) { n.ID.Scene = 65535 }},
			{lanmode.ErrNoCounterpart, func(n *ldn.Network) { n.AppData = nil }},
			{lan.ErrPort, func(n *ldn.Network) {
				for i := range byte(4) {
					must(n.Seat(ldn.Member{MAC: ldn.MAC{2, 0, 0, 0, 0, i}}))
				}
			}},
		} {
			if _, err := gateway.Host(t.Context(), room(c.edit), nil); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
		h := mediumtest.Host(t, gateway, room(), nil)
		if port := browse(t, subnet)[0].Host.Port(); port != 49152 {
			t.Errorf("a port was not given back: the host is at %d", port)
		}
		gateway.Close()
		if _, err := gateway.Host(t.Context(), room(), nil); !errors.Is(err, net.ErrClosed) || h.Err() == nil {
			t.Errorf("after Close: %v, %v", err, h.Err())
		}
	})
}

func TestAReplyBecomesAnAdvertisement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, s := new(lantest.Wire), trade(peerStation)
		s.GameMode, s.MaxParticipants, s.Participants, s.AppData = 60006, 4, 2, bytes.Repeat([]byte{7}, 0x168)
		s.Stations = append(s.Stations, lan.Player(strings.Repeat("あ", 13), 0xc0a807200000c000, false))
		serve(t, wire.Subnet(peerAddress), s)
		gateway := open(t, wire.Subnet(gatewayAddress))
		n := find(t, gateway)
		header, game, err := packet.ParseAppHeader5(n.AppData)
		if err != nil || header.NetworkID < 0xffff0000 || !bytes.Equal(game, s.AppData) || n.ID.Scene != 60006 || n.Limit != 4 || n.Policy != ldn.Open ||
			len(n.Members) != 2 || n.Host().Name != "Peer" || n.Members[1].Name != strings.Repeat("あ", 10) {
			t.Errorf("%+v", n)
		}
		if again := find(t, gateway); again.ID != n.ID || !bytes.Equal(again.AppData, n.AppData) || again.Host() != n.Host() {
			t.Errorf("then %+v", again)
		}
	})
}

func TestSessionsThatCannotBeJoined(t *testing.T) {
	for _, c := range []struct {
		want error
		edit func(*packet.Session5)
	}{
		{ldn.ErrFull, func(s *packet.Session5) { s.Participants = 2 }},
		{ldn.ErrRefused, func(s *packet.Session5) { s.Opened = false }},
		{lanmode.ErrNoCounterpart, func(s *packet.Session5) { s.GameMode = 1 << 16 }},
		{lanmode.ErrNoCounterpart, func(s *packet.Session5) { s.SystemVersion = 8 }},
		{lanmode.ErrNoCounterpart, func(s *packet.Session5) { s.AppData = make([]byte, 0x169) }},
		{lanmode.ErrNoCounterpart, func(s *packet.Session5) { *s = trade(netip.MustParseAddrPort("192.168.7.31:53")) }},
		{lanmode.ErrNoCounterpart, func(s *packet.Session5) { *s = trade(netip.MustParseAddrPort("192.168.7.255:49152")) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			wire, s := new(lantest.Wire), trade(peerStation)
			c.edit(&s)
			serve(t, wire.Subnet(peerAddress), s)
			gateway := open(t, wire.Subnet(gatewayAddress))
			seen := must(ldn.Scan(t.Context(), gateway, time.Second))[0]
			_, err := gateway.Join(t.Context(), seen.Network, ldn.Member{})
			if !errors.Is(errors.Join(err, seen.Err), c.want) || err == nil {
				t.Errorf("got %v and %v, want %v", seen.Err, err, c.want)
			}
		})
	}
}

func TestAWatchSeesASessionGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := new(lantest.Wire)
		host := must(pia.Host(must(lan.Host(wire.Subnet(peerAddress), sword, lan.Room{})), pia.Config{Title: sword}))
		gateway := open(t, wire.Subnet(gatewayAddress))
		for news, err := range gateway.Watch(t.Context()) {
			if host.Close(); must(news, err).Gone {
				if _, err := gateway.Join(t.Context(), news.Network, ldn.Member{}); !errors.Is(err, ldn.ErrNotFound) {
					t.Error(err)
				}
				break
			}
		}
	})
}

func TestSessionMessagesChangeTheNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		for _, sequence := range []uint16{5, 4} {
			p.session.Opened, p.session.AppData = sequence == 4, []byte{byte(sequence)}
			for _, fragment := range message.LANSessions(1, sequence, p.session.Block()) {
				p.peer.say(message.LAN, fragment)
			}
		}
		if n := p.link.Network(); n.Policy != ldn.Closed || !bytes.Equal(n.AppData[0x18:], []byte{5}) {
			t.Errorf("%+v", n)
		}
	})
}
