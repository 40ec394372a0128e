package sniff

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// MaxHosts is the most BSSIDs that a Decoder remembers. Past it, it forgets those that advertise nothing, or else all.
const MaxHosts = 1024

// host is a BSSID.
type host struct {
	// sessions are its networks, the last advertised first. Frames of an earlier one may still follow.
	sessions      []*session
	beaconChannel dot11.Channel
	// ordinary says that it beacons as no console does, and silent that waiting for its advertisement was in vain.
	ordinary, silent bool
	// snapped says that an advertisement was cut short.
	snapped bool
}

// maxSessions is how many of a host's networks are remembered.
const maxSessions = 4

func (h *host) current() *session {
	if len(h.sessions) == 0 {
		return nil
	}
	return h.sessions[0]
}

// promote makes a network the current one.
func (h *host) promote(s *session) {
	others := slices.DeleteFunc(h.sessions, func(other *session) bool { return other == s })
	h.sessions = slices.Insert(others[:min(len(others), maxSessions-1)], 0, s)
}

// session is a network and the state of its frames.
type session struct {
	ldn.Sighting
	advertisement []byte
	cipher        *dot11.Cipher
	backoff       Backoff
	sequences     map[flow]*sequence
}

func (d *Decoder) host(bssid ldn.MAC) *host {
	if h := d.hosts[bssid]; h != nil {
		return h
	}
	if len(d.hosts) >= MaxHosts {
		maps.DeleteFunc(d.hosts, func(_ ldn.MAC, h *host) bool { return h.sessions == nil })
		if len(d.hosts) > MaxHosts/2 {
			clear(d.hosts)
		}
	}
	d.hosts[bssid] = new(host)
	return d.hosts[bssid]
}

func isAdvertisement(f *dot11.Frame) bool {
	return f.Kind == dot11.Action && bytes.HasPrefix(f.Body, []byte(frame.AdvertisementPrefix))
}

// hearAdvertisement takes one in its turn, or if early, only for a network that it introduces.
func (d *Decoder) hearAdvertisement(f *dot11.Frame, early bool) {
	h, body := d.host(f.Transmitter), frame.TrimAdvertisement(f.Body)
	h.silent = false
	if i := slices.IndexFunc(h.sessions, func(s *session) bool { return bytes.Equal(body, s.advertisement) }); i >= 0 {
		h.promote(h.sessions[i])
		return
	}
	n, err := frame.ParseAdvertisement(f.Transmitter, body, d.config.Keys)
	if err != nil && d.origin.Truncated {
		h.snapped, err = true, ErrSnapped
	}
	if h.isDamage(&n, err) {
		if !early {
			d.handler.Closed(&d.origin, err)
		}
		return
	}
	i := slices.IndexFunc(h.sessions, func(s *session) bool {
		return s.Network.ID == n.ID && (s.Err != nil || s.Network.ServerRandom == n.ServerRandom)
	})
	var s *session
	if i < 0 {
		s = &session{sequences: map[flow]*sequence{}}
		d.stats.Networks++
	} else if s = h.sessions[i]; early && (s.Err == nil || err != nil) || s.Err == nil && n.Air.Counter-s.Network.Air.Counter > 1<<31 {
		return // It keeps its place, or is a second card's late copy of an older one.
	}
	h.promote(s)
	n.Air.Channel = cmp.Or(n.Air.Channel, h.beaconChannel, d.content.Tap.Channel)
	s.Sighting = ldn.Sighting{Network: n, Err: err, Signal: int(d.content.Tap.Signal)}
	s.advertisement, d.origin.Network = append(s.advertisement[:0], body...), &s.Network
	d.handler.Network(&d.origin, s.Sighting)
}

// isDamage reports whether an advertisement that did not open was more likely harmed on its way than another network's.
func (h *host) isDamage(n *ldn.Network, err error) bool {
	if err == nil || errors.Is(err, ErrSnapped) || errors.Is(err, frame.ErrOtherKind) {
		return err != nil
	}
	return slices.ContainsFunc(h.sessions, func(s *session) bool {
		return s.Err == nil && (s.Network.ID == n.ID || errors.Is(err, frame.ErrUnverified) || errors.Is(err, frame.ErrMalformed))
	})
}
