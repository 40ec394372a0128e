package message_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"airbridge/pia/internal/sessionvec"
	. "airbridge/pia/message" //nolint:revive // The test is outside the package only because sessionvec imports it.
	"airbridge/pia/packet"
	"airbridge/radio/testvec"
)

// lacks returns where a description differs from a vector's fields. It may have more keys than they.
func lacks(path string, want, got json.RawMessage) (differences []string) {
	var wantObject, gotObject map[string]json.RawMessage
	var wantList, gotList []json.RawMessage
	switch {
	case json.Unmarshal(want, &wantObject) == nil && json.Unmarshal(got, &gotObject) == nil:
		for key := range wantObject {
			differences = append(differences, lacks(path+"."+key, wantObject[key], gotObject[key])...)
		}
	case json.Unmarshal(want, &wantList) == nil && json.Unmarshal(got, &gotList) == nil && len(wantList) == len(gotList):
		for i := range wantList {
			differences = append(differences, lacks(fmt.Sprint(path, ".", i), wantList[i], gotList[i])...)
		}
	case !bytes.Equal(want, got):
		var wantText, gotText string
		if errors.Join(json.Unmarshal(want, &wantText), json.Unmarshal(got, &gotText)) != nil || wantText != gotText {
			differences = append(differences, fmt.Sprintf("%s is %s, want %s", path, got, want))
		}
	}
	return differences
}

func TestMessageVectors(t *testing.T) {
	sessionvec.EachFamily(t, func(t *testing.T, f sessionvec.Family) {
		testvec.Each(t, f.Messages, func(v sessionvec.Message) string { return v.Name }, func(t *testing.T, v sessionvec.Message) {
			d := v.Dialect()
			m, err := v.Parse()
			if _, unknown := m.(*Other); err != nil || unknown {
				t.Fatal(m, err)
			}
			if got := d.Append(nil, m); !bytes.Equal(got, v.Payload) {
				t.Errorf("rebuilt as\n%x, want\n%x", got, []byte(v.Payload))
			}
			_, fields := d.Describe(nil, d.Protocol(v.Protocol), m)
			for _, difference := range lacks("", v.Fields, fields) {
				t.Error(difference)
			}
			if v.Wire != nil {
				if got, err := packet.Unzlib(v.Wire); err != nil || !bytes.Equal(got, v.Payload) {
					t.Errorf("inflated to %x: %v", got, err)
				}
			}
		})
	})
}

type sample struct {
	family   packet.Format
	protocol Protocol
	message  Message
	// size is the one that has been published.
	size int
}

func samples() []sample {
	address, who := netip.MustParseAddrPort("169.254.1.2:12345"), ID{Constant: 1 << 60, Variable: 77}
	location := NewLocation(address, who, 9)
	introduction := Introduction{NetworkID: 5, PlayerCount: 1, Players: []PlayerInfo{{Name: packet.Name{Encoding: 1, Bytes: "a"}, Language: 3}}}
	table := MeshTable{Stations: 2, FragmentCount: 1, Counter: 4, Entries: []MeshEntry{{Location: location}, {Location: location, Index: 1}}}
	return []sample{
		{4, Local, &LocalUpdate{Sequence: 2, Host: who, Nodes: []Node{{Address: address}, EmptyNode, EmptyNode, EmptyNode, EmptyNode, EmptyNode, EmptyNode, EmptyNode}}, 121},
		{4, Local, &LocalAck{2}, 20},
		{3, Local, &LocalEnd{LocalDestroy}, 16},
		{4, LAN, &LANHostRequest{7}, 16},
		{4, LAN, &LANHost{7, location}, 52},
		{4, LAN, LANSessions(1, 2, make([]byte, 0x511))[1], 24 + 0x511 - 800},
		{4, LAN, &LANKeepAlive{}, 12},
		{3, Station, &ConnectionRequest{ConnectionID: 3, Version: 9, Greeting: Greeting{Target: who, Location: location, AckID: 1}}, 0x11 + 36 + 4},
		{4, Station, &ConnectionResponse{Greeting: Greeting{Target: who, Introduction: introduction, AckID: 1}}, 840},
		{9, Station, &ConnectionResponse{Greeting: Greeting{Target: who, Location: location, Introduction: introduction, AckID: 1}}, 949},
		{4, Station, &ConnectionResponse{ResultTooOld, Greeting{Target: who}}, 17},
		{9, Station, &ConnectionResponse{ResultTaken, Greeting{Target: who}}, 15},
		{4, Mesh, &MeshJoinResponse{MeshTable: table, JoinerIndex: 1}, 148},
		{9, Mesh, &MeshJoinResponse{MeshTable: table, JoinerIndex: 1}, 156},
		{9, Mesh, &MeshJoinResponse{MeshTable: MeshTable{HostIndex: 0xff}, JoinerIndex: 0xff, Reason: 1}, 5},
		{3, Mesh, &MeshUpdate{table}, 524},
		{9, Mesh, &MeshUpdate{table}, 556},
		{4, CloneClock, &Clone{true, 1, 2, 3}, 18},
		{3, RTT, &RoundTrip{Response: true, Tick: 1}, 16},
		{16, RTT, &RoundTrip{Tick: 1, Requester: 2}, 21},
		{11, Net, &NetStatus{Host: who, Nodes: []Node{{Address: address}, EmptyNode}}, 0x1e + 2*21},
		{11, Session, &SessionJoinResponse{Status: 1, Host: who}, 41},
		{11, Session, &SessionMigration{Host: who, Address: address}, 34},
		{16, Session, &SessionMigration{Host: who, Address: address}, 30},
		{16, Session, &SessionMigrationAck{who, who}, 21},
		{16, Session, &SessionKick{1, 1}, 10},
		{16, Session, NewSessionUpdate(1, who, []SessionStation{{ID: who, Address: address}}), 27 + 57},
		{4, Reliable, &Segment{Sequence: 0xffff, Destinations: []uint64{1}, Acks: make([]Ack, Family4Acks)}, 625},
		{16, Reliable, &Segment{Flags: 7, Bits: 3, Bitmap: 1, Data: []byte{1}}, 13},
		{4, Bulk, &BulkPiece{Kind: BulkAck, Index: 1, Mask: 2}, 20},
	}
}

var equality = cmp.Options{cmpopts.EquateComparable(netip.AddrPort{}), cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Other{})}

func TestSizesAndReadingBack(t *testing.T) {
	for _, s := range samples() {
		d := Dialect{Family: s.family}
		b := d.Append(nil, s.message)
		got, err := d.Parse(s.protocol, 0, b)
		if diff := cmp.Diff(s.message, got, equality); err != nil || diff != "" || len(b) != s.size {
			t.Errorf("%T of family %d: %d bytes, want %d: %v\n%s", s.message, s.family, len(b), s.size, err, diff)
		}
		if _, err := d.Parse(s.protocol, 0, b[:min(len(b)-1, 9)]); !errors.Is(err, ErrMalformed) {
			t.Errorf("%T cut short: %v", s.message, err)
		}
	}
}

func TestUpdateFragments(t *testing.T) {
	d := Dialect{Family: packet.V11}
	whole := NewSessionUpdate(3, ID{Constant: 1}, []SessionStation{{Address: EmptyNode.Address}, {Address: EmptyNode.Address, Place: Place{Index: 1}}})
	whole.ListSequence = 0
	var data []byte
	for _, fragment := range d.Fragments(whole, 50) {
		m, err := d.Parse(Session, 0, d.Append(nil, fragment))
		if err != nil || int(m.(*SessionUpdate).Offset) != 3+len(data) {
			t.Fatal(m, err)
		}
		data = append(data, m.(*SessionUpdate).Fragment...)
	}
	if got, err := d.WholeUpdate(3, data); err != nil || !cmp.Equal(whole, got, equality) {
		t.Error(got, err)
	}
}

// survives checks that whatever parses is described as JSON, and is written as something that parses to the same.
func survives(t rapid.TB, family uint8, routed bool, protocol Protocol, payload []byte) {
	d := Dialect{Family: packet.Format(family), Routed: routed}
	m, err := d.Parse(protocol, 0, payload)
	if err != nil {
		return
	}
	if name, fields := d.Describe(nil, protocol, m); name == "" || !json.Valid(fields) {
		t.Fatalf("%q: %s", name, fields)
	}
	if again, err := d.Parse(protocol, 0, d.Append(nil, m)); err != nil || !cmp.Equal(m, again, equality) {
		t.Fatalf("%+v became %+v: %v", m, again, err)
	}
}

func TestEditedMessagesSurvive(t *testing.T) {
	list := samples()
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range list {
			b := Dialect{Family: s.family}.Append(nil, s.message)
			b[rapid.IntRange(0, len(b)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "value")
			survives(t, uint8(s.family), false, s.protocol, b)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, s := range samples() {
		f.Add(uint8(s.family), false, string(s.protocol), Dialect{Family: s.family}.Append(nil, s.message))
	}
	f.Fuzz(func(t *testing.T, family uint8, routed bool, protocol string, payload []byte) {
		survives(t, family, routed, Protocol(protocol), payload)
	})
}
