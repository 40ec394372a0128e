package ryuldn

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"airbridge/bridge/internal/netinfo"
	"airbridge/bridge/lan"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/ldn"
	"airbridge/radio/testvec"
)

type fields struct {
	ID               vectorID
	MAC              ldn.MAC
	Passphrase       string
	Communication    ldn.CommunicationID `json:"local_communication_id"`
	Type             uint32              `json:"network_type"`
	Flags            uint32
	Mode             uint16 `json:"security_mode"`
	User             string `json:"user_name"`
	Scene            uint16 `json:"scene_id"`
	Channel, Version uint16
	Limit            uint8       `json:"node_count_max"`
	GameVersion      string      `json:"game_version"`
	AppData          testvec.Hex `json:"advertise_data"`
	Network          testvec.Hex `json:"network_info"`
	Address, Mask    netip.Addr
	Src, Dst         netip.Addr
	SrcPort          uint16 `json:"src_port"`
	DstPort          uint16 `json:"dst_port"`
	Protocol         uint32
	Data             testvec.Hex
	Requester        uint8
}

// vectorID is a client's id in hexadecimal, or a ping's as a number.
type vectorID string

func (id *vectorID) UnmarshalJSON(b []byte) error {
	*id = vectorID(strings.Trim(string(b), `"`))
	return nil
}

// same reads a body, and checks that it is rebuilt as it came.
func same[T any](t *testing.T, k kind, whole []byte) (value T, rest []byte) {
	t.Helper()
	value, rest, err := netinfo.Parse[T](whole[headerSize:])
	if rebuilt := message(k, value); err != nil || !bytes.Equal(rebuilt[headerSize:], whole[headerSize:len(rebuilt)]) || len(rest) == 0 && !bytes.Equal(rebuilt, whole) {
		t.Errorf("%v; rebuilt as %x", err, rebuilt)
	}
	return value, rest
}

func TestRyuLDNVectors(t *testing.T) {
	type vector struct {
		Name   string
		Type   kind
		Hex    testvec.Hex
		Fields fields
	}
	const passphrase kind = 1
	file := testvec.Load[struct{ Messages []vector }](t, testvec.Path(t, "bridging/ryuldn.json"))
	testvec.Each(t, file.Messages, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		k, body, err := readMessage(bytes.NewReader(v.Hex), nil)
		if err != nil || k != v.Type || !bytes.Equal(append(appendHeader(nil, k, len(body)), body...), v.Hex) {
			t.Fatalf("type %d: %v", k, err)
		}
		var got, want string
		switch f := v.Fields; k {
		case initialize:
			id, _ := same[identity](t, k, v.Hex)
			got, want = fmt.Sprintf("%x %s", id.ID, id.MAC), fmt.Sprintf("%s %s", f.ID, f.MAC)
		case passphrase:
			got, want = strings.TrimRight(string(body), "\x00"), f.Passphrase
		case scan:
			r, _ := same[filter](t, k, v.Hex)
			got, want = fmt.Sprint(r.Communication, r.Type, r.Flags), fmt.Sprint(f.Communication, f.Type, f.Flags)
		case scanReplyEnd:
			got = string(body)
		case create:
			r, data := same[createRequest](t, k, v.Hex)
			n := r.Network
			got = fmt.Sprintln(r.Security.Mode, string(r.Security.passphrase()), r.User.Name, n.Communication, n.Scene, n.Channel, n.Limit, n.AppVersion,
				strings.TrimRight(string(r.GameVersion[:]), "\x00"), string(data))
			want = fmt.Sprintln(f.Mode, f.Passphrase, f.User, f.Communication, f.Scene, f.Channel, f.Limit, f.Version, f.GameVersion, string(f.AppData))
		case connect:
			r, _ := same[connectRequest](t, k, v.Hex)
			got = fmt.Sprintln(r.Security.Mode, string(r.Security.passphrase()), r.User.Name, r.AppVersion, string(netinfo.Append(nil, r.Network)))
			want = fmt.Sprintln(f.Mode, f.Passphrase, f.User, f.Version, string(f.Network))
		case proxyConfig:
			c, _ := same[addressConfig](t, k, v.Hex)
			got, want = fmt.Sprint(c.Addr.Addr(), c.Mask.Addr()), fmt.Sprint(f.Address, f.Mask)
		case proxyData:
			d, protocol, err := parseData(body)
			got = fmt.Sprint(d.Source, d.Destination, protocol, string(d.Payload), err, string(appendData(nil, d)))
			want = fmt.Sprint(netip.AddrPortFrom(f.Src, f.SrcPort), netip.AddrPortFrom(f.Dst, f.DstPort), f.Protocol, string(f.Data), nil, string(v.Hex))
		case ping:
			p, _ := same[pingBody](t, k, v.Hex)
			got, want = fmt.Sprint(p.Requester, " ", p.ID), fmt.Sprint(f.Requester, " ", f.ID)
		case disconnect:
			got, want = string(message(k, uint32(0))), string(v.Hex)
		default:
			t.Fatalf("there is no check for type %d", k)
		}
		if got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	})
}

func TestBodiesHaveTheirSizesOnTheWire(t *testing.T) {
	got := fmt.Sprintf("%x", []int{
		len(message(0, createRequest{})), len(message(0, createPrivateRequest{})), len(message(0, connectRequest{})),
		len(message(0, connectPrivateRequest{})), len(message(0, filter{})),
	})
	if want := fmt.Sprintf("%x", []int{0xbc + 12, 0x13c + 12, 0x500 + 12, 0xc0 + 12, 0x60 + 12}); got != want {
		t.Errorf("%s, not %s", got, want)
	}
}

func connectTo(listener *lan.Listener) net.Conn {
	return mitmtest.Connect(listener, netip.IPv6Loopback())
}

func TestAPrivateNetworkHasTheIdentityThatItsGameGave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := lan.NewListener(netip.AddrPort{}, func() {})
		server := Serve(listener, Config{})
		defer server.Close()
		private, config := parameter{[16]byte{1}, ldn.SessionID{2}}, networkConfig{Limit: 2}
		for _, request := range [][]byte{
			message(createPrivate, createPrivateRequest{Parameter: private, Network: config}),
			message(connectPrivate, connectPrivateRequest{Parameter: private, Network: config}),
		} {
			conn := connectTo(listener)
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			if _, err := conn.Write(request); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		if n := server.Networks()[0].Network; n.ID.Session != private.Session || n.ServerRandom != private.SecurityParameter || len(n.Members) != 2 {
			t.Errorf("%+v", n)
		}
	})
}

// FuzzServer has a client that hosts, and another, say anything. Nothing may be left of them afterwards.
func FuzzServer(f *testing.F) {
	at := netip.MustParseAddrPort("0.0.0.255:1")
	f.Add(appendData(message(setAcceptPolicy, uint8(1)), ldn.Datagram{Source: at, Destination: at, Payload: []byte{1}}), message(connectPrivate, connectPrivateRequest{}))
	f.Add(message(reject, rejection{Slot: 1}), append(message(scan, filter{}), message(proxyConnect, [16]byte{})...))
	f.Fuzz(func(t *testing.T, host, other []byte) {
		synctest.Test(t, func(t *testing.T) {
			listener := lan.NewListener(netip.AddrPort{}, func() {})
			server := Serve(listener, Config{})
			conns := []net.Conn{connectTo(listener), connectTo(listener)}
			for i, b := range [][]byte{message(createPrivate, createPrivateRequest{Network: networkConfig{Limit: 8}}), other, host} {
				go func() { _, _ = io.Copy(io.Discard, conns[i%2]) }()
				_, _ = conns[i%2].Write(b) // The server may hang up.
				synctest.Wait()
			}
			if server.Close(); len(server.Networks()) > 0 {
				t.Error("a network outlives its host")
			}
		})
	})
}
