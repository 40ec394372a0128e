package air

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
	"airbridge/radio/testvec"
)

func TestCounterMovesByOneForEachContent(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		advertisements := l.record(ofKind(dot11.Action))
		host, guest := l.host(), l.join()
		for _, edit := range []func(*ldn.Network){
			func(n *ldn.Network) { n.AppData = append(n.AppData[:0], byte(len(n.Listed)), 1) },
			func(n *ldn.Network) { n.Listed = []ldn.MAC{dot11.RandomMAC()} },
			func(n *ldn.Network) { n.Policy = (n.Policy + 1) % 3 },
		} {
			synctest.Wait() // An advertisement that is due this instant would split the edits in two.
			for range 1000 {
				l.check(host.Update(edit))
			}
			time.Sleep(time.Second)
		}
		if n := guest.Network(); n.Policy != ldn.Closed || !bytes.Equal(n.AppData, []byte{0, 1}) || n.Air.Counter != host.Network().Air.Counter {
			l.Errorf("the guest sees %+v", n)
		}
		sent, changes := advertisements(), 0
		for i, next := range sent[1:] {
			last := sent[i]
			a, errA := frame.ParseAdvertisement(ldn.MAC{}, last.Frame.Body, testKeys)
			b, errB := frame.ParseAdvertisement(ldn.MAC{}, next.Frame.Body, testKeys)
			l.check(errors.Join(errA, errB))
			if !bytes.Equal(last.Frame.Body, next.Frame.Body) {
				a.Air.Counter++
				changes++
			}
			if a.Air.Counter != b.Air.Counter || next.at.Sub(last.at) > 100*time.Millisecond || next.Rate != 12*dot11.Mbps {
				l.Errorf("advertisement %d: counter %x after %x, %v later", i, b.Air.Counter, a.Air.Counter, next.at.Sub(last.at))
			}
		}
		if changes != 3 { // The join, the data and the policy.
			l.Errorf("%d changes on the air", changes)
		}
	})
}

// TestHostStandsForRemoteMembers does what a bridge does.
func TestHostStandsForRemoteMembers(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		remote := ldn.Member{Slot: 1, Addr: netip.MustParseAddr("169.254.9.40"), MAC: dot11.RandomMAC(), Name: "Remote"}
		seat := ldn.Member{Slot: 6, Addr: netip.MustParseAddr("169.254.9.60"), Name: "Renamed"}
		n := newNetwork(func(n *ldn.Network) {
			n.Members, n.ServerRandom = append(n.Members, remote), [16]byte{}
			n.Members[0].Addr = netip.MustParseAddr("169.254.9.1")
		})
		host := l.hostOn(l.medium(), n, func(_ context.Context, r ldn.Request) (ldn.Member, error) {
			if time.Sleep(time.Second); r.Name != "Guest" {
				return ldn.Member{}, errors.New("no")
			}
			return seat, nil
		})
		if _, err := l.tryJoin(l.medium(), ldn.Member{Name: "Stranger"}); !errors.Is(err, ldn.ErrRefused) {
			l.Errorf("the stranger: %v", err)
		}
		guest := l.join()
		seat.MAC = guest.Self().MAC
		if got := guest.Network(); !slices.Equal(got.Members, []ldn.Member{n.Host(), remote, seat}) || got.ID != n.ID || got.ServerRandom != n.ServerRandom {
			l.Fatalf("the guest sees %+v", got)
		}

		data := l.record(ofKind(dot11.Data))
		down := datagram(remote.Addr, seat.Addr, 1)
		l.check(host.WritePacket(down))
		l.expect(guest, down)
		if sent := data(); len(sent) != 1 || sent[0].Frame.Source() != remote.MAC || sent[0].Frame.Transmitter != n.Host().MAC {
			l.Errorf("sent %+v", sent)
		}
		l.expect(host, l.send(guest, remote.Addr, 2))

		data()
		request := slices.Concat(testvec.Bytes("0001080006040001"), seat.MAC[:], seat.Addr.AsSlice(), make([]byte, 6), remote.Addr.AsSlice())
		l.impostor(guest.Network()).send(dot11.Ethernet{Destination: dot11.Broadcast, Source: seat.MAC, Type: dot11.ARP, Payload: request}, 0)
		if sent := data(); len(sent) != 2 || sent[1].Frame.Source() != remote.MAC || sent[1].Frame.Receiver != seat.MAC {
			l.Errorf("ARP for the remote member got %+v", sent[1:])
		}

		l.check(host.Update(func(n *ldn.Network) { n.Members = n.Members[:1] }))
		if <-guest.Done(); !errors.Is(guest.Err(), ldn.ReasonKicked) {
			l.Error(guest.Err())
		}
	})
}

func TestUpdateKeepsWhatIsFixed(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, guest := l.host(), l.join()
		for i, edit := range []func(*ldn.Network){
			func(n *ldn.Network) { n.ID.Scene++ },
			func(n *ldn.Network) { n.Passphrase = nil },
			func(n *ldn.Network) { n.Air.Channel = 1 },
			func(n *ldn.Network) { n.Members[0].MAC = dot11.RandomMAC() },
			func(n *ldn.Network) { n.Members[1].Slot = 5 },
			func(n *ldn.Network) { n.Members, n.AppData = n.Members[:1], make([]byte, 385) },
		} {
			if err := host.Update(edit); !errors.Is(err, ldn.ErrInvalid) {
				l.Errorf("edit %d: %v", i, err)
			}
		}
		for _, member := range []ldn.MAC{host.Self().MAC, dot11.RandomMAC()} {
			if err := host.Kick(member); !errors.Is(err, ldn.ErrInvalid) {
				l.Errorf("kick: %v", err)
			}
		}
		l.everyoneTalks(host, guest)
	})
}

func TestQuietGuestStaysAndSilentGuestGoes(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, card := l.host(), l.device()
		guest := l.joinOn(l.on(card), ldn.Member{})
		if time.Sleep(time.Hour); guest.Err() != nil {
			l.Fatal(guest.Err())
		}
		l.everyoneTalks(host, guest)
		probes := l.record(ofKind(dot11.Data))
		card.Unplug()
		l.takes(19500*time.Millisecond, 20100*time.Millisecond, func() { awaitMembers(host, 1) })
		if count := len(probes()); count != 10 {
			l.Errorf("%d probes", count)
		}
	})
}

func TestGuestThatAssociatesAgainHasOneSeat(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, card, member := l.host(), l.device(), ldn.Member{MAC: dot11.RandomMAC()}
		first := l.join()
		l.joinOn(l.on(card), member)
		card.Unplug()
		l.check(first.Close())
		again := l.joinOn(l.medium(), member)
		if again.Self().Slot != 1 || len(host.Network().Members) != 2 {
			l.Errorf("slot %d of %+v", again.Self().Slot, host.Network().Members)
		}
		l.everyoneTalks(host, again)
	})
}

// ignoring is a radio.Handler.
type ignoring struct{ failed chan error }

func (ignoring) Heard(dot11.Radiotap, *dot11.Frame) {}
func (ignoring) Receive(dot11.Ethernet)             {}
func (i ignoring) Failed(err error)                 { i.failed <- err }

func TestStationThatNeverAuthenticatesIsDropped(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		var warnings strings.Builder
		medium, handler := l.medium(), ignoring{make(chan error, 1)}
		medium.config.Logger = slog.New(slog.NewTextHandler(&warnings, nil))
		host := l.hostOn(medium, newNetwork(), nil)
		bss, _ := medium.bss(new(host.Network()))
		station, err := l.air.NewCard().Associate(l.Context(), radio.StationConfig{BSS: bss, Address: dot11.RandomMAC()}, handler)
		l.check(err)
		defer station.Close()
		l.check(station.Send(dot11.Ethernet{Destination: bss.BSSID, Type: dot11.IPv4, Payload: datagram(host.Self().Addr.Next(), host.Self().Addr, 1)}))
		l.takes(5*time.Second, 5100*time.Millisecond, func() {
			if _, dropped := errors.AsType[*radio.DeauthenticatedError](<-handler.failed); !dropped {
				l.Error("the station was not deauthenticated")
			}
		})
		l.expect(host)
		if l.check(host.Close()); !strings.Contains(warnings.String(), "passphrase") {
			l.Errorf("warned %q", &warnings)
		}
	})
}

func TestKickLetsTheDisconnectLeaveFirst(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		start := time.Now()
		card := l.device()
		host, guest := l.host(), l.joinOn(l.on(card), ldn.Member{})
		card.Unplug()                                                       // Or it would leave by itself.
		time.Sleep(time.Until(start.Add(7*time.Second - time.Millisecond))) // Just before a tick.
		sent := l.record(func(f *dot11.Frame) bool { return f.Receiver == guest.Self().MAC })
		l.check(host.Kick(guest.Self().MAC))
		time.Sleep(time.Second)
		if frames := sent(); len(frames) != 2 || frames[1].Frame.Kind != dot11.Deauthentication || frames[1].at.Sub(frames[0].at) != radio.DrainTime {
			l.Errorf("sent %+v", frames)
		}
	})
}

func TestHostWarnsOfAFaultyCardOnly(t *testing.T) {
	for want, quirks := range map[string]sim.Quirks{"": {}, "plug it in again": {StaleKey: true}, "not acknowledged by this card": {NoAcknowledgements: true}} {
		synctest.Test(t, func(t *testing.T) {
			var warnings strings.Builder
			l := &lab{T: t, air: sim.New(sim.Config{})}
			card := radio.NewCard(l.air.NewDevice(quirks), radio.Options{Strategy: radio.Anchored})
			host := l.hostOn(New(Config{Keys: testKeys, Logger: slog.New(slog.NewTextHandler(&warnings, nil))}, card), newNetwork(), nil)
			passerby := dot11.Management{
				Header:   dot11.Header{Kind: dot11.ProbeRequest, Receiver: dot11.Broadcast, Transmitter: dot11.RandomMAC()},
				Elements: dot11.Elements{{ID: dot11.ElementSSID, Data: []byte(host.Network().ID.Session.String())}},
			}
			l.air.Inject(6, passerby.Frame())
			guest := l.join()
			for id := range 20 {
				l.send(guest, guest.Self().Broadcast(), id)
			}
			time.Sleep(time.Second)
			if l.check(host.Close()); !strings.Contains(warnings.String(), want) || want == "" && warnings.Len() > 0 {
				t.Errorf("%+v: warned %q", quirks, &warnings)
			}
		})
	}
}

func TestVerdictsComeInAConsolesOrder(t *testing.T) {
	n := newNetwork(func(n *ldn.Network) { n.Protocol, n.Air.Token, n.Policy = ldn.Protocol3, 1, ldn.Closed })
	request := newRequest(&n, ldn.Member{})
	request.Version, request.ServerRandom, request.Challenge = 3, [16]byte{}, nil
	for _, step := range []struct {
		want frame.Status
		mend func()
	}{
		{frame.StatusBadVersion, func() { request.Version = 9 }},
		{frame.StatusMalformed, func() { request.ServerRandom = n.ServerRandom }},
		{frame.StatusDenied, func() { n.Policy = ldn.Open }},
		{frame.StatusBadChallenge, func() { request.Challenge = &frame.ChallengeRequest{Token: 1} }},
		{frame.StatusSuccess, func() {}},
	} {
		message, err := request.Marshal(testKeys)
		if _, got := judge(&n, ldn.MAC{}, false, message, testKeys); got != step.want || err != nil {
			t.Errorf("got %d, want %d (%v)", got, step.want, err)
		}
		step.mend()
	}
}

func TestHostPicksTheQuietestChannel(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		for _, channel := range []dot11.Channel{1, 11} {
			l.host(func(n *ldn.Network) { n.Air.Channel = channel })
		}
		if got := l.host(func(n *ldn.Network) { n.Air.Channel = 0 }).Network().Air.Channel; got != 6 {
			l.Errorf("channel %d", got)
		}
	})
}
