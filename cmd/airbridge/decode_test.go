package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff/snifftest"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
	"airbridge/radio/testvec"
)

type piaMessage struct {
	Protocol uint16
	Port     uint32
	Payload  testvec.Hex
}

type datagram struct {
	Payload testvec.Hex
	Pia     *struct{ Messages []piaMessage }
}

func (r *result) datagrams() (list []datagram) {
	for _, o := range r.objects("udp") {
		text, _ := json.Marshal(o)
		var d datagram
		if err := json.Unmarshal(text, &d); err != nil {
			r.Fatal(err)
		}
		list = append(list, d)
	}
	return list
}

func (r *result) payloads() (list []string) {
	for _, d := range r.datagrams() {
		list = append(list, string(d.Payload))
	}
	return list
}

// TestPiaCaptureVectors finds each capture's one datagram among the packet vectors, which give its messages.
func TestPiaCaptureVectors(t *testing.T) {
	type vector struct {
		Datagram testvec.Hex
		Expect   struct{ Messages []piaMessage }
	}
	vectors := testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/packets.json"))
	captures := slices.DeleteFunc(slices.Concat(testvec.Glob(t, "../captures/*.pcap"), testvec.Glob(t, "../captures/forms/*")), func(path string) bool {
		_, err := os.Stat(strings.TrimSuffix(path, ".pcap") + ".payloads")
		return err == nil
	})
	testvec.Each(t, captures, filepath.Base, func(t *testing.T, path string) {
		for _, keyFile := range append(testvec.Glob(t, "../captures/keys/*"), testvec.Path(t, "ldn/test.keys")) {
			onMachine(t, func(m *machine) {
				r := m.start("decode", "--json", "--keys", keyFile, path).ends(0, `"undecoded":[]`)
				got := r.datagrams()
				if len(got) != 1 || got[0].Pia == nil || len(r.objects("network")) != 1 || strings.Contains(path, "cut-off") != strings.Contains(r.stderr.String(), "warning") {
					t.Fatalf("%s%s", &r.stdout, &r.stderr)
				}
				want := vectors[slices.IndexFunc(vectors, func(v vector) bool { return bytes.Equal(v.Datagram, got[0].Payload) })]
				if diff := cmp.Diff(want.Expect.Messages, got[0].Pia.Messages); diff != "" {
					t.Error(diff)
				}
			})
		}
	})
}

func TestKernelCaptureVectors(t *testing.T) {
	var want []string
	for line := range strings.FieldsSeq(string(testvec.Read(t, testvec.Path(t, "../captures/kernel-join.payloads")))) {
		want = append(want, string(testvec.Bytes(line)))
	}
	args := []string{"decode", testvec.Path(t, "../captures/kernel-join.pcap"), "--keys", testvec.Path(t, "ldn/test.keys")}
	onMachine(t, func(m *machine) {
		m.start(args...).ends(0, `joined: "Guest"`, "not decoded, at CCMP", "fix: give --passphrase")
		args = append(args, "--passphrase", "airbridge-test-passphrase-0001")
		m.start(args...).ends(0, `"lobby-open"`, `"lobby-playing"`, `asks for a seat as "Guest"`, "(reason 3)")
		if r := m.start(append(args, "--json")...).ends(0); !slices.Equal(r.payloads(), want) || r.objects("title_entry") != nil {
			t.Errorf("%d payloads, want %d", len(r.payloads()), len(want))
		}
	})
}

// game is a made-up network whose members speak Pia.
type game struct {
	*snifftest.Network
	session *packet.Session
}

func newGame(t *testing.T, title titles.Title, hostName string) game {
	set, err := keys.Parse(strings.NewReader(keyFile("master_key_00", "master_key_12")))
	n := snifftest.NewNetwork(title.NewNetwork(ldn.Member{Name: hostName}), set)
	session, failed := packet.DeriveLDNSession(packet.V11, packet.Key(title.GameKey), n.ID.Session, nil)
	if err := errors.Join(err, failed); err != nil {
		t.Fatal(err)
	}
	return game{n, session}
}

// say sends a text over the unreliable protocol, with a round-trip message.
func (g game) say(slot int, text string) dot11.Frame {
	p := packet.Packet{Header: packet.Header{Format: packet.V11, Encrypted: true}, Messages: []packet.Message{
		packet.Deflate(packet.V11, packet.Message{Protocol: 0x68, Payload: []byte(text)}), {Protocol: 0x58, Payload: []byte("rtt")},
	}}
	b, _ := new(packet.Codec).Seal(nil, &p, g.session, packet.Sender{Addr: g.Members[slot].Addr})
	return g.Say(slot, b)
}

func (m *machine) capture(frames ...dot11.Frame) string {
	return m.write("in.pcapng", string(snifftest.File(snifftest.Packets(frames...)...)))
}

func (r *result) lacks(words ...string) {
	r.Helper()
	for _, word := range words {
		if strings.Contains(r.stdout.String(), word) {
			r.Errorf("%q: %q is in:\n%s", r.args, word, &r.stdout)
		}
	}
}

func twoGames(m *machine) string {
	scarlet, _ := titles.Builtin().ByKey("sv")
	arceus, _ := titles.Builtin().ByKey("pla")
	a, b := newGame(m.T, scarlet, "Nemona\x1b[2J"), newGame(m.T, arceus, "Rei")
	return m.capture(a.Advertisement(), b.Advertisement(), a.say(0, "from a host"), a.say(1, "from a guest"), b.say(0, "elsewhere"), b.Say(1, []byte("not Pia")))
}

func TestDecodeFilters(t *testing.T) {
	onMachine(t, func(m *machine) {
		path := twoGames(m)
		m.start("decode", path).ends(0, `unreliable (0x68) port 0: "from a host"`, "rtt (0x58)", "elsewhere", "not Pia", "networks: 2, datagrams: 4, opened as Pia: 3")
		m.start("decode", path, "--network", "rei").ends(0, "elsewhere").lacks("from a", "Nemona")
		m.start("decode", path, "--network", "sv", "--member", "guest").ends(0, "from a guest").lacks("from a host", "not Pia")
		m.start("decode", path, "--protocol", "Unreliable,0x99").ends(0, "from a guest", "datagrams: 3").lacks("rtt", "not Pia")
		m.start("decode", path, "--protocol", "nonsense").ends(exitUsage)
		m.start("decode", path, "--show-keys", "--json").ends(0, `"data_key":"`)
	})
}

func TestDecodePrintsTheEntryThatWorked(t *testing.T) {
	onMachine(t, func(m *machine) {
		g := newGame(t, titles.Title{CommunicationIDs: []ldn.CommunicationID{0xabc}, Passphrase: []byte("new game\x00"), GameKey: []byte("sixteen byte key")}, "Host")
		path := m.capture(g.Advertisement(), g.say(1, "secret"))
		m.start("decode", path).ends(0, "0000000000000abc", "at CCMP: the title's passphrase is not known", "--try")
		m.start("decode", path, "--passphrase-hex", "6e65772067616d6500").ends(0, "Pia v11, packet 0", "at Pia: the title's game key is not known", "--game-key").lacks("secret")
		guesses := m.write("guesses.txt", "wrong\nnew game\nkey = 7369787465656e2062797465206b6579\n")
		_, entry, _ := strings.Cut(m.start("decode", path, "--try", guesses).ends(0, "secret").stdout.String(), "\n#")
		entry, _, _ = strings.Cut(entry, "frames:")
		m.start("decode", path, "--titles", m.write("titles.toml", "#"+entry)).ends(0, "secret").lacks("#")
	})
}

func TestDecodeWritesWhatNeedsNoKey(t *testing.T) {
	onMachine(t, func(m *machine) {
		path, out := twoGames(m), filepath.Join(m.home, "out.pcapng")
		m.start("decode", path, "--write", out).ends(0, "from a host")
		m.start("decode", path, "--write", path).ends(exitFailure, "never overwritten")
		piped := m.start("decode", path, "--write", "-").stop()
		written := string(testvec.Read(t, out))
		if piped.stdout.String() != written || !strings.Contains(piped.stderr.String(), "datagrams: 4") || !strings.Contains(written, `unreliable (0x68) port 0: "from a host"`) {
			t.Errorf("%q", written)
		}
		if err := os.RemoveAll(filepath.Join(m.home, ".switch")); err != nil {
			t.Fatal(err)
		}
		m.start("decode", out).ends(0, "from a guest", "opened as Pia: 3")
		m.start("decode", path).ends(0, "cannot be opened", "at keys: no prod.keys")
	})
}

func TestDecodeWiredCaptures(t *testing.T) {
	title, _ := titles.Builtin().ByKey("swsh")
	host, parameter := netip.MustParseAddr("192.168.1.31"), packet.KeyParameter{1}
	wire := func(port uint16, payload []byte) pcap.Packet {
		ip, _ := ldn.Datagram{Source: netip.AddrPortFrom(host, port), Destination: netip.AddrPortFrom(host.Next(), port), Payload: payload}.Packet(0)
		return pcap.Packet{Link: 101, Data: ip}
	}
	seal := func(format packet.Format, s *packet.Session) pcap.Packet {
		p := packet.Packet{Header: packet.Header{Format: format, Encrypted: true}, Messages: []packet.Message{{Protocol: 0x44, Payload: []byte("opened")}}}
		b, _ := new(packet.Codec).Seal(nil, &p, s, packet.Sender{Addr: host})
		return wire(49152, b)
	}
	request := packet.BrowseRequest{Search5: &packet.Search5{GameMode: 60001}}
	reply := packet.BrowseReply{Session5: &packet.Session5{KeyParameter: parameter, Stations: []packet.Station{{Role: 1, Name: packet.Name{Bytes: "Hop"}}}}}
	local, _ := packet.DeriveLDNSession(packet.V11, packet.Key(title.GameKey), [16]byte{15: 1}, nil)
	onMachine(t, func(m *machine) {
		m.stdin = bytes.NewReader(snifftest.File(
			seal(packet.V4, packet.DeriveLANSession(packet.Key(title.GameKey), parameter)), // It comes before its key.
			wire(packet.BrowsePort5, request.Append(nil)), wire(packet.BrowsePort5, reply.Append(nil)),
		))
		m.start("decode", "-").ends(0, "browse request for game mode 60001", `players: ["Hop"]`, `lan (0x44) port 0: "opened"`).lacks("#")
		path := m.write("tun.pcapng", string(snifftest.File(seal(packet.V11, local))))
		m.start("decode", path, "--json").ends(0, "--session-id", `"pia_header":{"format":"v11"`).lacks(`"pia":`)
		m.start("decode", path, "--session-id", strings.Repeat("0", 31)+"1").ends(0, `"opened"`)

		fragment := wire(1, make([]byte, 100))
		fragment.Data[6] |= 0x20
		m.start("decode", m.write("fragment.pcapng", string(snifftest.File(fragment)))).ends(0, "at IP: a UDP datagram lacks a fragment").lacks("monitor")
	})
}

func TestDecodeOfDamagedAndForeignFiles(t *testing.T) {
	onMachine(t, func(m *machine) {
		whole := string(testvec.Read(t, twoGames(m)))
		m.start("decode", m.write("cut", whole[:len(whole)-9])).ends(0, "elsewhere", "warning: ", "middle of a packet")
		m.start("decode", m.write("damaged", whole+"\x06\x00\x00\x00\x20\x00\x00\x00\x09"+whole)).ends(exitFailure, "not Pia", "damaged after packet 6")
		m.start("decode", m.write("text", "hello")).ends(exitFailure, "not a capture file")
		m.start("decode", m.home).ends(exitFailure, "folder")
		m.start("decode", filepath.Join(m.home, "absent")).ends(exitFailure, "cannot read")
		m.start("decode", m.capture()).ends(0, "no packets")
		m.start("decode", m.capture(dot11.Frame{Header: dot11.Header{Kind: dot11.Data}})).ends(0, "no LDN advertisement")
	})
}

// TestDecodeStreams shows a packet coming out while its pipe is still open, and an interrupt ending the wait.
func TestDecodeStreams(t *testing.T) {
	onMachine(t, func(m *machine) {
		// A stranger's frame comes first, whose advertisement is waited for in vain.
		stranger := snifftest.File(snifftest.Packet(1, dot11.Frame{Header: dot11.Header{Kind: dot11.Data}}))
		whole := slices.Concat(stranger, testvec.Read(t, twoGames(m)))
		in, feed := io.Pipe()
		drain, out := io.Pipe()
		defer feed.Close()
		ctx, interrupt := context.WithCancel(m.Context())
		go func() {
			out.CloseWithError(fmt.Errorf("status %d", run(ctx, []string{"decode", "-", "--write", "-"}, &app{display: &display{stdout: out, stderr: io.Discard}, stdin: in})))
		}()
		go func() { _, _ = feed.Write(whole) }()
		reader, err := pcap.NewReader(drain)
		for range 6 {
			if err == nil {
				_, err = reader.Next()
			}
		}
		if interrupt(); err != nil {
			t.Fatal(err)
		}
		if _, err := reader.Next(); !strings.HasSuffix(err.Error(), "status 0") {
			t.Error(err)
		}
	})
}
