package pia

import (
	"net/netip"
	"slices"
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

func newDuet(t testing.TB, key string) *duet {
	d := &duet{t: t}
	d.title, _ = titles.Builtin().ByKey(key)
	d.title.Pia = new(*d.title.Pia)
	d.place([2]netip.AddrPort{netip.MustParseAddrPort("169.254.1.1:12345"), netip.MustParseAddrPort("169.254.1.2:12345")})
	return d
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
			p, err := codec.Open(slices.Clone(b), n.Keys, n.Members[part])
			if err != nil {
				d.t.Fatal(err)
			}
			for _, m := range p.Messages {
				dialect := Dialect(d.title.Pia)
				m, _ = codec.Inflate(p.Format, m)
				parsed, _ := dialect.Parse(dialect.Protocol(m.Protocol), m.Port, m.Payload)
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
func (d *duet) tell(from int, p packet.Packet) {
	n, to := &d.networks[from], d.engines[1-from]
	p.Format, p.Encrypted = to.dialect.Family, true
	b, err := new(packet.Codec).Seal(nil, &p, n.Keys, n.Members[from])
	if err == nil {
		to.receive(b, n.Self)
		to.step()
	}
}

// pass gives the other engine a message from one, under a header that any station takes.
func (d *duet) pass(from int, m packet.Message) {
	d.tell(from, packet.Packet{Messages: []packet.Message{m}})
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
	for end := d.now + duration; d.now < end; d.tick() {
		for part := range d.outbox {
			for ; len(d.outbox[part]) > 0; d.outbox[part] = d.outbox[part][1:] {
				d.pass(part, d.outbox[part][0].Message)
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
