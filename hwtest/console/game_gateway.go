package console

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"airbridge/pia/message"
)

// payloads returns what the station with a constant id sends across a gateway. Sword's messages hold such ids, and
// these come out right only if the two stations know each other by the same ones.
func payloads(constantID uint64) map[lane][]byte {
	all := map[lane][]byte{}
	for l, size := range map[lane]int{{message.Reliable, 0}: 2657, {message.Broadcast, 1}: 3000, {message.Bulk, 0}: 3456} {
		var seed [32]byte
		copy(seed[:], append(binary.BigEndian.AppendUint64(nil, constantID), l.protocol...))
		all[l] = make([]byte, size)
		_, _ = rand.NewChaCha8(seed).Read(all[l]) // It cannot fail.
	}
	return all
}

func (g *game) beginExchange() {
	g.demand(ErrPayloads, patience, true)
	g.awaited = payloads(g.peer.Constant)
	for l, payload := range payloads(g.own.Constant) {
		if l.protocol == message.Bulk {
			g.outgoing = payload
		} else {
			g.sendReliably(l, payload)
		}
	}
}

func (g *game) hearPayload(l lane, payload []byte) {
	g.require(g.awaited[l] != nil && bytes.Equal(payload, g.awaited[l]), ErrPayloads)
	if delete(g.awaited, l); len(g.awaited) == 0 {
		g.met(ErrPayloads)
	}
}

// learnID takes the first constant id that the peer gives, if it may have any. From then on it must keep to that.
func (g *game) learnID(constantID uint64) {
	if g.Gateway && !g.idLearnt && constantID != 0 {
		g.peerIDs.Constant, g.idLearnt = constantID, true
	}
}
