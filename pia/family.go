package pia

import (
	"cmp"
	"strings"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// class is a group of messages that are addressed alike.
type class uint8

const (
	// classNotice is for the Local and LAN protocols, and Net's status.
	classNotice class = iota
	classNoticeAck
	classProperty
	classPropertyAck
	// classClosing is Net's call to leave.
	classClosing
	// classHandshake is for what is said before the receiver has seated us.
	classHandshake
	// classParting is for what is said to a station that no longer counts us in.
	classParting
	// classGroup is for what a console would broadcast to the session. Sent to each station alone, it is more often heard.
	classGroup
	classDirect
	classes
)

// recipient is what a header says of its destination.
type recipient uint8

const (
	toNobody recipient = iota
	toSession
	toPeer
)

// sessionID is the destination of a packet to the stations in its footer. No station has it, nor zero.
const sessionID = 1

// envelope is how the messages of a class are addressed.
type envelope struct {
	to     recipient
	footer bool
	// numbered says that the packet has an id.
	numbered bool
	// anonymous leaves the source out, and early does so before we are seated.
	anonymous, early   bool
	packetFlags, flags uint8
	// bit puts the peer's bit in the message's destination, and allBits every bit.
	bit, allBits bool
}

// family is everything in which the families differ, apart from the layouts of their messages.
type family struct {
	envelopes [classes]envelope
	// resentFlag and ackFlag mark a window's segments.
	resentFlag, ackFlag uint8
	// room is how many bytes of messages fit in a packet, and overhead the most that one takes beside its payload.
	room, overhead int

	systemVersion, headerSize uint8
	// samples is how many round trips the median is taken of.
	samples int
	// meshPeriod is that of a host's table, and clockPeriod that of a guest's requests for the time, by the clock protocol.
	meshPeriod, clockPeriod time.Duration
	clock                   message.Protocol
	// carries is the reliable protocols that it has beside message.Reliable.
	carries []message.Protocol

	// inverse is for the handshake in which each side sends a request, with a random token.
	inverse bool
	// finishes says that the next host answers a migration by finishing it.
	finishes bool
	// echoesKeepAlive, namesRequester and checksApp are duties that one family has.
	echoesKeepAlive, namesRequester, checksApp bool
}

var (
	earlyEnvelopes = [classes]envelope{
		classNotice: {flags: 0x09}, classHandshake: {flags: 1}, classParting: {flags: 1, bit: true},
		classGroup: {flags: 1, bit: true}, classDirect: {flags: 1, bit: true},
	}
	envelopes9 = [classes]envelope{
		classNotice: {flags: 0x11}, classHandshake: {flags: 1}, classParting: {flags: 1, bit: true},
		classGroup:  {to: toSession, footer: true, numbered: true, flags: 1, allBits: true},
		classDirect: {to: toPeer, numbered: true, flags: 1, bit: true},
	}
	envelopes11 = [classes]envelope{
		classNotice: {flags: 1}, classProperty: {flags: 1}, classNoticeAck: {flags: 0x11}, classPropertyAck: {flags: 0x11}, classClosing: {flags: 0x11},
		classHandshake: {flags: 1}, classParting: {to: toPeer, numbered: true},
		classGroup: {to: toSession, footer: true, numbered: true}, classDirect: {to: toPeer, numbered: true},
	}
	lateFamily = &family{
		envelopes: [classes]envelope{
			classNotice: {packetFlags: packet.FlagSkipDestinationCheck}, classNoticeAck: {packetFlags: packet.FlagSkipDestinationCheck, early: true},
			classProperty: {packetFlags: packet.FlagSkipDestinationCheck, numbered: true}, classPropertyAck: {packetFlags: packet.FlagSkipDestinationCheck, numbered: true},
			classClosing: {anonymous: true}, classHandshake: {packetFlags: packet.FlagSkipDestinationCheck}, classParting: {packetFlags: packet.FlagSkipDestinationCheck},
			classGroup: {to: toSession, footer: true, numbered: true}, classDirect: {to: toPeer, footer: true, numbered: true},
		},
		resentFlag: 0x20, ackFlag: 0x40, room: 1406, overhead: 6, systemVersion: 22, samples: 7,
		carries: []message.Protocol{message.Broadcast, message.Stream}, checksApp: true,
	}
)

var families = map[packet.Format]*family{
	packet.V3: {
		envelopes: earlyEnvelopes, room: 1440, overhead: 25, systemVersion: 4, headerSize: 24, samples: 9,
		meshPeriod: 2 * time.Second, clockPeriod: 2 * time.Second, clock: message.SyncClock, inverse: true, echoesKeepAlive: true,
	},
	packet.V4: {
		envelopes: earlyEnvelopes, room: 1440, overhead: 27, systemVersion: 5, headerSize: 24, samples: 9,
		meshPeriod: 2 * time.Second, clockPeriod: 2 * time.Second, clock: message.SyncClock,
		carries: []message.Protocol{message.Broadcast, message.Bulk}, inverse: true, finishes: true,
	},
	packet.V9: {
		envelopes: envelopes9, room: 1424, overhead: 19, systemVersion: 8, headerSize: 16, samples: 9,
		meshPeriod: time.Second, clockPeriod: time.Second, clock: message.SyncClock,
	},
	packet.V11: {
		envelopes: envelopes11, resentFlag: 0x40, room: 1440, overhead: 16, systemVersion: 21, samples: 9,
		clockPeriod: 2 * time.Second, clock: message.CloneClock, carries: []message.Protocol{message.Broadcast, message.Stream}, namesRequester: true,
	},
	packet.V15: lateFamily,
	packet.V16: lateFamily,
}

// playerName returns a name that fits every field for one. A console without one has a space.
func playerName(name string) packet.Name {
	return packet.Name{Encoding: packet.UTF8, Bytes: cmp.Or(strings.ToValidUTF8(name[:min(len(name), message.MaxName)], ""), " ")}
}
