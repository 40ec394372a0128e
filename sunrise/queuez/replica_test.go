package queuez_test

import (
	"testing"

	"airbridge/radio/heaptest"
	"airbridge/sunrise/queuez"
)

func TestAFloodOfAReplica(t *testing.T) {
	for name, c := range map[string]struct{ families, objects, size, taken int }{
		"families": {10 * queuez.MaxFamilies, 1, 1, queuez.MaxFamilies},
		"objects":  {1, 10 * queuez.MaxObjects, 1, 0},
		"bytes":    {queuez.MaxFamilies, 40, 64 << 10, 25},
	} {
		r, taken := queuez.Replica{Decode: func(queuez.Object, []byte) ([]byte, error) { return make([]byte, c.size), nil }}, 0
		objects := make([]queuez.Object, c.objects)
		for i := range objects {
			objects[i] = queuez.Object{Ref: queuez.Ref{Key: queuez.SOID(i)}, Encoding: queuez.Packed, Payload: []byte{1}}
		}
		heaptest.Cap(t, queuez.MaxReplicaSize, func() {
			for root := range c.families {
				if r.Apply(queuez.Update{Family: queuez.Family{Root: queuez.SOID(root)}, Full: true, Objects: objects}) == nil {
					taken++
				}
			}
		})
		if _, held := r.Copy(queuez.Family{}); taken != c.taken || held != (taken > 0) {
			t.Errorf("%s: %d were taken", name, taken)
		}
	}
}
