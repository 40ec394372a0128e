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
	"airbridge/ldn/internal/userfile"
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

// passphrases yields those to try for a network, and reports whether the first is one that should work.
func (d *Decoder) passphrases(id ldn.CommunicationID) (all iter.Seq[[]byte], expected bool) {
	title, _ := d.config.Titles.ByID(id)
	return func(yield func([]byte) bool) {
		offer := func(passphrase []byte) bool {
			return passphrase == nil || len(passphrase) > ldn.MaxPassphrase || yield(passphrase)
		}
		if !offer(d.config.Passphrase) || !offer(title.Passphrase) || !offer([]byte{}) {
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
	}, d.config.Passphrase != nil || title.Passphrase != nil
}

// search looks for the passphrase that opens a frame.
func (d *Decoder) search(s *session, f *dot11.Frame, lastTurn bool) (dot11.Opened, error) {
	deriver, err := d.config.Keys.For(s.Network.Protocol)
	if err != nil {
		return dot11.Opened{}, err
	}
	all, expected := d.passphrases(s.Network.ID.Communication)
	tries := s.backoff.Tries()
	for passphrase := range all {
		key := dot11.Key(deriver.Data(s.Network.ServerRandom, passphrase))
		cipher := dot11.NewCipher(key)
		if opened, ok := d.decrypt(cipher, f); ok {
			s.cipher, d.origin.Network = cipher, &s.Network
			d.handler.Opened(&d.origin, passphrase, key)
			return opened, nil
		}
		if tries--; tries == 0 {
			break
		}
	}
	if lastTurn {
		s.backoff.Fail()
	}
	if expected {
		return dot11.Opened{}, ErrWrongPassphrase
	}
	return dot11.Opened{}, ErrNoPassphrase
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
