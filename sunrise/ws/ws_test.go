package ws_test

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"airbridge/radio/testvec"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/ws"
)

func TestRequestsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := fixture.Request(t)
		body, err := ws.EncodeRequest(9, want)
		fixture.Check(t, err)
		if h, got, err := ws.ParseRequest(body); err != nil || h.Transaction != 9 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v became %+v: %v", want, got, err)
		}
	})
}

func TestLengths(t *testing.T) {
	for body, good := range map[string]bool{
		"019300000001400000000000000100":   true,
		"01930000000140000000000000010000": false, // A fixed size is exact.
		"019300000001000000000000000000":   false, // No item.
		"01f8000000011000000000000001":     true,  // A pick needs no trailer,
		"01f8000000011000000000000001ffff": true,  // and ignores what follows.
		"01f700000001ff":                   true,  // A short bootstrap names no account.
		"071c000000017fff00":               false, // A negative index.
		"02be000000010000000000":           true,
		"02be000000010000000001":           false,
		"02bd00000001200035c0":             true, // A trailer blob is skipped.
		"02bd00000001200055c0":             false,
	} {
		if _, _, err := ws.ParseRequest(testvec.Bytes(body)); (err == nil) != good {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestReplies(t *testing.T) {
	for want, reply := range map[string]ws.Reply{
		"0193000000010c00000028": {Header: ws.Header{Opcode: 403, Transaction: 1}, Version: 5},
		"00ce0000000210":         {Header: ws.Header{Opcode: 206, Transaction: 2}, Code: ws.Refused},
		// Neither of these can be built, so each is the bare echo.
		"00ce0000000300": {Header: ws.Header{Opcode: 206, Transaction: 3}, Snapshot: make([]byte, 1<<16)},
		"00cd0000000400": {Header: ws.Header{Opcode: 205, Transaction: 4}, Overrides: ws.Overrides{Flags: make([]ws.Override, ws.MaxOverrides+1)}},
	} {
		if got := hex.EncodeToString(reply.Encode()); got != want {
			t.Errorf("got %.40s, want %s", got, want)
		}
	}
}

func TestOverridesThatTheGameHasNoRoomForAreNotSent(t *testing.T) {
	flag, value := ws.Override{Slot: 23499, Value: 2}, ws.Override{Slot: 15499, Value: -7}
	payload, err := ws.Overrides{Flags: []ws.Override{{Slot: 23500}, {Value: 3}, flag}, Values: []ws.Override{value, {Slot: 15500}}}.Encode()
	fixture.Check(t, err)
	if got, err := ws.ParseOverrides(payload); err != nil || !slices.Equal(append(got.Flags, got.Values...), []ws.Override{flag, value}) {
		t.Error(got, err)
	}
}

func FuzzMessage(f *testing.F) {
	for seed := range 60 {
		request := rapid.Custom(fixture.Request).Example(seed)
		body, err := ws.EncodeRequest(1, request)
		fixture.Check(f, err)
		f.Add(body)
		f.Add(ws.Reply{Header: ws.Header{Opcode: request.Opcode()}, Overrides: ws.Overrides{Flags: []ws.Override{{Slot: 1, Value: 2}}}}.Encode())
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = ws.ParseOverrides(body)
		_, _ = ws.ParseSelection(body)
		if reply, err := ws.ParseReply(body); err == nil && !bytes.HasPrefix(reply.Encode(), body[:ws.HeaderSize]) {
			t.Error(reply)
		}
		if h, request, err := ws.ParseRequest(body); err == nil {
			again, err := ws.EncodeRequest(h.Transaction, request)
			fixture.Check(t, err)
			_, _, err = ws.ParseRequest(again)
			fixture.Check(t, err)
		}
	})
}
