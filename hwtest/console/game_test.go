package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/sim"
)

// lanTitle stands among the titles for Sword in LAN mode.
const lanTitle = "swsh-lan"

// match is the product against a console's game.
type match struct {
	title          string
	consoleHosts   bool
	searching      bool
	profile        func(*titles.Profile)
	advertisement  func(*ldn.Network)
	tamper         tamper
	consoleLeaves  context.CancelFunc
	satisfied      atomic.Bool
	verdict        chan error
	link           ldn.Link
	medium         *air.Medium
	ours, consoles titles.Title
}

// tamper makes the product into a wrong peer: it edits each message that it sends, which is nil if it is the game's,
// and reports whether it is sent.
type tamper func(p *packet.Packet, raw *packet.Message, m message.Message) bool

type tampering struct {
	pia.Transport
	ldn.Socket
	*match
}

func (t tampering) Sockets() []ldn.Socket {
	return append([]ldn.Socket{t}, t.Transport.Sockets()[1:]...)
}
func (t tampering) Close() error { return t.Transport.Close() }

func (t tampering) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	var codec packet.Codec
	n, d := t.Network(), pia.Dialect(t.ours.Pia)
	self := packet.Sender{Addr: n.Self.Addr()}
	if t.link != nil {
		self.MAC = t.link.Self().MAC
	}
	p := must(codec.Open(b, n.Keys, self))
	var kept []packet.Message
	for _, raw := range p.Messages {
		m, _ := d.Parse(d.Protocol(raw.Protocol), raw.Port, raw.Payload)
		before := slices.Clone(raw.Payload)
		if t.tamper(p, &raw, m) {
			if m != nil && bytes.Equal(before, raw.Payload) {
				raw.Payload = d.Append(nil, m)
			}
			kept = append(kept, raw)
		}
	}
	if p.Messages = kept; kept == nil {
		return len(b), nil
	}
	return t.Socket.WriteToUDPAddrPort(must(codec.Seal(nil, p, n.Keys, self)), to)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *match) String() string {
	return m.title + map[bool]string{false: "-guest", true: "-host"}[m.consoleHosts]
}

// start returns the product's session, and runs the console beside it.
func (m *match) start(t *testing.T) (*pia.Session, error) {
	m.consoles, _ = titles.Builtin().ByKey(map[bool]string{false: m.title, true: "swsh"}[m.title == lanTitle])
	m.ours, m.verdict = m.consoles, make(chan error, 1)
	if m.ours.Pia = new(*m.ours.Pia); m.profile != nil {
		m.profile(m.ours.Pia)
	}
	ctx, leave := context.WithCancel(t.Context())
	m.consoleLeaves = leave
	game := GameConfig{Title: m.consoles, Searching: m.searching, Satisfied: func() { m.satisfied.Store(true) }}
	var transport pia.Transport
	if m.title == lanTitle {
		transport = m.onWire(ctx, game)
	} else {
		transport = m.onAir(ctx, t, game)
	}
	if m.tamper != nil {
		transport = tampering{transport, transport.Sockets()[0], m}
	}
	t.Cleanup(func() {
		leave()
		time.Sleep(time.Minute)
	})
	enter := pia.Join
	if !m.consoleHosts {
		enter = func(_ context.Context, t pia.Transport, c pia.Config) (*pia.Session, error) { return pia.Host(t, c) }
	}
	session, err := enter(t.Context(), transport, pia.Config{Title: m.ours, Name: "Us"})
	if err == nil {
		t.Cleanup(session.Close)
	}
	return session, err
}

func (m *match) onWire(ctx context.Context, game GameConfig) pia.Transport {
	wire := new(lantest.Wire)
	ours := wire.Subnet("192.168.4.2/22")
	go func() { m.verdict <- PlayLAN(ctx, wire.Subnet("192.168.7.31/22"), m.consoleHosts, game) }()
	if m.consoleHosts {
		for found, err := range lan.Watch(ctx, ours, m.ours) {
			return must(lan.Join(ours, must(found, err)))
		}
	}
	return must(lan.Host(ours, m.ours, lan.Room{}))
}

func (m *match) onAir(ctx context.Context, t *testing.T, game GameConfig) pia.Transport {
	ether := sim.New(sim.Config{Delay: time.Millisecond})
	config, n := new(verdicts).config(ether), m.consoles.NewNetwork(ldn.Member{})
	config.Passphrase, n.Air.Channel = n.Passphrase, testChannel
	m.medium = air.New(air.Config{Keys: testKeys}, ether.NewCard())
	play := func(c *Console) error {
		defer c.Close()
		return Play(ctx, c, game)
	}
	if m.consoleHosts {
		n.AppData = AppData(m.consoles)
		c := must(Host(config, n))
		go func() {
			err := play(c)
			if game.Searching = false; m.searching && err == nil {
				if c, err = Join(ctx, config); err == nil && !bytes.Equal(c.Network().AppData[5:21], n.AppData[5:21]) {
					err = errors.Join(errors.New("the link code is another"), c.Close())
				} else if err == nil {
					err = play(c)
				}
			}
			m.verdict <- err
		}()
		found := must(ldn.Find(ctx, m.medium, func(ldn.Network) bool { return true }))
		found.Passphrase = n.Passphrase
		m.link = must(m.medium.Join(ctx, found, ldn.Member{}))
	} else {
		if must(0, pia.Advertise(&n, m.ours, pia.Room{})); m.advertisement != nil {
			m.advertisement(&n)
		}
		m.link = must(m.medium.Host(ctx, n, nil))
		go func() { m.verdict <- play(must(Join(ctx, config))) }()
	}
	t.Cleanup(func() { _ = m.link.Close() })
	return must(pia.OverLDN(m.link, m.ours))
}

// converse sends one of everything that the title carries, and wants it back.
func (m *match) converse(ctx context.Context, s *pia.Session) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	next := func(kind pia.EventKind) (pia.Event, error) {
		for {
			if e, err := s.Receive(ctx); err != nil || e.Kind == kind && string(e.Message.Payload) != Greeting {
				return e, err
			}
		}
	}
	if e, err := next(pia.Joined); err != nil || e.Station.Name != "Console" {
		return errors.Join(err, fmt.Errorf("joined by %+v", e))
	}
	own, r, noise := uint8(s.Self().Index), titleRules[m.consoles.Key], make([]byte, 60000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sent := []pia.Message{
		{Protocol: message.Reliable, Payload: noise[:20000]}, {Protocol: message.Reliable, Port: 2, Payload: make([]byte, 2657), Compress: true},
		{Protocol: message.Unreliable, Payload: noise[:1400]},
	}
	if r.bits != 0 || r.family == packet.V4 || r.routed {
		sent = append(sent, pia.Message{Protocol: message.Broadcast, Port: 1, Payload: noise[:3000]})
	}
	if r.family == packet.V4 {
		sent = append(sent, pia.Message{Protocol: message.Bulk, Port: own, Payload: append(make([]byte, 3456), noise...), Compress: true})
	}
	if r.post != 0 {
		e, err := next(pia.Posted)
		if err := errors.Join(err, s.Expect(ctx, pia.Everyone, 1-own, 0, e.Capacity)); err != nil {
			return err
		}
		sent = append(sent, pia.Message{Protocol: message.Stream, Port: own, Payload: noise[:min(e.Capacity, len(noise))]})
	}
	for _, out := range sent {
		out.Station = pia.Everyone
		if err := s.Send(ctx, out); err != nil {
			return err
		}
		if e, err := next(pia.Received); err != nil || e.Message.Protocol != out.Protocol || !bytes.Equal(e.Message.Payload, out.Payload) {
			return errors.Join(err, fmt.Errorf("%s did not come back", out.Protocol))
		}
	}
	return nil
}

// finish has one side leave, and returns the console's verdict. Like the commands, it leaves the network after the session.
func (m *match) finish(t *testing.T, s *pia.Session, consoleLeaves bool) error {
	if consoleLeaves {
		m.consoleLeaves()
	} else if s != nil {
		_ = s.Leave(t.Context()) // What was not delivered shows in converse.
	}
	if s != nil && m.consoleHosts {
		<-s.Done()
	}
	if m.link != nil && (m.consoleHosts || !consoleLeaves) {
		_ = m.link.Close()
	}
	return <-m.verdict
}

func TestTheProductMeetsEveryRuleOfPia(t *testing.T) {
	for _, title := range []string{"lgpe", "swsh", "bdsp", "pla", "sv", "za", "frlg", lanTitle} {
		for way := range 4 {
			m, consoleLeaves := &match{title: title, consoleHosts: way&1 != 0}, way&2 != 0
			t.Run(fmt.Sprintf("%s-leaves-%v", m, consoleLeaves), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := must(m.start(t))
					talked := m.converse(t.Context(), s)
					time.Sleep(30 * time.Second)
					satisfied := m.satisfied.Load()
					if verdict := m.finish(t, s, consoleLeaves); talked != nil || !satisfied || verdict != nil {
						t.Fatalf("talking: %v; satisfied: %v; verdict: %v; %+v", talked, satisfied, verdict, s.Stats())
					}
					if want := map[bool]error{false: net.ErrClosed, true: pia.ErrHostLeft}[consoleLeaves]; (m.consoleHosts || !consoleLeaves) && !errors.Is(s.Err(), want) {
						t.Errorf("the session ended with %v", s.Err())
					}
				})
			})
		}
	}
}

func TestTheProductTakesOverFromASearchingConsole(t *testing.T) {
	for _, title := range []string{"pla", "sv", "za"} {
		synctest.Test(t, func(t *testing.T) {
			m := &match{title: title, consoleHosts: true, searching: true}
			s, err := m.start(t)
			if err == nil {
				<-s.Done()
				err = s.Err()
			}
			if !errors.Is(err, pia.ErrHandedOver) || m.link.Close() != nil {
				t.Fatal(title, err)
			}
			m.link, m.consoleHosts = must(m.medium.Host(t.Context(), pia.TakeOver(m.link.Network(), m.link.Self()), nil)), false
			s = must(pia.Host(must(pia.OverLDN(m.link, m.ours)), pia.Config{Title: m.ours}))
			if err := errors.Join(m.converse(t.Context(), s), m.finish(t, s, false)); err != nil {
				t.Error(title, err)
			}
		})
	}
}
