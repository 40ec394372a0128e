package pia

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

var (
	hostileTitles = []string{"lgpe", "swsh", "swsh-lan", "bdsp", "pla", "sv", "za", "frlg"}
	// thirdStation is a member for which no engine speaks.
	thirdStation = netip.MustParseAddrPort("169.254.1.3:12345")
)

// hostileDuet has the same ids each time, so that a recorded message gets past the checks.
func hostileDuet(t testing.TB, key string) *duet {
	d := newDuet(t, key)
	for part := range d.networks {
		if n := &d.networks[part]; n.LAN == nil {
			n.Members = append(n.Members, packet.Sender{MAC: [6]byte{2, 3}, Addr: thirdStation.Addr()})
		}
	}
	return d.start(func(part int, e *engine) { e.id.Variable, e.random = uint32(10+part), func() uint32 { return 7 } })
}

// line is a message of a conversation.
type line struct {
	from int
	said
}

// converse has the engines join, play and leave, the host or else the guest first, until so many messages have passed.
func (d *duet) converse(hostFirst bool, most int) (lines []line) {
	for tick := 0; tick < 40 && len(lines) < most; tick++ {
		for part, e := range d.engines {
			if tick == 6 {
				for _, protocol := range append([]message.Protocol{message.Reliable}, e.family.carries...) {
					c := e.channel(e.where(isSeated)[0], protocol, 0)
					c.stream.Receive(c.stream.Post(reliable.Post{Capacity: reliable.MaxBlock}))
					_ = e.queue(c, Message{Compress: true}, make([]byte, 2000))
				}
				e.toldGame = true
			}
			if tick == 12 && hostFirst == (part == hostPart) {
				e.leave()
			}
			for ; len(d.outbox[part]) > 0 && len(lines) < most; d.outbox[part] = d.outbox[part][1:] {
				lines = append(lines, line{part, d.outbox[part][0]})
				d.pass(part, d.outbox[part][0].Message)
			}
		}
		d.tick()
	}
	return lines
}

// fault returns what is wrong with an engine that has just taken a step.
func (e *engine) fault() error {
	stations := e.stations()
	seats := map[Index]bool{}
	for _, s := range stations {
		seats[s.Index] = true
	}
	if e.wake <= e.now || len(seats) != len(stations) || len(stations) > MaxStations || len(e.peers) > maxPeers {
		return fmt.Errorf("awake at %v of %v, with %d peers and %v", e.wake, e.now, len(e.peers), stations)
	}
	return nil
}

// TestAHostilePeerBreaksNothing replays a conversation out of order and with edits. It must neither panic nor spin.
func TestAHostilePeerBreaksNothing(t *testing.T) {
	for _, key := range hostileTitles {
		lines := slices.Concat(hostileDuet(t, key).converse(false, 255), hostileDuet(t, key).converse(true, 255))
		rapid.Check(t, func(r *rapid.T) {
			d := hostileDuet(t, key)
			for range 30 {
				l := rapid.SampledFrom(lines).Draw(r, "message")
				if l.Payload = slices.Clone(l.Payload); len(l.Payload) > 0 && rapid.Bool().Draw(r, "edited") {
					l.Payload[rapid.IntRange(0, min(len(l.Payload), 160)-1).Draw(r, "at")] = rapid.Byte().Draw(r, "value")
				}
				d.pass(l.from, l.Message)
				d.play(time.Duration(rapid.IntRange(0, 1).Draw(r, "ticks")) * time.Millisecond)
				for _, e := range d.engines {
					if e.step(); e.fault() != nil {
						r.Fatal(key, e.fault())
					}
				}
			}
		})
	}
}

// A script of FuzzEngine is records of a byte of these, a size of two bytes, and a packet that is yet to be encrypted.
const (
	toHost = 1 << iota
	fromThird
	thenPlay
)

func appendRecord(t testing.TB, script []byte, l line) []byte {
	p := packet.Packet{Header: l.header, Messages: []packet.Message{l.Message}}
	// Messages that were bundled have the same packet id.
	if p.Encrypted, p.PacketID = false, 0; len(l.Payload) > 150 {
		p.Flags |= packet.FlagCompressed
	}
	b, err := new(packet.Codec).Seal(nil, &p, nil, packet.Sender{})
	if err != nil {
		t.Fatal(err)
	}
	return append(binary.BigEndian.AppendUint16(append(script, byte(l.from*toHost)), uint16(len(b))), b...)
}

// perform encrypts the packets of a script with the session's key, and gives them to the engines.
func (d *duet) perform(script []byte) {
	for len(script) >= 3 {
		how, size := script[0], min(int(binary.BigEndian.Uint16(script[1:])), len(script)-3)
		b, e, from := script[3:][:size], d.engines[guestPart], d.networks[hostPart].Self
		if script = script[3+size:]; how&toHost != 0 {
			e, from = d.engines[hostPart], d.networks[guestPart].Self
		}
		if how&fromThird != 0 {
			from = thirdStation
		}
		var codec packet.Codec
		sender, _ := e.network.sender(from)
		if h, body, footer, err := codec.Decrypt(b, nil, sender); err == nil {
			h.Encrypted = true
			b, _ = codec.Encrypt(nil, h, body, footer, e.network.Keys, sender)
		}
		e.receive(b, from)
		if e.step(); e.fault() != nil {
			d.t.Fatal(e.fault())
		}
		if how&thenPlay != 0 {
			d.play(time.Millisecond)
		}
	}
}

// TestAScriptReachesTheEngines keeps FuzzEngine honest: a recorded conversation alone gives both their seats.
func TestAScriptReachesTheEngines(t *testing.T) {
	for _, key := range hostileTitles {
		var script []byte
		for _, l := range hostileDuet(t, key).converse(false, 255) {
			script = appendRecord(t, script, l)
		}
		d := hostileDuet(t, key)
		d.perform(script)
		for part, e := range d.engines {
			if len(e.events) < 2 || e.events[0].Kind != Joined || e.events[1].Kind != Received {
				t.Errorf("%s, part %d: %+v, %v", key, part, e.events, e.stats)
			}
		}
	}
}

// FuzzEngine breaks into a conversation, as the host, the guest or a third. Whatever it says, both can still leave in time.
func FuzzEngine(f *testing.F) {
	for title, key := range hostileTitles {
		seen := map[string]bool{}
		for _, hostFirst := range []bool{false, true} {
			lines := hostileDuet(f, key).converse(hostFirst, 255)
			for at, l := range lines {
				if kind := fmt.Sprintf("%d %d %T %v", l.from, l.Protocol, l.parsed, len(l.Payload)/16); !seen[kind] {
					seen[kind] = true
					f.Add(uint8(title), hostFirst, uint8(at), appendRecord(f, appendRecord(f, nil, l), lines[min(at+1, len(lines)-1)]))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, title uint8, hostFirst bool, at uint8, script []byte) {
		d := hostileDuet(t, hostileTitles[int(title)%len(hostileTitles)])
		d.converse(hostFirst, int(at))
		d.perform(script)
		d.play(60 * time.Millisecond)
		for _, e := range d.engines {
			if e.write = func([]byte, netip.AddrPort) error { return nil }; e.seated {
				e.leave()
			}
			for e.step(); e.err == nil; e.step() {
				if e.fault() != nil || e.wake > d.now+20*time.Second {
					t.Fatalf("it has not ended by %v: %v", e.wake, e.fault())
				}
				e.now = e.wake
			}
		}
	})
}
