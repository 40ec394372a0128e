package pia

import (
	"errors"
	"fmt"
	"net"

	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

func (e *engine) receivers(to Index) (peers []*peer, err error) {
	switch {
	case e.err != nil:
		return nil, e.err
	case e.leaving:
		return nil, net.ErrClosed
	}
	for _, p := range e.peers {
		if p.seated && (to == Everyone || to == Index(p.index)) {
			peers = append(peers, p)
		}
	}
	if peers == nil {
		return nil, ErrNoStation
	}
	return peers, nil
}

// check returns a protocol by its name, and its longest payload, if the game may use it.
func (e *engine) check(protocol message.Protocol, port uint8) (_ message.Protocol, most int, err error) {
	id, known := e.protocolIDs[protocol]
	if !known {
		id, known = e.dialect.ID(protocol)
	}
	if known {
		protocol = e.protocols[id]
	}
	switch {
	case port > MaxPort:
		return "", 0, fmt.Errorf("%w: the highest port is %d", ErrInvalid, MaxPort)
	case e.carries(protocol) && (protocol == message.Stream || protocol == message.Bulk):
		return protocol, reliable.MaxBlock, nil
	case e.carries(protocol):
		return protocol, reliable.MaxMessage, nil
	}
	if _, err := e.dialect.Parse(protocol, 0, nil); !known || protocol == message.KeepAlive || !errors.Is(err, message.ErrOpaque) {
		return "", 0, fmt.Errorf("%w: the title's game has no use of the protocol %q", ErrInvalid, protocol)
	}
	return protocol, MaxUnreliable, nil
}

func (e *engine) sendUnreliable(protocol message.Protocol, m Message) error {
	peers, err := e.receivers(m.Station)
	out := e.deflate(packet.Message{Protocol: e.protocolIDs[protocol], Port: uint32(m.Port), Payload: m.Payload}, m.Compress)
	for _, p := range peers {
		e.toldGame = true
		e.post(p, classGroup, out)
	}
	e.flush()
	return err
}

func (e *engine) queue(c *channel, m Message, payload []byte) error {
	switch c.protocol {
	case message.Bulk:
		c.compress = m.Compress
		c.bulk.Send(payload)
	case message.Stream:
		if err := c.stream.Accepts(m.Transfer, len(payload)); err != nil {
			return err
		}
		for _, chunk := range c.stream.Split(payload, reliable.SegmentSize(e.dialect.Family)) {
			e.sendChunk(c, chunk)
		}
	default:
		c.window.Send(payload, m.Compress)
	}
	return nil
}

func (e *engine) takeUndelivered() error {
	lost := e.undelivered || e.err != nil && !e.idle()
	if e.undelivered = false; lost {
		return ErrUndelivered
	}
	return nil
}
