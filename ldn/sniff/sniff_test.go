package sniff

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff/snifftest"
	"airbridge/ldn/titles"
	"airbridge/radio/dot11"
	"airbridge/radio/heaptest"
	"airbridge/radio/pcap"
)

var (
	testKeys   = keys.MadeUp("sniff")
	testTitles = titles.Table{
		{Key: "one", CommunicationIDs: []ldn.CommunicationID{1}, Passphrase: []byte("one")},
		{Key: "two", CommunicationIDs: []ldn.CommunicationID{2}, Passphrase: []byte("two")},
	}
	testConfig = Config{Keys: testKeys, Titles: testTitles}
)

func network(id ldn.CommunicationID, passphrase string) *snifftest.Network {
	return snifftest.NewNetwork(ldn.NewNetwork(id, []byte(passphrase), ldn.Member{Name: "Host"}), testKeys)
}

// transcript writes down what a Decoder finds.
type transcript struct {
	words  []string
	closed []error
	steps  []Step
	Stats
}

func (r *transcript) Network(*Origin, ldn.Sighting)     { r.words = append(r.words, "network") }
func (r *transcript) Opened(*Origin, []byte, dot11.Key) {}
func (r *transcript) Step(_ *Origin, step Step)         { r.steps = append(r.steps, step) }
func (r *transcript) Closed(_ *Origin, why error)       { r.closed = append(r.closed, why) }

func (r *transcript) Packet(at *Origin, e dot11.Ethernet) {
	if d, ok := new(ldn.Reassembler).Add(e.Payload, at.Time); ok {
		r.words = append(r.words, string(d.Payload))
	}
}

func decode(config Config, packets []pcap.Packet) *transcript {
	r := new(transcript)
	d := NewDecoder(config, r)
	for _, p := range packets {
		p.Data = slices.Clone(p.Data)
		d.Add(p)
		clear(p.Data) // A reader reuses its buffer.
	}
	d.Flush()
	r.Stats = d.Stats()
	return r
}

func (r *transcript) is(t *testing.T, words string, closed ...error) *transcript {
	t.Helper()
	if strings.Join(r.words, " ") != words || !slices.EqualFunc(r.closed, closed, errors.Is) {
		t.Errorf("got %q and %v; want %q and %v", r.words, r.closed, words, closed)
	}
	return r
}

func say(n *snifftest.Network, word string) dot11.Frame { return n.Say(1, []byte(word)) }

func frames(f ...dot11.Frame) *transcript { return decode(testConfig, snifftest.Packets(f...)) }

func TestOrderIsKeptWhileDataWaitsForItsAdvertisement(t *testing.T) {
	a, b, unheard := network(1, "one"), network(2, "two"), network(1, "one")
	frames(a.Advertisement(), say(a, "a1"), say(b, "b1"), say(unheard, "x"), say(a, "a2"), say(b, "b2"), b.Advertisement(), say(a, "a3")).
		is(t, "network a1 network b1 a2 b2 a3", ErrNoAdvertisement)
}

func TestOneHostWithSeveralKeysInTurn(t *testing.T) {
	old := network(1, "one")
	fresh := snifftest.NewNetwork(ldn.NewNetwork(2, []byte("two"), old.Host()), testKeys)
	r := frames(old.Advertisement(), say(old, "o1"), say(fresh, "f1"), fresh.Advertisement(), say(old, "o2"), say(fresh, "f2"))
	if r.is(t, "network o1 network f1 o2 f2").Networks != 2 {
		t.Errorf("%+v", r.Stats)
	}
}

func TestMergedCaptures(t *testing.T) {
	a := network(1, "one")
	same := a.Clone()
	same.ID.Communication, same.Passphrase, same.Members = 2, []byte("two"), same.Members[:1]
	b := snifftest.NewNetwork(same, testKeys) // One host and one server random, as in made-up files.
	if r := frames(a.Advertisement(), b.Advertisement(), say(a, "a"), say(b, "b"), a.Advertisement(), b.Advertisement()).is(t, "network network a b"); r.Networks != 2 {
		t.Errorf("%+v", r.Stats)
	}

	// A second card, whose clock is a second behind.
	association := dot11.Management{Header: dot11.Header{Kind: dot11.AssociationResponse, Receiver: a.Members[1].MAC, Transmitter: a.Air.BSSID, Address3: a.Air.BSSID}}
	list := []dot11.Frame{a.Advertisement(), a.Send(association.Frame())}
	for range 1000 {
		list = append(list, say(a, "x"))
	}
	if r := frames(slices.Concat(list, list)...); len(r.words) != 1001 || len(r.steps) != 1 || r.Missed != 0 {
		t.Errorf("%d packets, %d steps, %+v", len(r.words), len(r.steps), r.Stats)
	}
}

func TestTheWaitIsBounded(t *testing.T) {
	a, unheard := network(1, "one"), network(1, "one")
	for _, step := range []time.Duration{0, time.Second} {
		r := new(transcript)
		d := NewDecoder(testConfig, r)
		for i, payload := 0, make([]byte, 1400); len(r.closed) == 0; i++ {
			p := snifftest.Packet(1, []*snifftest.Network{unheard, a}[min(i, 1)].Say(1, payload))
			p.Time = p.Time.Add(time.Duration(i) * step)
			if d.Add(p); d.backlog.bytes > MaxBacklogBytes || time.Duration(i-1)*step > MaxBacklogTime {
				t.Fatalf("%d packets are held", i)
			}
		}
	}
}

func TestPassphrases(t *testing.T) {
	guesses, err := ReadCandidates(strings.NewReader("\ufeffnoise\r\n\r\n  \"Kart\"  \rkey = 0x00 0xFF\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		id         ldn.CommunicationID
		passphrase string
		edit       func(*Config)
		want       error
	}{
		{9, "two", nil, nil},
		{9, "", nil, nil},
		{9, "secret", nil, ErrNoPassphrase},
		{1, "secret", nil, ErrWrongPassphrase},
		{1, "secret", func(c *Config) { c.Passphrase = []byte("secret") }, nil},
		{9, "Kart\x00", func(c *Config) { c.Candidates = guesses }, nil},
		{9, "Kart" + strings.Repeat("\x00", 28), func(c *Config) { c.Candidates = guesses }, nil},
		{9, "\x00\xff", func(c *Config) { c.Candidates = slices.Concat(slices.Repeat(guesses[:1], 500), guesses) }, nil},
		{1, "one", func(c *Config) { c.Keys = nil }, keys.ErrNoKeys},
		{1, "one", func(c *Config) { c.Keys = keys.MadeUp("other") }, frame.ErrUnverified},
	} {
		n, config := network(c.id, c.passphrase), testConfig
		if c.edit != nil {
			c.edit(&config)
		}
		if r := decode(config, snifftest.Packets(n.Advertisement(), say(n, "hi"))); c.want == nil {
			r.is(t, "network hi")
		} else {
			r.is(t, "network", c.want)
		}
	}
}

func TestEveryFormOfFrame(t *testing.T) {
	n := network(1, "one")
	plain := func(word string, shape dot11.Shape) dot11.Frame {
		f := say(n, word)
		opened, _ := dot11.NewCipher(n.Key).Open(&f)
		f.Body = map[dot11.Shape][]byte{
			dot11.OpenedWithMIC: slices.Concat(f.Body[:8], opened.Plaintext, f.Body[len(f.Body)-8:]),
			dot11.Stripped:      opened.Plaintext, dot11.OpenedWithoutMIC: slices.Concat(f.Body[:8], opened.Plaintext),
		}[shape]
		return f
	}
	var aggregate []byte
	for _, word := range []string{"m1", "m22", "m333"} {
		e := n.Broadcast(1, []byte(word))
		body := e.AppendBody(nil)
		aggregate = slices.Concat(aggregate, make([]byte, -len(aggregate)&3), e.Destination[:], e.Source[:], []byte{0, byte(len(body))}, body)
	}
	header := dot11.Header{Kind: dot11.QoSData, Flags: dot11.ToDS, Receiver: n.Air.BSSID, Transmitter: n.Members[1].MAC, Address3: n.Air.BSSID, QoS: 0x80}
	unprotected := plain("u", dot11.Stripped)
	unprotected.Flags &^= dot11.Protected
	all := []dot11.Frame{
		n.Advertisement(), say(n, "a"), plain("b", dot11.OpenedWithMIC), plain("c", dot11.Stripped), plain("d", dot11.OpenedWithoutMIC),
		unprotected, n.Send(dot11.Frame{Header: header, Body: aggregate}),
	}
	for _, junk := range []string{"", "junk"} {
		packets := snifftest.Packets(all...)
		for i := range packets {
			packets[i].Link, packets[i].Data = layers.LinkTypeIEEE802_11, append(all[i].Append(nil), junk...)
		}
		decode(testConfig, packets).is(t, "network a b c d u m1 m22 m333")
	}
	decode(Config{}, snifftest.Packets(all[:5]...)).is(t, "network b c d", keys.ErrNoKeys)
}

func TestEachPacketComesOnce(t *testing.T) {
	n := network(1, "one")
	guest := n.Members[1].MAC
	n.Restart(guest, 1000)
	toAll := n.Broadcast(1, []byte("relayed"))
	first, second, up := say(n, "1"), say(n, "2"), n.Carry(toAll, dot11.ToDS)
	retry := up
	retry.Flags |= dot11.Retry
	list := []dot11.Frame{n.Advertisement(), second, first, second, up, retry, n.Carry(toAll, dot11.FromDS), n.Carry(n.Broadcast(1, []byte("missed")), dot11.FromDS)}

	n.Restart(guest, 1000) // With its association in the capture.
	association := dot11.Management{Header: dot11.Header{Kind: dot11.AssociationResponse, Receiver: guest, Transmitter: n.Air.BSSID, Address3: n.Air.BSSID}}
	list = append(list, n.Send(association.Frame()), say(n, "again"))
	n.Restart(guest, 5) // Without it.
	r := frames(append(list, say(n, "unseen"))...).is(t, "network 2 1 relayed missed again unseen")
	if r.Duplicates != 3 || !slices.Equal(r.steps, []Step{{Kind: Association, Station: guest}}) {
		t.Errorf("%+v, %v", r.Stats, r.steps)
	}
}

func TestDamageIsNamedAndHarmsNothingElse(t *testing.T) {
	n := network(1, "one")
	neighbour := dot11.RandomMAC()
	beacon := dot11.Management{Header: dot11.Header{Kind: dot11.Beacon, Transmitter: neighbour, Address3: neighbour}, Elements: dot11.Elements{{Data: []byte("home")}}}
	packets := snifftest.Packets(
		n.Advertisement(), say(n, "a"), say(n, "flipped"), n.Advertisement(), say(n, "snapped"), n.Advertisement(),
		beacon.Frame(), dot11.Frame{Header: dot11.Header{Kind: dot11.Data, Address3: neighbour}}, say(n, "b"),
	)
	packets[2].Data[60]++
	packets[3].Data[60]++
	for i := 4; i <= 5; i++ {
		packets[i].Data, packets[i].Truncated = packets[i].Data[:60], true
	}
	decode(testConfig, packets).is(t, "network a b", ErrCorrupt, frame.ErrUnverified, ErrSnapped, ErrSnapped, ErrOtherWiFi)
	decode(testConfig, packets[5:]).is(t, "", ErrSnapped, ErrOtherWiFi, ErrSnapped)
}

func TestMissedFramesAreCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := network(1, "one")
		for range rapid.SampledFrom([]int{0, 4090}).Draw(t, "earlier") { // The counter wraps.
			n.Send(dot11.Frame{Header: dot11.Header{Transmitter: n.Members[1].MAC}})
		}
		list, missed := []dot11.Frame{n.Advertisement(), say(n, "first")}, 0
		for _, gap := range rapid.SliceOf(rapid.IntRange(0, 20)).Draw(t, "gaps") {
			for range gap {
				say(n, "lost")
			}
			pair := []dot11.Frame{say(n, "x"), say(n, "y")}
			list, missed = slices.Concat(list, rapid.Permutation(pair).Draw(t, "order"), pair[:1]), missed+gap
		}
		if got := frames(list...).Missed; got != missed {
			t.Fatalf("%d missed, want %d", got, missed)
		}
	})
}

func TestACounterThatComesRoundMakesNoCopy(t *testing.T) {
	n := network(1, "one")
	var list []dot11.Frame
	for range 2 {
		for list = append(list, n.Advertisement()); len(list)%sequenceSpace != 0; {
			list = append(list, n.Say(0, []byte("x")))
		}
	}
	if r := frames(list...); r.Missed != 0 {
		t.Errorf("%+v", r.Stats)
	}
}

func TestTablesAreBounded(t *testing.T) {
	n, d := network(1, "one"), NewDecoder(testConfig, new(transcript))
	d.Add(snifftest.Packet(1, n.Advertisement()))
	heaptest.Cap(t, MaxBacklogBytes*5/4, func() {
		for range 10 * MaxHosts {
			for _, bssid := range []ldn.MAC{n.Air.BSSID, dot11.RandomMAC()} {
				d.Add(snifftest.Packet(1, dot11.Frame{Header: dot11.Header{Kind: dot11.Null, Transmitter: dot11.RandomMAC(), Address3: bssid}}))
			}
		}
		waiting := snifftest.Packet(1, network(2, "two").Say(0, make([]byte, ldn.MaxPayload)))
		for range 3 * MaxBacklogBytes / ldn.MaxPayload {
			d.Add(waiting)
		}
	})
	if h := d.hosts[n.Air.BSSID]; len(d.hosts) > MaxHosts || h == nil || len(h.current().sequences) > maxFlows {
		t.Errorf("%d hosts, and ours is %+v", len(d.hosts), h)
	}
}

// FuzzDecoder puts any two packets in a capture, whose own data must still come out.
func FuzzDecoder(f *testing.F) {
	n := network(1, "one")
	around := snifftest.Packets(n.Advertisement(), say(n, "first"), n.Advertisement(), n.Say(0, []byte("last")))
	message := dot11.Ethernet{Destination: n.Members[1].MAC, Source: n.Air.BSSID, Type: frame.EtherType, Payload: frame.Disconnect(3)}
	f.Add(uint16(127), around[1].Data, snifftest.Packet(1, dot11.Frame{Header: message.Header(n.Air.BSSID, dot11.FromDS), Body: message.AppendBody(nil)}).Data)
	f.Add(uint16(1), message.Append(nil), around[0].Data)
	f.Fuzz(func(t *testing.T, link uint16, a, b []byte) {
		strange := []pcap.Packet{{Link: layers.LinkType(link), Data: a}, {Link: layers.LinkTypeIEEE80211Radio, Data: b}}
		r := decode(testConfig, slices.Concat(around[:2], strange, around[2:]))
		if r.Packets != 6 || !slices.Contains(r.words, "last") {
			t.Errorf("%+v", r)
		}
		for _, step := range r.steps {
			if !strings.Contains(fmt.Sprint(step), step.Station.String()) {
				t.Error(step)
			}
		}
	})
}

func FuzzReadCandidates(f *testing.F) {
	f.Add([]byte("a = \"0x00\"\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		list, _ := ReadCandidates(bytes.NewReader(text))
		if slices.ContainsFunc(list, func(c []byte) bool { return len(c) == 0 || len(c) > ldn.MaxPassphrase }) {
			t.Errorf("%q", list)
		}
	})
}
