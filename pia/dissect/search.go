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

// MaxNetworks is the most networks, and senders on a wire, that are remembered. Past it, they start again.
const MaxNetworks = 1024

// lock is the search for the key of one session.
type lock struct {
	session *packet.Session
	found   *GameKey
	// told says that found has been passed on.
	told bool
	// backoff is for a network. In LAN mode, each sender has its own.
	backoff sniff.Backoff
	// appData is what the search last went by, in a network; parameter is what it goes by in LAN mode.
	appData   []byte
	parameter packet.KeyParameter
}

// try reports whether a session's key opens the datagram, well formed or not.
func (d *Dissector) try(l *lock, s *packet.Session, from packet.Sender) bool {
	if s == nil {
		return false
	}
	out := &d.datagram
	if out.Pia, out.Err = d.codec.Open(out.Payload, s, from); out.Pia != nil {
		d.opener = l
	}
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
func (d *Dissector) search(l *lock, keys iter.Seq[GameKey], tries int, from packet.Sender, derive func(GameKey) (*packet.Session, error)) (bool, error) {
	for key := range keys {
		s, err := derive(key)
		if err != nil {
			return false, err
		}
		if d.try(l, s, from) {
			l.session, l.found = s, &key
			return true, nil
		}
		if tries--; tries == 0 {
			break
		}
	}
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
	if d.try(l, l.session, from) {
		return
	}
	if !bytes.Equal(l.appData, n.AppData) && !d.header.Format.IsPia6() {
		l.appData, l.backoff = slices.Clone(n.AppData), sniff.Backoff{}
	}
	title, _ := d.config.Titles.ByID(n.ID.Communication)
	ok, err := d.search(l, d.gameKeys(l, title, len(n.Members) > 0), l.backoff.Tries(), from, func(game GameKey) (*packet.Session, error) {
		if game.Seeded {
			game.Key = game.Key.Seeded(n.Host().AppVersion)
		}
		return packet.DeriveLDNSession(d.header.Format, game.Key, n.ID.Session, n.AppData)
	})
	if !ok {
		l.backoff.Fail()
		d.datagram.Err = cmp.Or(err, d.failure(l.found != nil, title))
	}
}
