package console

import (
	"cmp"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// tick is the game's clock. Its unit is the peer's to ignore.
func (g *game) tick() uint64 { return uint64(g.now()) + 1 }

// beginDuties starts what goes on for as long as both stations are seated.
func (g *game) beginDuties() {
	g.demand(ErrSilence, cmp.Or(g.silence, patience), false)
	g.demand(ErrNoRTT, patience, false)
	g.demand(ErrNoProbe, patience, false)
	g.every(g.rtt, func() {
		g.say(message.RTT, &message.RoundTrip{Tick: g.tick(), Requester: uint16(g.own.Variable), Unknown: 0x4d46e})
	})
	if g.clock != 0 && !g.hosting {
		g.demand(ErrNoClock, patience, false)
		g.every(g.clock, func() {
			if !g.family.IsPia6() {
				g.say(message.SyncClock, &message.Sync{Tick: g.tick()})
			}
			if g.family == packet.V4 || g.family == packet.V11 {
				g.say(message.CloneClock, &message.Clone{Sequence: 7, Tick: g.tick()})
			}
		})
	}
	if g.keepAlive {
		g.every(time.Second, func() { g.transmit(toOne, message.KeepAlive, packet.Message{}) })
	}
	if g.family == packet.V3 || g.lan {
		g.demand(ErrNoKeepAlive, patience, false)
	}
	if g.lan && g.hosting {
		g.demand(ErrNoSession, patience, true)
	}
	if g.idle != nil {
		g.demand(ErrNoIdleAcks, patience, false)
		g.every(time.Second, func() {
			for _, l := range g.idleLanes() {
				g.window(l).owed = true
			}
		})
	}
	g.demand(ErrNoWindowAck, patience, false)
	if g.Gateway {
		g.beginExchange()
		return
	}
	g.sendReliably(lane{message.Reliable, 0}, []byte(Greeting))
	g.beginTransfers()
}

func (g *game) idleLanes() (lanes []lane) {
	for protocol, ports := range g.idle {
		for port := range ports {
			lanes = append(lanes, lane{protocol, port})
		}
	}
	return lanes
}

// sawAck notes an acknowledgement, of which every broadcast window owes one a second.
func (g *game) sawAck(l lane) {
	if g.idleSeen[l] = true; !slices.ContainsFunc(g.idleLanes(), func(l lane) bool { return !g.idleSeen[l] }) {
		g.met(ErrNoIdleAcks)
		clear(g.idleSeen)
	}
}

// answer does what a console does for a message at any time, and leaves the rest to the script.
func (g *game) answer(protocol message.Protocol, raw packet.Message, m message.Message) {
	switch m := m.(type) {
	case nil:
		if protocol == message.KeepAlive {
			g.met(ErrNoKeepAlive)
		} else if g.seated {
			g.transmit(toAll, protocol, packet.Message{Port: raw.Port, Payload: raw.Payload})
		}
	case *message.LANKeepAlive:
		g.met(ErrNoKeepAlive)
	case *message.RoundTrip:
		g.answerRoundTrip(raw.Payload, m)
	case *message.Sync:
		g.answerClock(protocol, m, m.Tick, &m.Milliseconds, !g.family.IsPia6())
	case *message.Clone:
		m.Reply = m.Reply || g.hosting
		g.require(g.hosting || m.Reply && m.Sequence == 7, ErrNoClock)
		g.answerClock(protocol, m, m.Tick, &m.Milliseconds, g.family.IsPia6())
	case *message.Segment:
		g.hearSegment(lane{protocol, raw.Port}, m)
	case *message.BulkPiece:
		g.hearBulk(raw.Port, m)
	default:
		g.acknowledge(m)
		g.keep(arrival{m, len(raw.Payload)})
	}
}

func (g *game) keep(a arrival) {
	const most = 256
	g.inbox = append(g.inbox[max(len(g.inbox)-most, 0):], a)
}

// answerClock counts a reply only if it is of the clock that the game waits on.
func (g *game) answerClock(protocol message.Protocol, m message.Message, tick uint64, milliseconds *uint64, counts bool) {
	if g.hosting {
		*milliseconds = uint64(g.now().Milliseconds()) + 1e6
		g.say(protocol, m)
	} else if counts && tick <= g.tick() && *milliseconds != 0 {
		g.met(ErrNoClock)
	}
}

func (g *game) answerRoundTrip(payload []byte, m *message.RoundTrip) {
	if !m.Response {
		if m.Response = true; g.family == packet.V11 {
			m.Target = g.peer.Variable
		}
		g.met(ErrNoProbe)
		g.say(message.RTT, m)
		return
	}
	ours := map[packet.Format]bool{
		packet.V3: payload[3] == 1, packet.V4: payload[0] == 1, packet.V9: m.Target == 0 || m.Target == g.own.Variable,
		packet.V11: m.Target == g.own.Variable, packet.V16: m.Requester == uint16(g.own.Variable) && m.Unknown == 0x4d46e,
	}[g.family]
	if ours && m.Tick <= g.tick() {
		g.roundTrip = time.Duration(g.tick()-m.Tick) + 1
		g.met(ErrNoRTT)
	}
}

// acknowledge answers every copy of a message that is repeated until then.
func (g *game) acknowledge(m message.Message) {
	ack := func(id uint32) { g.say(message.Station, &message.StationAck{AckID: id}) }
	switch m := m.(type) {
	case *message.LocalUpdate:
		g.say(message.Local, &message.LocalAck{Sequence: m.Sequence})
	case *message.ConnectionRequest:
		ack(m.AckID)
	case *message.ConnectionResponse:
		ack(m.AckID)
	case *message.MeshJoin:
		ack(m.AckID)
	case *message.MeshJoinResponse:
		ack(m.AckID)
	case *message.MeshUpdate:
		if len(m.Entries) == 2 && m.Counter >= 1 {
			g.met(ErrNoUpdate)
		}
	case *message.NetStatus:
		g.say(message.Net, &message.NetStatusAck{Sequence: m.Sequence})
	case *message.NetProperty:
		g.say(message.Net, &message.NetPropertyAck{Sequence: m.Sequence})
		h, _, err := packet.ParseAppHeader6(m.Header)
		g.require(int(m.Slots) == g.slots, ErrSlots)
		if err == nil && h.Players == 2 && m.Stations == 2 && m.NetworkID == uint64(g.networkID) {
			g.met(ErrNoProperty)
		}
	case *message.NetPropertyAck:
		g.met(ErrNoProperty)
	case *message.SessionUpdate:
		g.say(message.Session, &message.SessionUpdateAck{Constant: g.own.Constant, Sequence: m.Sequence, ListSequence: 1})
		if m.Sequence > g.firstUpdate {
			g.met(ErrNoUpdate)
		}
	}
}
