package main

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge"
	"airbridge/bridge/mitm"
	"airbridge/bridge/ryuldn"
	"airbridge/ldn"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
	"airbridge/radio/testvec"
)

func TestBridgeRefusesFirst(t *testing.T) {
	onMachine(t, func(m *machine) {
		for args, says := range map[string]string{
			"bridge air":                                               "two endpoints",
			"bridge air ryuldn --serve":                                "just the other",
			"bridge air ryuldn --new-invite":                           "needs --serve",
			"bridge ryuldn:0 LDN_mitm --title mk8d --write x":          "records the air",
			"scan --via lanplay://me:hunter2@127.0.0.1":                passwordVariable,
			"join lanplay://me:hunter2@host":                           "after --via",
			"scan ryuldn":                                              "after --via",
			"bridge air ldn-mitm":                                      "--title",
			"bridge air air --title mk8d":                              "different",
			"bridge air lanplay:host --title mk8d":                     "lanplay://HOST",
			"bridge air ryuldn:0.0.0.0 --title mk8d":                   "--admit",
			"bridge air ryuldn --admit 10.0.0.1 --id 0000000000000001": "ryuldn:0.0.0.0",
			"bridge air ryuldn --title mk8d --protocol 2":              "1 or 3",
			"scan --via lanplay://me:hunter2@host/path":                "lanplay://[USER@]HOST",
			"scan --via lanply://me:hunter2@host":                      "lanplay://HOST",
			"join --via ldn-mitm --tun ldn0":                           "leave out --tun",
			"capture --via ryuldn":                                     "only --via air",
		} {
			if r := m.start(strings.Fields(args)...).ends(exitUsage, says); strings.Contains(r.stderr.String(), "hunter2") {
				t.Errorf("%s: %s", args, &r.stderr)
			}
		}
		for _, title := range []string{"splatoon2", "0100000000001234"} {
			if r := m.start("bridge", "air", "ldn-mitm", "--title", title).ends(exitFailure, "--passphrase", "ryuldn", "decode"); strings.Contains(r.stderr.String(), "card:") {
				t.Errorf("a card was opened: %s", &r.stderr)
			}
		}
		m.start("bridge", "ldn-mitm:eth9", "lanplay://host", "--title", "mk8d").ends(exitFailure, "keeps its own address")
	})
}

func TestBridgeViewShowsEachPlayer(t *testing.T) {
	n := ldn.NewNetwork(1, nil, ldn.Member{Name: "\x1b[31mマリオ"})
	view := bridgeView{game: new(gameFlags)}
	e := view.describe(bridge.Status{Stage: bridge.Playing, From: "air", To: "ryuldn", Network: n, Players: []bridge.Player{
		{Member: n.Host(), Side: "air", Packets: 1234, RoundTrip: 2500 * time.Microsecond, Loss: 0.25}, {Member: n.Host(), Side: "ryuldn"},
	}})
	text, asJSON := string(appendText(nil, nil, e)), string(appendJSON(nil, nil, e))
	for _, want := range []string{"heard > mirrored > joined > [PLAYING]", `\x1b[31mマリオ  air`, "1234     25%   2.5 ms", "0        ?     ?", `"round_trip_ms":2.5,"loss":0.25`, `"loss":null`} {
		if !strings.Contains(text+asJSON, want) {
			t.Errorf("no %q in:\n%s%s", want, text, asJSON)
		}
	}
}

func TestTheUserIsAskedOnce(t *testing.T) {
	onMachine(t, func(*machine) {
		var questions []string
		f, a := new(bridgeFlags), &app{display: &display{stdout: new(bytes.Buffer), stderr: new(bytes.Buffer)}}
		if err := f.game.load(); err != nil {
			t.Fatal(err)
		}
		mk8d, _ := f.game.table.ByKey("mk8d")
		c := bridgeChoice{flags: f, learner: a.newLearner(&f.game), note: a.note, ask: func(_ context.Context, question string) bool {
			questions = append(questions, question)
			return strings.Contains(question, "Mario Kart")
		}}
		var chosen []bool
		for _, id := range []ldn.CommunicationID{5, 5, mitm.OwnID, mk8d.IDs()[0], 6, mk8d.IDs()[0], mitm.OwnID} {
			n := ldn.NewNetwork(id, nil, ldn.Member{})
			if chosen = append(chosen, c.choose(t.Context(), "air", &n)); chosen[len(chosen)-1] && (n.ID.Communication != mk8d.IDs()[0] || n.Passphrase == nil) {
				t.Errorf("%+v", n)
			}
		}
		if len(questions) != 2 || !slices.Equal(chosen, []bool{false, false, false, true, false, true, true}) {
			t.Error(questions, chosen)
		}
	})
}

func TestANeighbourIsNotShownToARoom(t *testing.T) {
	questions, busy := 0, false
	c := bridgeChoice{
		flags: new(bridgeFlags), learner: new(app).newLearner(nil), ids: []ldn.CommunicationID{1}, hosts: map[string]bool{},
		mirroring: func() bool { return busy },
		ask: func(_ context.Context, question string) bool {
			questions++
			return !strings.Contains(question, "Neighbour")
		},
	}
	crosses := func(host string, onAir bool) bool {
		n := ldn.NewNetwork(1, nil, ldn.Member{Name: host})
		if n.Air.Format = 0; onAir {
			n.Air.Format = 2
		}
		return c.choose(t.Context(), "air", &n)
	}
	got := []bool{crosses("Neighbour", true), crosses("Me", true), crosses("Neighbour", true), crosses("Friend", false)}
	busy = true
	if got = append(got, crosses("Me", true), crosses("Passer-by", true)); questions != 2 || !slices.Equal(got, []bool{false, true, false, true, true, false}) {
		t.Error(questions, got)
	}
}

func TestEndpointsReadBackAsTyped(t *testing.T) {
	for _, text := range []string{"air", "air:a,b+c", "ldn-mitm:eth0", "ryuldn:0.0.0.0", "lanplay://me@host:1", "lan-mode:eth0", "lan-mode+lanplay://host", "sunrise:-"} {
		if e, err := parseEndpoint(text); err != nil || e.String() != text {
			t.Errorf("%s: %s, %v", text, e, err)
		}
	}
}

func TestWhatIsLearnedIsThereNextTime(t *testing.T) {
	onMachine(t, func(m *machine) {
		game, a := new(gameFlags), &app{display: &display{stdout: new(bytes.Buffer), stderr: new(bytes.Buffer)}}
		if err := game.load(); err != nil {
			t.Fatal(err)
		}
		a.newLearner(game).learn(ryuldn.Game{ID: 0x1234, Passphrase: []byte("new")})
		m.start("host", "--title", "game-0000000000001234").ends(0, "hosting as")
		late := []ldn.Member{{MAC: dot11.RandomMAC(), Name: "Player", Platform: ldn.Switch2}}
		if a.saveLatePlayers(late); !slices.Equal(a.loadLatePlayers(), late) {
			t.Error(a.loadLatePlayers())
		}
	})
}

// TestDecodeMitmVectors puts each exchange on a wire, and finds every table in it.
func TestDecodeMitmVectors(t *testing.T) {
	type exchange struct {
		Name     string
		Messages []struct {
			Transport string
			Wire      testvec.Hex
			Network   *struct {
				AppData testvec.Hex `json:"advertise_data"`
			} `json:"network_info"`
		}
	}
	file := testvec.Load[struct{ Exchanges []exchange }](t, testvec.Path(t, "bridging/ldn-mitm.json"))
	testvec.Each(t, file.Exchanges, func(v exchange) string { return v.Name }, func(t *testing.T, v exchange) {
		var (
			capture  bytes.Buffer
			want     []string
			sequence uint32
		)
		writer, err := pcap.NewWriter(&capture, layers.LinkTypeRaw)
		for _, m := range v.Messages {
			if m.Network == nil || err != nil {
				continue
			}
			at, buffer := netip.MustParseAddrPort("10.13.0.1:11452"), gopacket.NewSerializeBuffer()
			data, _ := ldn.Datagram{Source: at, Destination: at, Payload: m.Wire}.Packet(0)
			if m.Transport == "tcp" {
				err = gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true},
					&layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: at.Addr().AsSlice(), DstIP: at.Addr().AsSlice()},
					&layers.TCP{SrcPort: mitm.Port, Seq: sequence}, gopacket.Payload(m.Wire))
				data, sequence = buffer.Bytes(), sequence+uint32(len(m.Wire))
			}
			want = append(want, string(appendValue(nil, hexBytes(m.Network.AppData))))
			err = errors.Join(err, writer.Write(pcap.Packet{Time: time.Now(), Link: layers.LinkTypeRaw, Data: data}, ""))
		}
		if err := errors.Join(err, writer.Flush()); err != nil {
			t.Fatal(err)
		}
		onMachine(t, func(m *machine) {
			m.stdin = &capture
			networks := m.start("decode", "--json", "-").ends(0).objects("network")
			if !slices.EqualFunc(networks, want, func(o object, data string) bool { return string(o["application_data"]) == data }) {
				m.Errorf("%s", networks)
			}
		})
	})
}
