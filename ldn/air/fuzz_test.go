package air

import (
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
	association := dot11.Management{
		Header:   dot11.Header{Kind: dot11.AssociationRequest, Receiver: n.Host().MAC, Transmitter: stranger, Address3: n.Host().MAC},
		Elements: dot11.Elements{{ID: dot11.ElementSSID, Data: []byte(n.ID.Session.String())}},
	}
	request, _ := new(newRequest(&n, ldn.Member{})).Marshal(testKeys)
	f.Add(false, byte(dot11.Authentication), []byte{0, 0, 1, 0, 0, 0}, request, []byte{0, 1, 8, 0, 6, 4, 0, 1})
	f.Add(true, byte(dot11.AssociationRequest), association.Frame().Body, frame.Disconnect(3), []byte{0x45, 0, 0, 20})
	f.Fuzz(func(t *testing.T, anchored bool, kind byte, body, message, packet []byte) {
		synctest.Test(t, func(t *testing.T) {
			l := &lab{T: t, air: sim.New(sim.Config{})}
			if anchored {
				l.options.Strategy = radio.Anchored
			}
			host, guest := l.hostOn(l.medium(), n, nil), l.join()
			forger, anything := l.impostor(guest.Network()), dot11.Frame{Header: association.Header, Body: body}
			anything.Kind = dot11.Kind(kind)
			for range 2 {
				l.air.Inject(6, association.Frame())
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
