package radio_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
	"airbridge/radio/testvec"
)

const control = 0x88b5

var testBSS = radio.BSS{BSSID: dot11.MAC{2, 0, 0, 0, 0, 1}, SSID: "net", Channel: 6, Key: &dot11.Key{1}, Control: control}

// recorder is a handler that admits everyone.
type recorder struct {
	mu       sync.Mutex
	payloads []string
	departed int
}

func (*recorder) Heard(dot11.Radiotap, *dot11.Frame) {}
func (*recorder) Failed(error)                       {}
func (*recorder) CannotAdd(dot11.MAC, error)         {}
func (*recorder) Associating(dot11.MAC) bool         { return true }

func (r *recorder) Departed(dot11.MAC) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.departed++
}

func (r *recorder) Receive(e dot11.Ethernet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.payloads = append(r.payloads, string(e.Payload))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scene is an access point, and everything that goes on its air.
type scene struct {
	air     *sim.Air
	card    *radio.Card
	ap      *radio.AP
	handler *recorder
	frames  chan dot11.Frame
}

func withAP(t *testing.T, quirks sim.Quirks, options radio.Options, test func(*testing.T, *scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{air: sim.New(sim.Config{}), handler: new(recorder), frames: make(chan dot11.Frame, 1000)}
		s.air.Tap(func(sent sim.Transmission) { s.frames <- sent.Frame })
		s.card = radio.NewCard(s.air.NewDevice(quirks), options)
		var err error
		s.ap, err = s.card.StartAP(testBSS, s.handler)
		check(t, err)
		defer s.ap.Close()
		test(t, s)
	})
}

func (s *scene) associate(t *testing.T, address dot11.MAC) (*radio.Station, error) {
	station, err := s.air.NewCard().Associate(t.Context(), radio.StationConfig{BSS: testBSS, Address: address}, new(recorder))
	if err == nil {
		t.Cleanup(func() { check(t, station.Close()) })
	}
	return station, err
}

// sent returns the frames since the last call: those of some kinds, or with none given, all.
func (s *scene) sent(kinds ...dot11.Kind) (frames []dot11.Frame) {
	for synctest.Wait(); len(s.frames) > 0; {
		if f := <-s.frames; kinds == nil || slices.Contains(kinds, f.Kind) {
			frames = append(frames, f)
		}
	}
	return frames
}

func TestFramesAreThoseThatConsolesAccept(t *testing.T) {
	const ssid, rates, extended, rsn = "00036e6574", "010882848b960c121824", "32043048606c", "30140100000fac040100000fac040100000fac020c00"
	withAP(t, sim.Quirks{}, radio.Options{}, func(t *testing.T, s *scene) {
		_, err := s.associate(t, dot11.RandomMAC())
		check(t, err)
		frames := s.sent()
		for _, want := range []struct {
			kind dot11.Kind
			body string
		}{
			{dot11.Beacon, "0000000000000000" + "6400" + "1105" + "0003000000" + rates + "030106" + "050400030000" + extended + rsn},
			{dot11.ProbeRequest, ssid + rates + extended + "030106"},
			{dot11.ProbeResponse, "0000000000000000" + "6400" + "1105" + ssid + rates + "030106" + extended + rsn},
			{dot11.Authentication, "000001000000"},
			{dot11.Authentication, "000002000000"},
			{dot11.AssociationRequest, "3104" + "0a00" + ssid + rates + extended + rsn},
			{dot11.AssociationResponse, "1104" + "0000" + "01c0" + rates + extended},
		} {
			if !slices.ContainsFunc(frames, func(f dot11.Frame) bool { return f.Kind == want.kind && slices.Equal(f.Body, testvec.Bytes(want.body)) }) {
				t.Errorf("no frame of kind %02x with the body %s", want.kind, want.body)
			}
		}
	})
}

func TestBeacons(t *testing.T) {
	for options, want := range map[*radio.Options]int{{}: 10, {Strategy: radio.Anchored}: 10, {Strategy: radio.Anchored, InjectBeacons: true}: 20} {
		withAP(t, sim.Quirks{}, *options, func(t *testing.T, s *scene) {
			time.Sleep(time.Second)
			if got := len(s.sent(dot11.Beacon)); got != want {
				t.Errorf("%+v: %d beacons in a second", options, got)
			}
		})
	}
}

func TestWhatAnAccessPointAnswers(t *testing.T) {
	station := dot11.RandomMAC()
	header := func(kind dot11.Kind) dot11.Header {
		return dot11.Header{Kind: kind, Receiver: testBSS.BSSID, Transmitter: station, Address3: testBSS.BSSID}
	}
	withAP(t, sim.Quirks{}, radio.Options{}, func(t *testing.T, s *scene) {
		for _, c := range []struct {
			name    string
			kind    dot11.Kind
			request string
			reply   dot11.Kind
			begins  string // the reply's body, if there is one
		}{
			{"wildcard probe", dot11.ProbeRequest, "0000", dot11.ProbeResponse, ""},
			{"shared key", dot11.Authentication, "010001000000", dot11.Authentication, "010002000d00"},
			{"another SSID", dot11.AssociationRequest, "31040a00" + "000178", dot11.AssociationResponse, "110401000000"},
			{"association", dot11.AssociationRequest, "31040a00" + "00036e6574", dot11.AssociationResponse, "1104000001c0"},
			{"reassociation", dot11.ReassociationRequest, "31040a00" + "020000000001" + "00036e6574", dot11.ReassociationResponse, "1104000001c0"},
			{"block ack", dot11.Action, "030007021000001000", dot11.Action, "0301072500"},
		} {
			s.air.Inject(6, dot11.Frame{Header: header(c.kind), Body: testvec.Bytes(c.request)})
			var got []byte
			for _, f := range s.sent(c.reply) {
				if f.Receiver == station {
					got = f.Body[:min(len(f.Body), max(1, len(c.begins)/2))]
				}
			}
			if !slices.Equal(got, testvec.Bytes(c.begins)) {
				t.Errorf("%s: the reply begins %x, want %s", c.name, got, c.begins)
			}
		}
		time.Sleep(time.Second)
		s.air.Inject(6, dot11.Frame{Header: header(dot11.Null)})
		if synctest.Wait(); time.Since(s.ap.LastHeard(station)) != 0 {
			t.Error("a null frame is a sign of life")
		}
		s.air.Inject(6, dot11.Frame{Header: header(dot11.Disassociation), Body: []byte{8, 0}})
		if synctest.Wait(); s.handler.departed != 2 || !s.ap.LastHeard(station).IsZero() {
			t.Errorf("%d departures", s.handler.departed)
		}
	})
}

func TestLimits(t *testing.T) {
	withAP(t, sim.Quirks{}, radio.Options{}, func(t *testing.T, s *scene) {
		for range radio.MaxStations {
			_, err := s.associate(t, dot11.RandomMAC())
			check(t, err)
		}
		_, err := s.associate(t, dot11.RandomMAC())
		if refusal, ok := errors.AsType[*radio.RefusedError](err); !ok || refusal.Status != dot11.StatusFull {
			t.Errorf("one station too many: %v", err)
		}
		if err := s.ap.Send(dot11.Ethernet{Destination: dot11.Broadcast, Payload: make([]byte, radio.MTU+1)}); !errors.Is(err, radio.ErrTooLarge) {
			t.Errorf("one byte too many: %v", err)
		}
		if _, err := s.card.Listen(1, dot11.Filter{}, s.handler); !errors.Is(err, radio.ErrBusy) {
			t.Errorf("a second use: %v", err)
		}
	})
}

func TestWhichFramesReachTheHandler(t *testing.T) {
	for _, c := range []struct {
		quirks   sim.Quirks
		strategy radio.Strategy
		want     []string
		garbled  uint64
	}{
		{sim.Quirks{}, radio.Raw, []string{"control", "to us", "to all"}, 1},
		// A card that holds the key may have decrypted a frame, so one that only looks decrypted cannot be told.
		{sim.Quirks{Shapes: []dot11.Shape{dot11.Stripped}}, radio.Anchored, []string{"control", "to us", "to all", "forged"}, 0},
		{sim.Quirks{StaleKey: true}, radio.Anchored, []string{"control", "to us", "forged"}, 1},
	} {
		withAP(t, c.quirks, radio.Options{Strategy: c.strategy}, func(t *testing.T, s *scene) {
			address := dot11.RandomMAC()
			station, err := s.associate(t, address)
			check(t, err)
			send := func(to dot11.MAC, kind dot11.EtherType, payload string) {
				check(t, station.Send(dot11.Ethernet{Destination: to, Type: kind, Payload: []byte(payload)}))
				synctest.Wait()
			}
			send(testBSS.BSSID, dot11.IPv4, "too early")
			send(dot11.Broadcast, dot11.IPv4, "too early")
			send(testBSS.BSSID, control, "control")
			before := s.ap.Stats().Undecryptable
			check(t, s.ap.Authorize(address))
			send(testBSS.BSSID, dot11.IPv4, "to us")
			send(dot11.Broadcast, dot11.IPv4, "to all")
			forged := dot11.Ethernet{Destination: testBSS.BSSID, Source: address, Type: dot11.IPv4, Payload: []byte("forged")}
			s.air.Inject(6, dot11.Frame{Header: forged.Header(testBSS.BSSID, dot11.Protected), Body: forged.AppendBody(nil)})
			synctest.Wait()
			if garbled := s.ap.Stats().Undecryptable - before; !slices.Equal(s.handler.payloads, c.want) || garbled != c.garbled {
				t.Errorf("%+v: got %q and %d undecryptable", c, s.handler.payloads, garbled)
			}
		})
	}
}

func TestAHostLearnsThatItsCardDoesNotAcknowledge(t *testing.T) {
	for quirk, want := range map[bool]error{false: nil, true: radio.ErrNotAcknowledging} {
		withAP(t, sim.Quirks{NoAcknowledgements: quirk}, radio.Options{}, func(t *testing.T, s *scene) {
			_, err := s.associate(t, dot11.RandomMAC())
			check(t, err)
			if synctest.Wait(); !errors.Is(s.ap.Stats().Diagnose(), want) {
				t.Errorf("%+v", s.ap.Stats())
			}
		})
	}
}

// slowKernel is a device whose access point waits for leave to remove a station.
type slowKernel struct {
	radio.Device
	removing chan struct{}
}

type slowAP struct {
	radio.KernelAP
	removing chan struct{}
}

func (k slowKernel) NewAP(tuning radio.Tuning, bss radio.BSS) (radio.KernelAP, error) {
	ap, err := k.Device.NewAP(tuning, bss)
	return slowAP{ap, k.removing}, err
}

func (a slowAP) RemoveStation(station dot11.MAC) error {
	<-a.removing
	return a.KernelAP.RemoveStation(station)
}

// A packet that does wait hangs this test, as fake time stands still for a mutex.
func TestPacketsDoNotWaitForTheKernelToRemoveAStation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{air: sim.New(sim.Config{}), handler: new(recorder)}
		device, leaver := slowKernel{s.air.NewDevice(sim.Quirks{}), make(chan struct{})}, dot11.RandomMAC()
		ap, err := radio.NewCard(device, radio.Options{Strategy: radio.Anchored}).StartAP(testBSS, s.handler)
		check(t, err)
		defer ap.Close()
		defer close(device.removing)
		_, err = s.associate(t, leaver)
		check(t, err)
		stays, err := s.associate(t, dot11.RandomMAC())
		check(t, err)
		go ap.Remove(leaver)
		synctest.Wait()
		check(t, stays.Send(dot11.Ethernet{Destination: testBSS.BSSID, Type: control, Payload: []byte("meanwhile")}))
		if synctest.Wait(); !slices.Equal(s.handler.payloads, []string{"meanwhile"}) {
			t.Errorf("got %q", s.handler.payloads)
		}
	})
}

// scriptedKernel is a device whose station's attempts have given outcomes, and then succeed.
type scriptedKernel struct {
	radio.Device
	outcomes []error
}

type scriptedStation struct {
	radio.KernelStation
	outcomes []error
}

func (k scriptedKernel) NewStation(tuning radio.Tuning, bss radio.BSS, address dot11.MAC) (radio.KernelStation, error) {
	station, err := k.Device.NewStation(tuning, bss, address)
	return &scriptedStation{station, k.outcomes}, err
}

func (s *scriptedStation) Connect(context.Context) (err error) {
	if len(s.outcomes) > 0 {
		err, s.outcomes = s.outcomes[0], s.outcomes[1:]
	}
	return err
}

func TestSilenceDoesNotUseUpTheAttemptsThatAHostMayRefuse(t *testing.T) {
	silent, refused := radio.ErrNoResponse, &radio.RefusedError{Status: dot11.StatusUnspecified}
	for want, outcomes := range map[error][]error{nil: {silent, silent, refused, refused}, refused: {refused, silent, refused, refused}} {
		synctest.Test(t, func(t *testing.T) {
			card := radio.NewCard(scriptedKernel{sim.New(sim.Config{}).NewDevice(sim.Quirks{}), outcomes}, radio.Options{Strategy: radio.Anchored})
			station, err := card.Associate(t.Context(), radio.StationConfig{BSS: testBSS, Address: dot11.RandomMAC()}, new(recorder))
			if err == nil {
				defer station.Close()
			}
			if !errors.Is(err, want) {
				t.Errorf("%v gave %v", outcomes, err)
			}
		})
	}
}
