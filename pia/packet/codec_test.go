package packet

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"airbridge/pia/internal/piavec"
	"airbridge/radio/testvec"
)

var alike = cmp.Options{cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}, netip.AddrPort{})}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, alike); diff != "" {
		t.Error(diff)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allFormats() (list []Format) {
	for f := range Format(len(formats)) {
		if f.String() != "" {
			list = append(list, f)
		}
	}
	return list
}

type headerFields struct {
	Format           string
	Encrypted        bool
	Size             int
	ConnectionID     uint8  `json:"connection_id"`
	Destination      uint32 `json:"destination_id"`
	Source           uint32 `json:"source_id"`
	PacketID         uint16 `json:"packet_id"`
	SourceTimer      uint16 `json:"source_timer"`
	DestinationTimer uint16 `json:"destination_timer"`
	PaddingSize      uint8  `json:"padding_size"`
	FooterSize       uint8  `json:"footer_size"`
	Flags            uint8
	Nonce            testvec.Number
	Tag              testvec.Hex
}

func fieldsOf(h Header) headerFields {
	return headerFields{
		h.Format.String(), h.Encrypted, h.Size(), h.ConnectionID, h.Destination, h.Source, h.PacketID, h.SourceTimer, h.DestinationTimer,
		h.PaddingSize, h.FooterSize, h.Flags, testvec.Number(h.Nonce), h.Tag[:h.Format.traits().tag.size],
	}
}

type messageFields struct {
	Presence, Flags, Extra uint8
	Version                uint8 `json:"message_version"`
	Size                   int
	Protocol               uint16
	Port                   uint32
	Destination            testvec.Number
	Payload, Inflated      testvec.Hex
}

func checkMessages(t *testing.T, format Format, want []messageFields, messages []Message) {
	t.Helper()
	var got []messageFields
	for _, m := range messages {
		fields := messageFields{m.Presence, m.Flags, m.Extra, m.Version, len(m.Payload), m.Protocol, m.Port, testvec.Number(m.Destination), m.Payload, nil}
		inflated, err := new(Codec).Inflate(format, m)
		if check(t, err); inflated.Flags != m.Flags {
			fields.Inflated = inflated.Payload
		}
		got = append(got, fields)
	}
	same(t, want, got)
}

type packetVector struct {
	Name, Network, Format string
	Datagram, Plaintext   testvec.Hex
	Inputs                piavec.Inputs
	Expect                struct {
		Header                      headerFields
		NetworkID                   uint32      `json:"network_id"`
		SessionKey                  testvec.Hex `json:"session_key"`
		IV, Plaintext, Decompressed testvec.Hex
		Footer                      []uint16
		Messages                    []messageFields
	}
}

func eachPacket(t *testing.T, file string, test func(*testing.T, packetVector)) {
	testvec.Each(t, testvec.Load[[]packetVector](t, testvec.Path(t, "pia-wire/"+file)), func(v packetVector) string { return v.Name }, test)
}

func (v *packetVector) session(t *testing.T, format Format) (s *Session, from Sender) {
	in := &v.Inputs
	from.Addr = in.IP
	copy(from.MAC[:], in.MAC)
	switch {
	case in.SessionKey != nil:
		s = NewLDNSession(Key(in.SessionKey), in.NetworkID)
	case in.KeyParam != nil:
		s = DeriveLANSession(Key(in.GameKey), KeyParameter(in.KeyParam))
	case in.GameKey != nil:
		var ssid [16]byte
		copy(ssid[:], in.SSID)
		var err error
		s, err = DeriveLDNSession(format, Key(in.GameKey), ssid, in.AppData)
		check(t, err)
	}
	return s, from
}

func TestPacketVectors(t *testing.T) {
	for _, file := range []string{"packets.json", "generated.json"} {
		eachPacket(t, file, func(t *testing.T, v packetVector) {
			h, err := ParseHeader(v.Datagram)
			check(t, err)
			same(t, v.Expect.Header, fieldsOf(h))
			s, from := v.session(t, h.Format)
			if h.Encrypted {
				same(t, v.Expect.SessionKey, new(s.Key())[:])
				same(t, v.Expect.IV, s.AppendIV(nil, &h, from))
				same(t, v.Expect.NetworkID, s.NetworkID())
			}
			var c Codec
			_, plaintext, footer, err := c.Decrypt(v.Datagram, s, from)
			check(t, err)
			same(t, v.Expect.Plaintext, plaintext)
			again, err := c.Encrypt(nil, h, v.Expect.Plaintext, footer, s, from)
			check(t, err)
			same(t, v.Datagram, again)

			p, err := c.Open(v.Datagram, s, from)
			check(t, err)
			same(t, v.Expect.Footer, p.Footer)
			checkMessages(t, h.Format, v.Expect.Messages, p.Messages)

			// From the messages up it is the same packet too, except that another zstd writes other bytes.
			again, err = c.Seal(nil, p, s, from)
			check(t, err)
			if h.Flags&FlagCompressed == 0 {
				same(t, v.Datagram, again)
				return
			}
			body, _ := appendBody(nil, h.Format, p.Messages)
			same(t, v.Expect.Decompressed, body)
			p, err = c.Open(again, s, from)
			check(t, err)
			checkMessages(t, h.Format, v.Expect.Messages, p.Messages)
		})
	}
}

func TestHeaderVectors(t *testing.T) {
	eachPacket(t, "headers.json", func(t *testing.T, v packetVector) {
		h, err := ParseHeader(v.Datagram)
		check(t, err)
		same(t, v.Expect.Header, fieldsOf(h))
	})
}

func TestMessageVectors(t *testing.T) {
	eachPacket(t, "messages.json", func(t *testing.T, v packetVector) {
		format := allFormats()[slices.IndexFunc(allFormats(), func(f Format) bool { return f.String() == v.Format })]
		messages, err := AppendMessages(nil, format, v.Plaintext)
		check(t, err)
		checkMessages(t, format, v.Expect.Messages, messages)
	})
}

var (
	testSession = NewLDNSession(Key{1}, 2)
	testSender  = Sender{[6]byte{2, 0, 0, 0, 0, 1}, netip.MustParseAddr("169.254.1.1")}
)

func sample(format Format, payloads ...[]byte) *Packet {
	p := &Packet{Header: Header{Format: format, Encrypted: format != LegacyPlain, PacketID: 1}}
	for _, payload := range payloads {
		p.Messages = append(p.Messages, Message{Flags: 1, Protocol: 0x68, Payload: payload})
	}
	return p
}

func TestPacketsReadBackAndDetectDamage(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		format := rapid.SampledFrom(allFormats()).Draw(r, "format")
		want := sample(format, rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xff}), 0, 40), 1, 5).Draw(r, "payloads")...)
		version := map[Format][]uint8{V3: {1, 2}, LegacyPlain: {0, OldestMessage}}[format]
		if version != nil {
			version = []uint8{rapid.SampledFrom(version).Draw(r, "version")}
		}
		for i := range want.Messages {
			m := &want.Messages[i]
			m.Flags, m.Port = rapid.Uint8Range(0, 1).Draw(r, "flags"), rapid.Uint32Range(0, 1).Draw(r, "port")
			if version != nil {
				m.Version = version[0]
			}
		}
		if format >= V9 {
			want.Footer = rapid.SliceOfN(rapid.SampledFrom([]uint16{2, 0xffff}), 0, 7).Draw(r, "footer")
		}
		if format >= V15 {
			want.Flags = rapid.Uint8Range(0, 7).Draw(r, "header flags")
		}
		var c Codec
		b, err := c.Seal(nil, want, testSession, testSender)
		check(t, err)
		got, err := c.Open(b, testSession, testSender)
		ignored := cmp.Options{cmpopts.IgnoreFields(Header{}, "Tag", "PaddingSize", "FooterSize"), cmpopts.IgnoreFields(Message{}, "Presence")}
		if diff := cmp.Diff(want, got, alike, ignored); err != nil || diff != "" {
			r.Fatal(err, diff)
		}
		if want.Encrypted {
			_, translated := c.Open(b, testSession, Sender{Addr: testSender.Addr.Next()})
			b[want.Size()+rapid.IntRange(0, 15).Draw(r, "byte")] ^= 1
			if _, damaged := c.Open(b, testSession, testSender); !errors.Is(translated, ErrUnverified) || !errors.Is(damaged, ErrUnverified) {
				r.Fatalf("from another address: %v; damaged: %v", translated, damaged)
			}
		}
	})
}

func TestLegacyPlainMayHaveATrailer(t *testing.T) {
	var c Codec
	b, err := c.Seal(nil, sample(LegacyPlain, []byte("payload")), nil, Sender{})
	check(t, err)
	if p, err := c.Open(append(b, "sixteen of HMAC."...), nil, Sender{}); err != nil || len(p.Messages) != 1 {
		t.Errorf("%+v, %v", p, err)
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	for name, edit := range map[string]func(*Packet){
		"no such format":  func(p *Packet) { p.Format = 10 },
		"plain encrypted": func(p *Packet) { p.Format = LegacyPlain },
		"footer in v4":    func(p *Packet) { p.Footer = []uint16{1} },
		"wide protocol":   func(p *Packet) { p.Messages[0].Protocol = 0x100 },
		"long payload":    func(p *Packet) { p.Messages[0].Payload = make([]byte, 1<<16) },
		"flags 0xff":      func(p *Packet) { p.Format, p.Messages[0].Flags = V3, 0xff },
	} {
		p := sample(V4, nil)
		edit(p)
		if _, err := new(Codec).Seal(nil, p, testSession, testSender); err == nil {
			t.Errorf("%s: sealed", name)
		}
	}
}

func TestCompressionAndItsCap(t *testing.T) {
	for size, want := range map[int]error{MaxInflated: nil, MaxInflated + 1: ErrTooLarge, 60_000: ErrTooLarge} {
		var c Codec
		for _, protocol := range []uint16{0x80, bulkProtocol} {
			m := Message{Protocol: protocol, Payload: bytes.Repeat([]byte("x"), size)}
			if protocol == bulkProtocol {
				m.Payload = append(make([]byte, bulkHeaderSize), m.Payload...)
			}
			deflated := Deflate(V4, m)
			if got, err := c.Inflate(V4, deflated); !errors.Is(err, want) || err == nil && !cmp.Equal(got, m) {
				t.Errorf("zlib, %d bytes: %v", size, err)
			}
			theirs, err := zlib.NewReader(bytes.NewReader(deflated.Payload[len(m.Payload)-size:]))
			check(t, err)
			if n, err := io.Copy(io.Discard, theirs); int(n) != size || err != nil {
				t.Errorf("the standard library inflates %d bytes: %v", n, err)
			}
		}
		const messageHeader = 6
		p := sample(V16, make([]byte, size-messageHeader))
		p.Flags = FlagCompressed
		b, err := c.Seal(nil, p, testSession, testSender)
		check(t, err)
		if _, err := c.Open(b, testSession, testSender); !errors.Is(err, want) {
			t.Errorf("zstd, %d bytes: %v", size, err)
		}
	}
}

// FuzzPacket starts from clear packets, since a fuzzer cannot forge a tag.
func FuzzPacket(f *testing.F) {
	for _, format := range allFormats() {
		p := sample(format, []byte("one"), bytes.Repeat([]byte("two"), 20))
		p.Messages[1] = Deflate(format, p.Messages[1])
		for _, p.Flags = range []uint8{0, FlagCompressed} {
			p.Encrypted = false
			b, err := new(Codec).Seal(nil, p, nil, Sender{})
			check(f, err)
			f.Add(b)
		}
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var c Codec
		p, err := c.Open(b, testSession, testSender)
		if err != nil {
			return
		}
		for _, m := range p.Messages {
			if m, _ = c.Inflate(p.Format, m); len(m.Payload) > max(len(b), MaxInflated+bulkHeaderSize) {
				t.Errorf("%d bytes", len(m.Payload))
			}
		}
		if _, err := c.Seal(nil, p, testSession, testSender); err != nil {
			t.Errorf("%+v cannot be sealed: %v", p, err)
		}
	})
}
