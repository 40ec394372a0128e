package lan_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/heaptest"
)

const hostMachine, otherMachine = "10.0.0.1/16", "10.0.0.2/16"

// impostor has a title's game key. For each browse request, it lets a function send the blocks of any number of replies.
func impostor(t *testing.T, subnet lan.Subnet, key string, blocks func(send func(head []byte))) {
	socket := must(subnet.Listen(lan.BrowsePort(title(key)), false))
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		_ = subnet.Read(socket, func(payload []byte, from netip.AddrPort) {
			reply := packet.BrowseReply{Session5: new(packet.Session5), Session6: new(packet.Session6)}
			must(0, lan.Answer(&reply, new(must(packet.ParseBrowseRequest(payload))), packet.Key(title(key).GameKey), subnet.Broadcast()))
			answer := reply.Append(nil)[len(replyHead(reply.Session5)):]
			blocks(func(head []byte) { must(socket.WriteToUDPAddrPort(slices.Concat(head, answer), from)) })
		})
	}()
}

// replyHead returns a reply up to its answer.
func replyHead(s *packet.Session5) []byte { return (&packet.BrowseReply{Session5: s}).Append(nil) }

func TestAFloodOfSessionsStaysUnderItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire, claimed, found := new(lantest.Wire), uint16(0), 0
		impostor(t, wire.Subnet(hostMachine), "swsh", func(send func([]byte)) {
			for range 2 * lan.MaxSessions {
				claimed++
				send(replyHead(&packet.Session5{Host: netip.AddrPortFrom(netip.MustParseAddr("10.0.0.1"), claimed)}))
			}
		})
		heaptest.Cap(t, 1<<20, func() {
			go func() {
				for news, err := range lan.Watch(t.Context(), wire.Subnet(otherMachine), title("swsh")) {
					if !must(news, err).Gone {
						found++
					}
				}
			}()
			time.Sleep(4 * lan.BrowsePeriod)
			synctest.Wait()
		})
		if found != lan.MaxSessions || claimed != 10*lan.MaxSessions {
			t.Errorf("%d of %d", found, claimed)
		}
	})
}

func TestOnlyAMachineOfTheSubnetCanHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := new(lantest.Wire)
		impostor(t, wire.Subnet(hostMachine), "swsh", func(send func([]byte)) {
			for _, host := range []string{"10.1.0.1:49152", "10.0.255.255:49152"} {
				send(replyHead(&packet.Session5{Host: netip.MustParseAddrPort(host)}))
			}
		})
		ours := wire.Subnet(otherMachine)
		found := scan(t, ours, time.Second, title("swsh"))
		if _, err := lan.Join(ours, found[0]); len(found) != 1 || !errors.Is(err, pia.ErrInvalid) {
			t.Errorf("%+v: %v", found, err)
		}
	})
}

// FuzzBrowser answers a watch with any two blocks under a true answer, and joins what it finds. Nothing may leave the subnet.
func FuzzBrowser(f *testing.F) {
	session := packet.Session5{Host: netip.MustParseAddrPort("10.0.0.1:49152"), Opened: true, Participants: 1, MaxParticipants: 2, Stations: []packet.Station{lan.Player("Hop", 1, true)}}
	first, six := replyHead(&session), (&packet.BrowseReply{Session6: &packet.Session6{Host: session.Host}}).Append(nil)
	for session.Era = range packet.Since52 + 1 {
		f.Add(false, first, replyHead(&session))
	}
	f.Add(true, six, first)
	f.Fuzz(func(t *testing.T, pia6 bool, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			wire, key := new(lantest.Wire), map[bool]string{false: "swsh", true: "sv"}[pia6]
			impostor(t, wire.Subnet(hostMachine), key, func(send func([]byte)) {
				send(first)
				send(second)
			})
			ours := confined(t, wire.Subnet(otherMachine))
			for _, found := range scan(t, ours, lan.BrowsePeriod/2, title(key)) {
				if (found.Session6 != nil) != pia6 || (found.Session5 != nil) == pia6 || !ours.Address.Contains(found.Host.Addr()) {
					t.Fatalf("%+v", found)
				}
				if transport, err := lan.Join(ours, found); err == nil {
					ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
					if _, err := pia.Join(ctx, transport, pia.Config{Title: found.Title}); err == nil {
						t.Error("there is nobody to join")
					}
					cancel()
				}
			}
		})
	})
}

// confined returns a subnet whose sockets fail the test for a packet to any other.
func confined(t *testing.T, subnet lan.Subnet) lan.Subnet {
	return lan.Subnet{Address: subnet.Address, Listen: func(port uint16, shared bool) (ldn.Socket, error) {
		socket, err := subnet.Listen(port, shared)
		return confinedSocket{socket, t, subnet.Address}, err
	}}
}

type confinedSocket struct {
	ldn.Socket
	t      *testing.T
	subnet netip.Prefix
}

func (s confinedSocket) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	if !s.subnet.Contains(to.Addr()) {
		s.t.Errorf("a packet to %v", to)
	}
	return s.Socket.WriteToUDPAddrPort(b, to)
}

// FuzzHost browses a host with any search under a true challenge, and then sends any body under the session's key, to
// either of its ports. An honest guest must still get in.
func FuzzHost(f *testing.F) {
	sword, broadcast := title("swsh"), netip.MustParseAddr("10.0.255.255")
	game, dialect := packet.Key(sword.GameKey), pia.Dialect(sword.Pia)
	ids := packet.LANStationIDs(netip.MustParseAddrPort("10.0.0.1:49152"))
	location := message.NewLocation(netip.MustParseAddrPort("10.0.0.3:49152"), message.ID{Constant: 3, Variable: 3}, 3)
	search := (&packet.BrowseRequest{Search5: lan.NewRequest(sword, broadcast, 0).Search5}).Append(nil)
	header := packet.Header{Format: packet.V4}
	for protocol, list := range map[uint16][]message.Message{
		0x44: {&message.LANHostRequest{NetworkID: ids.ServiceVariable}, &message.LANSessionRequest{NetworkID: ids.ServiceVariable}},
		0x14: {&message.ConnectionRequest{Version: message.StationVersion, Greeting: message.Greeting{Target: message.ID{Constant: ids.Constant}, Location: location}}, &message.DisconnectRequest{}},
	} {
		p := packet.Packet{Header: header}
		for _, m := range list {
			p.Messages = append(p.Messages, packet.Message{Protocol: protocol, Payload: dialect.Append(nil, m)})
		}
		f.Add(search, uint8(0xff), protocol == 0x44, must(new(packet.Codec).Seal(nil, &p, nil, packet.Sender{}))[header.Size():])
	}
	f.Fuzz(func(t *testing.T, search []byte, keyEnd uint8, toAll bool, body []byte) {
		synctest.Test(t, func(t *testing.T) {
			wire := new(lantest.Wire)
			host(t, confined(t, wire.Subnet(hostMachine)), lan.Room{Limit: pia.MaxStations})
			rogue := wire.Subnet("10.0.0.3/16")
			socket, self, _ := rogue.OpenStation()
			request := lan.NewRequest(sword, broadcast, 1)
			request.Challenge.Key[15] = keyEnd
			request.Challenge.Ask(game, broadcast, [packet.SecretSize]byte{})
			challenge := request.Append(nil)[len((&packet.BrowseRequest{Search5: request.Search5}).Append(nil)):]
			must(socket.WriteToUDPAddrPort(slices.Concat(search, challenge), netip.AddrPortFrom(broadcast, packet.BrowsePort5)))
			synctest.Wait()

			ours := wire.Subnet(otherMachine)
			found := scan(t, ours, time.Millisecond, sword)[0]
			parameter, to := found.Session5.KeyParameter, found.Host
			if parameter[len(parameter)-1] == 0xff {
				t.Error("a console may derive another key from this parameter")
			}
			if toAll {
				to = netip.AddrPortFrom(broadcast, lan.BroadcastPort)
			}
			sealed := packet.Header{Format: header.Format, Encrypted: true}
			must(socket.WriteToUDPAddrPort(must(new(packet.Codec).Encrypt(nil, sealed, body, nil, packet.DeriveLANSession(game, parameter), packet.Sender{Addr: self.Addr()})), to))
			synctest.Wait()
			must(pia.Join(t.Context(), must(lan.Join(ours, found)), pia.Config{Title: sword})).Close()
		})
	})
}
