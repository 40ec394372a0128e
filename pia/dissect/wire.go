package dissect

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/sniff"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
)

// MaxLANSessions is the most sessions of LAN mode that are remembered. Past it, the oldest goes.
const MaxLANSessions = 64

// wire is what is known of a wired capture.
type wire struct {
	// sessions are those that browse replies have shown, the latest first.
	sessions []*lock
	senders  map[netip.Addr]*sender
}

// sender is an address on a wire. Its failures do not count against another's session.
type sender struct {
	session *lock
	backoff sniff.Backoff
}

func (w *wire) learn(parameter packet.KeyParameter) {
	if slices.ContainsFunc(w.sessions, func(l *lock) bool { return l.parameter == parameter }) {
		return
	}
	w.sessions = slices.Insert(w.sessions[:min(len(w.sessions), MaxLANSessions-1)], 0, &lock{parameter: parameter})
	for _, s := range w.senders {
		s.backoff = sniff.Backoff{}
	}
}

func (w *wire) sender(addr netip.Addr) *sender {
	if w.senders[addr] == nil {
		if w.senders == nil || len(w.senders) >= MaxNetworks {
			w.senders = map[netip.Addr]*sender{}
		}
		w.senders[addr] = new(sender)
	}
	return w.senders[addr]
}

// openWired opens a packet of LAN mode or, failing that, of the network that the user describes.
func (d *Dissector) openWired(from packet.Sender) {
	out, assumed := &d.datagram, d.config.Assumed
	if d.openLAN(from) || assumed == nil {
		return
	}
	// Under ldn_mitm a member's MAC is made of its address, in one order or the other.
	b := from.Addr.As4()
	for _, mac := range []ldn.MAC{from.MAC, {2, 0, b[0], b[1], b[2], b[3]}, {2, 0, b[3], b[2], b[1], b[0]}} {
		if d.openLDN(assumed, packet.Sender{MAC: mac, Addr: from.Addr}); out.Pia != nil || d.header.Format.IsPia6() {
			return
		}
	}
	if _, listed := assumed.ByAddr(from.Addr); !listed && ldn.MAC(from.MAC).IsZero() && !errors.Is(out.Err, packet.ErrNoAppHeader) {
		out.Err = ErrNoMAC
	}
}

func (d *Dissector) openLAN(from packet.Sender) bool {
	s := d.wire.sender(from.Addr)
	if s.session != nil && d.try(s.session, s.session.session, from) {
		return true
	}
	locked := false
	for _, l := range d.wire.sessions {
		ok := d.try(l, l.session, from)
		if l.found == nil {
			ok, _ = d.search(l, d.gameKeys(l, titles.Title{}, false), s.backoff.Tries(), from, func(game GameKey) (*packet.Session, error) {
				return packet.DeriveLANSession(game.Key, l.parameter), nil
			})
		}
		if locked = locked || l.found == nil; ok {
			s.session = l
			return true
		}
	}
	if s.backoff.Fail(); locked || s.session != nil {
		d.datagram.Err = d.failure(s.session != nil, titles.Title{})
	} else {
		d.datagram.Err = ErrNoSession
	}
	return false
}

// peek returns the datagram of a packet that is not a fragment.
func peek(e dot11.Ethernet) (ldn.Datagram, bool) {
	if e.Type != dot11.IPv4 {
		return ldn.Datagram{}, false
	}
	return new(ldn.Reassembler).Add(e.Payload, time.Time{})
}

// Lacks implements sniff.Wire: it reports whether a packet is Pia that no browse reply so far opens.
// One that does open is not decrypted again if it is added next.
func (d *Dissector) Lacks(e dot11.Ethernet) bool {
	d.peeked = nil
	whole, ok := peek(e)
	header, err := packet.ParseHeader(whole.Payload)
	if !ok || err != nil || !header.Encrypted || d.config.Assumed != nil {
		return false
	}
	d.datagram, d.header = Datagram{Datagram: whole}, header
	if d.openLAN(packet.Sender{Addr: whole.Source.Addr()}) {
		d.peeked = e.Payload
	}
	return d.peeked == nil
}

// Announces implements sniff.Wire: it reports whether a packet is a browse reply.
func (d *Dissector) Announces(e dot11.Ethernet) bool { return replyIn(e) != nil }

// Learn implements sniff.Wire.
func (d *Dissector) Learn(e dot11.Ethernet) {
	if reply := replyIn(e); reply != nil {
		d.wire.learn(reply.KeyParameter())
	}
}

func replyIn(e dot11.Ethernet) *packet.BrowseReply {
	whole, _ := peek(e)
	out := Datagram{Datagram: whole}
	_ = browse(&out) // A malformed one is told in its turn.
	return out.Reply
}
