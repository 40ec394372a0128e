package frame

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/ldn"
	"airbridge/ldn/internal/ldnvec"
	"airbridge/ldn/keys"
	"airbridge/radio/testvec"
)

func numbers(list []testvec.Number) (out []uint64) {
	for _, n := range list {
		out = append(out, uint64(n))
	}
	return out
}

func checkMessage[M Request | Response](t *testing.T, v ldnvec.Authentication, want M,
	parse func([]byte, *keys.Set) (M, error), marshal func(*M, *keys.Set) ([]byte, error),
) {
	t.Helper()
	got, err := parse(v.Message, v.Keys(t))
	if diff := cmp.Diff(want, got, alike); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if again, err := marshal(&want, v.Keys(t)); !bytes.Equal(again, v.Message) {
		t.Errorf("encoded differently: %v", err)
	}
}

func TestAuthenticationVectors(t *testing.T) {
	vectors, reject := ldnvec.Authentications(t)
	name := func(v ldnvec.Authentication) string { return v.Name }
	testvec.Each(t, vectors, name, func(t *testing.T, v ldnvec.Authentication) {
		f, c := v.Fields, v.Fields.Challenge
		header := AuthHeader{v.Protocol, f.Version, Status(f.Status), f.IsResponse, f.ID(), [16]byte(f.ServerRandom), [16]byte(f.ClientRandom)}
		if f.IsResponse {
			want := Response{AuthHeader: header, Platform: f.Platform}
			if c != nil {
				want.Challenge = &ChallengeResponse{uint32(c.Flags), uint64(c.Nonce), uint64(c.Station), uint64(c.Host), [16]byte(c.StationExtra), [16]byte(c.HostExtra)}
			}
			checkMessage(t, v, want, ParseResponse, (*Response).Marshal)
			return
		}
		want := Request{AuthHeader: header, Name: f.Name, AppVersion: f.AppVersion, Platform: f.Platform}
		if c != nil {
			want.Challenge = &ChallengeRequest{c.Flags, uint64(c.Token), uint64(c.Nonce), uint64(c.Station), [16]byte(c.StationExtra), numbers(c.P), numbers(c.Q)}
		}
		checkMessage(t, v, want, ParseRequest, (*Request).Marshal)
	})
	testvec.Each(t, reject, name, func(t *testing.T, v ldnvec.Authentication) {
		_, asRequest := ParseRequest(v.Message, v.Keys(t))
		_, asResponse := ParseResponse(v.Message, v.Keys(t))
		if asRequest == nil || asResponse == nil {
			t.Error("it was accepted")
		}
	})
}

func TestDisconnectVectors(t *testing.T) {
	type vector struct {
		Name    string
		Message testvec.Hex
		Reason  ldn.Reason
	}
	file := testvec.Load[struct{ Vectors []vector }](t, testvec.Path(t, "ldn/disconnect.json"))
	testvec.Each(t, file.Vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		if got, err := ParseDisconnect(v.Message); err != nil || got != v.Reason || !bytes.Equal(Disconnect(v.Reason), v.Message) {
			t.Errorf("got %d, %v", got, err)
		}
	})
}

// messages returns a request, a success and a refusal.
func messages(t testing.TB, protocol ldn.Protocol) [3][]byte {
	request := Request{AuthHeader: AuthHeader{Protocol: protocol, Version: 4}, Challenge: new(ChallengeRequest)}
	a, errA := request.Marshal(testKeys)
	b, errB := (&Response{AuthHeader: request.AuthHeader, Challenge: request.Challenge.Answer(1)}).Marshal(testKeys)
	c, errC := (&Response{AuthHeader: request.AuthHeader}).Marshal(testKeys)
	if err := errors.Join(errA, errB, errC); err != nil {
		t.Fatal(err)
	}
	return [3][]byte{a, b, c}
}

func TestMessagesHaveAConsolesSizesAndNoOthers(t *testing.T) {
	for protocol, sizes := range map[ldn.Protocol][3]int{ldn.Protocol1: {946, 466, 210}, ldn.Protocol3: {962, 482, 226}} {
		for i, message := range messages(t, protocol) {
			if len(message) != sizes[i] {
				t.Errorf("protocol %d, message %d: %d bytes, want %d", protocol, i, len(message), sizes[i])
			}
			for size := range len(message) + 1 {
				_, asRequest := ParseRequest(message[:size], testKeys)
				_, asResponse := ParseResponse(message[:size], testKeys)
				_, asDisconnect := ParseDisconnect(message[:size])
				whole := size == len(message)
				if (asRequest == nil) != (whole && i == 0) || (asResponse == nil) != (whole && i > 0) || asDisconnect == nil {
					t.Fatalf("protocol %d, message %d, %d bytes: %v, %v", protocol, i, size, asRequest, asResponse)
				}
			}
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(Disconnect(ldn.ReasonKicked))
	for _, protocol := range []ldn.Protocol{ldn.Protocol1, ldn.Protocol3} {
		for _, message := range messages(f, protocol) {
			f.Add(message)
		}
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		_, asDisconnect := ParseDisconnect(message)
		_, asResponse := ParseResponse(message, testKeys)
		request, err := ParseRequest(message, testKeys)
		if err != nil {
			return
		}
		again, _ := request.Marshal(testKeys)
		if reread, err := ParseRequest(again, testKeys); err != nil || !cmp.Equal(request, reread, alike) || asResponse == nil || asDisconnect == nil {
			t.Errorf("%+v reads back as %+v: %v", request, reread, err)
		}
	})
}
