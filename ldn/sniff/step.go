package sniff

import (
	"bytes"
	"errors"
	"fmt"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// StepKind names a step of joining or leaving.
type StepKind string

// The steps.
const (
	// Association is the host's answer to a station, with an 802.11 status.
	Association StepKind = "association"
	// Request is a station's request for a seat, and Response the host's answer, with a frame.Status.
	Request  StepKind = "request"
	Response StepKind = "response"
	// Disconnect is the host's dismissal of a station, with an ldn.Reason.
	Disconnect StepKind = "disconnect"
	// Departure is a station's deauthentication or disassociation, and Removal the host's, with an 802.11 reason.
	Departure StepKind = "departure"
	Removal   StepKind = "removal"
)

// Step is a step of a station's joining or leaving.
type Step struct {
	Kind    StepKind
	Station ldn.MAC
	Code    int
	// Name is the one that a Request asks under.
	Name string
}

func (s Step) String() string {
	switch {
	case s.Kind == Association && s.Code == dot11.StatusSuccess:
		return fmt.Sprintf("%s associates", s.Station)
	case s.Kind == Association:
		return fmt.Sprintf("%s is refused association (802.11 status %d)", s.Station, s.Code)
	case s.Kind == Request:
		return fmt.Sprintf("%s asks for a seat as %q", s.Station, s.Name)
	case s.Kind == Response:
		return fmt.Sprintf("the host answers %s: %v", s.Station, frame.Status(s.Code))
	case s.Kind == Disconnect:
		return fmt.Sprintf("%s is told: %v (reason %d)", s.Station, ldn.Reason(s.Code), s.Code)
	case s.Kind == Departure:
		return fmt.Sprintf("%s ends its association (802.11 reason %d)", s.Station, s.Code)
	}
	return fmt.Sprintf("the host ends the association of %s (802.11 reason %d)", s.Station, s.Code)
}

func (d *Decoder) hearManagement(f *dot11.Frame) {
	if isAdvertisement(f) {
		d.hearAdvertisement(f, false)
		d.noteFrame(d.host(f.Transmitter).current(), f)
		return
	}
	m, err := dot11.ParseManagement(*f)
	if errors.Is(err, dot11.ErrTruncated) && len(f.Body) >= 4 {
		m, err = dot11.ParseManagement(dot11.Frame{Header: f.Header, Body: f.Body[:len(f.Body)-4]}) // It may end in an FCS.
	}
	if err == nil && m.Kind == dot11.Beacon {
		h := d.host(m.Address3)
		h.ordinary, h.beaconChannel = len(bytes.Trim(m.Elements.Find(dot11.ElementSSID), "\x00")) > 0, m.Elements.Channel()
	}
	if h := d.hosts[f.Address3]; h != nil && h.sessions != nil && !d.noteFrame(h.current(), f) && err == nil {
		d.hearStep(h.current(), &m)
	}
}

func (d *Decoder) hearStep(s *session, m *dot11.Management) {
	step := Step{Kind: Departure, Station: m.Transmitter, Code: int(m.Reason)}
	if m.Transmitter == m.Address3 {
		step.Kind, step.Station = Removal, m.Receiver
	}
	if m.Kind == dot11.AssociationResponse || m.Kind == dot11.ReassociationResponse {
		step.Kind, step.Code = Association, int(m.Status)
	} else if !m.Kind.EndsAssociation() {
		return
	}
	s.restart(step.Station)
	d.handler.Step(&d.origin, step)
}

// hearMessage explains one of LDN's own packets.
func (d *Decoder) hearMessage(packet dot11.Ethernet) {
	step := Step{Kind: Disconnect, Station: packet.Destination}
	reason, err := frame.ParseDisconnect(packet.Payload)
	step.Code = int(reason)
	if header, notAuthentication := frame.ParseAuthHeader(packet.Payload); notAuthentication == nil && header.IsResponse {
		step.Kind, step.Code, err = Response, int(header.Status), nil
	} else if notAuthentication == nil {
		var request frame.Request
		request, err = frame.ParseRequest(packet.Payload, d.config.Keys)
		step = Step{Kind: Request, Station: packet.Source, Name: request.Name}
	}
	if err == nil || errors.Is(err, frame.ErrBadChallenge) {
		d.handler.Step(&d.origin, step)
	} else if !errors.Is(err, frame.ErrOtherKind) {
		d.handler.Closed(&d.origin, err)
	}
}
