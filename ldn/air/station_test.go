package air

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

func TestJoinFailuresAreToldApart(t *testing.T) {
	const soon, associating = 300 * time.Millisecond, 3500 * time.Millisecond
	member := ldn.Member{MAC: dot11.RandomMAC()}
	for _, c := range []struct {
		name        string
		host, seen  func(*ldn.Network)
		hostCard    sim.Quirks
		want        error
		least, most time.Duration
	}{
		{name: "no passphrase", seen: func(n *ldn.Network) { n.Passphrase = nil }, want: ldn.ErrNoPassphrase},
		{name: "not opened", seen: func(n *ldn.Network) { n.Members = nil }, want: ldn.ErrInvalid},
		{name: "wrong passphrase", seen: func(n *ldn.Network) { n.Passphrase = []byte{} }, want: ldn.ErrNoAnswer, least: 2100 * time.Millisecond, most: 2200 * time.Millisecond},
		{name: "gone", seen: func(n *ldn.Network) { n.Air.Channel = 1 }, want: radio.ErrNoResponse, least: 3 * time.Second, most: associating},
		{name: "wrong token", seen: func(n *ldn.Network) { n.Air.Token++ }, want: ldn.ErrRefused, most: soon},
		{name: "closed", host: func(n *ldn.Network) { n.Policy = ldn.Closed }, want: ldn.ErrRefused, most: soon},
		{name: "denied", host: func(n *ldn.Network) { n.Policy, n.Listed = ldn.DenyListed, []ldn.MAC{member.MAC} }, want: ldn.ErrRefused, most: soon},
		{name: "not allowed", host: func(n *ldn.Network) { n.Policy = ldn.AllowListed }, want: ldn.ErrRefused, most: soon},
		{name: "allowed", host: func(n *ldn.Network) { n.Policy, n.Listed = ldn.AllowListed, []ldn.MAC{member.MAC} }},
		{name: "full", host: func(n *ldn.Network) { n.Limit = 1 }, want: ldn.ErrFull, most: soon},
		{
			name: "no ACKs", hostCard: sim.Quirks{NoAcknowledgements: true}, seen: func(n *ldn.Network) { n.Passphrase = []byte{} },
			want: radio.ErrNotAcknowledged, most: associating,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			inLab(t, sim.Config{}, func(l *lab) {
				n, medium := newNetwork(), l.medium()
				if c.host != nil {
					c.host(&n)
				}
				l.hostOn(l.on(l.air.NewDevice(c.hostCard)), n, nil)
				if n = l.find(medium); c.seen != nil {
					c.seen(&n)
				}
				l.takes(c.least, c.most, func() {
					link, err := medium.Join(l.Context(), n, member)
					if !errors.Is(err, c.want) {
						l.Errorf("got %v, want %v", err, c.want)
					}
					if err == nil {
						l.Cleanup(func() { l.check(link.Close()) })
					}
				})
				l.find(medium) // The card is free again, or at least hears its channel.
			})
		})
	}
}

func TestCardsThatCannotJoin(t *testing.T) {
	for _, c := range []struct {
		quirks   sim.Quirks
		strategy radio.Strategy
		want     error
	}{
		{sim.Quirks{DeafBesideStation: true}, radio.Anchored, ldn.ErrNotSeated},
		{sim.Quirks{DownOnStart: true}, radio.Anchored, radio.ErrDown},
		{sim.Quirks{NoActiveMonitor: true}, radio.Raw, radio.ErrUnsupported},
		{sim.Quirks{NoActiveMonitor: true}, "", nil},
		{sim.Quirks{ListenOnly5GHz: true}, "", radio.ErrNoTransmit},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := &lab{T: t, air: sim.New(sim.Config{})}
			l.host(func(n *ldn.Network) { n.Air.Channel = 36 })
			l.options.Strategy = c.strategy
			if _, err := l.tryJoin(l.on(l.air.NewDevice(c.quirks)), ldn.Member{}); !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v, want %v", c.quirks, err, c.want)
			}
		})
	}
}

func TestRequestIsResentUnchanged(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		asked := make(chan ldn.Request, 9)
		host := l.hostOn(l.medium(), newNetwork(), func(ctx context.Context, r ldn.Request) (ldn.Member, error) {
			asked <- r
			<-ctx.Done()
			return r.Member, nil
		})
		data := l.record(ofKind(dot11.Data))
		if _, err := l.tryJoin(l.medium(), ldn.Member{}); !errors.Is(err, ldn.ErrNoAnswer) {
			l.Error(err)
		}
		bss, _ := l.on().bss(new(host.Network()))
		sent, bodies := data(), map[string]bool{}
		for i, t := range sent {
			opened, err := dot11.NewCipher(*bss.Key).Open(&t.Frame)
			if bodies[string(opened.Plaintext)] = true; err != nil || t.at.Sub(sent[0].at) != time.Duration(i)*700*time.Millisecond {
				l.Errorf("request %d after %v: %v", i, t.at.Sub(sent[0].at), err)
			}
		}
		if len(sent) != 3 || len(bodies) != 1 || len(asked) != 1 || len(host.Network().Members) != 1 {
			l.Errorf("%d requests, %d different, %d passed to Admit; members %v", len(sent), len(bodies), len(asked), host.Network().Members)
		}
	})
}

func TestCancelledJoinFreesTheCard(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		l.host()
		medium := l.medium()
		for _, spoil := range []func(*ldn.Network){func(n *ldn.Network) { n.Air.Channel = 1 }, func(n *ldn.Network) { n.Passphrase = []byte{} }} {
			n := l.find(medium)
			spoil(&n)
			ctx, cancel := context.WithTimeout(l.Context(), 500*time.Millisecond)
			l.takes(500*time.Millisecond, 600*time.Millisecond, func() {
				if _, err := medium.Join(ctx, n, ldn.Member{}); !errors.Is(err, context.DeadlineExceeded) {
					l.Error(err)
				}
			})
			cancel()
		}
		l.joinOn(medium, ldn.Member{})
	})
}

func (l *lab) advertise(channel dot11.Channel, n ldn.Network, set *keys.Set) {
	body, err := frame.Advertisement(n, set)
	l.check(err)
	l.announce(channel, n.Air.BSSID, body)
}

func (l *lab) announce(channel dot11.Channel, host dot11.MAC, body []byte) {
	l.air.Inject(channel, dot11.Frame{
		Header: dot11.Header{Kind: dot11.Action, Receiver: dot11.Broadcast, Transmitter: host, Address3: dot11.Broadcast}, Body: body,
	})
	synctest.Wait()
}

func TestWhichAdvertisementsAGuestTakes(t *testing.T) {
	for _, c := range []struct {
		name  string
		ahead uint32
		edit  func(*ldn.Network)
		keys  *keys.Set
		taken bool
		ends  error
	}{
		{name: "one ahead", ahead: 1, taken: true},
		{name: "255 ahead", ahead: 255, taken: true},
		{name: "the same counter"},
		{name: "256 ahead", ahead: 256},
		{name: "behind", ahead: 1<<32 - 1},
		{name: "other keys", ahead: 1, keys: keys.MadeUp("other")},
		{name: "unencrypted", ahead: 1, edit: func(n *ldn.Network) { n.Security = ldn.SecureNothing }},
		{name: "without us", ahead: 1, edit: func(n *ldn.Network) { n.Members = n.Members[:1] }, ends: ldn.ReasonDropped},
		{name: "another key", edit: func(n *ldn.Network) { n.ServerRandom[0]++ }, ends: ldn.ReasonClosed},
		{name: "another network", edit: func(n *ldn.Network) { n.ID.Session[0]++ }, ends: ldn.ReasonClosed},
	} {
		t.Run(c.name, func(t *testing.T) {
			inLab(t, sim.Config{}, func(l *lab) {
				l.host()
				guest := l.join()
				n, set := guest.Network(), testKeys
				if n.Air.Counter, n.AppData = n.Air.Counter+c.ahead, []byte("news"); c.edit != nil {
					c.edit(&n)
				}
				if c.keys != nil {
					set = c.keys
				}
				l.advertise(n.Air.Channel, n, set)
				if taken := guest.Network().AppData != nil; taken != c.taken || !errors.Is(guest.Err(), c.ends) {
					l.Errorf("taken %v, ended %v", taken, guest.Err())
				}
			})
		})
	}
}

func TestOnlyTheHostCanDisconnect(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, guest, other := l.host(), l.join(), l.join()
		forger := l.impostor(guest.Network())
		message := dot11.Ethernet{Destination: guest.Self().MAC, Source: other.Self().MAC, Type: frame.EtherType, Payload: frame.Disconnect(ldn.ReasonQuit)}
		forger.send(message, 0)
		forger.send(message, dot11.ToDS)
		if guest.Err() != nil {
			l.Fatalf("another guest ended the link: %v", guest.Err())
		}
		message.Source = host.Self().MAC
		if forger.send(message, dot11.FromDS); !errors.Is(guest.Err(), ldn.ReasonQuit) {
			l.Errorf("got %v", guest.Err())
		}
	})
}

// switchedOff is a card that has said goodbye to the host, and has yet to report why.
type switchedOff struct{ radio.Device }

func (switchedOff) Fault() error { return radio.ErrBlocked }

func TestAHostIsNotBlamedForOurCard(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		l.host()
		guest := l.joinOn(l.on(switchedOff{l.device()}), ldn.Member{})
		n := guest.Network()
		n.Air.Counter, n.Members = n.Air.Counter+1, n.Members[:1]
		if l.advertise(n.Air.Channel, n, testKeys); !errors.Is(guest.Err(), radio.ErrBlocked) {
			l.Error(guest.Err())
		}
	})
}
