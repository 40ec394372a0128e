package air

import (
	"bytes"
	"context"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

var (
	testKeys       = keys.MadeUp("air")
	testPassphrase = []byte("passphrase")
)

// lab is a simulated air on which every card has one strategy.
type lab struct {
	*testing.T
	air     *sim.Air
	options radio.Options
}

// inLab runs a test in fake time, once with each strategy. It fails if a goroutine is left over.
func inLab(t *testing.T, config sim.Config, test func(*lab)) {
	t.Helper()
	for _, strategy := range []radio.Strategy{radio.Raw, radio.Anchored} {
		t.Run(string(strategy), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(&lab{t, sim.New(config), radio.Options{Strategy: strategy}}) })
		})
	}
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) on(devices ...radio.Device) *Medium {
	var cards []*radio.Card
	for _, device := range devices {
		cards = append(cards, radio.NewCard(device, l.options))
	}
	return New(Config{Keys: testKeys}, cards...)
}

func (l *lab) device() *sim.Device { return l.air.NewDevice(sim.Quirks{}) }

func (l *lab) medium() *Medium { return l.on(l.device()) }

func newNetwork(edits ...func(*ldn.Network)) ldn.Network {
	n := ldn.NewNetwork(1, testPassphrase, ldn.Member{Name: "Host", AppVersion: 7})
	n.Air.Channel = 6
	for _, edit := range edits {
		edit(&n)
	}
	return n
}

func (l *lab) hostOn(m *Medium, n ldn.Network, admit ldn.Admit) ldn.Hosted {
	l.Helper()
	h, err := m.Host(l.Context(), n, admit)
	l.check(err)
	l.Cleanup(func() { l.check(h.Close()) })
	return h
}

func (l *lab) host(edits ...func(*ldn.Network)) ldn.Hosted {
	l.Helper()
	return l.hostOn(l.medium(), newNetwork(edits...), nil)
}

func (l *lab) find(m *Medium) ldn.Network {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.Context(), time.Minute)
	defer cancel()
	n, err := ldn.Find(ctx, m, func(ldn.Network) bool { return true })
	l.check(err)
	n.Passphrase = testPassphrase
	return n
}

func (l *lab) tryJoin(m *Medium, member ldn.Member) (ldn.Link, error) {
	l.Helper()
	link, err := m.Join(l.Context(), l.find(m), member)
	if err == nil {
		l.Cleanup(func() { l.check(link.Close()) })
	}
	return link, err
}

func (l *lab) joinOn(m *Medium, member ldn.Member) ldn.Link {
	l.Helper()
	link, err := l.tryJoin(m, member)
	l.check(err)
	return link
}

func (l *lab) join() ldn.Link {
	l.Helper()
	return l.joinOn(l.medium(), ldn.Member{Name: "Guest"})
}

// record keeps the transmissions that a function selects, for the returned function to hand over.
func (l *lab) record(selects func(*dot11.Frame) bool) func() []timed {
	recorded := make(chan timed, 1<<12)
	l.air.Tap(func(t sim.Transmission) {
		if selects(&t.Frame) && len(recorded) < cap(recorded) {
			recorded <- timed{t, time.Now()}
		}
	})
	return func() (list []timed) {
		for synctest.Wait(); len(recorded) > 0; {
			list = append(list, <-recorded)
		}
		return list
	}
}

type timed struct {
	sim.Transmission
	at time.Time
}

func ofKind(kind dot11.Kind) func(*dot11.Frame) bool {
	return func(f *dot11.Frame) bool { return f.Kind == kind }
}

// datagram returns a full-size packet.
func datagram(from, to netip.Addr, id int) []byte {
	packet, err := ldn.Datagram{Source: netip.AddrPortFrom(from, 1), Destination: netip.AddrPortFrom(to, 1), Payload: make([]byte, ldn.MaxPayload)}.Packet(uint16(id))
	if err != nil {
		panic(err)
	}
	return packet
}

func (l *lab) send(link ldn.Link, to netip.Addr, id int) []byte {
	l.Helper()
	packet := datagram(link.Self().Addr, to, id)
	l.check(link.WritePacket(packet))
	return packet
}

// expect checks that a link receives some packets, once each and in any order, and no others.
func (l *lab) expect(link ldn.Link, want ...[]byte) {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.Context(), 100*time.Millisecond)
	defer cancel()
	var got [][]byte
	for {
		buffer := make([]byte, ldn.MTU)
		n, err := link.ReadPacket(ctx, buffer)
		if err != nil {
			break
		}
		got = append(got, buffer[:n])
	}
	slices.SortFunc(got, bytes.Compare)
	if !slices.EqualFunc(got, slices.SortedFunc(slices.Values(want), bytes.Compare), bytes.Equal) {
		l.Errorf("slot %d received %d packets, or other ones; want %d", link.Self().Slot, len(got), len(want))
	}
}

// everyoneTalks has each member send to each other and to all.
func (l *lab) everyoneTalks(links ...ldn.Link) {
	l.Helper()
	want := map[ldn.Link][][]byte{}
	for _, from := range links {
		toAll := l.send(from, from.Self().Broadcast(), 0)
		for _, to := range links {
			if to != from {
				want[to] = append(want[to], toAll, l.send(from, to.Self().Addr, 0))
			}
		}
		time.Sleep(20 * time.Millisecond) // Jitter on a burst of all would reorder it by more than any card does.
	}
	for _, link := range links {
		l.expect(link, want[link]...)
	}
}

// takes checks how long a function runs.
func (l *lab) takes(least, most time.Duration, work func()) {
	l.Helper()
	start := time.Now()
	if work(); time.Since(start) < least || time.Since(start) > most {
		l.Errorf("it took %v, not %v to %v", time.Since(start), least, most)
	}
}

// awaitMembers waits until a link's table has so many.
func awaitMembers(link ldn.Link, count int) {
	for n := range link.Changes(context.Background()) {
		if len(n.Members) == count {
			return
		}
	}
}

// impostor sends what a member of a network, or anyone with its key, could.
type impostor struct {
	*lab
	network     ldn.Network
	transmitter *dot11.Transmitter
}

func (l *lab) impostor(n ldn.Network) impostor {
	bss, err := l.on().bss(&n)
	l.check(err)
	return impostor{l, n, dot11.NewTransmitter(bss.Key, 1<<47)}
}

func (i impostor) send(e dot11.Ethernet, ds dot11.Flags) {
	f, err := dot11.Parse(i.transmitter.AppendEthernet(nil, &e, i.network.Air.BSSID, ds))
	i.check(err)
	i.air.Inject(i.network.Air.Channel, f)
	synctest.Wait()
}

// associationRequest asks a network's host, whose address must be the BSSID.
func associationRequest(n *ldn.Network, station dot11.MAC) dot11.Frame {
	m := dot11.Management{
		Header:   dot11.Header{Kind: dot11.AssociationRequest, Receiver: n.Host().MAC, Transmitter: station, Address3: n.Host().MAC},
		Elements: dot11.Elements{{ID: dot11.ElementSSID, Data: []byte(n.ID.Session.String())}},
	}
	return m.Frame()
}
