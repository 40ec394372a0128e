package lanmode_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/lanmode"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/heaptest"
)

// stranger returns one of 3,000 stations of the LAN.
func stranger(i int) netip.AddrPort {
	machine := i / pia.LANPorts
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 168, byte(5 + machine/250), byte(1 + machine%250)}), uint16(pia.LANPort+i%pia.LANPorts))
}

func TestAFloodOfSessionsIsNotHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := new(lantest.Wire)
		subnet, gateway := wire.Subnet(peerAddress), open(t, wire.Subnet(gatewayAddress))
		requests, seen := inbox(t, must(subnet.OpenShared(packet.BrowsePort5))), 0
		go func() {
			for _, err := range gateway.Watch(t.Context()) {
				seen = must(seen+1, err)
			}
		}()
		d := <-requests
		request := must(packet.ParseBrowseRequest(d.Payload))
		heaptest.Cap(t, 2<<20, func() {
			for i := range 10 * lan.MaxSessions {
				host := stranger(i)
				socket := must(wire.Subnet(host.Addr().String()+"/22").Listen(packet.BrowsePort5, true))
				must(socket.WriteToUDPAddrPort(lan.Reply(new(trade(host)), &request, gameKey, subnet.Broadcast()), d.Source))
				socket.Close()
				synctest.Wait()
			}
		})
		if seen != lan.MaxSessions {
			t.Errorf("%d are seen", seen)
		}
	})
}

func TestAFloodOfStationsIsNotHeld(t *testing.T) {
	const flood = 100 * ldn.MaxMembers
	synctest.Test(t, func(t *testing.T) {
		guest, host := peerHosts(t), consoleHosts(t, room())
		heaptest.Cap(t, 2<<20, func() {
			for i := range flood {
				// The host names it in its mesh.
				location := message.NewLocation(stranger(i), message.ID{Constant: uint64(i)}, 1)
				guest.peer.say(message.Mesh, &message.MeshUpdate{MeshTable: message.MeshTable{Stations: 1, FragmentCount: 1, Entries: []message.MeshEntry{{Location: location}}}})
				// It asks for a seat.
				asker := *host.peer
				asker.socket, asker.self.Addr = must(host.wire.Subnet(stranger(i).Addr().String()+"/22").Listen(stranger(i).Port(), true)), stranger(i).Addr()
				asker.say(message.LAN, &message.LANHostRequest{NetworkID: host.session.NetworkID})
				asker.socket.Close()
			}
		})
		if limit := host.link.Network().Limit; guest.members() > ldn.MaxMembers || host.members() != limit {
			t.Errorf("%d members, and %d of %d", guest.members(), host.members(), limit)
		}
	})
}

func TestAFloodOfFragmentsIsNotHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := peerHosts(t)
		first := must(ldn.Datagram{Source: p.console.address, Destination: p.console.to, Payload: make([]byte, 2*ldn.MTU)}.Fragments(0))[0]
		heaptest.Cap(t, 4<<20, func() {
			for id := range 11*ldn.MaxQueue - 1 {
				first[4], first[5] = byte(id>>8), byte(id)
				mediumtest.Check(t, p.link.WritePacket(first))
			}
			synctest.Wait()
		})
		if p.console.say(message.Station, &message.DisconnectResponse{}); len(only[*message.DisconnectResponse](p.peer.heard())) != 1 {
			t.Error("nothing crosses any more")
		}
	})
}

// FuzzSession has a host on the LAN describe any session, in its reply and then again to a console that has a seat.
func FuzzSession(f *testing.F) {
	host := netip.AddrPortFrom(peerStation.Addr(), pia.LANPort)
	s := trade(host)
	f.Add(s.Block(), s.Block())
	s.MaxParticipants, s.AppData, s.Stations = 4, []byte{1}, append(s.Stations, lan.Player("Guest", packet.LANStationIDs(stranger(0)).Constant, false))
	f.Add(s.Block(), s.Block())
	f.Fuzz(func(t *testing.T, first, later []byte) {
		session := packet.ParseSession5(first)
		if session == nil || len(later) > ldn.MTU {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			wire := new(lantest.Wire)
			p, gateway := &pair{subnet: wire.Subnet(peerAddress)}, open(t, wire.Subnet(gatewayAddress))
			p.placePeer(t, netip.MustParseAddrPort("192.168.4.2:49152"))
			p.peer.keys = packet.DeriveLANSession(gameKey, session.KeyParameter)
			serve(t, p.subnet, *session)
			ctx, cancel := context.WithTimeout(t.Context(), lan.BrowsePeriod/2)
			defer cancel()
			n, err := ldn.Find(ctx, gateway, func(ldn.Network) bool { return true })
			if err != nil {
				return
			}
			mediumtest.Check(t, n.Validate())
			link, err := gateway.Join(t.Context(), n, ldn.Member{})
			if err != nil {
				return
			}
			defer link.Close()
			for _, fragment := range message.LANSessions(1, 1, later) {
				p.peer.say(message.LAN, fragment)
			}
			n = link.Network()
			mediumtest.Check(t, n.Validate())
		})
	})
}

// FuzzRoom has a console advertise anything, and a searcher on the LAN ask anything. Each reply must be readable.
func FuzzRoom(f *testing.F) {
	searcher := new(lantest.Wire).Subnet(peerAddress)
	request := lan.NewRequest(sword, searcher.Broadcast(), 1)
	request.Search5.Flags = packet.SearchAttribute
	f.Add(uint16(50000), room().AppData, room().AppData, request.Append(nil))
	f.Fuzz(func(t *testing.T, scene uint16, data, later, request []byte) {
		synctest.Test(t, func(t *testing.T) {
			wire := new(lantest.Wire)
			h, err := open(t, wire.Subnet(gatewayAddress)).Host(t.Context(), room(func(n *ldn.Network) { n.ID.Scene, n.AppData = scene, data }), nil)
			if err != nil {
				if !errors.Is(err, lanmode.ErrNoCounterpart) && !errors.Is(err, lanmode.ErrLinkCode) && !errors.Is(err, ldn.ErrInvalid) {
					t.Error(err)
				}
				return
			}
			socket := must(wire.Subnet(peerAddress).Listen(0, false))
			replies := inbox(t, socket)
			for range 2 {
				must(socket.WriteToUDPAddrPort(request, netip.AddrPortFrom(searcher.Broadcast(), packet.BrowsePort5)))
				time.Sleep(time.Millisecond)
				_ = h.Update(func(n *ldn.Network) { n.AppData = later }) // It may be too long.
			}
			for range len(replies) {
				if reply := must(packet.ParseBrowseReply((<-replies).Payload)); reply.Session5.GameMode != uint32(scene) {
					t.Errorf("%+v", reply.Session5)
				}
			}
		})
	})
}
