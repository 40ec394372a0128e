package console

import (
	"math/rand/v2"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

const authenticationPatience = 5 * time.Second

// visitor is a station that has been heard from.
type visitor struct {
	// turnedDown says that its first attempt has been failed, as a console fails two in ten.
	turnedDown bool
	// acknowledges says that it has acknowledged a frame. Until then its association request is not answered.
	acknowledges bool
	associated   time.Time
	lastSequence uint16
	qos          bool
	seat         ldn.Member
	inquiry      inquiry
}

type host struct {
	*Console
	started  time.Time
	visitors map[ldn.MAC]*visitor
}

// Host opens a network on the configured channel. Its seats and Air are filled in here.
func Host(config Config, network ldn.Network) (*Console, error) {
	address := network.Host().MAC
	c, err := newConsole(config, address, network.ID.Session.String(), address)
	if err != nil {
		return nil, err
	}
	c.self.Addr, c.self.AppVersion = network.Host().Addr, network.Host().AppVersion
	c.network = network
	c.network.Members = []ldn.Member{c.self}
	// Like firmware before 20 under protocol 1, it leaves its channel to the beacon.
	c.network.Air = ldn.Air{BSSID: address, Counter: rand.Uint32()}
	if network.Protocol == ldn.Protocol3 {
		c.network.Air.StatedBand, c.network.Air.StatedChannel = map[bool]uint8{false: 2, true: 5}[config.Channel.Is5GHz()], config.Channel
	}
	if network.Version >= 3 {
		c.network.Air.Token = rand.Uint64() | 1
	}
	if err := c.useKey(); err != nil {
		c.stop()
		return nil, err
	}
	c.Publish(c.network)
	go (&host{c, time.Now(), map[ldn.MAC]*visitor{}}).run()
	return c, nil
}

func (h *host) run() {
	defer h.stop()
	clock := time.NewTicker(100 * time.Millisecond)
	defer clock.Stop()
	for {
		select {
		case f := <-h.air.frames:
			h.hear(f)
		case packet := <-h.outbound:
			h.carry(packet, h.send)
		case <-clock.C:
			h.tick()
		case <-h.Done():
			h.flush(h.send)
			for _, m := range h.network.Members[1:] {
				h.tell(m.MAC, frame.Disconnect(ldn.ReasonClosed))
			}
			return
		}
	}
}

// tick is also the only time that a change is advertised.
func (h *host) tick() {
	h.announce(dot11.Beacon, dot11.Broadcast, make([]byte, 32))
	advertisement, err := frame.Advertisement(h.network, h.config.Keys)
	if err != nil {
		h.End(err)
	}
	h.air.send(dot11.Frame{
		Header: dot11.Header{Kind: dot11.Action, Receiver: dot11.Broadcast, Transmitter: h.self.MAC, Address3: dot11.Broadcast}, Body: advertisement,
	})
	for station, v := range h.visitors {
		if v.seat.Addr.IsValid() {
			if err := v.inquiry.step(h.Console, v.seat, h.send); err != nil {
				h.giveUp(station, err)
			}
		} else if !v.associated.IsZero() && time.Since(v.associated) > h.deadline(authenticationPatience) {
			h.giveUp(station, ErrNoAnswer)
		}
	}
}

func (h *host) header(kind dot11.Kind, to ldn.MAC) dot11.Header {
	return dot11.Header{Kind: kind, Receiver: to, Transmitter: h.self.MAC, Address3: h.self.MAC}
}

func (h *host) announce(kind dot11.Kind, to ldn.MAC, ssid []byte) {
	channel := h.config.Channel
	elements := slices.Concat(dot11.Elements{{ID: 0, Data: ssid}}, rates(channel), dot11.Elements{{ID: 3, Data: []byte{byte(channel)}}})
	if kind == dot11.Beacon {
		elements = append(elements, element(5, "00020000"))
	}
	h.air.send((&dot11.Management{
		Header: h.header(kind, to), Timestamp: uint64(time.Since(h.started).Microseconds()), Interval: 100, Capability: 0x0411,
		Elements: slices.Concat(elements, dot11.Elements{hostRSN}, htElements(channel), dot11.Elements{nintendo, wmmParameters}),
	}).Frame())
}

func (h *host) send(e dot11.Ethernet) {
	header := dot11.Header{Kind: dot11.Data, Flags: dot11.FromDS, Receiver: e.Destination, Transmitter: h.self.MAC, Address3: e.Source}
	if v := h.visitors[e.Destination]; v != nil && v.qos {
		header.Kind = dot11.QoSData
	}
	h.air.send(dot11.Frame{Header: header, Body: e.AppendBody(nil)})
}

func (h *host) tell(station ldn.MAC, message []byte) {
	h.send(dot11.Ethernet{Destination: station, Source: h.self.MAC, Type: frame.EtherType, Payload: message})
}

func (h *host) hear(f heard) {
	v := h.visitors[f.Transmitter]
	switch {
	case f.Echo:
		if v = h.visitors[f.Receiver]; v != nil {
			if v.acknowledges = v.acknowledges || !f.Unacknowledged; h.air.isDeaf(f) {
				h.giveUp(f.Receiver, ErrNoACK)
			}
		}
	case f.Receiver != h.self.MAC && !f.Receiver.IsGroup():
	case f.Kind.IsManagement():
		if m, err := dot11.ParseManagement(f.Frame); err == nil {
			h.manage(&m)
		}
	case v != nil && !v.associated.IsZero():
		if e, ok := h.air.open(&f.Frame); ok {
			h.hearData(v, e)
		}
	}
}

// hearData relays unicast between guests, and repeats no broadcast: whether a console does is not known.
func (h *host) hearData(v *visitor, e dot11.Ethernet) {
	switch {
	case e.Type == frame.EtherType:
		h.authenticate(v, e)
	case !v.seat.Addr.IsValid():
	case e.Destination != h.self.MAC && !e.Destination.IsGroup():
		h.send(e)
	case h.hearPacket(e, h.send).answers(h.self, v.seat) && !v.inquiry.answered:
		v.inquiry.answered = true
		h.config.Report(e.Source, nil)
	}
}

func (h *host) setMembers(members []ldn.Member) {
	slices.SortFunc(members, func(a, b ldn.Member) int { return a.Slot - b.Slot })
	h.network.Members = members
	h.network.Air.Counter++
	h.Publish(h.network)
}

// release ends a station's association, and frees its seat.
func (h *host) release(station ldn.MAC) {
	if v := h.visitors[station]; v.seat.Addr.IsValid() {
		h.setMembers(slices.DeleteFunc(h.network.Members, func(m ldn.Member) bool { return m.MAC == station }))
	}
	v := h.visitors[station]
	*v = visitor{turnedDown: v.turnedDown, acknowledges: v.acknowledges, lastSequence: v.lastSequence}
	h.air.forget(station)
}

func (h *host) giveUp(station ldn.MAC, broken error) {
	h.config.Report(station, broken)
	h.release(station)
	delete(h.visitors, station)
	h.air.send((&dot11.Management{Header: h.header(dot11.Deauthentication, station), Reason: 1}).Frame())
}
