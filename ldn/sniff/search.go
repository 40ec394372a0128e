package sniff

import (
	"bytes"
	"encoding/hex"
	"io"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
	"airbridge/radio/dot11"
)

// Backoff says how many candidate keys a failed packet is worth. Most failures mean that none is right,
// and trying them all on every packet would make a long capture crawl.
type Backoff struct{ failures uint }

// Tries returns how many candidates to try now, the likeliest first.
func (b *Backoff) Tries() int {
	const likeliest, known = 2, 64
	switch {
	case bits.OnesCount(b.failures) <= 1 && b.failures != 1:
		return math.MaxInt
	case b.failures < known:
		return known
	}
	return likeliest
}

// Fail counts a packet that nothing opened.
func (b *Backoff) Fail() { b.failures++ }

// expected returns the passphrases that should open a network: the user's and its title's.
func (d *Decoder) expected(s *session) [][]byte {
	title, _ := d.config.Titles.ByID(s.Network.ID.Communication)
	return slices.DeleteFunc([][]byte{d.config.Passphrase, title.Passphrase}, func(p []byte) bool { return p == nil })
}

// guesses yields the other passphrases, up to a number.
func (d *Decoder) guesses(most int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		offer := func(passphrase []byte) bool {
			if passphrase == nil || len(passphrase) > ldn.MaxPassphrase {
				return true
			}
			most--
			return most >= 0 && yield(passphrase)
		}
		if !offer([]byte{}) {
			return
		}
		for _, other := range d.config.Titles {
			if !offer(other.Passphrase) {
				return
			}
		}
		// Games pass a string with its terminator, or a whole buffer.
		for _, c := range d.config.Candidates {
			for _, size := range []int{len(c), len(c) + 1, 32, ldn.MaxPassphrase} {
				if size >= len(c) && !offer(slices.Concat(c, make([]byte, size-len(c)))) {
					return
				}
			}
		}
	}
}

// search looks for the network, among a host's that are still locked, and the passphrase that open a frame.
// No guess is made before each has had what is expected of it.
func (d *Decoder) search(h *host, f *dot11.Frame, lastTurn bool) (*session, dot11.Opened, error) {
	locked := slices.DeleteFunc(slices.Clone(h.sessions), func(s *session) bool { return s.cipher != nil || s.Err != nil })
	for _, s := range locked {
		if opened, ok := d.unlock(s, f, slices.Values(d.expected(s))); ok {
			return s, opened, nil
		}
	}
	for _, s := range locked {
		if opened, ok := d.unlock(s, f, d.guesses(s.backoff.Tries())); ok {
			return s, opened, nil
		}
		if lastTurn {
			s.backoff.Fail()
		}
	}
	s, why := h.current(), ErrNoPassphrase
	switch {
	case s.Err != nil:
		why = s.Err
	case s.cipher != nil:
		why = ErrCorrupt
	case len(d.expected(s)) > 0:
		why = ErrWrongPassphrase
	}
	return s, dot11.Opened{}, why
}

// unlock gives a network the first passphrase that opens a frame.
func (d *Decoder) unlock(s *session, f *dot11.Frame, passphrases iter.Seq[[]byte]) (dot11.Opened, bool) {
	deriver, err := d.config.Keys.For(s.Network.Protocol)
	if err != nil {
		return dot11.Opened{}, false // Its advertisement was not encrypted, so neither should its data be.
	}
	for passphrase := range passphrases {
		key := dot11.Key(deriver.Data(s.Network.ServerRandom, passphrase))
		cipher := dot11.NewCipher(key)
		if opened, ok := d.decrypt(cipher, f); ok {
			s.cipher, d.origin.Network = cipher, &s.Network
			d.handler.Opened(&d.origin, passphrase, key)
			return opened, true
		}
	}
	return dot11.Opened{}, false
}

// ReadCandidates reads guesses at a passphrase or a game key, one a line. Each is taken as text and, if it can be,
// as hexadecimal; with and without the quotes or the "name =" around it.
func ReadCandidates(r io.Reader) ([][]byte, error) {
	text, err := userfile.Text(r)
	var list [][]byte
	punctuation := strings.NewReplacer("0x", "", " ", "", ":", "", ",", "")
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		whole := string(line)
		_, value, _ := strings.Cut(whole, "=")
		var forms []string
		for _, form := range []string{whole, value} {
			bare := strings.Trim(strings.TrimSpace(form), `"',`)
			if b, err := hex.DecodeString(punctuation.Replace(bare)); err == nil {
				forms = append(forms, string(b))
			}
			forms = append(forms, form, strings.TrimSpace(form), bare)
		}
		slices.Sort(forms)
		for _, form := range slices.Compact(forms) {
			if form != "" && len(form) <= ldn.MaxPassphrase {
				list = append(list, []byte(form))
			}
		}
	}
	return list, err
}
