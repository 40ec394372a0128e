package console

import (
	"reflect"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// ratesGrace is how long after associating a console stays with a host that lacks rates.
const ratesGrace = 3 * time.Second

type guest struct {
	*Console
	bssid ldn.MAC
	// latest has the host's last management frame of each kind.
	latest       [256]*dot11.Management
	acknowledged bool
	associated   time.Time

	asked    frame.Request
	response *frame.Response
	inquiry  inquiry

	heardOldRandom, heardStuckCounter bool
}

func (g *guest) header(kind dot11.Kind) dot11.Header {
	return dot11.Header{Kind: kind, Receiver: g.bssid, Transmitter: g.self.MAC, Address3: g.bssid}
}

// send goes by way of the host only for what is meant for the host. All else has no DS bits.
func (g *guest) send(e dot11.Ethernet) {
	h := dot11.Header{Kind: dot11.Data, Receiver: e.Destination, Transmitter: g.self.MAC, Address3: g.bssid}
	if e.Destination == g.bssid || e.Destination == g.network.Host().MAC {
		h.Flags, h.Receiver, h.Address3 = dot11.ToDS, g.bssid, e.Destination
	}
	g.air.send(dot11.Frame{Header: h, Body: e.AppendBody(nil)})
}

func (g *guest) hear(h heard) {
	switch {
	case h.Echo:
		if h.Receiver == g.bssid {
			if g.acknowledged = !h.Unacknowledged; g.air.isDeaf(h) {
				g.End(ErrNoACK)
			}
		}
	case h.Receiver != g.self.MAC && !h.Receiver.IsGroup():
	case h.Kind.IsData():
		if e, ok := g.air.open(&h.Frame); ok && h.BSSID() == g.bssid && e.Source != g.self.MAC {
			g.hearData(e)
		}
	case h.Transmitter != g.bssid:
	case h.Kind == dot11.Action:
		g.hearAdvertisement(h)
	case h.Kind.EndsAssociation():
		g.End(ldn.ReasonDropped)
	default:
		if m, err := dot11.ParseManagement(h.Frame); err == nil {
			g.latest[m.Kind] = &m
		}
	}
}

func (g *guest) hearAdvertisement(h heard) {
	n, ok := g.advertised(h)
	if !ok || n.ID != g.network.ID {
		return
	}
	if ahead := n.Air.Counter - g.network.Air.Counter; ahead < 1 || ahead > 255 {
		g.heardStuckCounter = g.heardStuckCounter || !reflect.DeepEqual(n, g.network)
		return
	}
	for _, m := range g.network.Members {
		if _, stays := n.ByMAC(m.MAC); !stays {
			g.air.forget(m.MAC)
		}
	}
	if g.network = n; g.self.Addr.IsValid() {
		g.Publish(n)
	}
}

func (g *guest) hearData(e dot11.Ethernet) {
	if e.Type != frame.EtherType {
		g.inquiry.answered = g.hearPacket(e, g.send).answers(g.self, g.network.Host()) || g.inquiry.answered
		return
	}
	if reason, err := frame.ParseDisconnect(e.Payload); err == nil {
		g.End(reason)
	}
	switch r, err := frame.ParseResponse(e.Payload, g.config.Keys); {
	case err != nil:
	case r.ClientRandom != g.asked.ClientRandom:
		g.heardOldRandom = true
	case g.response == nil:
		g.response = &r
	}
}

// hostIsComplete reports whether the host has said all that a console needs to stay.
func (g *guest) hostIsComplete() bool {
	for _, kind := range []dot11.Kind{dot11.Beacon, dot11.ProbeResponse, dot11.AssociationResponse} {
		if !listsAllRates(g.latest[kind], g.config.Channel) {
			return false
		}
	}
	return g.latest[dot11.ProbeResponse].Elements.Find(dot11.ElementRSN) != nil
}

// play runs a seated guest, and returns why it leaves.
func (g *guest) play() error {
	const ipv6 = 0x86dd
	g.send(arp{arpRequest, g.self, ldn.Member{Addr: g.self.Addr}}.ethernet(dot11.Broadcast))
	g.send(dot11.Ethernet{Destination: ldn.MAC{0x33, 0x33, 0, 0, 0, 0x16}, Type: ipv6, Payload: append([]byte{0x60}, make([]byte, 39)...)})
	clock := time.NewTicker(50 * time.Millisecond)
	defer clock.Stop()
	for complete, reported := g.hostIsComplete(), false; ; {
		select {
		case h := <-g.air.frames:
			g.hear(h)
		case packet := <-g.outbound:
			g.carry(packet, g.send)
		case <-g.Done():
			g.flush(g.send)
			return g.Err()
		case <-clock.C:
			if err := g.inquiry.step(g.Console, g.network.Host(), g.send); err != nil {
				return err
			}
			if !complete && time.Since(g.associated) >= ratesGrace {
				return ErrRates
			}
			if complete && g.inquiry.answered && !reported {
				reported = true
				g.config.Report(g.bssid, nil)
			}
		}
	}
}

func (g *guest) leave(cause error) {
	g.End(cause)
	g.air.send((&dot11.Management{Header: g.header(dot11.Deauthentication), Reason: 3}).Frame())
	g.stop()
}
