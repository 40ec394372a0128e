package tunnel

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flynn/noise"

	"airbridge/ldn"
	"airbridge/sunrise/relay"
)

const (
	// peerPatience is how long a peer may be silent. It is Pia's own limit.
	peerPatience = 10 * time.Second
	// statePeriod is how often a state is sent until it is acknowledged.
	statePeriod = 2 * tick
)

// Peer is another site.
type Peer struct {
	ID relay.ID

	tunnel *Tunnel
	ctx    context.Context
	end    context.CancelFunc
	out    sealer
	// heard is when it was last heard, as time since it was met.
	met   time.Time
	heard atomic.Int64
	paths

	// receiving is held from a datagram's opening to the end of its handling.
	receiving sync.Mutex
	in        opener
	// received is the version of its state that we have.
	received uint64

	mu sync.Mutex
	// state is ours, and acknowledged the version of it that the peer has.
	state                 []byte
	version, acknowledged uint64
	stateSent             time.Time
	acknowledgements      ldn.Answers[struct{}]
}

func newPeer(t *Tunnel, id relay.ID, out, in noise.Cipher) *Peer {
	p := &Peer{ID: id, tunnel: t, out: sealer{header: relay.AppendHeader(nil, id, t.id), cipher: out}, in: opener{cipher: in}, met: time.Now()}
	p.ctx, p.end = context.WithCancel(t.ctx)
	rand.Read(p.secret[:])
	return p
}

// Silence returns how long ago the peer was last heard.
func (p *Peer) Silence() time.Duration { return time.Since(p.met) - time.Duration(p.heard.Load()) }

func (p *Peer) isQuiet() bool { return p.Silence() > 2*directLife }

// Send sends a packet, given in two pieces of at most MaxMessage bytes together. It may be lost, and is never sent again.
func (p *Peer) Send(head, body []byte) { p.sendPieces(kindPacket, p.way(), head, body) }

func (p *Peer) send(k kind, way netip.AddrPort, message []byte) { p.sendPieces(k, way, nil, message) }

func (p *Peer) sendPieces(k kind, way netip.AddrPort, head, body []byte) {
	if p.ctx.Err() == nil {
		p.out.seal(k, head, body, func(datagram []byte) { p.tunnel.write(datagram, way) })
	}
}

// SetState replaces what the peer is to know of us, which is sent until it has arrived. The bytes are kept.
func (p *Peer) SetState(state []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !bytes.Equal(state, p.state) {
		p.state, p.version = state, p.version+1
		p.sendState()
	}
}

func (p *Peer) sendState() {
	p.stateSent = time.Now()
	p.sendPieces(kindState, p.way(), binary.BigEndian.AppendUint64(nil, p.version), p.state)
}

// Flush waits until the peer has our state, or is lost.
func (p *Peer) Flush(ctx context.Context) {
	for ctx.Err() == nil && p.ctx.Err() == nil {
		p.mu.Lock()
		done := p.acknowledged >= p.version
		if p.mu.Unlock(); done {
			return
		}
		waiting, cancel := context.WithTimeout(ctx, tick)
		_ = p.acknowledgements.Ask(waiting, struct{}{}, func() {}) // Either way it is time to look again.
		cancel()
	}
}

// tick runs the timers, and reports whether the peer is still there.
func (p *Peer) tick(ticks int) bool {
	if ticks%int(pingPeriod/tick) == 0 {
		p.pingAll()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.acknowledged < p.version && time.Since(p.stateSent) >= statePeriod {
		p.sendState()
	}
	return p.ctx.Err() == nil && p.Silence() < peerPatience
}

func (p *Peer) receive(datagram []byte, way netip.AddrPort) {
	p.receiving.Lock()
	defer p.receiving.Unlock()
	k, message, ok := p.in.open(datagram)
	if !ok || p.ctx.Err() != nil {
		return
	}
	p.heard.Store(int64(time.Since(p.met)))
	switch {
	case k == kindPacket:
		p.tunnel.handler.Packet(p, message)
	case k == kindBye:
		p.end()
	case len(message) >= 8:
		p.control(k, binary.BigEndian.Uint64(message), message[8:], way)
	}
}

// control handles the messages that begin with a number.
func (p *Peer) control(k kind, number uint64, rest []byte, way netip.AddrPort) {
	switch echo := binary.BigEndian.AppendUint64(nil, number); k {
	case kindPing:
		p.send(kindPong, way, echo)
		p.learn(rest, way)
	case kindPong:
		p.hearPong(number, way)
	case kindState:
		if number > p.received {
			p.received = number
			p.tunnel.handler.State(p, rest)
		}
		p.send(kindStateAck, way, echo)
	case kindStateAck:
		p.mu.Lock()
		p.acknowledged = max(p.acknowledged, min(number, p.version))
		p.mu.Unlock()
		p.acknowledgements.Answer(struct{}{})
	}
}
