package frame

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"airbridge/ldn"
	"airbridge/ldn/internal/ldnvec"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

var (
	testKeys = keys.MadeUp("frame")
	alike    = cmp.Options{cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{})}
)

func parseFrame(t *testing.T, frame []byte, set *keys.Set) (ldn.Network, []byte, error) {
	t.Helper()
	f, err := dot11.Parse(frame)
	if err != nil {
		t.Fatal(err)
	}
	n, err := ParseAdvertisement(f.Transmitter, f.Body, set)
	return n, f.Body, err
}

func checkAdvertisement(t *testing.T, frame []byte, want ldn.Network, set *keys.Set, reencodes bool) {
	t.Helper()
	got, body, err := parseFrame(t, frame, set)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, alike); diff != "" {
		t.Error(diff)
	}
	if again, err := Advertisement(want, set); reencodes && !bytes.Equal(again, body) {
		t.Errorf("encoded differently: %v", err)
	}
}

func TestAdvertisementVectors(t *testing.T) {
	type vector struct {
		ldnvec.Entry
		Frame     testvec.Hex
		Reencodes bool
		Fields    ldnvec.Advertisement
	}
	name := func(v vector) string { return v.Name }
	file := testvec.Load[struct{ Vectors, Reject []vector }](t, testvec.Path(t, "ldn/advertisements.json"))
	testvec.Each(t, file.Vectors, name, func(t *testing.T, v vector) {
		checkAdvertisement(t, v.Frame, v.Fields.Network(v.Protocol), v.Keys(t), v.Reencodes)
	})
	testvec.Each(t, file.Reject, name, func(t *testing.T, v vector) {
		if n, _, err := parseFrame(t, v.Frame, v.Keys(t)); err == nil || n.Members != nil {
			t.Error("it was accepted")
		}
	})
}

func TestSessionAdvertisementVectors(t *testing.T) {
	ldnvec.EachSession(t, func(t *testing.T, s ldnvec.Session) {
		for _, step := range s.Frames {
			if step.Advertisement != nil {
				checkAdvertisement(t, step.Frame, step.Advertisement.Network(s.Protocol), s.Keys(t), false)
			}
		}
	})
}

// sample returns a full network, as ParseAdvertisement would.
func sample(protocol ldn.Protocol, security ldn.Security) ldn.Network {
	n := ldn.NewNetwork(1, nil, ldn.Member{Name: "Host"})
	n.Protocol, n.Security, n.AppData = protocol, security, make([]byte, ldn.MaxAppData)
	for !n.IsFull() {
		_, _ = n.Seat(ldn.Member{MAC: dot11.RandomMAC(), Name: "Guest"})
	}
	n.Air = ldn.Air{Format: FormatOf(&n)}
	return n
}

func mustAdvertise(t testing.TB, n ldn.Network) []byte {
	t.Helper()
	b, err := Advertisement(n, testKeys)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func samples() []ldn.Network {
	return []ldn.Network{sample(ldn.Protocol1, ldn.SecureAll), sample(ldn.Protocol3, ldn.SecureAll), sample(ldn.Protocol1, ldn.SecureNothing)}
}

func TestAdvertisementsReadBackAndDetectDamage(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		n := samples()[rapid.IntRange(0, 2).Draw(r, "format")]
		n.Members = slices.DeleteFunc(n.Members, func(m ldn.Member) bool { return m.Slot != 0 && rapid.Bool().Draw(r, "vacant") })
		n.Members[0].Name = rapid.StringOfN(rapid.RuneFrom([]rune("aゲ\x1b")), 0, -1, ldn.MaxName).Draw(r, "name")
		n.AppData = rapid.SliceOfN(rapid.Byte(), 0, ldn.MaxAppData).Draw(r, "data")
		n.Air.Counter, n.Air.Token = rapid.Uint32().Draw(r, "counter"), rapid.Uint64().Draw(r, "token")
		b := mustAdvertise(t, n)
		got, err := ParseAdvertisement(ldn.MAC{}, b, testKeys)
		if diff := cmp.Diff(n, got, alike); err != nil || diff != "" {
			r.Fatal(err, diff)
		}
		b[rapid.IntRange(headerStart, len(b)-1).Draw(r, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
		if _, err := ParseAdvertisement(ldn.MAC{}, b, testKeys); err == nil {
			r.Fatal("a flipped bit went unnoticed")
		}
	})
}

func TestUnopenedAdvertisementKeepsItsHeader(t *testing.T) {
	n := sample(ldn.Protocol1, ldn.SecureAll)
	b := mustAdvertise(t, n)
	switch2 := slices.Clone(b)
	switch2[headerStart+formatAt] = 4
	for _, c := range []struct {
		body []byte
		keys *keys.Set
		want error
	}{{b, nil, keys.ErrNoKeys}, {b, keys.MadeUp("other"), ErrUnverified}, {switch2, testKeys, ErrUnknownFormat}, {b[:len(b)-1], testKeys, ErrMalformed}} {
		if got, err := ParseAdvertisement(ldn.MAC{}, c.body, c.keys); !errors.Is(err, c.want) || got.ID != n.ID || got.Members != nil {
			t.Errorf("got %+v, %v; want %v", got, err, c.want)
		}
	}
}

func TestContradictoryBodiesAreRefused(t *testing.T) {
	for name, edit := range map[string]func(b []byte){
		"nine members":  func(b []byte) { b[0x27] = 9 },
		"slot 8":        func(b []byte) { b[compactEntriesAt+10] = 8 },
		"a slot twice":  func(b []byte) { b[compactEntriesAt+10] = 1 },
		"too much data": func(b []byte) { b[len(b)-ldn.MaxAppData-1]++ },
	} {
		body := compactBody(new(sample(ldn.Protocol3, ldn.SecureAll)))
		if edit(body); !errors.Is(parseCompactBody(new(ldn.Network), body), ErrMalformed) {
			t.Errorf("%s: accepted", name)
		}
	}
}

// FuzzAdvertisement also feeds the bodies' parsers directly, since a fuzzer cannot forge a hash.
func FuzzAdvertisement(f *testing.F) {
	for _, n := range samples() {
		f.Add(mustAdvertise(f, n))
		f.Add(fixedBody(&n))
		f.Add(compactBody(&n))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		whole, _ := ParseAdvertisement(ldn.MAC{}, b, testKeys)
		var fixed, compact ldn.Network
		_, _ = parseFixedBody(&fixed, b), parseCompactBody(&compact, b)
		for _, n := range []ldn.Network{whole, fixed, compact} {
			if len(n.Members) > ldn.MaxMembers || len(n.AppData) > ldn.MaxAppData ||
				slices.ContainsFunc(n.Members, func(m ldn.Member) bool { return m.Slot >= ldn.MaxMembers }) {
				t.Errorf("past the limits: %+v", n)
			}
		}
	})
}

func BenchmarkParseAdvertisement(b *testing.B) {
	for _, n := range samples()[:2] {
		b.Run(fmt.Sprint("protocol", n.Protocol), func(b *testing.B) {
			advertisement := mustAdvertise(b, n)
			for b.Loop() {
				if _, err := ParseAdvertisement(ldn.MAC{}, advertisement, testKeys); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
