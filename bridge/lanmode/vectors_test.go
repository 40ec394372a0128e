package lanmode_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

type sessionVector struct {
	Name, Layout string
	Protocol     uint16
	Port         uint32
	Flags        uint8          `json:"message_flags"`
	Destination  testvec.Number `json:"message_destination"`
	Payload      testvec.Hex
	Wire         testvec.Hex `json:"wire_payload"`
}

func locations(m message.Message) (list []message.Location) {
	var entries []message.MeshEntry
	switch m := m.(type) {
	case *message.ConnectionRequest:
		return []message.Location{m.Location}
	case *message.MeshJoinResponse:
		entries = m.Entries
	case *message.MeshUpdate:
		entries = m.Entries
	}
	for _, e := range entries {
		list = append(list, e.Location)
	}
	return list
}

// crossed leaves out what the gateway says itself.
func crossed(messages []packet.Message) []packet.Message {
	return slices.DeleteFunc(messages, func(m packet.Message) bool { return m.Flags == 0x09 && (m.Protocol == 0x24 || m.Protocol == 0x44) })
}

func TestSessionVectors(t *testing.T) {
	var vectors []sessionVector
	for _, path := range testvec.Glob(t, "pia-session/*.json") {
		file := testvec.Load[struct {
			Family   packet.Format
			Messages []sessionVector
		}](t, path)
		if file.Family == packet.V4 {
			vectors = append(vectors, file.Messages...)
		}
	}
	testvec.Each(t, vectors, func(v sessionVector) string { return v.Name }, func(t *testing.T, v sessionVector) {
		sent := packet.Message{Flags: v.Flags | 1, Protocol: v.Protocol, Port: v.Port, Destination: uint64(v.Destination), Payload: v.Payload}
		if v.Wire != nil {
			sent.Payload = v.Wire
		}
		if v.Layout == "reliable_mesh" {
			sent.Port = message.MeshWindowPort
		}
		synctest.Test(t, func(t *testing.T) { crossAndComeBack(t, sent) })
	})
}

// crossAndComeBack has a console send a message, in a network of the stations that it names, and the peer send it back.
func crossAndComeBack(t *testing.T, sent packet.Message) {
	named := locations(parse(sent))
	p := consoleHosts(t, room(func(n *ldn.Network) {
		for i, l := range named {
			n.Members = append(n.Members[:i], ldn.Member{Slot: i, Addr: l.Private.Addr(), MAC: dot11.RandomMAC(), AppVersion: 7})
		}
	}))
	if named != nil {
		p.console.id = named[0].ID
	}
	p.announce(2, false)
	if sent.Protocol == 0x24 || sent.Protocol == 0x44 {
		sent.Flags = 1 // The gateway's own have others.
		p.peer.send(sent)
		atConsole := crossed(p.console.heard())
		if p.console.send(sent); len(atConsole)+len(crossed(p.peer.heard())) > 0 {
			t.Error("it has crossed")
		}
		return
	}
	p.console.send(sent)
	there := crossed(p.peer.heard())
	if len(there) != 1 || there[0].Source != p.console.id.Constant || len(locations(parse(there[0]))) != len(named) {
		t.Fatalf("it crossed as %+v", there)
	}
	for i, l := range locations(parse(there[0])) {
		want := netip.AddrPortFrom(p.session.Host.Addr(), uint16(49152+i))
		if l.Private != want || l.Constant != named[i].Constant || l.ServiceVariable != 0x0402c000+uint32(i) || bytes.Contains(there[0].Payload, named[i].Private.Addr().AsSlice()) {
			t.Errorf("%+v became %+v", named[i], l)
		}
	}
	if named == nil && !bytes.Equal(there[0].Payload, sent.Payload) {
		t.Errorf("it crossed as %x", there[0].Payload)
	}
	p.peer.send(there[0])
	back := crossed(p.console.heard())
	if len(back) != 1 || !bytes.Equal(back[0].Payload, sent.Payload) ||
		back[0].Flags != sent.Flags || back[0].Protocol != sent.Protocol || back[0].Port != sent.Port || back[0].Destination != sent.Destination {
		t.Errorf("sent %+v\nback %+v", sent, back)
	}
}

type browseVector struct {
	Name, Title              string
	Broadcast                netip.Addr
	Request, Reply, Criteria testvec.Hex
	Expect                   struct {
		Proof   testvec.Hex
		Session struct {
			GameMode   uint16 `json:"game_mode"`
			Limit      int    `json:"max_participants"`
			AppVersion uint16 `json:"application_version"`
			// Stations is a count in Pia 6.
			Stations json.RawMessage
		}
	}
}

func eachOfSword(t *testing.T, wanted func(browseVector) bool, test func(*testing.T, browseVector)) {
	all := slices.Concat(testvec.Load[[]browseVector](t, testvec.Path(t, "pia-wire/browse.json")), testvec.Load[[]browseVector](t, testvec.Path(t, "pia-wire/criteria.json")))
	all = slices.DeleteFunc(all, func(v browseVector) bool {
		return !strings.Contains(v.Title, "Sword") && !strings.Contains(v.Title, "Shield") || !wanted(v)
	})
	testvec.Each(t, all, func(v browseVector) string { return v.Name }, func(t *testing.T, v browseVector) {
		synctest.Test(t, func(t *testing.T) { test(t, v) })
	})
}

func h16(data []byte) []byte {
	mac := hmac.New(sha256.New, gameKey[:])
	mac.Write(data)
	return mac.Sum(nil)[:16]
}

// TestBrowseRequestVectors opens each reply as a searcher does, by offsets and the standard library.
// A vector that has only the criteria is given a challenge.
func TestBrowseRequestVectors(t *testing.T) {
	eachOfSword(t, func(v browseVector) bool { return v.Request != nil || v.Criteria != nil }, func(t *testing.T, v browseVector) {
		if v.Request == nil {
			v.Broadcast, v.Expect.Proof = netip.MustParseAddr("10.13.255.255"), h16(make([]byte, packet.SecretSize))
			request := lan.NewRequest(sword, v.Broadcast, 1)
			request.Challenge.Ask(gameKey, v.Broadcast, [packet.SecretSize]byte{})
			v.Request = request.Append(nil)
			copy(v.Request[5:], v.Criteria)
		}
		wire, size := new(lantest.Wire), 32-bits.TrailingZeros32(^binary.BigEndian.Uint32(v.Broadcast.AsSlice()))
		mode := binary.BigEndian.Uint32(v.Request[5+0x12:])
		mediumtest.Host(t, open(t, wire.Subnet(netip.PrefixFrom(v.Broadcast.Prev(), size).String())), room(func(n *ldn.Network) { n.ID.Scene = uint16(mode) }), nil)
		socket := must(wire.Subnet(netip.PrefixFrom(v.Broadcast.Prev().Prev(), size).String()).Listen(0, false))
		replies := inbox(t, socket)
		must(socket.WriteToUDPAddrPort(v.Request, netip.AddrPortFrom(v.Broadcast, 30000)))
		if synctest.Wait(); len(replies) == 0 {
			t.Fatal("there is no reply")
		}
		reply := (<-replies).Payload
		session, answer, asked := reply[5:][:0x511], reply[5+0x511:], v.Request[5+0x23a:]
		gcm := must(cipher.NewGCM(must(aes.NewCipher(h16(slices.Concat(answer[10:26], asked[10:26]))))))
		proof, err := gcm.Open(nil, slices.Concat(v.Broadcast.AsSlice(), answer[2:10]), slices.Concat(answer[42:], answer[26:42]), nil)
		if err != nil || !bytes.Equal(proof, v.Expect.Proof) {
			t.Errorf("the proof is %x: %v", proof, err)
		}
		if binary.BigEndian.Uint32(session) != mode || session[0x26] != 7 || session[0x27] != 7 || !bytes.Equal(session[0x24:0x26], v.Request[5+4:][:2]) {
			t.Errorf("the session begins %x", session[:0x2a])
		}
	})
}

func TestBrowseReplyVectors(t *testing.T) {
	eachOfSword(t, func(v browseVector) bool { return v.Reply != nil }, func(t *testing.T, v browseVector) {
		wire, session, want := new(lantest.Wire), must(packet.ParseBrowseReply(v.Reply)).Session5, v.Expect.Session
		var stations []struct{ Name string }
		must(0, json.Unmarshal(want.Stations, &stations))
		serve(t, wire.Subnet(session.Host.Addr().String()+"/8"), *session)
		n := find(t, open(t, wire.Subnet(session.Host.Addr().Next().String()+"/8")))
		if n.ID.Scene != want.GameMode || n.Limit != want.Limit || n.Host().AppVersion != want.AppVersion || n.Host().Name != stations[0].Name ||
			len(n.AppData) != 0x180 || n.AppData[8] != 5 || n.AppData[9] != 0x18 || n.ID.Communication != 0x0100abf008968000 {
			t.Errorf("%+v", n)
		}
	})
}
