package mitm

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
	"airbridge/radio/heaptest"
	"airbridge/radio/testvec"
)

type nodeVector struct {
	IPv4      netip.Addr
	MAC       ldn.MAC
	NodeID    int `json:"node_id"`
	Connected int
	Name      string
	Version   uint16
}

func (v nodeVector) member() ldn.Member {
	return ldn.Member{Slot: v.NodeID, Addr: v.IPv4, MAC: v.MAC, Name: v.Name, AppVersion: v.Version}
}

type networkVector struct {
	Communication ldn.CommunicationID `json:"local_communication_id"`
	Scene         uint16              `json:"scene_id"`
	Session       testvec.Hex         `json:"session_id"`
	BSSID         ldn.MAC
	SSID          testvec.Hex
	Channel       uint16
	LinkLevel     uint8       `json:"link_level"`
	Type          uint8       `json:"network_type"`
	Parameter     testvec.Hex `json:"security_parameter"`
	Mode          uint16      `json:"security_mode"`
	Policy        ldn.Policy  `json:"accept_policy"`
	Limit         int         `json:"node_count_max"`
	Count         uint8       `json:"node_count"`
	Nodes         []nodeVector
	AppData       testvec.Hex `json:"advertise_data"`
}

type messageVector struct {
	Name       string
	Type       kind
	Body, Wire testvec.Hex
	Network    *networkVector `json:"network_info"`
	Node       *nodeVector    `json:"node_info"`
	Mitm       testvec.Hex    `json:"wire_ldn_mitm"`
	Ryujinx    testvec.Hex    `json:"wire_ryujinx"`
}

func (v *networkVector) check(t *testing.T, body []byte) {
	t.Helper()
	info, _, err := netinfo.Parse[netinfo.Network](body)
	n, err2 := info.Network()
	var members []ldn.Member
	for _, node := range v.Nodes {
		if node.Connected == 1 {
			members = append(members, node.member())
		}
	}
	const format = "%v %v %d %x %d %d %v %x %x %d %d %d %d"
	got := fmt.Sprintf(format, n.ID, n.Air.BSSID, n.Air.Channel, n.ServerRandom, n.Policy, n.Limit, n.Members, n.AppData,
		info.SSID.Text[:info.SSID.Size], info.LinkLevel, info.Type, info.SecurityMode, info.Count)
	want := fmt.Sprintf(format, ldn.ID{Communication: v.Communication, Scene: v.Scene, Session: ldn.SessionID(v.Session)}, v.BSSID, v.Channel, v.Parameter,
		v.Policy, v.Limit, members, v.AppData, v.SSID, v.LinkLevel, v.Type, v.Mode, v.Count)
	if err != nil || err2 != nil || got != want {
		t.Fatalf("%v, %v\n got %s\nwant %s", err, err2, got, want)
	}
	// Ours differs only in the SSID's text, and in leaving no old content behind.
	ours := netinfo.New(&n)
	ours.SSID, ours.AppData = info.SSID, info.AppData
	for slot, node := range info.Nodes {
		if node.Connected == 0 {
			ours.Nodes[slot] = node
		}
	}
	if rebuilt := netinfo.Append(nil, ours); !bytes.Equal(rebuilt, body) {
		t.Errorf("rebuilt as %x", rebuilt)
	}
}

func (v messageVector) check(t *testing.T, ours []byte, others ...[]byte) {
	t.Helper()
	if b := (packet{v.Type, v.Body}).bytes(); !bytes.Equal(b, ours) {
		t.Errorf("written as %x", b)
	}
	for _, wire := range append(others, ours) {
		if p, err := readPacket(bytes.NewReader(wire)); err != nil || p.kind != v.Type || !bytes.Equal(p.body, v.Body) {
			t.Errorf("%x read as %v, %v", wire, p, err)
		}
	}
}

func TestMitmVectors(t *testing.T) {
	type expansion struct {
		Compressed, Plain testvec.Hex
		OK                bool
	}
	type exchange struct {
		Name     string
		Messages []messageVector
	}
	file := testvec.Load[struct {
		Packets   []messageVector
		Expand    []expansion
		Exchanges []exchange
		Networks  []messageVector `json:"network_infos"`
	}](t, testvec.Path(t, "bridging/ldn-mitm.json"))
	name := func(v messageVector) string { return v.Name }
	testvec.Each(t, file.Packets, name, func(t *testing.T, v messageVector) { v.check(t, v.Mitm, v.Ryujinx) })
	testvec.Each(t, file.Networks, name, func(t *testing.T, v messageVector) { v.Network.check(t, v.Body) })
	testvec.Each(t, file.Expand, func(v expansion) string { return strconv.Itoa(len(v.Compressed)) }, func(t *testing.T, v expansion) {
		if plain, err := expand(v.Compressed); (err == nil) != v.OK || !bytes.Equal(plain, v.Plain) {
			t.Errorf("%x, %v", plain, err)
		}
	})
	testvec.Each(t, file.Exchanges, func(v exchange) string { return v.Name }, func(t *testing.T, v exchange) {
		for _, m := range v.Messages {
			switch m.check(t, m.Wire); m.Type {
			case scanResponse, syncNetwork:
				m.Network.check(t, m.Body)
			case connect:
				joiner, err := readConnect(bytes.NewReader(m.Wire))
				if err != nil || joiner != m.Node.member() || !bytes.Equal(netinfo.Append(nil, netinfo.NewNode(joiner)), m.Body) {
					t.Errorf("%+v, %v", joiner, err)
				}
			}
		}
	})
}

func TestPacketsSurviveTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []byte {
			return bytes.Repeat([]byte{rapid.ByteMax(2).Draw(t, "byte")}, rapid.IntRange(1, 300).Draw(t, "run"))
		}), 0, 6)
		sent := packet{kind(rapid.Byte().Draw(t, "kind")), slices.Concat(runs.Draw(t, "runs")...)}
		wire := bytes.NewReader(append(sent.bytes(), 1))
		if got, err := readPacket(wire); err != nil || got.kind != sent.kind || !bytes.Equal(got.body, sent.body) || wire.Len() != 1 {
			t.Fatalf("%v, %v", got, err)
		}
	})
}

// Ryujinx's count may be stale when its game hosts again.
func TestOnlyTheConnectedByteCounts(t *testing.T) {
	n := ldn.NewNetwork(1, nil, ldn.Member{Name: "Host"})
	info := netinfo.New(&n)
	info.Count, info.Nodes[1] = 2, info.Nodes[0]
	info.Nodes[1].Connected = 0
	if got, err := info.Network(); err != nil || !slices.Equal(got.Members, n.Members) {
		t.Errorf("%+v, %v", got.Members, err)
	}
}

func sampleTable() []byte {
	n := ldn.NewNetwork(1, nil, ldn.Member{Name: "Host"})
	return networkPacket(syncNetwork, netinfo.New(&n))
}

func FuzzPacket(f *testing.F) {
	f.Add(sampleTable())
	f.Fuzz(func(t *testing.T, b []byte) {
		p, err := readPacket(bytes.NewReader(b))
		if err != nil {
			return
		}
		if n, err := p.network(); len(p.body) > maxSize || err == nil && (len(n.Members) > ldn.MaxMembers || len(n.AppData) > ldn.MaxAppData) {
			t.Errorf("%d bytes: %+v", len(p.body), n)
		}
	})
}

// segment returns a TCP packet from a host.
func segment(sequence uint32, payload []byte) ldn.Packet {
	b, _ := ldn.Datagram{Source: netip.MustParseAddrPort("10.13.1.1:11452"), Destination: netip.MustParseAddrPort("10.13.1.2:4000"), Payload: append(make([]byte, 12), payload...)}.Packet(0)
	b[9], b[24], b[25], b[26], b[27], b[32] = 6, byte(sequence>>24), byte(sequence>>16), byte(sequence>>8), byte(sequence), 5<<4
	p, _ := ldn.ParsePacket(b)
	return p
}

func TestObserverFollowsAStreamHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stream := slices.Concat(sampleTable(), sampleTable(), sampleTable())
		var o Observer
		start, seen := rapid.Uint32().Draw(t, "start"), 0
		for sent := 0; sent < len(stream); {
			again, end := rapid.IntRange(0, sent).Draw(t, "resent"), rapid.IntRange(sent+1, len(stream)).Draw(t, "end")
			seen, sent = seen+len(o.Add(segment(start+uint32(sent-again), stream[sent-again:end]))), end
		}
		if seen != 3 {
			t.Fatalf("%d tables", seen)
		}
	})
}

func TestAnObserverIsBounded(t *testing.T) {
	var o Observer
	short := segment(0, []byte(magic))
	long := segment(0, append(packet{connect, bytes.Repeat([]byte{1}, 1400)}.bytes(), magic...))
	heaptest.Cap(t, 2<<20, func() {
		for i := range 11*maxObserved - 1 {
			p := short
			if i >= 10*maxObserved {
				p = long
			}
			p.Source = netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i), 1})
			o.Add(p)
		}
	})
	if len(o.Add(segment(0, sampleTable()))) != 1 {
		t.Error("a network is not seen")
	}
}

func FuzzObserver(f *testing.F) {
	f.Add(segment(1, sampleTable()).Bytes, segment(9, nil).Bytes)
	f.Fuzz(func(t *testing.T, one, two []byte) {
		var o Observer
		for _, b := range [][]byte{one, two} {
			if p, ok := ldn.ParsePacket(b); ok {
				for _, n := range o.Add(p) {
					if o.Network(n.Host().Addr) == nil {
						t.Errorf("%+v is not kept", n)
					}
				}
			}
		}
	})
}
