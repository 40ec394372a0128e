package main

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

func TestJoinNeedsNoArgument(t *testing.T) {
	onMachine(t, func(m *machine) {
		host := m.start("host", "--title", "frlg", "--name", "Red", "--address", "169.254.5.1")
		m.start("host", "--id", "0123456789abcdef", "--passphrase", "nobody knows it")
		guest := m.start("join", "--name", "Leaf")
		m.start("join", "--json", "--mac", "02:00:00:00:00:03").ends(0, `{"type":"seated","index":2,"ip":"169.254.5.3","mac":"02:00:00:00:00:03"`, "left the network")
		host.ends(0, `hosting as "Red"`, `joined: "Leaf" in slot 1`, `left: "airbridge" in slot 2`, "prod.keys")
		<-guest.done
		guest.ends(0, "joining", "FireRed", `seated as "Leaf" in slot 1 at 169.254.5.2`, `present: "Red"`, `joined: "airbridge"`, "the host closed the network")
	})
}

func TestJoinNeverGuesses(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("host", "--title", "mk8d", "--name", "Mario", "--channel", "1", "--session-id", strings.Repeat("ab", 16))
		m.start("host", "--title", "swsh", "--name", "Hop", "--channel", "48", "--mac", "02:00:00:00:00:01")
		m.start("join").ends(exitFailure, "more than one", "abababab", `"Hop"`)
		for args, host := range map[string]string{"ABAB": "Mario", "abababab": "Mario", "hop": "Hop", "02-00-00-00-00-01": "Hop", "mk8d": "Mario", "--title=swsh": "Hop"} {
			m.start("join", args).ends(0, `present: "`+host)
		}
		m.start("join", "Luigi").ends(exitFailure, "no such network", "2 in range")
		m.start("join", "--title", "sv").ends(exitFailure, "no such network")
		m.start("scan", "--title", "sv").ends(exitFailure, "no such network", "2 in range")
	})
}

func TestJoinWaitsForARoomThatWillDo(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("host", "--id", "0123456789abcdef", "--passphrase", "nobody knows it")
		m.start("host", "--title", "mk8d", "--max-members", "1")
		guest := m.start("join", "--timeout", "1m")
		m.start("host", "--title", "mk8d", "--name", "Late")
		guest.ends(0, `present: "Late"`)
	})
}

// slowDevice takes its time to tune, as USB cards do.
type slowDevice struct {
	radio.Device
	radio.Monitor
}

func (d slowDevice) Listen(tuning radio.Tuning) (_ radio.Monitor, err error) {
	d.Monitor, err = d.Device.Listen(tuning)
	return d, err
}

func (d slowDevice) Tune(channel dot11.Channel) error {
	time.Sleep(time.Second)
	return d.Monitor.Tune(channel)
}

func (d slowDevice) Close() error { return d.Monitor.Close() }

func TestASlowCardStillHearsBothRooms(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("host", "--title", "mk8d", "--channel", "1")
		m.start("host", "--title", "mk8d", "--channel", "11")
		set, _ := keys.Parse(strings.NewReader(keyFile("master_key_00")))
		medium := air.New(air.Config{Keys: set}, radio.NewCard(slowDevice{Device: m.air.NewDevice(sim.Quirks{})}, radio.Options{}))
		if _, err := (chooser{game: &gameFlags{table: titles.Builtin()}}).choose(m.Context(), medium, time.Minute); !errors.Is(err, errAmbiguous) {
			t.Error(err)
		}
	})
}

func TestJoinFailuresNameTheirStage(t *testing.T) {
	for _, c := range []struct{ host, join, says string }{
		{"--title mk8d --passphrase other", "", "authentication: associated, but the host gave no answer"},
		{"--title mk8d --allow 02:00:00:00:00:01", "", "admission: the host refused us"},
		{"--title mk8d --deny 02:00:00:00:00:01", "--mac 02:00:00:00:00:01", "admission: the host refused us"},
		{"--title mk8d --max-members 1", "", "admission: the network is full"},
		{"--title splatoon2 --passphrase x", "", "(Splatoon 2): the title's passphrase is not known"},
		{"--title frlg", "--keys old.keys", "keys: network"},
		{"--title mk8d --channel 6", "--channel 1", "scan: nothing heard in 15s"},
	} {
		onMachine(t, func(m *machine) {
			m.start(strings.Fields("host " + c.host)...)
			old := m.write("old.keys", keyFile("master_key_00"))
			m.start(strings.Fields("join "+strings.Replace(c.join, "old.keys", old, 1))...).ends(exitFailure, c.says)
		})
	}
}

func TestWhatTheUserGivesWins(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("host", "--title", "mk8d", "--passphrase", "", "--protocol", "3", "--scene", "9", "--app-version", "2", "--app-data", "CAFE",
			"--address", "10.13.7.1", "--seat", "02:00:00:00:00:02,1,10.13.7.20")
		m.start("join", "--passphrase-hex", "").ends(0, "slot 2 at 10.13.7.3")
		m.start("join", "--passphrase", "", "--mac", "02:00:00:00:00:02", "--json").ends(0,
			`"index":1,"ip":"10.13.7.20"`, `"scene_id":9`, `"format":3`, `"app_version":2`, `"application_data":"cafe"`)
	})
}

func TestNamesFromTheAirStayText(t *testing.T) {
	const name = "\x1b[2J\u009b\u202e\x7f\n\xffゲ"
	onMachine(t, func(m *machine) {
		host := m.start("host", "--title", "mk8d", "--name", name)
		for _, args := range []string{"scan", "scan --watch", "scan --json", "join", "join --json"} {
			m.start(strings.Fields(args)...).ends(0, "[2J", "ゲ")
		}
		host.ends(0)
	})
}

func TestJSONShowsDatagramsAndAKickFails(t *testing.T) {
	onMachine(t, func(m *machine) {
		set, err := keys.Parse(strings.NewReader(keyFile("master_key_00")))
		if err != nil {
			t.Fatal(err)
		}
		network := ldn.NewNetwork(1, []byte("x"), ldn.Member{Addr: netip.MustParseAddr("169.254.1.1")})
		host, err := air.New(air.Config{Keys: set}, m.air.NewCard()).Host(m.Context(), network, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer host.Close()
		guest := m.start("join", "--json", "--passphrase", "x")
		packet, _ := ldn.Datagram{Source: netip.MustParseAddrPort("169.254.1.1:1"), Destination: netip.MustParseAddrPort("169.254.1.255:2"), Payload: []byte("hi")}.Packet(0)
		if host.WritePacket(packet) != nil || host.Kick(host.Network().Members[1].MAC) != nil {
			t.Fatal("the guest is not there")
		}
		<-guest.done
		guest.ends(exitFailure, `{"type":"udp","src":"169.254.1.1:1","dst":"169.254.1.255:2","payload":"6869"}`,
			`{"type":"summary","packets_received":1,"packets_sent":0,"ended":"the host removed us"}`, "session: the host removed us")
	})
}
