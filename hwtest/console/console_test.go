package console

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

const testChannel = 6

var (
	testKeys       = keys.MadeUp("console")
	testPassphrase = []byte("passphrase")
)

func testNetwork(protocol ldn.Protocol) ldn.Network {
	n := ldn.NewNetwork(1, testPassphrase, ldn.Member{Name: "Host"})
	n.Protocol, n.Air.Channel = protocol, testChannel
	return n
}

// verdicts collects what a console reports.
type verdicts struct {
	mu   sync.Mutex
	list []error
}

func (v *verdicts) config(ether *sim.Air) Config {
	return Config{
		Device: ether.NewDevice(sim.Quirks{}), Keys: testKeys, Passphrase: testPassphrase, Channel: testChannel, Name: "Console",
		Report: func(_ ldn.MAC, broken error) {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.list = append(v.list, broken)
		},
	}
}

// first returns the first verdict, after time enough for every rule.
func (v *verdicts) first() error {
	time.Sleep(time.Minute)
	v.mu.Lock()
	defer v.mu.Unlock()
	return append(v.list, errors.New("no verdict"))[0]
}

// fault makes the product into a wrong peer: it edits each frame that it injects, with the data decrypted,
// and reports whether the frame is sent.
type fault func(n *ldn.Network, f *dot11.Frame) bool

type faultyDevice struct {
	radio.Device
	radio.Injector
	network ldn.Network
	fault   fault
}

func (d *faultyDevice) Acknowledge(tuning radio.Tuning, address dot11.MAC) (_ radio.Injector, err error) {
	d.Injector, err = d.Device.Acknowledge(tuning, address)
	return d, err
}

func (d *faultyDevice) Close() error { return d.Injector.Close() }

func (d *faultyDevice) Inject(packet []byte) error {
	tap, f, err := dot11.ParsePacket(slices.Clone(packet))
	if err != nil || d.fault == nil {
		return d.Injector.Inject(packet)
	}
	deriver, _ := testKeys.For(d.network.Protocol)
	cipher := dot11.NewCipher(dot11.Key(deriver.Data(d.network.ServerRandom, testPassphrase)))
	opened, err := cipher.Open(&f)
	if err == nil {
		f.Body = opened.Plaintext
	}
	switch {
	case !d.fault(&d.network, &f):
		return nil
	case err == nil:
		return d.Injector.Inject(cipher.Seal(tap.Append(nil), f.Header, opened.KeyID, opened.PN, f.Body))
	}
	return d.Injector.Inject(f.Append(tap.Append(nil)))
}

func carries(f *dot11.Frame, kind dot11.EtherType) bool {
	e, err := dot11.ParseEthernet(&f.Header, f.Body)
	return err == nil && e.Type == kind
}

func dropARP(_ *ldn.Network, f *dot11.Frame) bool { return !carries(f, dot11.ARP) }

func dropExtendedRates(kind dot11.Kind) fault {
	return func(_ *ldn.Network, f *dot11.Frame) bool {
		if m, err := dot11.ParseManagement(*f); err == nil && m.Kind == kind {
			m.Elements = slices.DeleteFunc(m.Elements, func(e dot11.Element) bool { return e.ID == dot11.ElementExtendedRates })
			*f = m.Frame()
		}
		return true
	}
}

func setCounter(counter func(guests int) uint32) fault {
	return func(_ *ldn.Network, f *dot11.Frame) bool {
		if n, err := frame.ParseAdvertisement(f.Transmitter, f.Body, testKeys); err == nil {
			n.Air.Counter = counter(len(n.Members) - 1)
			f.Body, _ = frame.Advertisement(n, testKeys)
		}
		return true
	}
}

// delaySeat withholds for a time the advertisements that list a guest.
func delaySeat(delay time.Duration) fault {
	var seated time.Time
	return func(_ *ldn.Network, f *dot11.Frame) bool {
		if n, err := frame.ParseAdvertisement(f.Transmitter, f.Body, testKeys); err != nil || len(n.Members) == 1 {
			return true
		}
		if seated.IsZero() {
			seated = time.Now()
		}
		return time.Since(seated) >= delay
	}
}

func repeatFirstResponse() fault {
	var first []byte
	return func(_ *ldn.Network, f *dot11.Frame) bool {
		if carries(f, frame.EtherType) {
			if first == nil {
				first = slices.Clone(f.Body)
			}
			f.Body = first
		}
		return true
	}
}

func product(ether *sim.Air, n ldn.Network, quirks sim.Quirks, wrong fault) *air.Medium {
	device := &faultyDevice{Device: ether.NewDevice(quirks), network: n, fault: wrong}
	return air.New(air.Config{Keys: testKeys}, radio.NewCard(device, radio.Options{}))
}

func TestGuestCatchesAWrongHost(t *testing.T) {
	for _, c := range []struct {
		name   string
		quirks sim.Quirks
		fault  fault
		want   error
	}{
		{name: "right"},
		{name: "no ACKs", quirks: sim.Quirks{NoAcknowledgements: true}, want: ErrNoACK},
		{name: "BSSID in address 3", fault: func(_ *ldn.Network, f *dot11.Frame) bool {
			f.Address3 = f.Transmitter
			return true
		}, want: ErrNoNetwork},
		{name: "fixed counter", fault: setCounter(func(int) uint32 { return 7 }), want: ErrCounter},
		{name: "counter jumps 256", fault: setCounter(func(guests int) uint32 { return 256 * uint32(guests) }), want: ErrCounter},
		{name: "counter wraps by 255", fault: setCounter(func(guests int) uint32 { return 255*uint32(guests) - 9 })},
		{name: "seat shown after 300 ms", fault: delaySeat(300 * time.Millisecond)},
		{name: "seat shown after 520 ms", fault: delaySeat(520 * time.Millisecond), want: ErrNoSeat},
		{name: "eight rates in the beacon", fault: dropExtendedRates(dot11.Beacon), want: ErrRates},
		{name: "eight rates on association", fault: dropExtendedRates(dot11.AssociationResponse), want: ErrRates},
		{name: "no ARP", fault: dropARP, want: ErrNoARP},
		{name: "answers a retry with its first response", fault: repeatFirstResponse(), want: ErrOldRandom},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ether, n, seen := sim.New(sim.Config{}), testNetwork(ldn.Protocol1), new(verdicts)
				hosted, err := product(ether, n, c.quirks, c.fault).Host(t.Context(), n, nil)
				if err != nil {
					t.Fatal(err)
				}
				defer hosted.Close()
				guest, err := Join(t.Context(), seen.config(ether))
				if err == nil {
					defer guest.Close()
					if err = seen.first(); guest.Err() != nil {
						err = guest.Err()
					}
				}
				if !errors.Is(err, c.want) {
					t.Errorf("got %v, want %v", err, c.want)
				}
			})
		})
	}
}

func joinFirst(ctx context.Context, medium ldn.Medium) (ldn.Link, error) {
	found, err := ldn.Find(ctx, medium, func(ldn.Network) bool { return true })
	if err != nil {
		return nil, err
	}
	found.Passphrase = testPassphrase
	return medium.Join(ctx, found, ldn.Member{Name: "PC"})
}

func TestHostCatchesAWrongGuest(t *testing.T) {
	for _, c := range []struct {
		name         string
		quirks       sim.Quirks
		fault        fault
		want, joined error
	}{
		{name: "right"},
		{name: "no ACKs", quirks: sim.Quirks{NoAcknowledgements: true}, want: ErrNoACK, joined: radio.ErrNotAcknowledging},
		{name: "eight rates", fault: dropExtendedRates(dot11.AssociationRequest), want: ErrRates, joined: ldn.ErrRefused},
		{name: "no ARP", fault: dropARP, want: ErrNoARP},
		{name: "never authenticates", fault: func(_ *ldn.Network, f *dot11.Frame) bool {
			return !carries(f, frame.EtherType) && f.Kind != dot11.Deauthentication
		}, want: ErrNoAnswer, joined: ldn.ErrNoAnswer},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ether, n, seen := sim.New(sim.Config{}), testNetwork(ldn.Protocol3), new(verdicts)
				host, err := Host(seen.config(ether), n)
				if err != nil {
					t.Fatal(err)
				}
				defer host.Close()
				link, err := joinFirst(t.Context(), product(ether, n, c.quirks, c.fault))
				if err == nil {
					defer link.Close()
				}
				if verdict := seen.first(); !errors.Is(verdict, c.want) || !errors.Is(err, c.joined) {
					t.Errorf("the console says %v, want %v; the guest says %v, want %v", verdict, c.want, err, c.joined)
				}
			})
		})
	}
}

// TestBroadcastsHaveNoDSBits shows that a host which, like a bare kernel AP, drops such frames loses the console.
func TestBroadcastsHaveNoDSBits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ether, n := sim.New(sim.Config{}), testNetwork(ldn.Protocol1)
		card := radio.NewCard(anchorAlone{ether.NewDevice(sim.Quirks{})}, radio.Options{Strategy: radio.Anchored})
		hosted, err := air.New(air.Config{Keys: testKeys}, card).Host(t.Context(), n, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer hosted.Close()
		guest, err := Join(t.Context(), new(verdicts).config(ether))
		if err != nil {
			t.Fatal(err)
		}
		defer guest.Close()
		if time.Sleep(7 * time.Second); !errors.Is(guest.Err(), ErrNoARP) {
			t.Errorf("got %v, want %v", guest.Err(), ErrNoARP)
		}
	})
}

// anchorAlone is a kernel AP whose monitor hears nothing.
type anchorAlone struct{ radio.Device }

func (d anchorAlone) NewAP(tuning radio.Tuning, bss radio.BSS) (radio.KernelAP, error) {
	tuning.Filter = dot11.Filter{}
	return d.Device.NewAP(tuning, bss)
}

type player interface {
	Self() ldn.Member
	ReadPacket(context.Context, []byte) (int, error)
	WritePacket([]byte) error
	Close() error
}

// TestThreePlayers puts the product in each seat beside two consoles, on a card that decrypts in every shape.
func TestThreePlayers(t *testing.T) {
	quirks := sim.Quirks{Shapes: []dot11.Shape{dot11.Stripped, dot11.OpenedWithMIC, dot11.OpenedWithoutMIC, dot11.Sealed}, FCS: true, Antennas: 2}
	for _, strategy := range []radio.Strategy{radio.Anchored, radio.Raw} {
		for _, hosting := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				ether, n, seen := sim.New(sim.Config{}), testNetwork(ldn.Protocol1), new(verdicts)
				medium := air.New(air.Config{Keys: testKeys}, radio.NewCard(ether.NewDevice(quirks), radio.Options{Strategy: strategy}))
				var players []player
				add := func(p player, err error) {
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { _ = p.Close() })
					players = append(players, p)
				}
				if hosting {
					add(medium.Host(t.Context(), n, nil))
					add(Join(t.Context(), seen.config(ether)))
				} else {
					add(Host(seen.config(ether), n))
					add(joinFirst(t.Context(), medium))
				}
				add(Join(t.Context(), seen.config(ether)))
				time.Sleep(time.Second)
				for _, from := range players {
					everyoneHears(t, from, players)
				}
			})
		}
	}
}

// everyoneHears checks that each other player gets a player's broadcasts and unicasts, once each.
func everyoneHears(t *testing.T, from player, players []player) {
	t.Helper()
	send := func(to net.IP, id uint16) []byte {
		source, destination := net.UDPAddr{IP: from.Self().Addr.AsSlice()}, net.UDPAddr{IP: to}
		packet, err := ldn.Datagram{Source: source.AddrPort(), Destination: destination.AddrPort(), Payload: make([]byte, ldn.MaxPayload)}.Packet(id)
		if err = errors.Join(err, from.WritePacket(packet)); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		return packet
	}
	var broadcasts [][]byte
	for id := range uint16(4) {
		broadcasts = append(broadcasts, send(from.Self().Broadcast().AsSlice(), id))
	}
	for _, to := range players {
		var want, got [][]byte
		if to != from {
			want = append(slices.Clone(broadcasts), send(to.Self().Addr.AsSlice(), 9))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		for {
			buffer := make([]byte, ldn.MTU)
			n, err := to.ReadPacket(ctx, buffer)
			if err != nil {
				break
			}
			got = append(got, buffer[:n])
		}
		cancel()
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("%s got %d packets from %s, or other ones; want %d", to.Self().Name, len(got), from.Self().Name, len(want))
		}
	}
}
