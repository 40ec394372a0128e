package dissect

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/sniff"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
)

// The most sessions that are remembered. Past the first, all networks start again; past the second, the oldest goes.
const (
	MaxNetworks    = 1024
	MaxLANSessions = 64
)

// lock is the search for the key of one session.
type lock struct {
	session *packet.Session
	found   *GameKey
	backoff sniff.Backoff
	// appData is what the search last went by, in a network; parameter is what it goes by in LAN mode.
	appData   []byte
	parameter packet.KeyParameter
}

// try reports whether a session's key opens the datagram, well formed or not.
func (d *Dissector) try(s *packet.Session, from packet.Sender) bool {
	if s == nil {
		return false
	}
	out := &d.datagram
	out.Pia, out.Err = d.codec.Open(out.Payload, s, from)
	return out.Pia != nil
}

// gameKeys yields the keys to try, the likeliest first. Where a version is known, guesses are tried seeded too.
func (d *Dissector) gameKeys(l *lock, title titles.Title, versionKnown bool) iter.Seq[GameKey] {
	return func(yield func(GameKey) bool) {
		offer := func(key []byte, seeded bool) bool {
			return len(key) != len(packet.Key{}) || seeded && !versionKnown || yield(GameKey{packet.Key(key), seeded})
		}
		// A session that has changed its parameters keeps its game.
		if l.found != nil {
			yield(*l.found)
			return
		}
		var given []byte
		if d.config.GameKey != nil {
			given = d.config.GameKey[:]
		}
		if !offer(given, false) || !offer(title.GameKey, title.GameKeySeeded) || !offer(given, true) {
			return
		}
		for _, other := range d.config.Titles {
			if !offer(other.GameKey, false) || other.GameKeySeeded && !offer(other.GameKey, true) {
				return
			}
		}
		for _, c := range d.config.Candidates {
			if !offer(c, false) || !offer(c, true) {
				return
			}
		}
	}
}

// search reports whether some game key gives a session that opens the datagram. If derive fails, so does the search.
func (d *Dissector) search(l *lock, keys iter.Seq[GameKey], from packet.Sender, derive func(GameKey) (*packet.Session, error)) (bool, error) {
	tries := l.backoff.Tries()
	for key := range keys {
		s, err := derive(key)
		if err != nil {
			return false, err
		}
		if d.try(s, from) {
			if l.found == nil {
				d.datagram.Found = &key
			}
			l.session, l.found = s, &key
			return true, nil
		}
		if tries--; tries == 0 {
			break
		}
	}
	l.backoff.Fail()
	return false, nil
}

func (d *Dissector) failure(opened bool, title titles.Title) error {
	switch {
	case opened:
		return ErrCorrupt
	case d.config.GameKey != nil || title.GameKey != nil:
		return ErrWrongGameKey
	}
	return ErrNoGameKey
}

func (d *Dissector) openLDN(n *ldn.Network, from packet.Sender) {
	if m, ok := n.ByAddr(from.Addr); ok {
		from.MAC = m.MAC
	}
	l := d.networks[n.ID]
	if l == nil {
		if len(d.networks) >= MaxNetworks {
			clear(d.networks)
		}
		l = new(lock)
		d.networks[n.ID] = l
	}
	if d.try(l.session, from) {
		return
	}
	if !bytes.Equal(l.appData, n.AppData) && !d.header.Format.IsPia6() {
		l.appData, l.backoff = slices.Clone(n.AppData), sniff.Backoff{}
	}
	title, _ := d.config.Titles.ByID(n.ID.Communication)
	ok, err := d.search(l, d.gameKeys(l, title, len(n.Members) > 0), from, func(game GameKey) (*packet.Session, error) {
		if game.Seeded {
			game.Key = game.Key.Seeded(n.Host().AppVersion)
		}
		return packet.DeriveLDNSession(d.header.Format, game.Key, n.ID.Session, n.AppData)
	})
	if !ok {
		d.datagram.Err = cmp.Or(err, d.failure(l.found != nil, title))
	}
}

// lan holds the sessions that browse replies have shown, the last used first.
type lan []*lock

func (sessions *lan) learn(parameter packet.KeyParameter) {
	if !slices.ContainsFunc(*sessions, func(l *lock) bool { return l.parameter == parameter }) {
		*sessions = slices.Insert((*sessions)[:min(len(*sessions), MaxLANSessions-1)], 0, &lock{parameter: parameter})
	}
}

func (d *Dissector) openLAN(from packet.Sender) {
	i := slices.IndexFunc(d.lan, func(l *lock) bool { return d.try(l.session, from) })
	if i < 0 {
		i = slices.IndexFunc(d.lan, func(l *lock) bool {
			if l.found != nil {
				return false
			}
			ok, _ := d.search(l, d.gameKeys(l, titles.Title{}, false), from, func(game GameKey) (*packet.Session, error) {
				return packet.DeriveLANSession(game.Key, l.parameter), nil
			})
			return ok
		})
	}
	switch {
	case i >= 0:
		d.lan[0], d.lan[i] = d.lan[i], d.lan[0]
	case len(d.lan) == 0:
		d.datagram.Err = ErrNoSession
	default:
		d.datagram.Err = d.failure(!slices.ContainsFunc(d.lan, func(l *lock) bool { return l.found == nil }), titles.Title{})
	}
}
