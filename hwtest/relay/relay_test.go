package relay

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"airbridge/radio/testvec"
)

// feed hands a relay a datagram from a client named by a letter, and returns who is sent what.
func feed(r *Relay, from string, b []byte) (to []string, sent [][]byte) {
	r.Handle(netip.AddrPortFrom(netip.IPv6Loopback(), uint16(from[0])), b, func(client netip.AddrPort, b []byte) {
		to, sent = append(to, string(rune(client.Port()))), append(sent, b)
	})
	slices.Sort(to)
	return to, sent
}

func TestRelayVectors(t *testing.T) {
	type (
		routing struct {
			Name  string
			Steps []struct {
				From string
				Hex  testvec.Hex
				To   []string
			}
		}
		fragments struct {
			Datagrams []testvec.Hex
			Forwarded bool `json:"node_relay_forwarded_all"`
		}
		login struct {
			Username, Password string
			Accepted           bool
			Challenge          testvec.Hex
			Datagrams          []struct {
				Direction string
				Hex       testvec.Hex
			}
		}
		ping struct{ Request, Reply testvec.Hex }
		info struct{ Request, Text string }
	)
	file := testvec.Load[struct {
		Routing   []routing
		Fragments []fragments
		Auth      []login
		Ping      []ping
		Info      []info
	}](t, testvec.Path(t, "bridging/lan-play.json"))
	testvec.Each(t, file.Routing, func(v routing) string { return v.Name }, func(t *testing.T, v routing) {
		var r Relay
		for i, step := range v.Steps {
			if to, sent := feed(&r, step.From, step.Hex); !slices.Equal(to, step.To) || len(sent) > 0 && !bytes.Equal(sent[0], step.Hex) {
				t.Errorf("step %d went to %v", i, to)
			}
		}
	})
	testvec.Each(t, file.Fragments, func(v fragments) string { return fmt.Sprint(len(v.Datagrams)) }, func(t *testing.T, v fragments) {
		var r Relay
		feed(&r, "B", []byte{0})
		if dropped := slices.ContainsFunc(v.Datagrams, func(b testvec.Hex) bool {
			to, _ := feed(&r, "A", b)
			return to == nil
		}); dropped == v.Forwarded {
			t.Errorf("dropped: %v", dropped)
		}
	})
	testvec.Each(t, file.Auth, func(v login) string { return v.Password }, func(t *testing.T, v login) {
		r := Relay{Passwords: map[string]string{v.Username: v.Password}, Challenge: func() []byte { return v.Challenge }}
		if !v.Accepted {
			r.Passwords[v.Username] += "?"
		}
		var got, want [][]byte
		for _, d := range v.Datagrams {
			if d.Direction == "relay to client" {
				want = append(want, d.Hex)
			} else {
				_, sent := feed(&r, "A", d.Hex)
				got = append(got, sent...)
			}
		}
		if _, challenged := feed(&r, "A", []byte{0}); !slices.EqualFunc(got, want, bytes.Equal) || (challenged == nil) != v.Accepted {
			t.Errorf("sent %q, and then %q", got, challenged)
		}
	})
	testvec.Each(t, file.Ping, func(v ping) string { return fmt.Sprint(len(v.Request)) }, func(t *testing.T, v ping) {
		if _, sent := feed(new(Relay), "A", v.Request); len(sent) != 1 || !bytes.Equal(sent[0], v.Reply) {
			t.Errorf("%x", sent)
		}
	})
	testvec.Each(t, file.Info, func(v info) string { return v.Request }, func(t *testing.T, v info) {
		var (
			r      Relay
			online int
		)
		if _, err := fmt.Sscanf(v.Text, `{"online":%d`, &online); err != nil {
			t.Fatal(err)
		}
		for client := range online {
			feed(&r, string(rune('A'+client)), []byte{0})
		}
		method, path, _ := strings.Cut(v.Request, " ")
		response := httptest.NewRecorder()
		if r.ServeHTTP(response, httptest.NewRequest(method, path, nil)); response.Body.String() != v.Text {
			t.Error(response.Body)
		}
	})
}

func TestAnAddressBelongsToWhoeverSentFromItLast(t *testing.T) {
	packet := func(from, to byte) []byte {
		return slices.Concat([]byte{1}, make([]byte, 12), []byte{10, 13, 0, from, 10, 13, 0, to}, make([]byte, 8))
	}
	var r Relay
	feed(&r, "A", packet(1, 9))
	feed(&r, "B", packet(1, 9))
	if to, _ := feed(&r, "C", packet(3, 1)); !slices.Equal(to, []string{"B"}) {
		t.Error(to)
	}
}
