package radio

import (
	"cmp"
	"slices"
	"time"

	"airbridge/radio/dot11"
)

// MaxStations is the most stations that can be associated with an AP at once.
const MaxStations = 16

func (a *AP) manage(m *dot11.Management) {
	station := m.Transmitter
	switch {
	case !station.IsStation() || station == a.self:
	case m.Kind == dot11.ProbeRequest:
		a.answerProbe(m)
	case m.Receiver != a.self || a.isRepeat(m):
	case m.Kind == dot11.Authentication && m.Transaction == 1:
		a.drop(station)
		reply := dot11.Management{Header: a.bss.header(dot11.Authentication, a.self, station), Algorithm: m.Algorithm, Transaction: 2}
		if m.Algorithm != 0 {
			reply.Status = dot11.StatusBadAlgorithm
		}
		a.reply(&reply)
	case m.Kind == dot11.AssociationRequest, m.Kind == dot11.ReassociationRequest:
		a.associate(m)
	case m.Kind.EndsAssociation():
		a.drop(station)
	}
}

// isRepeat reports whether an associated station is only retransmitting its last frame.
func (a *AP) isRepeat(m *dot11.Management) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.peers[m.Transmitter]
	return p != nil && p.history.IsRetry(&m.Header)
}

func (a *AP) namesUs(m *dot11.Management) bool {
	return string(m.Elements.Find(dot11.ElementSSID)) == a.bss.SSID
}

// answerProbe answers only a probe that names the SSID. A console sends wildcard ones too, and needs no answer to them.
func (a *AP) answerProbe(probe *dot11.Management) {
	if a.namesUs(probe) {
		m, tail := a.bss.announcement(dot11.ProbeResponse, probe.Transmitter, a.bss.ssid())
		m.Timestamp, m.Elements = a.timestamp(), append(m.Elements, tail...)
		a.reply(&m)
	}
}

func (a *AP) associate(request *dot11.Management) {
	station := request.Transmitter
	reply := dot11.Management{
		// Each request's kind is followed by that of its response.
		Header:     a.bss.header(request.Kind+dot11.AssociationResponse, a.self, station),
		Capability: a.bss.capability(capabilityAccepted),
		Status:     dot11.StatusUnspecified,
	}
	defer a.reply(&reply)
	if !a.namesUs(request) {
		return
	}
	aid := a.drop(station)
	if aid = cmp.Or(aid, a.freeAID()); aid == 0 || !a.gate.Associating(station) {
		reply.Status = dot11.StatusFull
		return
	}
	if err := a.add(request, aid); err != nil {
		a.gate.CannotAdd(station, err)
		return
	}
	supported, extended := a.bss.rates()
	reply.Status, reply.AID, reply.Elements = dot11.StatusSuccess, aid|0xc000, slices.Concat(supported, extended)
}

// freeAID returns the lowest free association id, or zero.
func (a *AP) freeAID() uint16 {
	a.mu.Lock()
	defer a.mu.Unlock()
	var taken [MaxStations + 1]bool
	for _, p := range a.peers {
		taken[p.aid] = true
	}
	return uint16(slices.Index(taken[1:], false) + 1)
}

// add enters a station, with a fresh history, in the kernel's table and ours.
func (a *AP) add(request *dot11.Management, aid uint16) error {
	a.roster.Lock()
	defer a.roster.Unlock()
	if a.kernel != nil {
		if err := a.kernel.AddStation(request, aid); err != nil {
			return err
		}
	}
	p := &peer{aid: aid, heard: time.Now()}
	p.history.Note(&request.Header)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.peers[request.Transmitter] = p
	return nil
}

// drop forgets a station, tells the handler, and returns the association id that it had.
func (a *AP) drop(station dot11.MAC) uint16 {
	p := a.forget(station, 0)
	if p == nil {
		return 0
	}
	a.gate.Departed(station)
	return p.aid
}

// forget removes a station from our table and the kernel's, and returns it if it was there.
// Given a reason, it deauthenticates the station first.
func (a *AP) forget(station dot11.MAC, reason uint16) *peer {
	a.roster.Lock()
	defer a.roster.Unlock()
	a.mu.Lock()
	p := a.peers[station]
	delete(a.peers, station)
	a.mu.Unlock()
	if p != nil && reason != 0 {
		a.reply(&dot11.Management{Header: a.bss.header(dot11.Deauthentication, a.self, station), Reason: reason})
	}
	if p != nil && a.kernel != nil {
		_ = a.kernel.RemoveStation(station) // It fails only if the station, or the card, is gone already.
	}
	return p
}

// reply sends a management frame. One that is lost is asked for again.
func (a *AP) reply(m *dot11.Management) {
	if f := m.Frame(); a.kernel != nil {
		_ = a.kernel.SendManagement(f.Append(nil))
	} else {
		a.sendLossy(f)
	}
}
