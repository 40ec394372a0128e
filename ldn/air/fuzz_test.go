package air

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

// FuzzSession has a stranger who holds the key send anything at a running network. Its members must play on.
func FuzzSession(f *testing.F) {
	n := newNetwork(func(n *ldn.Network) {
		n.ID.Session, n.ServerRandom, n.Air.NoChallenge = ldn.SessionID{}, [16]byte{}, true
	})
	stranger := dot11.RandomMAC()
	association := associationRequest(&n, stranger)
	request, _ := new(newRequest(&n, ldn.Member{})).Marshal(testKeys)
	f.Add(false, byte(dot11.Authentication), []byte{0, 0, 1, 0, 0, 0}, request, []byte{0, 1, 8, 0, 6, 4, 0, 1})
	f.Add(true, byte(dot11.AssociationRequest), association.Body, frame.Disconnect(3), []byte{0x45, 0, 0, 20})
	f.Fuzz(func(t *testing.T, anchored bool, kind byte, body, message, packet []byte) {
		inFuzzedLab(t, anchored, func(l *lab) {
			host, guest := l.hostOn(l.medium(), n, nil), l.join()
			forger, anything := l.impostor(guest.Network()), dot11.Frame{Header: association.Header, Body: body}
			anything.Kind = dot11.Kind(kind)
			for range 2 {
				l.air.Inject(6, association)
				synctest.Wait()
				for _, e := range []dot11.Ethernet{
					{Destination: n.Host().MAC, Type: frame.EtherType, Payload: message}, {Destination: guest.Self().MAC, Type: frame.EtherType, Payload: message},
					{Destination: dot11.Broadcast, Type: dot11.ARP, Payload: packet}, {Destination: dot11.Broadcast, Type: dot11.IPv4, Payload: packet},
				} {
					e.Source = stranger
					forger.send(e, dot11.ToDS)
					forger.send(e, 0)
				}
				l.air.Inject(6, anything)
				time.Sleep(200 * time.Millisecond)
			}
			for _, link := range []ldn.Link{host, guest} {
				link.(interface{ Deliver(packet []byte) }).Deliver(nil) // Marks the end of what the stranger sent.
				for size := 1; size > 0; {
					size, _ = link.ReadPacket(t.Context(), make([]byte, ldn.MTU))
				}
			}
			if l.everyoneTalks(host, guest); !slices.Equal(host.Network().Members, guest.Network().Members) {
				t.Errorf("the host has %+v, the guest %+v", host.Network().Members, guest.Network().Members)
			}
		})
	})
}

// FuzzAdvertisements has a guest, a watch and a follower hear two advertisements in the host's name. Their bodies are
// any bytes under a valid hash, so that they get past the parser.
func FuzzAdvertisements(f *testing.F) {
	const headerAt, counterAt, hashAt, bodyAt = 0x0c, 0x30, 0x34, 0x54
	self := ldn.Member{MAC: dot11.MAC{2, 0, 0, 0, 0, 2}}
	n := newNetwork(func(n *ldn.Network) {
		n.Security, n.ID.Session, n.ServerRandom, n.Members[0].MAC = ldn.SecureNothing, ldn.SessionID{}, [16]byte{}, dot11.MAC{2, 0, 0, 0, 0, 1}
		n.Members[0].Addr = netip.MustParseAddr("169.254.1.1")
	})
	seated := n.Clone()
	_, _ = seated.Seat(self)
	both, _ := frame.Advertisement(seated, nil)
	alone, _ := frame.Advertisement(n, nil)
	f.Add(false, both[bodyAt:][:0x200], alone[bodyAt:][:0x200])
	f.Add(true, both[bodyAt:][:0x200], both[bodyAt:][:0x100])
	f.Fuzz(func(t *testing.T, anchored bool, first, second []byte) {
		inFuzzedLab(t, anchored, func(l *lab) {
			host, guest := l.hostOn(l.medium(), n, nil), l.joinOn(l.medium(), self)
			watcher := l.medium()
			watcher.config.Channels = []dot11.Channel{6}
			l.watch(watcher)
			ctx, stop := context.WithCancel(l.Context())
			defer stop()
			go func() { _ = l.medium().Follow(ctx, ldn.Sighting{Network: host.Network()}, func(Following) {}) }() // A channel may be beyond its card.
			for i, body := range [][]byte{first, second} {
				b := append(slices.Clone(both[:hashAt]), make([]byte, len(both)-hashAt)...)
				binary.BigEndian.PutUint32(b[counterAt:], host.Network().Air.Counter+uint32(1+i))
				copy(b[bodyAt:], body)
				hash := sha256.Sum256(b[headerAt:])
				copy(b[hashAt:], hash[:])
				l.announce(6, n.Host().MAC, b)
				if guest.Err() != nil {
					continue
				}
				if seat, _ := new(guest.Network()).ByMAC(self.MAC); seat != guest.Self() || seat.Slot == 0 {
					l.Errorf("the guest is %+v in %+v", guest.Self(), guest.Network().Members)
				}
				if err := guest.WritePacket(datagram(guest.Self().Addr, guest.Self().Broadcast(), i)); err != nil && !errors.Is(err, ldn.ErrUndeliverable) {
					l.Error(err)
				}
			}
			time.Sleep(followPatience)
		})
	})
}

func inFuzzedLab(t *testing.T, anchored bool, test func(*lab)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, air: sim.New(sim.Config{})}
		if anchored {
			l.options.Strategy = radio.Anchored
		}
		test(l)
	})
}
