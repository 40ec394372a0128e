package dot11

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"pgregory.net/rapid"
)

func TestFilterSelectsWhatItDescribes(t *testing.T) {
	addresses := rapid.SampledFrom([]MAC{ap, guest, Broadcast, {2, 0, 0, 1, 0, 0xa}})
	probe := Elements{{ElementSSID, []byte("net")}}.Append(nil)
	rapid.Check(t, func(t *rapid.T) {
		filter := Filter{
			Action:   rapid.SampledFrom([][]byte{nil, []byte("abc")}).Draw(t, "action"),
			SSID:     rapid.SampledFrom([]string{"", "net"}).Draw(t, "ssid"),
			Networks: rapid.SliceOfN(addresses, 0, 2).Draw(t, "networks"),
		}
		vm, err := bpf.NewVM(filter.Program())
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			const ack Kind = 0xd4
			f := Frame{Header{
				Kind:     rapid.SampledFrom([]Kind{Action, ProbeRequest, Beacon, Data, QoSData, ack}).Draw(t, "kind"),
				Flags:    rapid.SampledFrom([]Flags{0, ToDS, FromDS, Order, Retry}).Draw(t, "flags"),
				Receiver: addresses.Draw(t, "1"), Transmitter: addresses.Draw(t, "2"), Address3: addresses.Draw(t, "3"),
			}, rapid.SampledFrom([][]byte{nil, []byte("ab"), []byte("abcd"), []byte("abdd"), probe, {0, 0}}).Draw(t, "body")}
			radiotap := make([]byte, rapid.SampledFrom([]int{8, 26, 300}).Draw(t, "radiotap"))
			le.PutUint16(radiotap[2:], uint16(len(radiotap)))

			want := f.Kind != ack && slices.Contains(filter.Networks, f.BSSID()) ||
				f.Kind == Action && filter.Action != nil && bytes.HasPrefix(f.Body, filter.Action) ||
				f.Kind == ProbeRequest && filter.SSID != "" && bytes.HasPrefix(f.Body, probe)
			if kept, err := vm.Run(f.Append(radiotap)); err != nil || (kept > 0) != want {
				t.Fatalf("%+v: kept %d, %v", f, kept, err)
			}
		}
	})
}
