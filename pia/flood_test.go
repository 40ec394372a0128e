package pia

import (
	"net/netip"
	"runtime"
	"testing"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
	"airbridge/radio/heaptest"
)

const (
	mebibyte = 1 << 20
	ports    = MaxPort + 1
	whole    = message.FlagData | message.FlagStart | message.FlagEnd
)

// flooder is a seated station that says what it likes to the other, and hears nothing.
type flooder struct {
	*engine
	from netip.AddrPort
	// bomb inflates to the most that anything may.
	bomb []byte
}

func (f flooder) say(messages ...packet.Message) { f.hear(f.from, packet.Packet{Messages: messages}) }

// sayBomb sends a segment of a window whose stream begins at 1, and whose sender has not seen that arrive.
func (f flooder) sayBomb(protocol message.Protocol, port, id int, flags uint16) {
	f.say(f.wrap(protocol, port, &message.Segment{Flags: flags | message.FlagDeflated, Sequence: uint32(id), Pending: 1, Data: f.bomb}))
}

// sayMany sends so many small messages, in full packets.
func (f flooder) sayMany(count int, nth func(int) packet.Message) {
	for n := 0; n < count; {
		var messages []packet.Message
		for ; len(messages) < 50; n++ {
			messages = append(messages, nth(n))
		}
		f.say(messages...)
	}
}

var floods = []struct {
	name, title string
	from, most  int
	// drop is counted once the bound is met.
	drop  Drop
	flood func(f flooder)
}{
	{"segments that come early", "sv", guestPart, reliable.MaxHeld + mebibyte, reliable.DropNoRoom, func(f flooder) {
		for port := range ports {
			f.sayBomb(message.Reliable, port, 1, message.FlagData|message.FlagOpening)
			for id := range 10 * reliable.MaxHeld / packet.MaxInflated / ports {
				f.sayBomb(message.Reliable, port, 3+id, whole)
			}
		}
	}},
	{"messages that never end", "sv", hostPart, mebibyte / 2, reliable.DropTooLong, func(f flooder) {
		for port := range 8 {
			f.sayBomb(message.Reliable, port, 1, message.FlagData|message.FlagOpening|message.FlagStart)
			for id := range 10 * reliable.MaxMessage / packet.MaxInflated {
				f.sayBomb(message.Reliable, port, 2+id, message.FlagData)
			}
		}
	}},
	{"blocks that never end", "swsh", guestPart, reliable.MaxHeld + 2*mebibyte, reliable.DropNoRoom, func(f flooder) {
		const pieces = reliable.MaxBlock / packet.MaxInflated
		fragment := packet.Deflate(packet.V4, f.wrap(message.Bulk, 0, &message.BulkPiece{Kind: message.BulkFragment, Data: make([]byte, packet.MaxInflated)}))
		for block := range 10 * reliable.MaxHeld / reliable.MaxBlock {
			port, first := block%ports, uint16(block*pieces)
			f.say(f.wrap(message.Bulk, port, &message.BulkPiece{Kind: message.BulkAnnounce, Sequence: first, Total: uint32(reliable.MaxBlock - block), ChunkSize: packet.MaxInflated}))
			for i := range uint16(pieces - 1) {
				fragment.Port = uint32(port)
				copy(fragment.Payload, f.dialect.Append(nil, &message.BulkPiece{Kind: message.BulkFragment, Sequence: first + 1 + i, Index: uint32(i)}))
				f.say(fragment)
			}
		}
	}},
	{"a stream past its capacity", "sv", guestPart, mebibyte / 2, reliable.DropTooLong, func(f flooder) {
		f.channel(f.peers[0], message.Stream, 0).stream.Post(reliable.Post{Capacity: reliable.MaxBlock})
		for id := range 10 * reliable.MaxBlock / packet.MaxInflated {
			chunk := &message.Chunk{Kind: uint8(min(message.ChunkFirst+id, message.ChunkLater)), Data: make([]byte, packet.MaxInflated-message.ChunkHeaderSize)}
			f.bomb = packet.Zlib(f.dialect.Append(nil, chunk))
			f.sayBomb(message.Stream, 0, 1+id, whole|message.FlagOpening)
		}
	}},
	{"answers that are never acknowledged", "sv", guestPart, mebibyte / 4, "", func(f flooder) {
		cancel := f.dialect.Append(nil, &message.Chunk{Kind: message.ChunkReceiverCancels})
		f.sayMany(20_000, func(n int) packet.Message {
			return f.wrap(message.Stream, 0, &message.Segment{Flags: whole | message.FlagOpening, Sequence: uint32(1 + n), Pending: 1, Data: cancel})
		})
	}},
	{"small messages that are not read", "za", hostPart, 2 * mebibyte, DropBacklog, func(f flooder) {
		f.sayMany(10*MaxBacklog, func(int) packet.Message { return packet.Message{Protocol: f.protocolIDs[message.Unreliable]} })
	}},
	{"large messages that are not read", "bdsp", guestPart, MaxBacklogBytes + mebibyte, DropBacklog, func(f flooder) {
		for id := range 10 * MaxBacklogBytes / packet.MaxInflated {
			f.sayBomb(message.Reliable, 0, 1+id, whole|message.FlagOpening)
		}
	}},
	{"stations that come and go", "sv", hostPart, 4 * mebibyte, DropBacklog, func(f flooder) {
		table := []message.SessionStation{{ID: f.host.id}, {ID: f.id, Place: message.Place{Index: 1}}}
		for n := range 10 * maxEvents / 12 {
			for table = table[:2]; len(table) < MaxStations; {
				i := uint8(len(table))
				table = append(table, message.SessionStation{
					ID: message.ID{Constant: uint64(n), Variable: uint32(i)}, Address: netip.AddrPortFrom(thirdStation.Addr(), uint16(i)), Place: message.Place{Index: i},
				})
			}
			f.say(f.wrap(message.Session, 0, message.NewSessionUpdate(uint16(n), f.host.id, table)))
		}
	}},
	{"tables that are never whole", "sv", hostPart, 5 * mebibyte, "", func(f flooder) {
		for n := range 10 * 255 {
			update := &message.SessionUpdate{Sequence: uint16(n / 255), Count: 255, Index: uint8(n % 255 % 254), Fragment: make([]byte, packet.MaxInflated-7)}
			f.say(packet.Deflate(packet.V11, f.wrap(message.Session, 0, update)))
		}
	}},
	{"handshakes that begin again", "swsh", guestPart, mebibyte / 4, "", func(f flooder) {
		for n := range uint32(2000) {
			greeting := message.Greeting{Target: f.id, Location: f.peers[0].mesh.location, AckID: n}
			f.say(f.wrap(message.Station, 0, &message.ConnectionRequest{Version: message.StationVersion, Greeting: greeting}))
		}
	}},
	{"addresses that never join", "swsh-lan", guestPart, mebibyte / 4, "", func(f flooder) {
		for port := range uint16(100 * maxPeers) {
			f.from = netip.AddrPortFrom(thirdStation.Addr(), port)
			f.say(f.wrap(message.LAN, 0, &message.LANKeepAlive{}))
		}
	}},
}

// TestFloodsStayUnderTheirCaps sends each table that a station can fill at least ten times its bound.
func TestFloodsStayUnderTheirCaps(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	for _, c := range floods {
		t.Run(c.name, func(t *testing.T) {
			d := hostileDuet(t, c.title).seated()
			f := flooder{d.engines[1-c.from], d.networks[c.from].Self, packet.Zlib(make([]byte, packet.MaxInflated))}
			f.write = func([]byte, netip.AddrPort) error { return nil }
			clear(f.stats.Drops)
			heaptest.Cap(t, c.most, func() { c.flood(f) })
			if drops := f.stats.Drops; f.err != nil || len(f.stations()) < 2 || c.drop == "" && len(drops) > 0 || c.drop != "" && drops[c.drop] == 0 {
				t.Errorf("%v, with %v and the drops %v", f.err, f.stations(), drops)
			}
			runtime.KeepAlive(d)
		})
	}
}
