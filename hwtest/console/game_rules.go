package console

import (
	"errors"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// The rules of Pia that a peer can break.
var (
	ErrAdvertisement = errors.New("the advertised Pia header is not one that the game would join")
	ErrPacket        = errors.New("a Pia packet is too long, malformed, or of another version")
	ErrAddressing    = errors.New("a Pia message has flags, a source or a destination that the game would drop")
	ErrSilence       = errors.New("the station fell silent")
	ErrNoNotice      = errors.New("the host did not make itself known")
	ErrNoNoticeAck   = errors.New("the host's table of the network was not acknowledged")
	ErrHandshake     = errors.New("a step of the Pia handshake did not come in time")
	ErrAckOrder      = errors.New("a step of the Pia handshake came before the acknowledgement of the last")
	ErrIdentity      = errors.New("a Pia message has wrong ids, or a wrong network id")
	ErrProtocols     = errors.New("the list of protocols, or a version, is not the title's")
	ErrIntroduction  = errors.New("the station's introduction is short, or not in the title's form")
	ErrSlots         = errors.New("the count of slots is not the title's")
	ErrJoinAck       = errors.New("a join ack is missing, or was sent to a title that leaves on one")
	ErrJoinResponse  = errors.New("the join response is missing, or not in the title's form")
	ErrNoUpdate      = errors.New("the host did not send its table again")
	ErrNoProperty    = errors.New("the network property was not sent, or not acknowledged")
	ErrNoRTT         = errors.New("RTT requests are not answered")
	ErrNoProbe       = errors.New("the station sends no RTT requests")
	ErrNoClock       = errors.New("requests for the clock are not answered")
	ErrNoKeepAlive   = errors.New("a keep-alive is not answered in kind, or in LAN mode not sent")
	ErrNoIdleAcks    = errors.New("a broadcast window is not acknowledged when idle")
	ErrWindow        = errors.New("a segment breaks a rule of the reliable window")
	ErrOverrun       = errors.New("more segments are outstanding than the title has room for")
	ErrNoWindowAck   = errors.New("a reliable message is not acknowledged")
	ErrTransfer      = errors.New("a block breaks a rule of its transfer")
	ErrNoExchange    = errors.New("the game's own stream exchange did not take place")
	ErrNoSession     = errors.New("in LAN mode the session message was not sent, or not asked for")
	ErrOtherMode     = errors.New("a message is of the protocol that only the other mode has")
	ErrNonce         = errors.New("two packets have one nonce")
	ErrPayloads      = errors.New("the payloads of the stand-in across the gateway did not come intact")
	ErrParting       = errors.New("the station left, or let us leave, without the steps for that")
	ErrMigration     = errors.New("the host's leaving was answered wrongly, or not at all")
)

// patience is how long a console waits where no other time has been measured.
const patience = 10 * time.Second

// rules is what has been reported of a title. It is written out here, and not taken from the product's profiles.
type rules struct {
	family              packet.Format
	system, headerSize  uint8
	protocols           string
	slots               int
	token               byte
	silence, rtt        time.Duration
	meshPeriod, clock   time.Duration
	fixedName           string
	routed, joinAck     bool
	firstUpdate         uint16
	secondUpdate        time.Duration
	property            bool
	capacity            int
	bits                uint8
	idle                map[message.Protocol]uint32
	post                uint32
	exchange, keepAlive bool
}

const protocols11 = "2c0058036801740077007c02800381039800a400"

var titleRules = map[string]rules{
	"lgpe": {
		family: 3, system: 4, headerSize: 24, slots: 2, rtt: time.Second, meshPeriod: 2 * time.Second, clock: 2 * time.Second,
		fixedName: "username", keepAlive: true,
	},
	"swsh": {
		family: 4, system: 5, headerSize: 24, slots: 2, rtt: 400 * time.Millisecond, meshPeriod: 2 * time.Second, clock: time.Second,
		fixedName: " ", idle: map[message.Protocol]uint32{message.Broadcast: 2},
	},
	"bdsp": {
		family: 9, system: 8, headerSize: 16, protocols: "140218031c002400580368017c039401a400", slots: 8,
		rtt: 410 * time.Millisecond, meshPeriod: time.Second, clock: time.Second,
	},
	"pla": {
		family: 11, system: 21, protocols: protocols11, slots: 2, silence: 13 * time.Second, rtt: 500 * time.Millisecond, clock: time.Second,
		routed: true, joinAck: true, firstUpdate: 1, idle: map[message.Protocol]uint32{message.Stream: 2}, post: 0x80, exchange: true,
	},
	"sv": {
		family: 11, system: 21, protocols: protocols11, slots: 4, rtt: 410 * time.Millisecond, clock: time.Second,
		secondUpdate: 2 * time.Second, property: true, capacity: 44, bits: 3,
		idle: map[message.Protocol]uint32{message.Broadcast: 3, message.Stream: 8}, post: 0xf388,
	},
	"za": {
		family: 16, system: 22, protocols: "010003050501060009010a030b040c040d070f00", slots: 4, token: 6, rtt: 330 * time.Millisecond,
		secondUpdate: 1200 * time.Millisecond, property: true, bits: 3, keepAlive: true,
	},
	"frlg": {family: 16, system: 22, protocols: "0100030505010a030d070f00", slots: 6, rtt: 315 * time.Millisecond, capacity: 6},
}
