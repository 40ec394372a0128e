package bap_test

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"airbridge/radio/testvec"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
)

type linkVector struct {
	Encryption                  testvec.Hex `json:"encryption_key"`
	MAC                         testvec.Hex `json:"mac_key"`
	Key                         testvec.Hex `json:"frame_key"`
	Base                        testvec.Hex `json:"base_nonce"`
	Opens                       testvec.Hex `json:"opens_with"`
	Fails                       testvec.Hex `json:"fails_with"`
	Time                        int64       `json:"server_time"`
	Token, IV, Hex, Nonce, Next testvec.Hex
	Expiry                      int64
	Address                     netip.Addr
	Port                        uint16
	Frames                      []struct {
		From, Header string
		Type         bap.FrameType
		Service      bap.Service
		Task         uint32
		Body, Hex    testvec.Hex
	}
}

func (v linkVector) keys() bap.Keys {
	return bap.Keys{Encryption: [16]byte(v.Encryption), MAC: [16]byte(v.MAC)}
}

func (v linkVector) secret(nonce []byte) bap.Secret {
	return bap.Secret{Nonce: bap.Nonce(nonce), Key: [16]byte(v.Key)}
}

func TestLinkVectors(t *testing.T) {
	fixture.Each(t, "link.json", func(t *testing.T, kind string, v linkVector) {
		switch kind {
		case "signon":
			got, err := bap.ParseSignOn(v.Hex)
			fixture.Check(t, err)
			want := bap.SignOn{Keys: v.keys(), Token: bap.Token(v.Token), Time: v.Time, Expiry: v.Expiry, Server: netip.AddrPortFrom(v.Address, v.Port), Client: got.Client}
			if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.AddrPort{})); diff != "" {
				t.Error(diff)
			}
			// Ours lacks the grant's optional fields, and so has another length for it, but is otherwise the same.
			ours := want.Encode()
			if grant := 4 + int(ours[3]); !bytes.Contains(v.Hex, ours[4:grant]) || !bytes.HasSuffix(v.Hex, ours[grant:]) {
				t.Errorf("ours is %x", ours)
			}
		case "transcript":
			replay(t, v)
		case "wrong_nonce":
			_, right := v.secret(v.Opens).Stream(bap.Server).Open(v.Hex[6:])
			_, wrong := v.secret(v.Fails).Stream(bap.Server).Open(v.Hex[6:])
			if right != nil || !errors.Is(wrong, bap.ErrProtocol) {
				t.Error(right, wrong)
			}
		case "next_nonce":
			if got := bap.Nonce(v.Nonce).Next(); got != bap.Nonce(v.Next) {
				t.Errorf("%x", got)
			}
		default:
			t.Fatal("unknown kind")
		}
	})
}

// replay writes and reads each frame, with the streams of both ends.
func replay(t *testing.T, v linkVector) {
	secret := v.secret(v.Base)
	sealers, openers := map[bap.Side]*bap.Stream{}, map[bap.Side]*bap.Stream{}
	for _, side := range []bap.Side{bap.Client, bap.Server} {
		sealers[side], openers[side] = secret.Stream(side), secret.Stream(side)
	}
	var request bap.Message
	for i, f := range v.Frames {
		side, want := bap.Side(f.From == "server"), bap.Message{Service: f.Service, Task: f.Task, Body: f.Body}
		var written bytes.Buffer
		var got bap.Message
		var err error
		if f.Type == bap.Encrypted {
			written.Write(sealers[side].Seal(nil, want))
			got, err = openers[side].Read(bytes.NewReader(f.Hex))
		} else {
			fixture.Check(t, bap.WriteClear(&written, want, f.Type, side))
			got, _, err = bap.ReadClear(bytes.NewReader(f.Hex), side)
		}
		if err != nil || !cmp.Equal(got, want, cmpopts.EquateEmpty()) || !bytes.Equal(written.Bytes(), f.Hex) || f.Service.IsPush() != (f.Header == "push") {
			t.Fatalf("frame %d: %v", i, err)
		}
		if f.Header == "request" {
			request = want
		} else if f.Header == "response" && !cmp.Equal(request.Respond(f.Body), want) {
			t.Errorf("frame %d does not answer %d", i, request.Service)
		}
		switch f.Service {
		case bap.Hello:
			if token, kind, err := bap.ParseHello(f.Body); err != nil || token != bap.Token(v.Token) || !bytes.Equal(bap.EncodeHello(token, kind), f.Body) {
				t.Error("hello:", err)
			}
		case bap.Hello + 1:
			if got, err := v.keys().Unwrap(f.Body); err != nil || got != secret || !bytes.Equal(v.keys().Wrap(secret, [16]byte(v.IV)), f.Body) {
				t.Error("envelope:", err)
			}
		}
	}
}
