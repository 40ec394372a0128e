package dot11

import (
	"bytes"
	"crypto/aes"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	pion "github.com/pion/dtls/v3/pkg/crypto/ccm"
	"pgregory.net/rapid"

	"airbridge/radio/testvec"
)

var (
	testKey = Key{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	ap      = MAC{2, 0, 0, 0, 0, 0xa}
	guest   = MAC{2, 0, 0, 0, 0, 0xb}
)

func mustParse(t testing.TB, b []byte) Frame {
	t.Helper()
	f, err := Parse(b)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

type dataFields struct {
	DS                  string
	TID                 *uint8 `json:"qos_tid"`
	KeyID               uint8  `json:"key_id"`
	PN                  testvec.Number
	Destination, Source MAC
	EtherType           testvec.Number
	Payload             testvec.Hex
}

// check opens a frame, compares it with its fields, and seals it again.
func (want dataFields) check(t *testing.T, key Key, frame []byte) {
	t.Helper()
	f, c := mustParse(t, frame), NewCipher(key)
	o, err := c.Open(&f)
	if err != nil {
		t.Fatal(err)
	}
	e, err := ParseEthernet(&f.Header, o.Plaintext)
	if err != nil {
		t.Fatal(err)
	}
	got := dataFields{
		DS: map[Flags]string{0: "none", ToDS: "to", FromDS: "from"}[f.DS()], KeyID: o.KeyID, PN: testvec.Number(o.PN),
		Destination: e.Destination, Source: e.Source, EtherType: testvec.Number(e.Type), Payload: e.Payload,
	}
	if f.Kind.IsQoS() {
		got.TID = new(f.TID())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	h := e.Header(f.BSSID(), f.DS())
	h.Kind, h.QoS, h.Sequence, h.Duration, h.Flags = f.Kind, f.QoS, f.Sequence, f.Duration, h.Flags|f.Flags&Retry
	if again := c.Seal(nil, h, o.KeyID, o.PN, e.AppendBody(nil)); !bytes.Equal(again, frame) {
		t.Errorf("sealed again:\n%x, want\n%x", again, frame)
	}
}

func TestCCMPVectors(t *testing.T) {
	type vector struct {
		Name       string
		Key, Frame testvec.Hex
		Fields     dataFields
	}
	file := testvec.Load[struct {
		IEEE struct {
			Key, Header, Plaintext, AAD, Nonce, Frame testvec.Hex
			PN                                        testvec.Number
			KeyID                                     uint8 `json:"key_id"`
		}
		Vectors []vector
	}](t, testvec.Path(t, "ldn/ccmp.json"))

	ieee := file.IEEE
	h := mustParse(t, ieee.Header).Header
	nonce := h.nonce(uint64(ieee.PN))
	sealed := NewCipher(Key(ieee.Key)).Seal(nil, h, ieee.KeyID, uint64(ieee.PN), ieee.Plaintext)
	if diff := cmp.Diff([][]byte{ieee.AAD, ieee.Nonce, ieee.Frame}, [][]byte{h.appendAAD(nil), nonce[:], sealed}); diff != "" {
		t.Error(diff)
	}
	testvec.Each(t, file.Vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		v.Fields.check(t, Key(v.Key), v.Frame)
	})
}

func TestSessionDataVectors(t *testing.T) {
	for _, path := range testvec.Glob(t, "ldn/session-*.json") {
		session := testvec.Load[struct {
			Key    testvec.Hex `json:"data_key"`
			Frames []struct {
				Frame     testvec.Hex
				Data      *dataFields
				Duplicate bool
			}
		}](t, path)
		recorded := testvec.Packets(t, path[:len(path)-len("json")]+"pcap")
		if len(recorded) != len(session.Frames) {
			t.Fatalf("%s: %d packets for %d frames", path, len(recorded), len(session.Frames))
		}
		receiver, histories := NewReceiver(new(Key(session.Key)), false), map[MAC]*History{}
		for i, step := range session.Frames {
			_, f, err := ParsePacket(recorded[i])
			if err != nil || !bytes.Equal(f.Append(nil), step.Frame) {
				t.Fatalf("%s: packet %d is not its frame (%v)", path, i, err)
			}
			if step.Data == nil {
				continue
			}
			step.Data.check(t, Key(session.Key), step.Frame)
			if histories[f.Transmitter] == nil {
				histories[f.Transmitter] = new(History)
			}
			_, err = receiver.Receive(&f, histories[f.Transmitter])
			if step.Duplicate && !errors.Is(err, ErrDuplicate) || !step.Duplicate && err != nil {
				t.Errorf("%s: frame %d, duplicate %v: %v", path, i, step.Duplicate, err)
			}
		}
	}
}

func TestCCMAgreesWithPion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most int) []byte {
			size := rapid.IntRange(least, most).Draw(t, name+" size")
			return rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, name)
		}
		block, _ := aes.NewCipher(draw("key", 16, 16))
		nonce, aad, text := [nonceSize]byte(draw("nonce", 13, 13)), draw("aad", 22, 24), draw("text", 0, 5000)
		theirs, err := pion.NewCCM(block, micSize, nonceSize)
		if err != nil {
			t.Fatal(err)
		}
		want, ours := theirs.Seal(nil, nonce[:], text, aad), newCCM(block)
		if got := ours.seal(slices.Clone(text), 0, &nonce, aad); !bytes.Equal(got, want) {
			t.Fatalf("sealed %x, want %x", got, want)
		}
		if got, ok := ours.open(nil, want, &nonce, aad); !ok || !bytes.Equal(got, text) {
			t.Fatal("does not open")
		}
		want[rapid.IntRange(0, len(want)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		if _, ok := ours.open(nil, want, &nonce, aad); ok {
			t.Fatal("opens with a flipped bit")
		}
	})
}

func TestEveryShapeGivesThePacket(t *testing.T) {
	for _, e := range []Ethernet{
		{Broadcast, guest, IPv4, append([]byte{0x45, 0, 0, 30}, make([]byte, 26)...)},
		{Broadcast, guest, ARP, append([]byte{0, 1, 8, 0, 6, 4, 0, 1}, make([]byte, 20)...)},
	} {
		f := mustParse(t, NewTransmitter(&testKey, 0).AppendEthernet(nil, &e, ap, 0))
		header, mic, plain := f.Body[:8], f.Body[len(f.Body)-8:], e.AppendBody(nil)
		for shape, body := range map[Shape][]byte{
			Sealed: f.Body, OpenedWithMIC: slices.Concat(header, plain, mic), Stripped: plain, OpenedWithoutMIC: slices.Concat(header, plain),
		} {
			f.Body = body
			o, err := NewCipher(testKey).OpenAnyShape(&f)
			if err != nil || o.Shape != shape || !bytes.Equal(o.Plaintext, plain) {
				t.Errorf("type %04x, shape %d: %+v, %v", e.Type, shape, o, err)
			}
			if _, err := NewReceiver(&testKey, false).Receive(&f, new(History)); (err == nil) != (shape == Sealed) {
				t.Errorf("shape %d from a card with no key: %v", shape, err)
			}
		}
	}
}
