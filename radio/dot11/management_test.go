package dot11

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/radio/testvec"
)

func TestManagementVectors(t *testing.T) {
	type element struct {
		ID   ElementID
		Data testvec.Hex
	}
	type fields struct {
		Subtype                        uint8
		Interval                       uint16 `json:"beacon_interval"`
		ListenInterval                 uint16 `json:"listen_interval"`
		Capability                     testvec.Number
		Algorithm, Transaction, Status uint16
		Elements                       []element
	}
	type vector struct {
		Name   string
		Frame  testvec.Hex
		Fields fields
	}
	file := testvec.Load[struct{ Vectors []vector }](t, testvec.Path(t, "ldn/management.json"))
	testvec.Each(t, file.Vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		m, err := ParseManagement(mustParse(t, v.Frame))
		if err != nil {
			t.Fatal(err)
		}
		got := fields{uint8(m.Kind >> 4), m.Interval, m.ListenInterval, testvec.Number(m.Capability), m.Algorithm, m.Transaction, m.Status, nil}
		for _, e := range m.Elements {
			got.Elements = append(got.Elements, element{e.ID, e.Data})
		}
		if diff := cmp.Diff(v.Fields, got); diff != "" {
			t.Error(diff)
		}
		if again := new(m.Frame()).Append(nil); !bytes.Equal(again, v.Frame) {
			t.Errorf("written again: %x", again)
		}
	})
}

func TestManagementCutShort(t *testing.T) {
	m := Management{Header: Header{Kind: ReassociationRequest}, CurrentAP: ap, Elements: Elements{{ElementSSID, []byte("net")}}}
	whole := m.Frame()
	for size := range len(whole.Body) {
		const fixedFields = 10
		_, err := ParseManagement(Frame{whole.Header, whole.Body[:size]})
		if errors.Is(err, ErrTruncated) == (size == fixedFields) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestDeclineBlockAck(t *testing.T) {
	if got := DeclineBlockAck(testvec.Bytes("030007021000001000")); !bytes.Equal(got, testvec.Bytes("030107250002100000")) {
		t.Errorf("got %x", got)
	}
	if got := DeclineBlockAck(testvec.Bytes("7f0022aa0400010100")); got != nil {
		t.Errorf("answered a vendor action with %x", got)
	}
}
