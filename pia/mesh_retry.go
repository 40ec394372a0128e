package pia

import (
	"slices"
	"time"

	"airbridge/pia/message"
)

// retry is a message that is repeated until its ack id is acknowledged.
type retry struct {
	ackID      uint32
	protocol   message.Protocol
	message    message.Message
	at, giveUp time.Duration
}

// insist sends a message now, and again until it is acknowledged. It fills in the ack id.
func (m *mesh) insist(p *peer, protocol message.Protocol, what message.Message, ackID *uint32) {
	*ackID = m.ackID
	m.ackID++
	p.mesh.unacked = append(p.mesh.unacked, &retry{*ackID, protocol, what, m.now + retryPeriod, m.now + silenceLimit})
	m.send(p, classHandshake, protocol, what)
	m.past(m.now + retryPeriod)
}

// repeat sends again what is unacknowledged, and reports whether it has given up on something.
func (m *mesh) repeat(p *peer) (gaveUp bool) {
	p.mesh.unacked = slices.DeleteFunc(p.mesh.unacked, func(r *retry) bool {
		if m.past(r.giveUp) {
			gaveUp = true
			return true
		}
		if m.due(&r.at, retryPeriod) {
			m.send(p, classHandshake, r.protocol, r.message)
		}
		return false
	})
	return gaveUp
}

// settle stops repeating the messages of which something holds, and returns the last of them.
func (p *meshPeer) settle(holds func(*retry) bool) (settled message.Message) {
	p.unacked = slices.DeleteFunc(p.unacked, func(r *retry) bool {
		if holds(r) {
			settled = r.message
		}
		return holds(r)
	})
	return settled
}

func (p *meshPeer) acknowledged(ack *message.StationAck) message.Message {
	return p.settle(func(r *retry) bool { return r.ackID == ack.AckID })
}

// settleAll stops repeating the messages of a type, whose answer has come.
func settleAll[T message.Message](p *meshPeer) {
	p.settle(func(r *retry) bool {
		_, is := r.message.(T)
		return is
	})
}
