package dot11

import (
	"errors"
	"testing"

	"pgregory.net/rapid"
)

func TestReceiverDropsWhatItShould(t *testing.T) {
	e := Ethernet{ap, guest, IPv4, []byte("packet")}
	seal := func(key Key, pn uint64, edit func(*Header)) []byte {
		h := e.Header(ap, ToDS)
		h.Sequence = uint16(pn) << 4
		if edit != nil {
			edit(&h)
		}
		return NewCipher(key).Seal(nil, h, 0, pn, e.AppendBody(nil))
	}
	retry := func(h *Header) { h.Flags |= Retry }
	receiver, history := NewReceiver(&testKey, false), new(History)
	for _, step := range []struct {
		name  string
		frame []byte
		want  error
	}{
		{"any first number", seal(testKey, 1000, nil), nil},
		{"retry", seal(testKey, 1000, retry), ErrDuplicate},
		{"replay", seal(testKey, 1000, nil), ErrDuplicate},
		{"retry of a frame that was missed", seal(testKey, 1002, retry), nil},
		{"reordered", seal(testKey, 1001, nil), nil},
		{"older than the window", seal(testKey, 900, nil), ErrDuplicate},
		{"another TID counts apart", seal(testKey, 900, func(h *Header) { h.Kind, h.QoS = QoSData, 5 }), nil},
		{"forged, far ahead", seal(Key{}, 5000, nil), ErrUndecryptable},
		{"the forgery moved nothing", seal(testKey, 1003, nil), nil},
		{"HT control", seal(testKey, 1004, func(h *Header) { h.Kind, h.Flags = QoSData, ToDS|Order }), nil},
		{"in the clear", NewTransmitter(nil, 0).AppendEthernet(nil, &e, ap, ToDS), ErrUnprotected},
		{"fragment", seal(testKey, 1005, func(h *Header) { h.Flags |= MoreFragments }), ErrUnsupported},
		{"A-MSDU", seal(testKey, 1006, func(h *Header) { h.Kind, h.QoS = QoSData, qosAMSDU }), ErrUnsupported},
	} {
		if _, err := receiver.Receive(new(mustParse(t, step.frame)), history); !errors.Is(err, step.want) {
			t.Errorf("%s: %v, want %v", step.name, err, step.want)
		}
	}
}

func TestWindowAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w window
		seen, newest := map[uint64]bool{}, uint64(0)
		for _, pn := range rapid.SliceOf(rapid.Uint64Range(0, 200)).Draw(t, "numbers") {
			newest = max(newest, pn)
			if want := !seen[pn] && newest-pn < windowSize; w.admit(pn) != want {
				t.Fatalf("admit(%d) should be %v", pn, want)
			}
			seen[pn] = true
		}
	})
}
