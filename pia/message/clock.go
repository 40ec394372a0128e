package message

import "airbridge/pia/packet"

// RoundTrip is a request of the RTT protocol, or its echo.
type RoundTrip struct {
	Response bool
	// Tick is the requester's clock.
	Tick uint64
	// Target says whose request a response answers, in families 9 and 11. Zero is for anyone.
	Target uint32
	// Requester does that in family 16, in the request too. What Unknown means there is not published.
	Requester uint16
	Unknown   uint64
}

func (m *RoundTrip) code(c *coder) {
	if c.early {
		// Let's Go has the kind in the last of four bytes, and Sword in the first.
		kind := 0
		if c.little = c.Family == packet.V4; m.Response {
			kind = 1
		}
		if number(c, "kind", 4, &kind); c.mode == reading {
			m.Response = kind != 0
		}
		c.little = false
		c.zeros(4)
	} else {
		c.flag("kind", &m.Response)
	}
	id(c, "tick", 8, &m.Tick)
	switch {
	case c.late:
		id(c, "unknown", 8, &m.Unknown)
		id(c, "target", 2, &m.Target)
		id(c, "requester", 2, &m.Requester)
	case !c.early:
		id(c, "target", c.idSize, &m.Target)
	}
}

// Sync asks a Pia 5 host for the mesh's clock, or tells it.
type Sync struct {
	Tick uint64
	// Milliseconds is zero in a request.
	Milliseconds uint64
}

func (m *Sync) code(c *coder) {
	id(c, "tick", 8, &m.Tick)
	number(c, "clock_ms", 8, &m.Milliseconds)
}

// Clone asks for the clock of the Clone protocols, or tells it.
type Clone struct {
	Reply              bool
	Sequence           uint8
	Tick, Milliseconds uint64
}

func (m *Clone) code(c *coder) {
	c.flag("kind", &m.Reply)
	number(c, "sequence", 1, &m.Sequence)
	id(c, "tick", 8, &m.Tick)
	number(c, "clock_ms", 8, &m.Milliseconds)
}
