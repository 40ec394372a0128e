package console

import (
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// broadcomAction is how a frame begins that a Switch sends to new stations, which must ignore it.
const broadcomAction = "\x7f\x00\x90\x4c\xdd\x1a\xfe\xed\xfa\xce\xde\xad\xbe\xef"

func (h *host) manage(m *dot11.Management) {
	station, ssid := m.Transmitter, h.network.ID.Session.String()
	v := h.visitors[station]
	if v == nil {
		v = &visitor{}
		h.visitors[station] = v
	}
	if m.Flags&dot11.Retry != 0 && m.Sequence == v.lastSequence {
		return
	}
	v.lastSequence = m.Sequence
	switch namesUs := string(m.Elements.Find(0)) == ssid; {
	case m.Kind == dot11.ProbeRequest && namesUs:
		h.announce(dot11.ProbeResponse, station, []byte(ssid))
	case m.Kind == dot11.Authentication:
		h.release(station)
		reply := dot11.Management{Header: h.header(dot11.Authentication, station), Transaction: 2}
		if !v.turnedDown {
			v.turnedDown, reply.Status = true, 1
		}
		h.air.send(reply.Frame())
	case m.Kind == dot11.AssociationRequest && namesUs && v.acknowledges:
		h.associate(v, m)
	case m.Kind.EndsAssociation():
		h.release(station)
	}
}

func (h *host) associate(v *visitor, request *dot11.Management) {
	station, channel := request.Transmitter, h.config.Channel
	reply := dot11.Management{Header: h.header(dot11.AssociationResponse, station), Capability: 0x0411}
	h.release(station)
	switch {
	case !listsAllRates(request, channel) || request.Elements.Find(dot11.ElementRSN) == nil:
		h.config.Report(station, ErrRates)
		reply.Status = 18
	case len(h.network.Members) >= h.network.Limit:
		reply.Status = 17
	default:
		v.associated, v.qos = time.Now(), hasWMM(request)
		reply.AID, reply.Elements = 0xc000|uint16(len(h.visitors)), rates(channel)
		if request.Elements.Find(45) != nil {
			reply.Elements = append(reply.Elements, htElements(channel)...)
		}
		if v.qos {
			reply.Elements = append(reply.Elements, wmmParameters)
		}
		defer h.air.send(dot11.Frame{Header: h.header(dot11.Action, station), Body: []byte(broadcomAction)})
	}
	h.air.send(reply.Frame())
}

func (h *host) authenticate(v *visitor, e dot11.Ethernet) {
	const statusUnexpected = 5
	n := &h.network
	request, err := frame.ParseRequest(e.Payload, h.config.Keys)
	response := frame.Response{AuthHeader: request.AuthHeader, Platform: h.self.Platform}
	switch {
	case err != nil || request.ID != n.ID || request.ServerRandom != n.ServerRandom || request.Protocol != n.Protocol || request.Version != n.Version:
		response.Status = frame.StatusMalformed
	case !v.seat.Addr.IsValid() && (n.Policy != ldn.Open || len(n.Members) >= n.Limit):
		response.Status = frame.StatusDenied
	case n.Version >= 3 && (request.Challenge == nil || request.Challenge.Token != n.Air.Token):
		response.Status = frame.StatusBadChallenge
	default:
		if !v.seat.Addr.IsValid() {
			h.seat(v, ldn.Member{MAC: e.Source, Name: request.Name, Platform: request.Platform, AppVersion: request.AppVersion})
		}
		if request.Challenge != nil {
			response.Challenge = request.Challenge.Answer(2)
		}
	}
	h.respond(e.Source, response)
	if response.Status == frame.StatusSuccess {
		// A console has been seen to follow its success with a refusal.
		response.Status, response.Challenge = statusUnexpected, nil
		h.respond(e.Source, response)
	}
}

func (h *host) respond(station ldn.MAC, response frame.Response) {
	if message, err := response.Marshal(h.config.Keys); err == nil {
		h.tell(station, message)
	}
}

// seat gives out addresses from the top, so that a guest that computes its own is found out.
func (h *host) seat(v *visitor, m ldn.Member) {
	for slices.ContainsFunc(h.network.Members, func(other ldn.Member) bool { return other.Slot == m.Slot }) {
		m.Slot++
	}
	addr := h.self.Addr.As4()
	addr[3] = byte(100 - m.Slot)
	m.Addr = netip.AddrFrom4(addr)
	// The guest is asked only once it can know its address.
	v.seat, v.inquiry = m, inquiry{next: time.Now().Add(200 * time.Millisecond)}
	h.setMembers(append(h.network.Members, m))
}
