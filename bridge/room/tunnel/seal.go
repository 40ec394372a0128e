package tunnel

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/flynn/noise"
	"golang.zx2c4.com/wireguard/replay"

	"airbridge/sunrise/relay"
)

// A datagram is the relay's header, a counter, and then, sealed: the message's kind, which part this is, how many there
// are, and the part. The parts of a message have consecutive counters.
const (
	clearSize  = relay.HeaderSize + 8
	prefixSize = 3
	tagSize    = 16
	maxPart    = relay.MaxDatagram - clearSize - prefixSize - tagSize
	maxParts   = 4
	// MaxMessage is the longest packet or state.
	MaxMessage = maxParts*maxPart - 8
	// maxPartial is how many messages may be waiting for a part.
	maxPartial = 32
)

type kind uint8

const (
	kindPacket kind = iota
	kindPing
	kindPong
	kindState
	kindStateAck
	kindBye
)

// sealer makes one direction's datagrams. It is safe for concurrent use.
type sealer struct {
	header []byte
	cipher noise.Cipher

	mu      sync.Mutex
	counter uint64
	buffer  [relay.MaxDatagram]byte
}

// seal lends a function the datagrams of a message, whose content is given in pieces.
func (s *sealer) seal(k kind, head, body []byte, send func(datagram []byte)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := len(head) + len(body)
	parts := max(1, (size+maxPart-1)/maxPart)
	for part := range parts {
		b := append(binary.BigEndian.AppendUint64(append(s.buffer[:0], s.header...), s.counter), byte(k), byte(part), byte(parts))
		taken := min(len(body), maxPart-len(head))
		b, head, body = append(append(b, head...), body[:taken]...), nil, body[taken:]
		send(b[:clearSize+len(s.cipher.Encrypt(b[clearSize:clearSize], s.counter, b[:clearSize], b[clearSize:]))])
		s.counter++
	}
}

// opener reads one direction's datagrams. It is not safe for concurrent use.
type opener struct {
	cipher  noise.Cipher
	window  replay.Filter
	partial [maxPartial]*partial
}

// partial is a message that lacks parts.
type partial struct {
	first       uint64
	parts, have byte
	size        int
	bytes       [maxParts * maxPart]byte
}

// open decrypts a datagram in place, and returns the message that it completes, valid until the next call.
func (o *opener) open(datagram []byte) (k kind, message []byte, ok bool) {
	if len(datagram) < clearSize+prefixSize+tagSize {
		return 0, nil, false
	}
	counter := binary.BigEndian.Uint64(datagram[relay.HeaderSize:])
	b, err := o.cipher.Decrypt(datagram[clearSize:clearSize], counter, datagram[:clearSize], datagram[clearSize:])
	if err != nil || !o.window.ValidateCounter(counter, math.MaxInt64) {
		return 0, nil, false
	}
	k, part, parts, message := kind(b[0]), b[1], b[2], b[prefixSize:]
	if parts == 1 || parts > maxParts || part >= parts {
		return k, message, parts == 1
	}
	first := counter - uint64(part)
	p := o.partial[first/2%maxPartial]
	if p == nil {
		p = new(partial)
		o.partial[first/2%maxPartial] = p
	}
	if p.first != first || p.parts != parts {
		p.first, p.parts, p.have, p.size = first, parts, 0, 0
	}
	p.have, p.size = p.have|1<<part, max(p.size, int(part)*maxPart+copy(p.bytes[int(part)*maxPart:], message))
	return k, p.bytes[:p.size], p.have == 1<<parts-1
}
