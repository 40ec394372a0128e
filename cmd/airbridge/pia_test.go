package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

// scripted starts a command with some lines on its standard input.
func (m *machine) scripted(args string, lines ...string) *result {
	m.stdin = strings.NewReader(strings.Join(lines, "\n"))
	return m.start(strings.Fields(args)...)
}

func TestDemoEndsInPia(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("demo").ends(0, `in the Pia session as "Guest", station 1`, `from station 1, reliable, port 0: "Shall we trade?"`, `from station 0, reliable, port 0: "Gladly."`)
	})
}

func TestScriptsPlayEveryProfile(t *testing.T) {
	for _, title := range slices.DeleteFunc(titles.Builtin(), func(t titles.Title) bool { return t.Pia == nil }) {
		onMachine(t, func(m *machine) {
			host := m.scripted("host --pia --json --name Red --title "+title.Key, `{"type":"wait","stations":2}`, `{"type":"send","to":1,"port":2,"payload":"CAFE"}`)
			guest := m.scripted("join --pia --json --name Leaf",
				`{"type":"send","protocol":"unreliable","payload":"01"}`, `{"type":"send","payload":"`+strings.Repeat("ab", 5000)+`","compress":true}`, `{"type":"flush"}`, `{"type":"stations"}`)
			host.ends(0, `{"type":"pia_seated","station":0,"host":true,"name":"Red"`, `{"type":"station_joined","station":1,"host":false,"name":"Leaf"`,
				`"name":"unreliable","port":0,"payload":"01"}`, strings.Repeat("ab", 5000), `{"type":"input_ended","line":2}`, `"undelivered":false`, "left the network")
			<-guest.done
			guest.ends(0, `"name":"reliable","port":2,"payload":"cafe"}`, `{"type":"flushed","line":3}`, `{"type":"stations","line":4,"stations":[{"station":1`, "the host ended its Pia session")
			if len(guest.objects("error"))+len(guest.objects("udp"))+len(guest.objects("handed_over")) > 0 {
				t.Error(&guest.stdout)
			}
		})
	}
}

func TestEachWrongLineGetsAnErrorAndTheRestGoesOn(t *testing.T) {
	wrong := []string{
		`hello`, `{"type":"dance"}`, `{"type":"send"}`, `{"type":"send","payload":"0"}`, `{"type":"send","payload":"00","too":1}`, `{"type":"send","payload":"00","to":5}`,
		`{"type":"send","payload":"00","protocol":"mesh"}`, `{"type":"send","payload":"00","port":256}`, `{"type":"flush"} {"type":"leave"}`, `{"type":"kick","station":0}`,
		`{"type":"send","payload":"00","protocol":129}`, `{"type":"expect","from":0}`, `{"type":"wait"}`, `{"type":"send","payload":"00","station":0}`,
		`{"type":"` + strings.Repeat("x", maxLine) + `"}`, "\x1b[2J", `null`,
	}
	onMachine(t, func(m *machine) {
		host := m.scripted("host --pia --json --title sv")
		guest := m.scripted("join --pia --json", append(wrong, "", `{"type":"send","protocol":124,"payload":"600d"}`, `{"type":"leave"}`, `never read`)...)
		<-guest.done
		answers := guest.ends(0, "left the network", "has not asked for this block").objects("error")
		for i, answer := range answers {
			if string(answer["line"]) != fmt.Sprint(i+1) {
				t.Errorf("%s", answer)
			}
		}
		if len(answers) != len(wrong) || len(host.ends(0, `"payload":"600d"`, `"type":"station_left"`).objects("message")) != 1 {
			t.Errorf("%d errors", len(answers))
		}
	})
}

func TestStreamsKicksAndWindowsText(t *testing.T) {
	onMachine(t, func(m *machine) {
		in, feed := io.Pipe()
		defer feed.Close()
		m.stdin = in
		host := m.start("host", "--pia", "--json", "--title", "sv")
		script, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"type":"expect","from":0,"transfer":4,"capacity":100}` + "\r\n")
		guest := m.scripted("join --pia --json", script)
		fmt.Fprintln(feed, `{"type":"send","protocol":"stream-broadcast-reliable","transfer":4,"payload":"b10c"}`+"\n"+`{"type":"game_data","payload":"da7a"}`)
		time.Sleep(time.Second)
		fmt.Fprintln(feed, `{"type":"kick","station":1}`)
		<-guest.done
		guest.ends(exitFailure, `"port":0,"transfer":4,"payload":"b10c"}`, `da7a"`, "the host removed us")
		host.ends(0, `{"type":"stream_posted","from":1,"protocol":129,"name":"stream-broadcast-reliable","port":0,"transfer":4,"capacity":100}`)
	})
}

func TestPiaRefusals(t *testing.T) {
	onMachine(t, func(m *machine) {
		host := m.start("host", "--title", "mk8d")
		for _, args := range []string{"join --pia", "join --pia --title mk8d", "host --pia --title mk8d", "host --pia --id 0123456789abcdef"} {
			m.scripted(args).ends(exitFailure, "titles: ", "no Pia profile", "capture, decode and bridging need none")
		}
		host.ends(0).lacks("joined")
		for args, says := range map[string]string{
			"host --pia": "--title", "host --title za --link-code 1": "needs --pia", "join --pia --tun x": "--tun", "join --game-key 00": "32 hexadecimal",
			"host --pia --title lgpe --link-code abc": "scene", "host --pia --title za --app-data 00": "no Pia header", "host --pia --title za --attributes 1": "lan-mode",
			"host --pia --title za --game-data " + strings.Repeat("00", 293): "room for 292", "host --via lan-mode --title swsh --link-code 1": "no --link-code",
		} {
			m.scripted(args).ends(exitUsage, says)
		}
		host = m.start("host", "--title", "za")
		m.scripted("join --pia").ends(exitFailure, "Pia: the network's application data has no Pia header")
		host.stop()
		m.start("host", "--pia", "--title", "za", "--name", "\x1b[2J")
		m.scripted("join --pia --game-key "+strings.Repeat("0", 32)).ends(exitFailure, "Pia: the game key does not open")
		m.scripted("join --pia").ends(0, `joined the Pia session: "\x1b[2J", station 0`)
	})
}

func TestAUsersProfile(t *testing.T) {
	onMachine(t, func(m *machine) {
		mine := " --titles " + m.write("titles.toml", "[mk8d.pia]\nfamily = 4\n")
		m.scripted("host --pia --title mk8d" + mine)
		m.scripted("join --pia"+mine).ends(0, "in the Pia session")
		m.scripted("titles --json mk8d"+mine).ends(0, `"pia":"yes"`)
		m.scripted("titles --json mk8d").ends(0, `"pia":"no profile"`)
	})
}

func TestHostCopiesFromACaptureAndDecodeExplainsIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		recording := filepath.Join(m.home, "game.pcapng")
		host := m.scripted("host --pia --title swsh --scene 60006 --game-data 0102030405 --name ゲ\u202e --write " + recording)
		m.scripted("join --pia --json", `{"type":"send","payload":"`+strings.Repeat("61", 3000)+`"}`).ends(0)
		host.ends(0)
		m.start("decode", recording).ends(0, "update session: type=17", "join response: type=2 station_count=2", "completes a message of 3000 bytes", "leave request: ")
		m.start("decode", recording, "--json", "--protocol", "reliable,station").ends(0, `"completes":["`+strings.Repeat("61", 3000)+`"]`, `"account":"ゲ\u202e"`).objects("udp")

		copied := m.scripted("host --pia --json --title swsh --link-code 1234 --game-data-from "+recording).ends(0, `"scene_id":60006`)
		var data testvec.Hex
		err := json.Unmarshal(copied.objects("network")[0]["application_data"], &data)
		if h, game, _ := packet.ParseAppHeader5(data); err != nil || h.PasswordCRC != packet.PasswordCRC("1234") || string(game) != "\x01\x02\x03\x04\x05" {
			t.Errorf("%x", []byte(data))
		}
		m.scripted("host --pia --title za --game-data-from "+recording).ends(exitFailure, "no room of the title")
		m.scripted("host --pia --title za --game-data-from "+m.write("text", "hello")).ends(exitFailure, "not a capture file")
	})
}

func TestJoinTakesOverFromASearchingConsole(t *testing.T) {
	for _, flag := range []string{"", " --stay-guest"} {
		onMachine(t, func(m *machine) {
			set, _ := keys.Parse(strings.NewReader(keyFile("master_key_00")))
			title, _ := titles.Builtin().ByKey("pla")
			n := title.NewNetwork(ldn.Member{})
			n.Air.Channel, _ = 11, pia.Advertise(&n, title, pia.Room{LinkCode: "12345678"})
			console, err := air.New(air.Config{Keys: set}, m.air.NewCard()).Host(m.Context(), n, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer time.Sleep(time.Second) // The console is still there when a guest gives up.
			go func() {
				defer console.Close()
				for n = range console.Changes(m.Context()) {
					if len(n.Members) > 1 {
						break
					}
				}
				keys, _ := packet.DeriveLDNSession(packet.V11, packet.Key(title.GameKey), n.ID.Session, nil)
				call := packet.Message{Protocol: 0x2c, Payload: pia.Dialect(title.Pia).Append(nil, &message.NetMigration{})}
				p := packet.Packet{Header: packet.Header{Format: packet.V11, Encrypted: true}, Messages: []packet.Message{call}}
				d := ldn.Datagram{Source: ldnAddress(n.Host()), Destination: ldnAddress(n.Members[1])}
				d.Payload, _ = new(packet.Codec).Seal(nil, &p, keys, packet.Sender{Addr: n.Host().Addr})
				ip, _ := d.Packet(1)
				time.Sleep(time.Second)
				_ = console.WritePacket(ip)
				time.Sleep(time.Second)
			}()
			guest := m.scripted("join --pia --json"+flag, `{"type":"wait","stations":2}`, `{"type":"send","payload":"beef"}`)
			if flag != "" {
				guest.ends(exitFailure, "handed its session over")
				return
			}
			m.scripted("join --pia --json").ends(0, `"host_channel":11`, `3132333435363738`, `"payload":"beef"`)
			if len(guest.ends(0, `{"type":"handed_over"`, `"pia_seated","station":0`).objects("summary")) != 1 {
				t.Error(&guest.stdout)
			}
		})
	}
}

func ldnAddress(m ldn.Member) netip.AddrPort { return netip.AddrPortFrom(m.Addr, pia.LDNPort) }

func TestLANMode(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.scripted("scan --via lan-mode:no-such-interface").ends(exitFailure, "LAN mode: ", "no interface no-such-interface", "lan-mode:INTERFACE")
		wire, system := new(lantest.Wire), openSubnet
		openSubnet = func(name string) (lan.Subnet, error) { return wire.Subnet("10.13." + name + "/16"), nil }
		defer func() { openSubnet = system }()
		m.scripted("scan --via lan-mode:9.9").ends(exitFailure, "scan: no such session answered in 4s", "netmask")
		m.scripted("join --via lan-mode:9.9 --title sv").ends(exitFailure, "not published")
		m.scripted("host --via lan-mode:9.9 --title za").ends(exitFailure, "no LAN mode")
		m.scripted("host --via lan-mode:9.9 --title swsh --max-members 9").ends(exitUsage, "up to 8")

		trade := m.scripted("host --via lan-mode:1.1 --title swsh --name Hop --json")
		m.scripted("host --via lan-mode:2.2 --title swsh --name Leon --scene 60006 --max-members 4 --game-data 0102 --attributes 0,0,7")
		if got, want := m.scripted("scan --via lan-mode:9.9").ends(0).stdout.String(), ""+
			"SESSION   TITLE                   HOST  PLAYERS  ADDRESS          STATE\n"+
			"0101c000  Pokemon Sword / Shield  Hop   1/2      10.13.1.1:49152  open\n"+
			"0202c000  Pokemon Sword / Shield  Leon  1/4      10.13.2.2:49152  open\n"; got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
		m.scripted("scan --json --via lan-mode:9.9").ends(0, `"game_mode":60006`, `"application_data":"0102"`, `"attributes":[0,0,7,0,0,0]`)
		m.scripted("join --via lan-mode:9.9").ends(exitFailure, "more than one")
		guest := m.scripted("join --json --via lan-mode:3.3 hop", `{"type":"send","protocol":"reliable-broadcast","port":1,"payload":"b10c"}`)
		m.scripted("join --via lan-mode:4.4 10.13.1.1").ends(exitFailure, "full")
		m.scripted("join --via lan-mode:4.4").ends(0, `joined the Pia session: "Leon"`)
		trade.ends(0, `"protocol":132,"name":"reliable-broadcast","port":1,"payload":"b10c"`)
		<-guest.done
		guest.ends(0, "the host ended its Pia session")
	})
}

func FuzzParseOrder(f *testing.F) {
	f.Add(`{"type":"send","to":1,"protocol":124,"payload":"00"}`)
	f.Fuzz(func(t *testing.T, line string) {
		o, err := parseOrder([]byte(line))
		if err == nil && (o.Type == "send" && o.Payload == nil || o.Type == "kick" && o.Station == nil || o.Type == "expect" && o.From == nil) {
			t.Errorf("%+v lacks what it needs", o)
		}
	})
}
