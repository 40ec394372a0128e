package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

func TestScanListsWhatItCannotOpen(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("host", "--title", "mk8d", "--name", "マリオ", "--channel", "6", "--session-id", strings.Repeat("1", 32))
		other := m.start("host", "--title", "frlg", "--channel", "36", "--session-id", strings.Repeat("3", 32))
		old := m.write("old.keys", keyFile("master_key_00"))
		if got, want := m.start("scan", "--keys", old).ends(0).stdout.String(), ""+
			"NETWORK   TITLE                        HOST    PLAYERS  CHANNEL  SIGNAL   STATE\n"+
			"11111111  Mario Kart 8 Deluxe          マリオ  1/8      6        -40 dBm  open\n"+
			"33333333  Pokemon FireRed / LeafGreen  ?       ?        36       -40 dBm  cannot be opened: the key file has no master_key_12, which LDN protocol 3 needs\n"; got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
		if err := os.RemoveAll(filepath.Join(m.home, ".switch")); err != nil {
			t.Fatal(err)
		}
		watch := m.start("scan", "--watch", "--json")
		other.stop()
		time.Sleep(10 * time.Second)
		if watch.ends(0, "warning: with no prod.keys"); len(watch.objects("unopened_network")) != 2 || len(watch.objects("network_gone")) != 1 {
			t.Error(&watch.stdout)
		}
	})
}

// TestScanJSONVectors checks that each advertisement comes out of scan with the very keys and values of its vector.
func TestScanJSONVectors(t *testing.T) {
	type vector struct {
		Name     string
		KeysFile string `json:"keys_file"`
		Frame    testvec.Hex
		Fields   object
	}
	file := testvec.Load[struct{ Vectors []vector }](t, testvec.Path(t, "ldn/advertisements.json"))
	testvec.Each(t, file.Vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		onMachine(t, func(m *machine) {
			scan := m.start("scan", "--watch", "--json", "--channel", "6", "--keys", testvec.Path(t, "ldn/"+v.KeysFile))
			f, _ := dot11.Parse(v.Frame)
			for range 10 {
				m.air.Inject(6, f)
				time.Sleep(100 * time.Millisecond)
			}
			got := scan.ends(0).objects("network")
			if len(got) != 1 {
				t.Fatal(&scan.stdout)
			}
			for key, want := range v.Fields {
				if a, b := canonical(got[0][key]), canonical(want); !bytes.Equal(a, b) {
					t.Errorf("%s: got %s, want %s", key, a, b)
				}
			}
		})
	})
}

// canonical writes a value, or a list of objects, with sorted keys and no needless escapes or spaces.
func canonical(value json.RawMessage) []byte {
	var list []object
	var text string
	switch {
	case json.Unmarshal(value, &list) == nil:
		for _, o := range list {
			for key := range o {
				o[key] = canonical(o[key])
			}
		}
		value, _ = json.Marshal(list)
	case json.Unmarshal(value, &text) == nil:
		value, _ = json.Marshal(text)
	}
	return value
}

func TestScanReplayedCaptureVectors(t *testing.T) {
	packets, keys := testvec.Packets(t, testvec.Path(t, "../captures/kernel-join.pcap")), testvec.Path(t, "ldn/test.keys")
	onMachine(t, func(m *machine) {
		scan := m.start("scan", "--watch", "--json", "--keys", keys, "--channel", "6")
		for _, packet := range packets {
			if _, f, err := dot11.ParsePacket(packet); err == nil {
				m.air.Inject(6, f)
				time.Sleep(100 * time.Millisecond)
			}
		}
		var states []string
		for _, n := range scan.ends(0, `"title":"mk8d"`, `"name":"Guest"`).objects("network") {
			var data testvec.Hex
			if err := json.Unmarshal(n["application_data"], &data); err != nil {
				t.Fatal(err)
			}
			states = append(states, string(data))
		}
		if !slices.Equal(slices.Compact(states), []string{"lobby-open", "lobby-playing"}) {
			t.Errorf("got %q", states)
		}
	})
}
