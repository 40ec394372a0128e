package lanmode_test

import (
	"bytes"
	"context"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

func TestALocationComesBackAsItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := consoleHosts(t, room())
		p.announce(2, false)
		own := p.peer.location()
		own.Public, own.Relay, own.NATFlags = netip.MustParseAddrPort("203.0.113.9:5"), netip.MustParseAddrPort("203.0.113.1:6"), 5
		host := message.ID{Constant: p.session.HostIDs.Constant, Variable: p.session.HostVariableID}
		p.peer.send(packet.Deflate(packet.V4, encode(message.Station, 0, &message.ConnectionRequest{Greeting: message.Greeting{Target: host, Location: own}})))
		request := only[*message.ConnectionRequest](p.console.heard())[0]
		if l := request.Location; request.Target != p.console.id || l.ID != own.ID || l.Public != p.console.to || l.Private != p.console.to || l.Relay.Port() != 0 ||
			l.ServiceVariable != packet.LDNStationIDs(p.console.other.MAC).ServiceVariable {
			t.Errorf("%+v", request)
		}
		p.console.say(message.Mesh, &message.MeshUpdate{MeshTable: message.MeshTable{
			Stations: 2, FragmentCount: 1, Entries: []message.MeshEntry{{Location: p.console.location()}, {Location: request.Location, Index: 1}},
		}})
		if got := locations(only[*message.MeshUpdate](p.peer.heard())[0]); !slices.Equal(got, []message.Location{message.NewLocation(p.session.Host, host, p.session.NetworkID), own}) {
			t.Errorf("%+v", got)
		}
	})
}

func TestAResponseChangesOnlyInItsNetworkID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		sent := encode(message.Station, 0, &message.ConnectionResponse{Greeting: message.Greeting{Target: p.console.id, Introduction: message.Introduction{NetworkID: p.session.NetworkID}}})
		sent.Payload[3], sent.Payload[500] = 5, 0xaa // The codec keeps neither.
		p.peer.send(sent)
		want, id := slices.Clone(sent.Payload), p.link.Network().AppData
		copy(want[0x31:], []byte{id[3], id[2], id[1], id[0]})
		if got := p.console.heard(); len(got) != 1 || !bytes.Equal(got[0].Payload, want) {
			t.Errorf("%x", got)
		}
	})
}

func TestWhatMayHoldAnUnknownAddressStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		for _, address := range []string{"203.0.113.9:49152", "192.168.7.40:53", "192.168.7.255:49152"} {
			p.peer.say(message.Mesh, &message.MeshUpdate{MeshTable: message.MeshTable{
				Stations: 1, Entries: []message.MeshEntry{{Location: message.NewLocation(netip.MustParseAddrPort(address), message.ID{Constant: 1}, 1)}},
			}})
		}
		p.peer.say(message.Station, &message.Other{Payload: []byte{6, 192, 168, 7, 31}})
		p.peer.say(message.Station, &message.Other{Payload: []byte{1, 192, 168, 7, 31}})
		if got := p.console.heard(); len(got) > 0 || p.members() != 2 {
			t.Errorf("%d members, and %+v", p.members(), got)
		}
	})
}

func TestOnlyTheSessionsOwnPacketsCross(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		game := packet.Message{Protocol: 0x68, Payload: []byte("game")}
		must(p.peer.socket.WriteToUDPAddrPort(must(new(packet.Codec).Seal(nil, &packet.Packet{Header: packet.Header{Format: packet.V4}, Messages: []packet.Message{game}}, nil, p.peer.self)), p.peer.to))
		forger, neighbour := *p.peer, *p.peer
		forger.keys, neighbour.socket = p.console.keys, must(p.subnet.Listen(49155, false))
		forger.send(game)
		neighbour.send(game)
		everyone := *p.peer
		everyone.to = netip.AddrPortFrom(p.subnet.Broadcast(), 40000)
		if everyone.send(game); len(p.console.heard()) != 1 {
			t.Error("not just the broadcast has crossed")
		}
	})
}

// TestNoncesGoOnAcrossSeats has two consoles, and then a third in the first one's place, share one address and key on the LAN.
func TestNoncesGoOnAcrossSeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, s := new(lantest.Wire), trade(peerStation)
		s.MaxParticipants = 4
		serve(t, wire.Subnet(peerAddress), s)
		sent, gateway := inbox(t, must(wire.Subnet(peerAddress).Listen(peerStation.Port(), false))), open(t, wire.Subnet(gatewayAddress))
		for _, count := range []int{2, 1} {
			var links []ldn.Link
			for range count {
				links = append(links, must(gateway.Join(t.Context(), find(t, gateway), ldn.Member{})))
			}
			time.Sleep(time.Second)
			for _, link := range links {
				link.Close()
			}
		}
		synctest.Wait()
		last, ports := uint64(0), map[uint16]bool{}
		for range len(sent) {
			d := <-sent
			nonce := must(packet.ParseHeader(d.Payload)).Nonce
			if nonce <= last || nonce >= 1<<56 {
				t.Fatalf("nonce %x after %x", nonce, last)
			}
			last, ports[d.Source.Port()] = nonce, true
		}
		if len(ports) != 2 {
			t.Errorf("from the ports %v", ports)
		}
	})
}

func TestStationsThatAskForSeatsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		wire := new(lantest.Wire)
		mediumtest.Host(t, open(t, wire.Subnet(gatewayAddress)), room(), func(context.Context, ldn.Request) (ldn.Member, error) {
			asked.Add(1)
			return ldn.Member{}, ldn.ErrRefused
		})
		session := browse(t, wire.Subnet(peerAddress))[0].Session5
		for addr, i := netip.MustParseAddr("192.168.5.1"), 0; i < 20; addr, i = addr.Next(), i+1 {
			p := &pair{subnet: wire.Subnet(addr.String() + "/22")}
			p.placePeer(t, session.Host)
			p.peer.keys = packet.DeriveLANSession(gameKey, session.KeyParameter)
			for range 2 {
				p.peer.say(message.LAN, &message.LANHostRequest{NetworkID: session.NetworkID})
			}
		}
		if asked.Load() != ldn.MaxMembers {
			t.Errorf("the host was asked %d times", asked.Load())
		}
	})
}

func TestTheGamesMessagesCrossAsTheyAre(t *testing.T) {
	messages := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) packet.Message {
		return packet.Message{
			Protocol: uint16(rapid.Byte().Filter(func(id byte) bool { return !slices.Contains([]byte{0x14, 0x18, 0x24, 0x44}, id) }).Draw(t, "protocol")),
			Flags:    rapid.Byte().Draw(t, "flags"), Port: rapid.Uint32Max(1<<24-1).Draw(t, "port"), Destination: rapid.Uint64().Draw(t, "destination"),
			Payload: rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "payload"),
		}
	}), 1, 4)
	rapid.Check(t, func(r *rapid.T) {
		sent, fromConsole := messages.Draw(r, "messages"), rapid.Bool().Draw(r, "from the console")
		var got []packet.Message
		synctest.Test(t, func(t *testing.T) {
			p := peerHosts(t)
			from, to := p.peer, p.console
			if p.peer.heard(); fromConsole {
				from, to = to, from
			}
			from.write(body(sent...))
			got = to.heard()
		})
		if len(got) == 0 || !bytes.Equal(body(got...), body(sent...)) {
			r.Fatalf("%+v", got)
		}
	})
}

// FuzzBody has each station of each kind of crossing send a body twice. All that the gateway sends then must open.
func FuzzBody(f *testing.F) {
	gatewayID := packet.LANStationIDs(netip.MustParseAddrPort("192.168.4.2:49152")).ServiceVariable
	here := message.NewLocation(netip.MustParseAddrPort("192.168.7.40:49152"), message.ID{Constant: 1}, 1)
	table := message.MeshTable{Stations: 1, FragmentCount: 1, Entries: []message.MeshEntry{{Location: here}}}
	for _, m := range []packet.Message{
		encode(message.Mesh, 0, &message.MeshUpdate{MeshTable: table}), encode(message.Mesh, 0, &message.MeshJoinResponse{MeshTable: table}),
		encode(message.Mesh, 1, &message.Segment{Flags: 0x0f, Data: []byte{0x49}}), encode(message.Station, 0, &message.ConnectionRequest{Greeting: message.Greeting{Location: here}}),
		encode(message.LAN, 0, &message.LANSession{Count: 1, Data: []byte{1}}), encode(message.Local, 0, &message.LocalEnd{Type: 0x13}),
		encode(message.Local, 0, &message.LocalUpdate{Nodes: slices.Repeat([]message.Node{{Address: netip.MustParseAddrPort("169.254.1.2:12345")}}, message.LocalNodes)}),
		encode(message.LAN, 0, &message.LANHostRequest{NetworkID: gatewayID}), encode(message.LAN, 0, &message.LANSessionRequest{NetworkID: gatewayID}),
		encode(message.Station, 0, &message.DisconnectRequest{}),
	} {
		f.Add(body(m))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		synctest.Test(t, func(t *testing.T) {
			for _, p := range []*pair{peerHosts(t), consoleHosts(t, room(func(n *ldn.Network) { n.Members[0].Addr = netip.MustParseAddr("169.254.1.1") }))} {
				for _, from := range []*puppet{p.peer, p.console, p.peer, p.console} {
					from.write(b)
				}
				time.Sleep(300 * time.Millisecond)
				p.peer.heard()
				p.console.heard()
				if n := p.link.Network(); n.Validate() != nil {
					t.Error(n.Validate())
				}
			}
		})
	})
}
