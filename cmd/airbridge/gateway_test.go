package main

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"testing"

	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
)

func (m *machine) plugWire() {
	wire, system := new(lantest.Wire), openSubnet
	openSubnet = func(name string) (lan.Subnet, error) { return wire.Subnet("10.13." + name + "/16"), nil }
	m.Cleanup(func() { openSubnet = system })
}

func TestTheGatewayRefusesFirst(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.noCard = net.ErrClosed
		for game, says := range map[string]string{
			"--title mk8d": "no Pia profile", "--title bdsp": "no LAN mode", "--title sv": "family 4", "--id 0100000000001234": "0100000000001234",
		} {
			for _, end := range []string{"lan-mode", "lan-mode+lanplay://127.0.0.1:9"} {
				m.start(strings.Fields("bridge air "+end+" "+game)...).ends(exitFailure, says, "cannot cross to LAN mode", "airbridge bridge air ryuldn")
			}
		}
		m.start("bridge", "air", "lan-mode+lanplay:host").ends(exitUsage, "lan-mode+lanplay://HOST")
		two := m.write("two.toml", "[other]\ngame_key = '00000000000000000000000000000000'\npia = {family = 4, lan_version = 7}")
		m.start("bridge", "air", "lan-mode", "--titles", two).ends(exitUsage, "--title")
	})
}

func TestScriptsPlayAcrossTheGateway(t *testing.T) {
	const wireless, wired = "--pia --channel 6", "--via lan-mode:2.2"
	for hostVia, guestVia := range map[string]string{wireless: wired, wired: wireless} {
		onMachine(t, func(m *machine) {
			m.plugWire()
			bridge := m.scripted("bridge air lan-mode:1.1 --channel 6")
			host := m.scripted("host --json --title swsh --name Hop " + hostVia)
			m.scripted("join --json --name Leon "+guestVia, `{"type":"send","protocol":"reliable-broadcast","port":1,"payload":"b10c"}`, `{"type":"leave"}`).ends(0, `"name":"Hop"`)
			host.ends(0, `"name":"Leon"`, `"port":1,"payload":"b10c"`, "station_left")
			bridge.ends(0, "untried on consoles")
		})
	}
}

func TestARoomWithALinkCodeStaysOffTheLAN(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.plugWire()
		bridge := m.scripted("bridge air lan-mode:1.1 --channel 6")
		m.scripted("host --pia --title swsh --link-code 1234 --channel 6")
		m.scripted("scan --via lan-mode:2.2").ends(exitFailure, "no such session")
		bridge.ends(0, "search without a link code")
	})
}

// TestLANModeOnARelay runs in real time, through a relay that passes each packet to everyone else.
func TestLANModeOnARelay(t *testing.T) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go func() {
		const ping = 2
		clients := map[string]net.Addr{}
		for buffer := make([]byte, 2048); ; {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			clients[from.String()] = from
			for name, to := range clients {
				if (name == from.String()) == (buffer[0] == ping) {
					_, _ = conn.WriteTo(buffer[:n], to)
				}
			}
		}
	}()
	titles := (&machine{T: t, home: t.TempDir()}).write("titles.toml", "")
	command := func(ctx context.Context, args, script string) (status int, output string) {
		var stdout, stderr bytes.Buffer
		status = run(ctx, append(strings.Fields(args), "--json", "--titles", titles, "--via", "lan-mode+lanplay://"+conn.LocalAddr().String()),
			&app{display: &display{stdout: &stdout, stderr: &stderr}, stdin: strings.NewReader(script)})
		return status, stdout.String() + stderr.String()
	}
	hosting, stop := context.WithCancel(t.Context())
	var host sync.WaitGroup
	host.Go(func() {
		if status, output := command(hosting, "host --title swsh", ""); status != 0 || !strings.Contains(output, `"payload":"0102"`) {
			t.Errorf("host: status %d:\n%s", status, output)
		}
	})
	if status, output := command(t.Context(), "join --timeout 1m", `{"type":"send","payload":"0102"}`+"\n"+`{"type":"leave"}`); status != 0 || !strings.Contains(output, "LAN mode: 10.13.") {
		t.Errorf("join: status %d:\n%s", status, output)
	}
	stop()
	host.Wait()
}
