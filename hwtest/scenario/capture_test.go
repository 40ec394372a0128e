//go:build guest

package scenario

import (
	"bytes"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
	"airbridge/radio/pcap"
)

// neighbours starts an ordinary Wi-Fi network on channel 6, run by the kernel, with pings going over it.
func neighbours(t testing.TB) {
	const join = `iw dev $0 set type ibss; ip link set $0 up; iw dev $0 ibss join home 2437 fixed-freq 02:77:00:00:00:01; ip address add $1 dev $0`
	const leave = `ip address flush dev $0; ip link set $0 down; iw dev $0 set type managed`
	twoCards.run(t, "sh", "-ec", join, "wlan3", "192.168.77.1/24")
	check(t, exec.Command("sh", "-ec", join, "wlan5", "192.168.77.2/24").Run())
	t.Cleanup(func() {
		twoCards.run(t, "sh", "-ec", leave, "wlan3")
		check(t, exec.Command("sh", "-ec", leave, "wlan5").Run())
	})
	twoCards.run(t, "ping", "-c", "1", "-w", "30", "192.168.77.2")
	twoCards.start(t, "sh", "-c", "exec ping -q -i 0.05 -w 120 192.168.77.2 >/dev/null")
}

// sayPia broadcasts a Pia message from a player of FireRed.
func sayPia(t *testing.T, from *process, session ldn.SessionID, text []byte) {
	title, _ := titles.Builtin().ByKey(protocol3)
	s, err := packet.DeriveLDNSession(packet.V16, packet.Key(title.GameKey), session, nil)
	check(t, err)
	p := packet.Packet{Header: packet.Header{Format: packet.V16, Encrypted: true, Flags: packet.FlagCompressed}, Messages: []packet.Message{{Protocol: 5, Payload: text}}}
	b, err := new(packet.Codec).Seal(nil, &p, s, packet.Sender{Addr: from.seat.IP})
	check(t, err)
	from.send(b)
}

func (p *process) send(payload []byte) {
	p.machine.enter(p.t, func() error {
		conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(p.broadcast(), gamePort)))
		if err == nil {
			defer conn.Close()
			_, err = conn.Write(payload)
		}
		return err
	})
}

// bssids returns the networks that have frames in a capture, other than broadcast ones.
func bssids(t *testing.T, path string) (list []ldn.MAC) {
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	reader, err := pcap.NewReader(file)
	check(t, err)
	for {
		p, err := reader.Next()
		if err != nil {
			return list
		}
		c, err := p.Unwrap()
		if check(t, err); c.Frame.BSSID().IsStation() && !slices.Contains(list, c.Frame.BSSID()) {
			list = append(list, c.Frame.BSSID())
		}
	}
}

func decode(t *testing.T, args ...string) *process {
	p := third.airbridge(t, append([]string{"decode"}, args...)...)
	p.wait()
	return p
}

// TestCapture records two consoles beside another network, follows them to another channel, and is killed.
func TestCapture(t *testing.T) {
	const path = "/run/capture.pcapng"
	neighbours(t)
	capture := third.start(t, "airbridge", "capture", "--json", "--write", path)
	var hosts []ldn.MAC
	var payloads, messages [][]byte
	for _, channel := range []string{"6", "11"} {
		host := first.console(t, "-host", "-title", protocol3, "-channel", channel).seated()
		session := capture.await("unopened_network", func(e event) bool { return e.HostMAC == host.seat.MAC }).SessionID
		guest := second.console(t, "-title", protocol3, "-channel", channel).seated()
		fragmented, text := randomBytes(4000), randomBytes(16)
		guest.send(fragmented)
		sayPia(t, guest, ldn.SessionID(session), text)
		hosts, messages = append(hosts, host.seat.MAC), append(messages, text)
		payloads = append(slices.Concat(payloads, exchange(t, host, guest)), fragmented)
		guest.stop()
		host.stop()
	}
	capture.signal(os.Kill)
	if got := bssids(t, path); !slices.Equal(got, hosts) {
		t.Errorf("it has frames of %v, want %v", got, hosts)
	}

	decoded := decode(t, path, "--write", "export.pcapng")
	decoded.endsWell()
	shows := []string{"asks for a seat", "unreliable (0x05) port 0", "ARP from"}
	for _, want := range payloads {
		decoded.await("udp", func(e event) bool { return bytes.Equal(e.Payload, want) })
		shows = append(shows, hex.EncodeToString(want))
	}
	for _, want := range messages {
		decoded.await("udp", func(e event) bool { return len(e.Pia.Messages) == 1 && bytes.Equal(e.Pia.Messages[0].Payload, want) })
		shows = append(shows, hex.EncodeToString(want))
	}
	datagrams := slices.DeleteFunc(slices.Clone(decoded.events), func(e event) bool { return e.Type != "udp" })
	if summary := decoded.await("summary"); len(summary.Undecoded) > 0 || len(datagrams) != len(payloads)+len(messages) {
		t.Errorf("%d datagrams, and undecoded: %s", len(datagrams), summary.Undecoded)
	}
	check(t, os.WriteFile("export.shows", []byte(strings.Join(shows, "\n")), 0o644))
}

// TestCaptureWhilePlaying records from both ends of a game, one of them onto a disk that fills up.
func TestCaptureWhilePlaying(t *testing.T) {
	for _, strategy := range strategies {
		t.Run(strategy, func(t *testing.T) {
			inSelection(t, false)
			small, path := t.TempDir(), t.TempDir()+"/guest.pcapng"
			check(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", small).Run())
			t.Cleanup(func() { check(t, exec.Command("umount", small).Run()) })
			host := first.airbridge(t, "host", "--title", protocol1, "--strategy", strategy, "--tun", "ldn0", "--write", small+"/host.pcapng").seated()
			guest := second.airbridge(t, "join", "--strategy", strategy, "--tun", "ldn0", "--write", path).seated()
			payloads := exchange(t, host, guest)
			guest.stop()
			decoded := decode(t, path)
			for _, want := range payloads {
				decoded.await("udp", func(e event) bool { return bytes.Equal(e.Payload, want) })
			}
			host.signal(os.Interrupt)
			host.fails("the recording has ended", "no space left")
			partial := decode(t, small+"/host.pcapng")
			partial.await("network")
			partial.endsWell()
		})
	}
}
