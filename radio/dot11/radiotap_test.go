package dot11

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"airbridge/radio/testvec"
)

func TestParsePacket(t *testing.T) {
	h := Header{Kind: QoSData, Receiver: ap, Transmitter: guest, Address3: ap}
	for _, c := range []struct {
		name, radiotap, body string
		want                 Radiotap
		err                  error
	}{
		{"hwsim", "00001a002f480000cca7f8e71264060000028509a000e2000000", "body", Radiotap{Rate: Mbps, Channel: 6, Signal: -30}, nil},
		{"echo", "00000d00048002001800010007", "body", Radiotap{Rate: 12 * Mbps, Echo: true, Unacknowledged: true, Retries: 7}, nil},
		{"FCS", "000009000200000010", "bodyFCS!", Radiotap{Flags: HasFCS}, nil},
		{"padding", "000009000200000020", "..body", Radiotap{Flags: Padded}, nil},
		{"two antennas", "00001a00280000a0200000a02000000" + "03c144001c4c3c2000000", "body", Radiotap{Channel: 36, Signal: -60}, nil},
		{"extended channel", "0000100000000400" + "000000009e090b00", "body", Radiotap{Channel: 11}, nil},
		{"bad FCS", "000009000200000040", "body", Radiotap{}, ErrDamaged},
		{"bad PLCP", "00000a00004000000200", "body", Radiotap{}, ErrDamaged},
		{"field past the header", "0000080001000000", "body", Radiotap{}, ErrRadiotap},
		{"endless present words", "00000c000000008000000080", "body", Radiotap{}, ErrRadiotap},
		{"longer than the packet", "0000ffff00000000", "body", Radiotap{}, ErrRadiotap},
	} {
		got, f, err := ParsePacket(append(h.Append(testvec.Bytes(c.radiotap)), c.body...))
		if !errors.Is(err, c.err) || err == nil && (got != c.want || f.Header != h || string(f.Body) != "body") {
			t.Errorf("%s: %+v %q %v", c.name, got, f.Body, err)
		}
	}
}

func TestRadiotapIsReadBackByGopacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Radiotap{
			Flags:   rapid.SampledFrom([]RadiotapFlags{0, Encrypt}).Draw(t, "flags"),
			Rate:    Rate(rapid.Byte().Draw(t, "rate")),
			Channel: rapid.SampledFrom([]Channel{0, 1, 11, 14, 36}).Draw(t, "channel"),
			Signal:  rapid.Int8().Draw(t, "signal"),
			Echo:    rapid.Bool().Draw(t, "echo"),
			Retries: rapid.Byte().Draw(t, "retries"),
		}
		packet := slices.Concat(r.Append([]byte{9})[1:], make([]byte, 30))
		if got, _, err := ParseRadiotap(packet); got != r || err != nil {
			t.Fatalf("read back %+v, %v", got, err)
		}
		var theirs layers.RadioTap
		if err := theirs.DecodeFromBytes(packet, gopacket.NilDecodeFeedback); err != nil {
			t.Fatal(err)
		}
		v := theirs.RadioTapValues[0]
		got := Radiotap{
			Flags: RadiotapFlags(v.Flags), Rate: Rate(v.Rate), Channel: ChannelAt(int(v.ChannelFrequency)),
			Signal: v.DBMAntennaSignal, Echo: theirs.Present[0].TxFlags(), Retries: v.DataRetries,
		}
		if got != r {
			t.Fatalf("gopacket reads %+v", got)
		}
	})
}

// FuzzPacket runs every parser of the package over what a monitor might deliver.
func FuzzPacket(f *testing.F) {
	tap := Radiotap{Flags: Padded, Channel: 6}.Append(nil)
	e := Ethernet{Broadcast, guest, IPv4, []byte("some packet")}
	f.Add(NewTransmitter(&testKey, 0).AppendEthernet(slices.Clip(tap), &e, ap, ToDS))
	beacon := (&Management{Header: Header{Kind: Beacon}, Elements: Elements{{ElementChannel, []byte{6}}}}).Frame()
	f.Add(beacon.Append(slices.Clip(tap)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		_, frame, err := ParsePacket(packet)
		if err != nil {
			return
		}
		if again := mustParse(t, frame.Append(nil)); again.Header != frame.Header {
			t.Errorf("header %+v reads back as %+v", frame.Header, again.Header)
		}
		if m, err := ParseManagement(frame); err == nil && !bytes.Equal(m.Frame().Body, frame.Body) {
			t.Errorf("management body %x is written as %x", frame.Body, m.Frame().Body)
		}
		DeclineBlockAck(frame.Body)
		if e, err := NewReceiver(&testKey, true).Receive(&frame, new(History)); err == nil && len(e.Payload) > len(frame.Body) {
			t.Error("the payload is longer than its frame")
		}
	})
}
