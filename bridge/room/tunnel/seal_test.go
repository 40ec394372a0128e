package tunnel

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"airbridge/sunrise/relay"
)

func ends() (*sealer, *opener) {
	cipher := suite.Cipher([32]byte{1})
	return &sealer{header: relay.AppendHeader(nil, relay.ID{1}, relay.ID{2}), cipher: cipher}, &opener{cipher: cipher}
}

// Each message whose parts all arrive is opened once, whatever their order, and whatever is doubled or damaged.
func TestMessagesSurviveThePath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		out, in := ends()
		var (
			sent, opened [][]byte
			datagrams    [][]byte
		)
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, MaxMessage), 1, 12).Draw(t, "sizes") {
			head, body := []byte{byte(i)}, bytes.Repeat([]byte{byte(i), 1, 2}, size)[:size]
			sent = append(sent, slices.Concat(head, body))
			out.seal(kindPacket, head, body, func(b []byte) {
				if len(b) > relay.MaxDatagram {
					t.Fatalf("a datagram of %d bytes", len(b))
				}
				damaged := slices.Clone(b)
				damaged[rapid.IntRange(0, len(b)-1).Draw(t, "damage")]++
				datagrams = append(datagrams, slices.Clone(b), slices.Clone(b), damaged)
			})
		}
		for _, b := range rapid.Permutation(datagrams).Draw(t, "order") {
			if _, message, ok := in.open(b); ok {
				opened = append(opened, slices.Clone(message))
			}
		}
		if slices.SortFunc(opened, bytes.Compare); !slices.EqualFunc(opened, sent, bytes.Equal) {
			t.Fatalf("%d of %d messages, or others", len(opened), len(sent))
		}
	})
}

// FuzzOpen is a member of the room, which can seal anything.
func FuzzOpen(f *testing.F) {
	f.Add([]byte{0, 0, 2, 1}, []byte{0, 1, 2, 1}, uint8(1))
	f.Fuzz(func(t *testing.T, one, two []byte, counter uint8) {
		out, in := ends()
		in.open(one)
		for i, plain := range [][]byte{one, two} {
			number := uint64(i) * uint64(counter)
			header := binary.BigEndian.AppendUint64(slices.Clone(out.header), number)
			if _, message, ok := in.open(out.cipher.Encrypt(slices.Clone(header), number, header, plain)); ok && len(message) > max(len(plain), maxParts*maxPart) {
				t.Errorf("%d bytes", len(message))
			}
		}
	})
}
