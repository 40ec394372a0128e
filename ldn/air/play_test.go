package air

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

func TestEveryKindOfNetwork(t *testing.T) {
	for name, edit := range map[string]func(*ldn.Network){
		"version 2":         func(n *ldn.Network) { n.Version = 2 },
		"version 3":         func(n *ldn.Network) { n.Version = 3 },
		"protocol 3, 5 GHz": func(n *ldn.Network) { n.Protocol, n.Air.Channel = ldn.Protocol3, 44 },
		"no challenge":      func(n *ldn.Network) { n.Air.NoChallenge = true },
		"security level 2":  func(n *ldn.Network) { n.Security = ldn.SecureAdvertisements },
		"security level 3":  func(n *ldn.Network) { n.Security = ldn.SecureNothing },
		"any channel":       func(n *ldn.Network) { n.Air.Channel = 0 },
		"a BSSID of its own": func(n *ldn.Network) {
			n.Air.BSSID, n.Members[0].Addr = dot11.RandomMAC(), netip.MustParseAddr("10.13.7.2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, sim.Config{}, func(l *lab) {
				host, guest := l.host(edit), l.join()
				if self := guest.Self(); self.Slot != 1 || self.AppVersion != 7 || !slices.Equal(guest.Network().Members, host.Network().Members) {
					l.Errorf("the guest sees %+v", guest.Network().Members)
				}
				l.everyoneTalks(host, guest)
			})
		})
	}
}

func TestEightMembersOnQuirkyCards(t *testing.T) {
	quirks := []sim.Quirks{
		{Shapes: []dot11.Shape{dot11.OpenedWithMIC}, FCS: true}, {Shapes: []dot11.Shape{dot11.OpenedWithoutMIC, dot11.Sealed}},
		{Padding: true, Antennas: 3}, {NoEcho: true},
	}
	for _, unicast := range []bool{false, true} {
		t.Run(fmt.Sprint("unicast broadcasts ", unicast), func(t *testing.T) {
			inLab(t, sim.Config{Duplicate: 0.3, Delay: time.Millisecond, Jitter: 5 * time.Millisecond}, func(l *lab) {
				l.options.UnicastBroadcasts = unicast
				links := []ldn.Link{l.hostOn(l.on(l.air.NewDevice(quirks[0])), newNetwork(), nil)}
				for i := 1; i < ldn.MaxMembers; i++ {
					links = append(links, l.joinOn(l.on(l.air.NewDevice(quirks[i%len(quirks)])), ldn.Member{}))
				}
				if _, err := l.tryJoin(l.medium(), ldn.Member{}); !errors.Is(err, ldn.ErrFull) {
					l.Errorf("the ninth: %v", err)
				}
				groupData := l.record(func(f *dot11.Frame) bool { return f.Kind.IsData() && f.Destination().IsGroup() })
				l.everyoneTalks(links...)
				sent := groupData()
				if unicast != (len(sent) == 0) {
					l.Errorf("%d group frames", len(sent))
				}
				for _, t := range sent {
					if fromHost := t.Frame.Source() == links[0].Self().MAC; t.Rate != 12*dot11.Mbps || (t.Frame.DS() == 0) == fromHost {
						l.Errorf("a broadcast at rate %d, with DS bits %d", t.Rate, t.Frame.DS())
					}
				}
			})
		})
	}
}

// countGoroutines counts the test's own, and none of the runtime's.
func countGoroutines() int {
	synctest.Wait()
	stacks := make([]byte, 1<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("(durable), synctest bubble"))
}

func TestFiveHundredJoinsOnALossyAir(t *testing.T) {
	inLab(t, sim.Config{Seed: 1, Loss: 0.2, Delay: time.Millisecond}, func(l *lab) {
		host, medium, address := l.host(), l.medium(), dot11.RandomMAC()
		goroutines := countGoroutines()
		for i := range 500 {
			if i%2 == 0 {
				address = dot11.RandomMAC() // Every other join is a return.
			}
			guest, err := medium.Join(l.Context(), l.find(medium), ldn.Member{MAC: address})
			if err != nil {
				l.Fatalf("join %d: %v", i, err)
			}
			if seat, _ := new(host.Network()).ByMAC(address); seat != guest.Self() {
				l.Fatalf("join %d: the guest has %+v, the host %+v", i, guest.Self(), seat)
			}
			l.check(guest.Close())
			awaitMembers(host, 1)
		}
		if after := countGoroutines(); after != goroutines || after == 0 || host.Err() != nil {
			l.Errorf("%d goroutines became %d; the host says %v", goroutines, after, host.Err())
		}
	})
}

func TestRetriesAndReplaysAreDeliveredOnce(t *testing.T) {
	inLab(t, sim.Config{Seed: 2, Loss: 0.1}, func(l *lab) {
		host, guest := l.host(), l.join()
		data := l.record(ofKind(dot11.Data))
		var up, down [][]byte
		for id := range 100 {
			up, down = append(up, l.send(guest, host.Self().Addr, id)), append(down, l.send(host, guest.Self().Addr, id))
		}
		for _, t := range data() {
			l.air.Inject(t.Channel, t.Frame)
		}
		l.expect(host, up...)
		l.expect(guest, down...)
	})
}

func TestAGuestThatReturnsIsHeardAgain(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, stays, medium, member := l.host(), l.join(), l.medium(), ldn.Member{MAC: dot11.RandomMAC()}
		for range 3 {
			returns := l.joinOn(medium, member)
			l.everyoneTalks(host, stays, returns)
			// As from a console, a packet number that the next association starts far below.
			packet := datagram(returns.Self().Addr, returns.Self().Broadcast(), 1)
			l.impostor(stays.Network()).send(dot11.Ethernet{Destination: dot11.Broadcast, Source: member.MAC, Type: dot11.IPv4, Payload: packet}, 0)
			l.expect(host, packet)
			l.expect(stays, packet)
			l.check(returns.Close())
		}
	})
}

func TestPacketNumbersNeverRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, member := &lab{T: t, air: sim.New(sim.Config{})}, ldn.Member{MAC: dot11.RandomMAC()}
		host, medium := l.host(), l.medium()
		data := l.record(func(f *dot11.Frame) bool { return f.Kind.IsData() && f.Transmitter == member.MAC })
		for range 2 {
			guest := l.joinOn(medium, member)
			l.everyoneTalks(host, guest)
			l.check(guest.Close())
		}
		bss, _ := medium.bss(new(host.Network()))
		var last uint64
		for _, sent := range data() {
			opened, err := dot11.NewCipher(*bss.Key).Open(&sent.Frame)
			if err != nil || opened.PN <= last {
				t.Fatalf("%d follows %d: %v", opened.PN, last, err)
			}
			last = opened.PN
		}
		if last == 0 {
			t.Error("nothing was recorded")
		}
	})
}

func TestOnlyMembersSpeakAndOnlyForThemselves(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, guest, other := l.host(), l.join(), l.join()
		forger, all := l.impostor(guest.Network()), host.Self().Broadcast()
		for _, e := range []dot11.Ethernet{
			{Source: dot11.RandomMAC(), Type: dot11.IPv4, Payload: datagram(other.Self().Addr, all, 1)},
			{Source: other.Self().MAC, Type: dot11.IPv4, Payload: datagram(host.Self().Addr, all, 2)},
			{Source: other.Self().MAC, Type: 0x86dd, Payload: datagram(other.Self().Addr, all, 3)},
			{Source: other.Self().MAC, Type: dot11.IPv4, Payload: datagram(other.Self().Addr, all, 4)[:100]},
		} {
			e.Destination = dot11.Broadcast
			forger.send(e, 0)
		}
		l.expect(host)
		l.expect(guest)

		for _, packet := range [][]byte{
			nil, datagram(other.Self().Addr, all, 1), datagram(guest.Self().Addr, guest.Self().Addr, 1),
			datagram(guest.Self().Addr, netip.MustParseAddr("192.0.2.1"), 1),
		} {
			if err := guest.WritePacket(packet); !errors.Is(err, ldn.ErrUndeliverable) {
				l.Errorf("sending: %v", err)
			}
		}
		l.expect(host, l.send(guest, netip.MustParseAddr("239.1.2.3"), 1))
	})
}

func TestHowALinkEnds(t *testing.T) {
	type scene struct {
		host           ldn.Hosted
		guest          ldn.Link
		hostCard, card *sim.Device
	}
	for _, c := range []struct {
		name        string
		act         func(scene) error
		want        error
		least, most time.Duration
	}{
		{"left", func(s scene) error { return s.guest.Close() }, net.ErrClosed, 0, radio.DrainTime},
		{"closed", func(s scene) error { return s.host.Close() }, ldn.ReasonClosed, 0, 2 * radio.DrainTime},
		{"kicked", func(s scene) error { return s.host.Kick(s.guest.Self().MAC) }, ldn.ReasonKicked, 0, 0},
		{"host unplugged", func(s scene) error { s.hostCard.Unplug(); return nil }, ldn.ReasonLost, 4900 * time.Millisecond, 5 * time.Second},
		{"unplugged", func(s scene) error { s.card.Unplug(); return nil }, radio.ErrDown, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			inLab(t, sim.Config{}, func(l *lab) {
				s := scene{hostCard: l.device(), card: l.device()}
				s.host = l.hostOn(l.on(s.hostCard), newNetwork(), nil)
				s.guest = l.joinOn(l.on(s.card), ldn.Member{})
				l.takes(c.least, c.most, func() {
					l.check(c.act(s))
					<-s.guest.Done()
				})
				if err := s.guest.WritePacket(nil); !errors.Is(s.guest.Err(), c.want) || !errors.Is(err, c.want) {
					l.Errorf("got %v and %v, want %v", s.guest.Err(), err, c.want)
				}
			})
		})
	}
}
