package pia

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// The two parts of a duet.
const (
	hostPart = iota
	guestPart
)

// said is a message that an engine has sent.
type said struct {
	packet.Message
	header packet.Header
	parsed message.Message
}

// duet is two engines with no goroutines. What each sends waits in its outbox until the test passes it on.
type duet struct {
	t        testing.TB
	title    titles.Title
	networks [2]Network
	engines  [2]*engine
	outbox   [2][]said
	now      time.Duration
}

// newDuet takes a title's key, with "-lan" after it for LAN mode.
func newDuet(t testing.TB, key string) *duet {
	d := &duet{t: t}
	key, lan := strings.CutSuffix(key, "-lan")
	d.title, _ = titles.Builtin().ByKey(key)
	d.title.Pia = new(*d.title.Pia)
	d.place([2]netip.AddrPort{netip.MustParseAddrPort("169.254.1.1:12345"), netip.MustParseAddrPort("169.254.1.2:12345")})
	if lan {
		d.inLANMode()
	}
	return d
}

func (d *duet) inLANMode() {
	for part := range d.networks {
		n := &d.networks[part]
		n.LAN, n.Keys, n.Members = new(packet.Session5), packet.DeriveLANSession(packet.Key{}, packet.KeyParameter{}), nil
	}
}

func (d *duet) place(addresses [2]netip.AddrPort) {
	for part, address := range addresses {
		d.networks[part] = Network{
			Self: address, Host: addresses[hostPart], Subnet: netip.MustParsePrefix("0.0.0.0/0"), Broadcast: netip.MustParseAddr("169.254.1.255"),
			Keys: packet.NewLDNSession(packet.Key{1}, 2), ID: 2, Limit: MaxStations, AppVersion: d.title.AppVersion,
			Members: []packet.Sender{{MAC: [6]byte{2, 1}, Addr: addresses[0].Addr()}, {MAC: [6]byte{2, 2}, Addr: addresses[1].Addr()}},
		}
	}
}

// start makes the engines. Each may be edited before it is given its role.
func (d *duet) start(edit func(part int, e *engine)) *duet {
	for part, n := range d.networks {
		d.engines[part] = newEngine(Config{Title: d.title}, n, func(b []byte, _ netip.AddrPort) error {
			var codec packet.Codec
			self, _ := n.sender(n.Self)
			p, err := codec.Open(slices.Clone(b), n.Keys, self)
			if err != nil || len(b) > packet.MaxSize {
				d.t.Fatalf("a packet of %d bytes: %v", len(b), err)
			}
			for _, m := range p.Messages {
				dialect := Dialect(d.title.Pia)
				m, _ = codec.Inflate(p.Format, m)
				parsed, err := dialect.Parse(dialect.Protocol(m.Protocol), m.Port, m.Payload)
				if errors.Is(err, message.ErrMalformed) {
					d.t.Fatalf("an engine has sent %+v: %v", m, err)
				}
				d.outbox[part] = append(d.outbox[part], said{m, p.Header, parsed})
			}
			return nil
		})
		if edit != nil {
			edit(part, d.engines[part])
		}
	}
	d.engines[hostPart].becomeHost()
	d.engines[guestPart].becomeGuest()
	return d
}

// tell gives the other engine a packet from one.
func (d *duet) tell(from int, p packet.Packet) { d.engines[1-from].hear(d.networks[from].Self, p) }

// hear gives an engine a packet from an address, sealed as it should be.
func (e *engine) hear(from netip.AddrPort, p packet.Packet) {
	sender, _ := e.network.sender(from)
	p.Format, p.Encrypted = e.dialect.Family, true
	if b, err := new(packet.Codec).Seal(nil, &p, e.network.Keys, sender); err == nil {
		e.receive(b, from)
		e.step()
	}
}

// wrap returns one of Pia's own messages as it is in a packet.
func (e *engine) wrap(protocol message.Protocol, port int, m message.Message) packet.Message {
	return packet.Message{Protocol: e.protocolIDs[protocol], Port: uint32(port), Payload: e.dialect.Append(nil, m)}
}

// say gives the other engine a message that one has not sent.
func (d *duet) say(from int, protocol message.Protocol, m message.Message) {
	d.pass(from, d.engines[from].wrap(protocol, 0, m))
}

// pass gives the other engine a message from one, under a header that any station takes.
func (d *duet) pass(from int, m packet.Message) {
	d.tell(from, packet.Packet{Messages: []packet.Message{m}})
}

// relay is pass under the message's own nonce.
func (d *duet) relay(from int, m said) {
	d.tell(from, packet.Packet{Header: packet.Header{Nonce: m.header.Nonce}, Messages: []packet.Message{m.Message}})
}

func (d *duet) tick() {
	d.now += 20 * time.Millisecond
	for _, e := range d.engines {
		e.now = d.now
		e.step()
	}
}

// play passes everything on for a time.
func (d *duet) play(duration time.Duration) *duet {
	return d.filter(duration, func(int, said) bool { return true })
}

// filter is play for the messages of which something holds. The others are lost.
func (d *duet) filter(duration time.Duration, arrives func(from int, m said) bool) *duet {
	for end := d.now + duration; d.now < end; d.tick() {
		for part := range d.outbox {
			for ; len(d.outbox[part]) > 0; d.outbox[part] = d.outbox[part][1:] {
				if m := d.outbox[part][0]; arrives(part, m) {
					d.relay(part, m)
				}
			}
		}
	}
	return d
}

// seated plays until both are in the session.
func (d *duet) seated() *duet {
	if d.play(300 * time.Millisecond); len(d.engines[hostPart].stations()) != 2 || len(d.engines[guestPart].stations()) != 2 {
		d.t.Fatalf("the engines have not met: %v, %v", d.engines[hostPart].stats, d.engines[guestPart].stats)
	}
	d.outbox = [2][]said{}
	return d
}
