package lanmode

import (
	"bytes"
	"net/netip"
	"slices"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// notices are the protocols by which a host makes itself known on each side. They never cross.
var notices = [sides]message.Protocol{wireless: message.Local, wired: message.LAN}

// parse returns nil for a message that is malformed, or the game's.
func (c *crossing) parse(raw packet.Message) message.Message {
	m, _ := c.read(raw)
	return m
}

// read is parse that also returns the message inflated.
func (c *crossing) read(raw packet.Message) (message.Message, packet.Message) {
	plain, err := c.opener.Inflate(c.dialect.Family, raw)
	if err != nil {
		return nil, raw
	}
	m, _ := c.dialect.Parse(c.dialect.Protocol(raw.Protocol), raw.Port, plain.Payload) // It is nil on an error.
	return m, plain
}

// translate returns a message as its receiver is to have it, and reports whether it crosses.
func (c *crossing) translate(from, to *station, raw packet.Message) (packet.Message, bool) {
	const bitmapFlag = 1
	if raw.Source = c.crossID(message.ID{Constant: raw.Source}, to.home).Constant; raw.Flags&bitmapFlag == 0 {
		raw.Destination = c.crossID(message.ID{Constant: raw.Destination}, to.home).Constant
	}
	switch protocol := c.dialect.Protocol(raw.Protocol); protocol {
	case message.Local, message.LAN:
		if m := c.parse(raw); m != nil && protocol == notices[from.home] {
			c.role.notice(from, to, m)
		}
		return raw, false
	case message.Station, message.Mesh, message.Reliable, message.Broadcast:
		return c.rewrite(from, to, protocol, raw)
	}
	return raw, true
}

// rewrite is translate for a protocol whose messages name stations.
func (c *crossing) rewrite(from, to *station, protocol message.Protocol, raw packet.Message) (packet.Message, bool) {
	m, plain := c.read(raw)
	isControl := protocol == message.Station || protocol == message.Mesh
	if _, unknown := m.(*message.Other); m == nil || unknown && protocol == message.Station {
		return raw, !isControl // It may hold a location, which we cannot find.
	}
	if isControl {
		if other := c.role.observe(from, to, m); other != nil {
			plain.Port, plain.Payload = message.MeshWindowPort, c.dialect.Append(nil, other)
			return plain, true
		}
	}
	before := c.dialect.Append(nil, m)
	if !c.rename(m, to.home) {
		return raw, false
	}
	after := c.dialect.Append(nil, m)
	if bytes.Equal(before, after) {
		return raw, true
	}
	if plain.Payload = patch(plain.Payload, before, after); plain.Flags != raw.Flags {
		plain = packet.Deflate(c.dialect.Family, plain)
	}
	return plain, true
}

// patch makes the changes between two encodings in the payload that was read, so that what the codec passes over is kept.
func patch(payload, before, after []byte) []byte {
	if len(before) != len(after) {
		return after
	}
	payload = slices.Clone(payload)
	for i := range min(len(payload), len(after)) {
		if before[i] != after[i] {
			payload[i] = after[i]
		}
	}
	return payload
}

// rename puts a side's addresses and ids into a message from the other. It fails if a location is of no known station.
func (c *crossing) rename(m message.Message, to side) bool {
	switch m := m.(type) {
	case *message.ConnectionRequest:
		m.Target = c.crossID(m.Target, to)
		return c.relocate(&m.Location, to)
	case *message.ConnectionResponse:
		if m.Target = c.crossID(m.Target, to); m.NetworkID == c.networkIDs[to.other()] {
			m.NetworkID = c.networkIDs[to]
		}
	case *message.MeshJoinResponse:
		return c.relocateAll(m.Entries, to)
	case *message.MeshUpdate:
		return c.relocateAll(m.Entries, to)
	case *message.Segment:
		for i, constant := range m.Destinations {
			m.Destinations[i] = c.crossID(message.ID{Constant: constant}, to).Constant
		}
	}
	return true
}

func (c *crossing) idOf(s *station, at side) message.ID { return s.idAt(at, c.medium.config.IDs) }

func (c *crossing) byConstant(at side, constant uint64) *station {
	return c.find(func(s *station) bool { return c.idOf(s, at).Constant == constant })
}

// crossID returns an id of the other side's as a side knows it.
func (c *crossing) crossID(id message.ID, to side) message.ID {
	s := c.byConstant(to.other(), id.Constant)
	if s == nil {
		return id
	}
	there := c.idOf(s, to)
	if id.Constant = there.Constant; id.Variable == c.idOf(s, to.other()).Variable {
		id.Variable = there.Variable
	}
	return id
}

// locate returns the station of a location on a side, or nil. One behind a NAT does not write the address that we see.
func (c *crossing) locate(l *message.Location, at side) *station {
	if s := c.byAddress(at, l.Private); s != nil {
		return s
	}
	return c.byConstant(at, l.Constant)
}

func (c *crossing) relocateAll(entries []message.MeshEntry, to side) bool {
	for i := range entries {
		if !c.relocate(&entries[i].Location, to) {
			return false
		}
	}
	return true
}

func (c *crossing) relocate(l *message.Location, to side) bool {
	s := c.locate(l, to.other())
	if s == nil {
		return false
	}
	if s.home != to {
		s.location = *l
	}
	if l.ID = c.crossID(l.ID, to); s.home == to && s.location.ID == l.ID {
		*l = s.location
		return true
	}
	if l.Public.Addr().IsValid() && !l.Public.Addr().IsUnspecified() {
		l.Public = s.address(to)
	}
	l.Private, l.Relay, l.ServiceVariable = s.address(to), netip.AddrPortFrom(netip.IPv4Unspecified(), 0), s.derived(to).ServiceVariable
	return true
}
