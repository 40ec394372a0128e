package bap

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"testing"
)

func TestAnyChangeToAFrameOrAnEnvelopeIsRefused(t *testing.T) {
	secret, keys, want := Secret{Nonce{1}, [16]byte{2}}, Keys{[16]byte{3}, [16]byte{4}}, Message{Call + 1, 7, []byte("body")}
	frame, envelope := secret.Stream(Server).Seal(nil, want), keys.Wrap(secret, [16]byte{5})
	for name, c := range map[string]struct {
		data  []byte
		taken func([]byte) bool
	}{
		"frame": {frame, func(b []byte) bool {
			got, err := secret.Stream(Server).Read(bytes.NewReader(b))
			return err == nil && reflect.DeepEqual(got, want)
		}},
		"envelope": {envelope, func(b []byte) bool {
			got, err := keys.Unwrap(b)
			return err == nil && got == secret
		}},
	} {
		if !c.taken(c.data) {
			t.Errorf("the %s is refused as it is", name)
		}
		for i := range c.data {
			changed := bytes.Clone(c.data)
			if changed[i] ^= 2; c.taken(changed) || c.taken(c.data[:i]) {
				t.Errorf("the %s is taken with byte %d changed, or cut there", name, i)
			}
		}
	}
	if _, err := secret.Stream(Client).Read(bytes.NewReader(frame)); !errors.Is(err, ErrProtocol) {
		t.Error("a frame was reflected:", err)
	}
	if _, err := ParseMessage([]byte{0, 11, 0, 0, 0, 1, 1, 244}, Server); !errors.Is(err, ErrProtocol) {
		t.Error("status 500:", err)
	}
}

var grant = SignOn{
	Keys: Keys{[16]byte{1}, [16]byte{2}}, Token: Token{3}, Time: 4, Expiry: 5, Entitlements: []uint64{0xE0200001, 7},
	Server: netip.MustParseAddrPort("192.0.2.1:30974"), Client: netip.MustParseAddr("192.0.2.2"),
}

func TestSignOnRoundTrip(t *testing.T) {
	for _, want := range []SignOn{grant, {Outcome: Denied}} {
		if got, err := ParseSignOn(want.Encode()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: %v", got, err)
		}
	}
	if _, err := ParseSignOn(nil); !errors.Is(err, ErrProtocol) {
		t.Error("an empty reply:", err)
	}
}

func FuzzLink(f *testing.F) {
	f.Add(grant.Encode())
	f.Add(Frame{Clear, Message{Hello, 1, EncodeHello(Token{}, MainLink)}.Append(nil, Client)}.Append(nil))
	f.Add(Secret{}.Stream(Client).Seal(nil, Message{Call, 1, nil}))
	f.Fuzz(func(t *testing.T, b []byte) {
		if s, err := ParseSignOn(b); err == nil {
			if again, err := ParseSignOn(s.Encode()); err != nil || !reflect.DeepEqual(again, s) {
				t.Errorf("%+v became %+v: %v", s, again, err)
			}
		}
		_, _ = Keys{}.Unwrap(b)
		for _, side := range []Side{Client, Server} {
			_, _ = Secret{}.Stream(side).Read(bytes.NewReader(b))
			if m, kind, err := ReadClear(bytes.NewReader(b), side); err == nil {
				_, _, _ = ParseHello(m.Body)
				if !bytes.HasPrefix(b, Frame{kind, m.Append(nil, side)}.Append(nil)) {
					t.Errorf("%+v is written differently", m)
				}
			}
		}
	})
}
