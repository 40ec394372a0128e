package tunnel

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/flynn/noise"

	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
)

const (
	greetingPeriod = 500 * time.Millisecond
	// maxPeers leaves room for sites that have gone, and are not yet missed.
	maxPeers = 2 * rooms.MaxSites
)

var suite = noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashSHA256)

// handshake is Noise_KKpsk0 with one site, by signals. The invite's key shows that it belongs in the room, and its own
// that it is no other site. Of two sites, the one with the lower name begins.
type handshake struct {
	key rooms.Key
	// state is that of an initiator who awaits the answer.
	state *noise.HandshakeState
	// greeting and answer are the two messages, which are sent again as they are.
	greeting, answer []byte
	sent             time.Time
}

func (t *Tunnel) begins(with relay.ID) bool { return bytes.Compare(t.id[:], with[:]) < 0 }

func (t *Tunnel) newState(with rooms.Key) *noise.HandshakeState {
	state, _ := noise.NewHandshakeState(noise.Config{ // Only a key of another size fails.
		CipherSuite: suite, Pattern: noise.HandshakeKK, Initiator: t.begins(with.ID()), Prologue: []byte("airbridge room 1"),
		PresharedKey: t.invite.Secret.Key(), StaticKeypair: t.keys, PeerStatic: with[:],
	})
	return state
}

// Sites implements rooms.Listener. A peer that the server no longer lists stays for as long as it is heard.
func (l listener) Sites(keys []rooms.Key) {
	l.mu.Lock()
	maps.DeleteFunc(l.strangers, func(_ relay.ID, h *handshake) bool { return !slices.Contains(keys, h.key) })
	for _, key := range keys {
		if id := key.ID(); id != l.id && l.strangers[id] == nil {
			l.strangers[id] = &handshake{key: key}
		}
	}
	l.mu.Unlock()
	l.greet()
}

func (t *Tunnel) signal(to relay.ID, message []byte) {
	t.post(func(link *rooms.Client) { link.Signal(to, message) })
}

// greet begins, or repeats, the handshakes that are ours to begin.
func (t *Tunnel) greet() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, h := range t.strangers {
		if !t.begins(id) || t.Peer(id) != nil || time.Since(h.sent) < greetingPeriod {
			continue
		}
		var err error
		if h.sent = time.Now(); h.state == nil {
			h.state = t.newState(h.key)
			h.greeting, _, _, err = h.state.WriteMessage(nil, nil)
		}
		if err != nil { // Its key is not one.
			delete(t.strangers, id)
			continue
		}
		t.signal(id, h.greeting)
	}
}

// Signal implements rooms.Listener.
func (l listener) Signal(from relay.ID, message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch h, old := l.strangers[from], l.Peer(from); {
	case h == nil, l.ctx.Err() != nil, len(*l.peers.Load()) >= maxPeers:
	case h.state != nil:
		// Not every failure leaves the state as it was, so after one the handshake begins anew.
		_, out, in, err := h.state.ReadMessage(nil, message)
		if h.state = nil; err == nil {
			l.replaceLocked(from, old, newPeer(l.Tunnel, from, out.Cipher(), in.Cipher()))
		}
	case l.begins(from):
	case old != nil && bytes.Equal(message, h.greeting):
		l.signal(from, h.answer)
	case old == nil || old.isQuiet(): // An old greeting, played again, must not cut a peer off.
		state := l.newState(h.key)
		if _, _, _, err := state.ReadMessage(nil, message); err != nil {
			return
		}
		if answer, in, out, err := state.WriteMessage(nil, nil); err == nil {
			h.greeting, h.answer = slices.Clone(message), answer
			l.signal(from, answer)
			l.replaceLocked(from, old, newPeer(l.Tunnel, from, out.Cipher(), in.Cipher()))
		}
	}
}
