package lan_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func title(key string) titles.Title {
	t, _ := titles.Builtin().ByKey(key)
	return t
}

func host(t *testing.T, subnet lan.Subnet, room lan.Room) *pia.Session {
	s := must(pia.Host(must(lan.Host(subnet, title("swsh"), room)), pia.Config{Title: title("swsh"), Name: "Hop"}))
	t.Cleanup(s.Close)
	return s
}

func scan(t *testing.T, subnet lan.Subnet, duration time.Duration, wanted ...titles.Title) (list []lan.Sighting) {
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	for news, err := range lan.Watch(ctx, subnet, wanted...) {
		list = append(list, must(news, err))
	}
	return list
}

// sessionFor returns a session that a request looks for.
func sessionFor(request *packet.BrowseRequest) *packet.BrowseReply {
	if s := request.Search6; s != nil {
		return &packet.BrowseReply{Session6: &packet.Session6{MatchmakeKey: s.MatchmakeKey, Stations: 1, StationLimit: s.StationLimit.Max, Opened: true}}
	}
	s := request.Search5
	session := &packet.Session5{GameMode: s.GameMode, SessionType: uint16(s.SessionType), Participants: 1, MinParticipants: s.MinParticipants.Max, MaxParticipants: s.MaxParticipants.Max, Opened: true}
	for i := range session.Attributes {
		session.Attributes[i] = max(s.Lists[i][0], s.RangeMin[i])
	}
	return &packet.BrowseReply{Session5: session}
}

// TestAnswerVectors answers each published request, with the session that answered it where that is published too.
func TestAnswerVectors(t *testing.T) {
	type vector struct {
		Name           string
		GameKey        testvec.Hex `json:"game_key"`
		Broadcast      netip.Addr
		Request, Reply testvec.Hex
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/browse.json")), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		if v.Request == nil {
			reply := must(packet.ParseBrowseReply(v.Reply))
			for _, key := range []string{"swsh", "sv"} {
				ours := lan.NewRequest(title(key), netip.IPv4Unspecified(), 1)
				if err := lan.Answer(&reply, ours, packet.Key(title(key).GameKey), netip.IPv4Unspecified()); (err == nil) != ((key == "sv") == (reply.Session6 != nil)) {
					t.Errorf("our request for %s: %v", key, err)
				}
			}
			return
		}
		request, key := must(packet.ParseBrowseRequest(v.Request)), packet.Key(v.GameKey)
		reply := sessionFor(&request)
		if v.Reply != nil {
			reply = new(must(packet.ParseBrowseReply(v.Reply)))
		}
		if err := lan.Answer(reply, &request, key, v.Broadcast.Prev()); !errors.Is(err, packet.ErrUnverified) {
			t.Errorf("under another netmask: %v", err)
		}
		switch err := lan.Answer(reply, &request, key, v.Broadcast); {
		case request.Challenge == nil || !request.Challenge.Enabled:
			if !errors.Is(err, packet.ErrUnverified) {
				t.Errorf("with no proof of the game's key: %v", err)
			}
		case err != nil || must(packet.ParseBrowseReply(reply.Append(nil))).Answer.Verify(request.Challenge, key, v.Broadcast) != nil:
			t.Errorf("the answer does not verify: %v", err)
		}
	})
}

// TestCriteriaVectors spoils a matching session in each way that a console's search rules out.
func TestCriteriaVectors(t *testing.T) {
	type vector struct {
		Name     string
		Criteria testvec.Hex
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/criteria.json")), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		request := must(packet.ParseBrowseRequest(append([]byte{0, 0, 0, byte(len(v.Criteria) >> 8), byte(len(v.Criteria))}, v.Criteria...)))
		search := request.Search5
		for i, c := range []struct {
			spoil    func(*packet.Session5)
			searched bool
		}{
			{func(*packet.Session5) {}, false},
			{func(s *packet.Session5) { s.GameMode++ }, search.Flags&0x10 != 0},
			{func(s *packet.Session5) { s.SessionType++ }, search.Flags&0x20 != 0},
			{func(s *packet.Session5) { s.MaxParticipants++ }, search.Flags&2 != 0 && search.MaxParticipants.Max != 0xffff},
			{func(s *packet.Session5) { s.Opened = false }, search.OpenedOnly},
			{func(s *packet.Session5) { s.Participants = s.MaxParticipants }, search.VacantOnly},
			{func(s *packet.Session5) { s.Attributes[3] ^= 1 << 31 }, search.Flags&0x200 != 0},
		} {
			session := sessionFor(&request).Session5
			if c.spoil(session); search.Matches(session) == c.searched {
				t.Errorf("case %d: want a match: %v", i, !c.searched)
			}
		}
	})
}

func TestRangesAndFlags(t *testing.T) {
	search := packet.Search5{Flags: packet.SearchAttribute<<1 | packet.SearchMinParticipants, MinParticipants: packet.Range{Min: 2, Max: 0xffff}}
	search.UseRange[1], search.RangeMin[1], search.RangeMax[1] = true, 5, 7
	for value, want := range map[uint32]bool{4: false, 5: true, 7: true, 8: false} {
		if search.Matches(&packet.Session5{MinParticipants: 2, Attributes: [6]uint32{9, value}}) != want || search.Matches(&packet.Session5{MinParticipants: 1, Attributes: [6]uint32{9, value}}) {
			t.Error(value)
		}
	}
	closed := &packet.Session6{StationLimit: 2}
	if (&packet.Search6{Flags: 4}).Matches(closed) || (&packet.Search6{Flags: 8, HasTitleID: true}).Matches(closed) || !(&packet.Search6{Flags: 8}).Matches(closed) {
		t.Error("the flags of Pia 6 are misread")
	}
}

func TestAnySubnetSizeButOnlyTheSame(t *testing.T) {
	for _, c := range []struct {
		host, searcher string
		found          int
	}{
		{"10.0.0.1/8", "10.200.3.4/8", 1}, {"192.168.4.1/22", "192.168.7.254/22", 1}, {"192.168.1.5/30", "192.168.1.6/30", 1},
		{"192.168.7.1/22", "192.168.7.2/24", 1}, {"192.168.4.1/22", "192.168.4.2/24", 0}, {"192.168.7.1/24", "192.168.4.2/22", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			wire := new(lantest.Wire)
			host(t, wire.Subnet(c.host), lan.Room{})
			if found := scan(t, wire.Subnet(c.searcher), 2*time.Second, title("swsh"), title("sv")); len(found) != c.found {
				t.Errorf("%+v: found %d", c, len(found))
			}
		})
	}
}

func TestWatchFollowsSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := new(lantest.Wire)
		machine := wire.Subnet("10.0.0.1/16")
		first := host(t, machine, lan.Room{GameMode: 60006, Limit: 4})
		host(t, machine, lan.Room{})
		time.AfterFunc(1200*time.Millisecond, func() { must(0, first.SetGameData([]byte("raid"))) })
		time.AfterFunc(2200*time.Millisecond, first.Close)
		other := title("swsh")
		other.GameKey = []byte("another game key")
		news := scan(t, wire.Subnet("10.0.1.1/16"), 10*time.Second, other, title("swsh"))
		if len(news) != 4 || news[0].Host.Port()+news[1].Host.Port()-49152 != 49153 || string(news[2].Session5.AppData) != "raid" || !news[3].Gone ||
			news[3].Session5.GameMode != 60006 || news[3].Session5.Stations[0].Name.Bytes != "Hop" || string(news[0].Title.GameKey) == "another game key" {
			t.Errorf("%+v", news)
		}
	})
}

func TestPia6IsFoundButNotJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, scarlet := new(lantest.Wire), title("sv")
		console, ours := wire.Subnet("192.168.6.22/22"), wire.Subnet("192.168.4.2/22")
		socket := must(console.Listen(35000, false))
		defer socket.Close()
		go func() {
			buffer := make([]byte, 2000)
			for n, from, err := socket.ReadFromUDPAddrPort(buffer); err == nil; n, from, err = socket.ReadFromUDPAddrPort(buffer) {
				reply := packet.BrowseReply{Session6: &packet.Session6{Host: netip.MustParseAddrPort("192.168.6.22:49152")}}
				if n == 317 && lan.Answer(&reply, new(must(packet.ParseBrowseRequest(buffer[:n]))), packet.Key(scarlet.GameKey), console.Broadcast()) == nil {
					must(socket.WriteToUDPAddrPort(reply.Append(nil), from))
				}
			}
		}()
		found := scan(t, ours, time.Second, title("swsh"), scarlet)
		if len(found) != 1 || found[0].Title.Key != "sv" {
			t.Fatalf("%+v", found)
		}
		if _, err := lan.Join(ours, found[0]); !errors.Is(err, lan.ErrDiscoveryOnly) || !errors.Is(lan.Check(title("za"), false), lan.ErrNoLANMode) {
			t.Error(err)
		}
	})
}

func TestTheHostsAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, replies := new(lantest.Wire), make(chan packet.BrowseReply, 1000)
		wire.Carry = func(d ldn.Datagram, deliver func()) {
			if deliver(); d.Source.Port() == packet.BrowsePort5 {
				replies <- must(packet.ParseBrowseReply(d.Payload))
			}
		}
		host(t, wire.Subnet("10.0.0.1/24"), lan.Room{})
		searcher := wire.Subnet("10.0.0.2/24")
		socket := must(searcher.Listen(0, false))
		request := lan.NewRequest(title("swsh"), searcher.Broadcast(), 9)
		for range 2 * lan.MaxAnswers {
			must(socket.WriteToUDPAddrPort(request.Append(nil), netip.MustParseAddrPort("10.0.0.255:30000")))
		}
		if synctest.Wait(); len(replies) != 3*lan.MaxAnswers {
			t.Fatalf("%d replies", len(replies))
		}
		first, _, _, second := <-replies, <-replies, <-replies, <-replies
		if first.Answer.Counter != 9 || first.KeyParameter() != first.Answer.KeyParameter(request.Challenge) || second.KeyParameter() != first.KeyParameter() || second.Answer.Key == first.Answer.Key {
			t.Errorf("%+v, then %+v", first.Answer, second.Answer)
		}
	})
}
