package dissect

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/internal/piavec"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

var (
	knownKey, seededKey, secretKey = packet.Key{1}, packet.Key{2}, packet.Key{3}

	testTitles = titles.Table{
		{Key: "keyless", CommunicationIDs: []ldn.CommunicationID{3}},
		{Key: "plain", CommunicationIDs: []ldn.CommunicationID{1}, GameKey: knownKey[:]},
		{Key: "seeded", CommunicationIDs: []ldn.CommunicationID{2}, GameKey: seededKey[:], GameKeySeeded: true},
	}
	text = bytes.Repeat([]byte("message "), 20)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func carry(from netip.Addr, port uint16, payload []byte) []byte {
	return must(ldn.Datagram{Source: netip.AddrPortFrom(from, port), Destination: netip.AddrPortFrom(from.Next(), port), Payload: payload}.Packet(0))
}

func sealed(format packet.Format, s *packet.Session, from ldn.Member) []byte {
	p := packet.Packet{Header: packet.Header{Format: format, Encrypted: true, Flags: packet.FlagCompressed}}
	p.Messages = []packet.Message{packet.Deflate(format, packet.Message{Protocol: 0x68, Payload: text})}
	return carry(from.Addr, 12345, must(new(packet.Codec).Seal(nil, &p, s, packet.Sender{MAC: from.MAC, Addr: from.Addr})))
}

func inNetwork(id ldn.CommunicationID, parameter uint32) *ldn.Network {
	n := ldn.NewNetwork(id, nil, ldn.Member{AppVersion: 199})
	n.AppData = packet.AppHeader5{NetworkID: 5, SystemVersion: 5, Size: 24, SessionParameter: parameter}.Append(nil)
	return &n
}

func from(n *ldn.Network, format packet.Format, game packet.Key) []byte {
	return sealed(format, must(packet.DeriveLDNSession(format, game, n.ID.Session, n.AppData)), n.Host())
}

func expect(t *testing.T, d *Datagram, want error) {
	t.Helper()
	if !errors.Is(d.Err, want) || d.Header == nil || (d.Pia != nil) != (want == nil) || want == nil && !bytes.Equal(d.Pia.Messages[0].Payload, text) {
		t.Errorf("got %+v, want %v", d, want)
	}
}

func TestGameKeysAreFound(t *testing.T) {
	for _, format := range []packet.Format{packet.LegacyGCM, packet.V4, packet.V9, packet.V11, packet.V16} {
		for _, c := range []struct {
			id     ldn.CommunicationID
			key    GameKey
			config Config
			want   error
		}{
			{1, GameKey{Key: knownKey}, Config{}, nil},
			{2, GameKey{seededKey, true}, Config{}, nil},
			{9, GameKey{seededKey, true}, Config{}, nil},
			{3, GameKey{Key: secretKey}, Config{}, ErrNoGameKey},
			{1, GameKey{Key: secretKey}, Config{}, ErrWrongGameKey},
			{1, GameKey{Key: secretKey}, Config{GameKey: &secretKey}, nil},
			{9, GameKey{secretKey, true}, Config{Candidates: [][]byte{[]byte("short"), knownKey[:], secretKey[:]}}, nil},
		} {
			n, game := inNetwork(c.id, 1), c.key.Key
			if c.config.Titles = testTitles; c.key.Seeded {
				game = game.Seeded(199)
			}
			// The link's address is not the one that counts.
			d := New(c.config)
			got := d.Add(n, ldn.MAC{2}, from(n, format, game), time.Time{})
			if expect(t, got, c.want); c.want != nil {
				continue
			}
			if *got.Found != c.key {
				t.Errorf("%v: found %+v", format, got.Found)
			}
			expect(t, New(Config{}).Add(nil, ldn.MAC{}, carry(n.Host().Addr, 1, must(d.Clear(got))), time.Time{}), nil)
		}
	}
}

func TestSessionFollowsItsAdvertisement(t *testing.T) {
	d, n := New(Config{Titles: testTitles}), inNetwork(9, 1)
	expect(t, d.Add(n, ldn.MAC{}, from(n, packet.V4, knownKey), time.Time{}), nil)
	for range 200 {
		expect(t, d.Add(n, ldn.MAC{}, from(n, packet.V4, secretKey), time.Time{}), ErrCorrupt)
	}
	n.AppData = inNetwork(9, 2).AppData
	expect(t, d.Add(n, ldn.MAC{}, from(n, packet.V4, knownKey), time.Time{}), nil)
	expect(t, d.Add(new(ldn.Network), ldn.MAC{}, from(n, packet.V4, knownKey), time.Time{}), packet.ErrNoAppHeader)
}

func TestWiredCaptures(t *testing.T) {
	n := inNetwork(1, 1)
	expect(t, New(Config{Titles: testTitles}).Add(nil, n.Host().MAC, from(n, packet.V4, knownKey), time.Time{}), ErrNoSession)
	assumed := &ldn.Network{AppData: n.AppData}
	expect(t, New(Config{Titles: testTitles, Assumed: assumed}).Add(nil, n.Host().MAC, from(n, packet.V4, knownKey), time.Time{}), nil)

	expect(t, New(Config{Titles: testTitles, Assumed: assumed}).Add(nil, ldn.MAC{}, from(n, packet.V4, knownKey), time.Time{}), ErrNoMAC)
	n.Members[0].Addr, n.Members[0].MAC = netip.MustParseAddr("10.13.1.10"), ldn.MAC{2, 0, 10, 13, 1, 10}
	expect(t, New(Config{Titles: testTitles, Assumed: assumed}).Add(nil, ldn.MAC{}, from(n, packet.V4, knownKey), time.Time{}), nil)

	d := New(Config{Titles: testTitles})
	for parameter := range byte(2 * MaxLANSessions) {
		reply := packet.BrowseReply{Session6: &packet.Session6{KeyParameter: packet.KeyParameter{parameter}}}
		if got := d.Add(nil, ldn.MAC{}, carry(n.Host().Addr, packet.BrowsePort6, reply.Append(nil)), time.Time{}); got.Reply == nil {
			t.Fatalf("%+v", got)
		}
	}
	for _, parameter := range []byte{100, 127, 100} {
		expect(t, d.Add(nil, ldn.MAC{}, sealed(packet.V15, packet.DeriveLANSession(knownKey, packet.KeyParameter{parameter}), n.Host()), time.Time{}), nil)
	}
	expect(t, d.Add(nil, ldn.MAC{}, sealed(packet.V15, packet.DeriveLANSession(knownKey, packet.KeyParameter{1}), n.Host()), time.Time{}), ErrCorrupt)
}

func TestAskingFirstChangesNoDatagram(t *testing.T) {
	d, host := New(Config{Titles: testTitles}), inNetwork(1, 1).Host()
	ours, foreign := packet.KeyParameter{1}, packet.KeyParameter{2}
	d.Add(nil, ldn.MAC{}, carry(host.Addr, packet.BrowsePort5, (&packet.BrowseReply{Session5: &packet.Session5{KeyParameter: ours}}).Append(nil)), time.Time{})
	opens, closed := sealed(packet.V4, packet.DeriveLANSession(knownKey, ours), host), sealed(packet.V4, packet.DeriveLANSession(knownKey, foreign), host)
	for _, c := range []struct {
		asked, added []byte
		lacks        bool
		want         error
	}{{opens, opens, false, nil}, {opens, closed, false, ErrCorrupt}, {closed, opens, true, nil}} {
		if d.Lacks(dot11.Ethernet{Type: dot11.IPv4, Payload: c.asked}) != c.lacks {
			t.Errorf("it lacks a key: %v", !c.lacks)
		}
		expect(t, d.Add(nil, ldn.MAC{}, c.added, time.Time{}), c.want)
	}
}

func TestOneLANSessionDoesNotSpoilAnother(t *testing.T) {
	d, ours, theirs := New(Config{Titles: testTitles, Candidates: [][]byte{secretKey[:]}}), inNetwork(1, 1).Host(), ldn.Member{Addr: netip.MustParseAddr("10.0.0.1")}
	reply := packet.BrowseReply{Session5: &packet.Session5{KeyParameter: packet.KeyParameter{1}}}
	d.Add(nil, ldn.MAC{}, carry(ours.Addr, packet.BrowsePort5, reply.Append(nil)), time.Time{})
	foreign := sealed(packet.V4, packet.DeriveLANSession(knownKey, packet.KeyParameter{2}), theirs)
	for range 100 {
		expect(t, d.Add(nil, ldn.MAC{}, foreign, time.Time{}), ErrNoGameKey)
	}
	expect(t, d.Add(nil, ldn.MAC{}, sealed(packet.V4, packet.DeriveLANSession(secretKey, packet.KeyParameter{1}), ours), time.Time{}), nil)
	expect(t, d.Add(nil, ldn.MAC{}, foreign, time.Time{}), ErrNoSession)
}

// TestPacketVectors gives each packet only what a capture would show, and its key as one guess among others.
func TestPacketVectors(t *testing.T) {
	type vector struct {
		Name     string
		Datagram testvec.Hex
		Inputs   piavec.Inputs
		Expect   struct {
			Messages []struct{ Payload, Inflated testvec.Hex }
		}
	}
	for _, file := range []string{"packets.json", "generated.json"} {
		testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/"+file)), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
			in, n, mac := v.Inputs, inNetwork(9, 0), ldn.MAC{}
			if in.SessionKey != nil { // In Pia 5.7 that is the game key.
				in.GameKey, in.AppData = in.SessionKey, packet.AppHeader5{NetworkID: in.NetworkID, SystemVersion: 1}.Append(nil)
			}
			d, source := New(Config{Titles: testTitles, Candidates: [][]byte{secretKey[:], in.GameKey}}), netip.MustParseAddr("10.0.0.1")
			if n.AppData = in.AppData; in.IP.IsValid() {
				source, n.Members = in.IP, nil
			}
			copy(mac[:], in.MAC)
			copy(n.ID.Session[:], in.SSID)
			if in.KeyParam != nil {
				reply := packet.BrowseReply{Session5: &packet.Session5{KeyParameter: packet.KeyParameter(in.KeyParam)}}
				d.Add(nil, mac, carry(source, packet.BrowsePort5, reply.Append(nil)), time.Time{})
				n = nil
			}
			got := d.Add(n, mac, carry(source, 49152, v.Datagram), time.Time{})
			if got.Err != nil || len(got.Pia.Messages) != len(v.Expect.Messages) {
				t.Fatalf("%+v", got)
			}
			for i, want := range v.Expect.Messages {
				if want.Inflated != nil {
					want.Payload = want.Inflated
				}
				if !bytes.Equal(got.Pia.Messages[i].Payload, want.Payload) {
					t.Errorf("message %d: %x", i, got.Pia.Messages[i].Payload)
				}
			}
		})
	}
}

func FuzzDissector(f *testing.F) {
	n := inNetwork(1, 1)
	f.Add(from(n, packet.V9, knownKey), carry(n.Host().Addr, packet.BrowsePort5, (&packet.BrowseReply{Session5: new(packet.Session5)}).Append(nil)), n.AppData)
	f.Fuzz(func(t *testing.T, a, b, appData []byte) {
		d, changed := New(Config{Titles: testTitles}), *n
		changed.AppData = appData
		for _, network := range []*ldn.Network{nil, &changed, nil} {
			for _, ip := range [][]byte{a, b} {
				if got := d.Add(network, ldn.MAC{}, ip, time.Time{}); got != nil && got.Header != nil && got.Pia == nil && got.Err == nil {
					t.Error("closed, with no reason")
				}
			}
		}
	})
}
