package ws_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/radio/testvec"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/ws"
)

type vector struct {
	Opcode             ws.Opcode
	Transaction        uint32
	Fields             json.RawMessage
	Hex, Blob          testvec.Hex
	Shape              string
	Code, Flag         int8
	Value              *int32
	Character, Account ws.SOID
	Family5            fixture.Overrides
}

func TestWSVectors(t *testing.T) {
	opcodes := map[string]ws.Opcode{"reply_205": 205, "reply_206": 206, "reply_501": 501, "reply_503": 503, "reply_601": 601}
	shapes := map[string]ws.Shape{"none": ws.NoStatus, "code": ws.CodeOnly, "pair": ws.Pair, "pair_flag": ws.PairAndFlag}
	fixture.Each(t, "ws.json", func(t *testing.T, kind string, v vector) {
		switch {
		case kind == "request":
			checkRequest(t, v)
		case kind == "bad_request":
			if h, _, err := ws.ParseRequest(v.Hex); !errors.Is(err, ws.ErrMalformed) || h.Opcode != v.Opcode {
				t.Error(h, err)
			}
		case kind == "reply":
			if want, ok := shapes[v.Shape]; !ok || v.Opcode.Shape() != want {
				t.Error("shape", v.Opcode.Shape())
			}
			checkReply(t, v)
		case opcodes[kind] != 0:
			v.Opcode = opcodes[kind]
			checkReply(t, v)
		default:
			t.Fatal("unknown kind")
		}
	})
}

func checkRequest(t *testing.T, v vector) {
	want := ws.NewRequest(v.Opcode)
	fixture.Check(t, json.Unmarshal(v.Fields, want))
	switch r := want.(type) {
	case *ws.SaveSettings:
		want = fixture.Decode[fixture.Settings](t, v.Fields).Request(t)
	case *ws.ApplyPlug:
		fields := fixture.Decode[struct {
			Low   ws.SOID `json:"item_low62"`
			Plugs []ws.ApplyPlug
		}](t, v.Fields)
		*r = fields.Plugs[0]
		r.Item = 1<<62 | fields.Low
	}
	h, got, err := ws.ParseRequest(v.Hex)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || h != (ws.Header{Opcode: v.Opcode, Transaction: v.Transaction}) {
		t.Error(h, err, diff)
	}
	// These three hold parts that are skipped, and so cannot be written again.
	if v.Opcode != ws.OpBootstrap && v.Opcode != ws.OpSaveSettings && v.Opcode != ws.OpWriteBack {
		if body, err := ws.EncodeRequest(v.Transaction, want); err != nil || !bytes.Equal(body, v.Hex) {
			t.Errorf("%x: %v", body, err)
		}
	}
}

func checkReply(t *testing.T, v vector) {
	reply := ws.Reply{
		Header: ws.Header{Opcode: v.Opcode, Transaction: v.Transaction}, Code: v.Code, Version: ws.NoVersion, Flag: v.Flag == 1,
		SOID: v.Character | v.Account, Overrides: v.Family5.Object(), Snapshot: v.Blob,
	}
	if v.Value != nil {
		reply.Version = *v.Value
	}
	parsed, err := ws.ParseReply(v.Hex)
	if err != nil || !bytes.Equal(reply.Encode(), v.Hex) || !bytes.Equal(parsed.Encode(), v.Hex) {
		t.Errorf("%x: %v", reply.Encode(), err)
	}
}
