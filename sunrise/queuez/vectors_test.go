package queuez_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"airbridge/radio/testvec"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/queuez"
)

func TestQueuezVectors(t *testing.T) {
	fixture.Each(t, "queuez.json", func(t *testing.T, kind string, v struct {
		Hex      testvec.Hex
		Families []struct {
			Family         queuez.Type
			Root           queuez.SOID
			Version, Flags int32
			Objects        []struct {
				ID       testvec.Number
				Key      queuez.SOID
				Encoding queuez.Encoding
				Payload  testvec.Hex
			}
		}
	}) {
		var want []queuez.Update
		for _, f := range v.Families {
			u := queuez.Update{Family: queuez.Family{Type: f.Family, Root: f.Root}, Version: f.Version, Full: f.Flags == 1}
			for _, o := range f.Objects {
				u.Objects = append(u.Objects, queuez.Object{Ref: queuez.Ref{ID: uint32(o.ID), Key: o.Key}, Encoding: o.Encoding, Payload: o.Payload})
			}
			want = append(want, u)
		}
		body, err := queuez.Encode(want...)
		switch kind {
		case "refused":
			if err == nil {
				t.Error("it was encoded")
			}
		case "update":
			fixture.Check(t, err)
			got, err := queuez.Parse(v.Hex)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" || !bytes.Equal(body, v.Hex) {
				t.Error(err, diff)
			}
		default:
			t.Fatal("unknown kind")
		}
	})
}
