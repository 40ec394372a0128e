package sniff

import (
	"bytes"
	"cmp"
	"errors"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// MaxHosts is the most BSSIDs that a Decoder remembers. Past it, it forgets those that advertise nothing, or else all.
const MaxHosts = 1024

// host is a BSSID.
type host struct {
	// current is its latest network. Frames of the previous one may still follow.
	current, previous *session
	advertisement     []byte
	beaconChannel     dot11.Channel
	// ordinary says that it beacons as no console does, and silent that waiting for its advertisement was in vain.
	ordinary, silent bool
}

// session is a network and the state of its frames.
type session struct {
	ldn.Sighting
	cipher  *dot11.Cipher
	backoff Backoff
	flows   map[flow]*flowState
	relays  relays
}

func (d *Decoder) host(bssid ldn.MAC) *host {
	if h := d.hosts[bssid]; h != nil {
		return h
	}
	if len(d.hosts) >= MaxHosts {
		for address, h := range d.hosts {
			if h.current == nil {
				delete(d.hosts, address)
			}
		}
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
	if h.silent = false; bytes.Equal(body, h.advertisement) {
		return
	}
	n, err := frame.ParseAdvertisement(f.Transmitter, body, d.config.Keys)
	s := h.current
	switch {
	case err != nil && (d.origin.Truncated || errors.Is(err, frame.ErrOtherKind) || s != nil && s.Err == nil && s.resembles(&n, err)):
		// A damaged advertisement says nothing of the network.
		if d.origin.Truncated {
			err = ErrSnapped
		}
		if !early {
			d.handler.Closed(&d.origin, err)
		}
		return
	case s == nil || s.Network.ID != n.ID || s.Err == nil && s.Network.ServerRandom != n.ServerRandom:
		s = &session{flows: map[flow]*flowState{}}
		h.current, h.previous = s, h.current
		d.stats.Networks++
	case early && (s.Err == nil || err != nil):
		return
	case s.Err == nil && n.Air.Counter-s.Network.Air.Counter > 1<<31:
		return // A second card's late copy of an older one.
	}
	if n.Air.Channel == 0 {
		n.Air.Channel = cmp.Or(h.beaconChannel, d.content.Tap.Channel)
	}
	for _, m := range s.Network.Members {
		if _, stays := n.ByMAC(m.MAC); !stays {
			s.restart(m.MAC)
		}
	}
	s.Sighting = ldn.Sighting{Network: n, Err: err, Signal: int(d.content.Tap.Signal)}
	h.advertisement, d.origin.Network = append(h.advertisement[:0], body...), &s.Network
	d.handler.Network(&d.origin, s.Sighting)
}

// resembles reports whether an advertisement that did not open is more likely a damaged one of s than another network's.
func (s *session) resembles(n *ldn.Network, err error) bool {
	return s.Network.ID == n.ID || errors.Is(err, frame.ErrUnverified) || errors.Is(err, frame.ErrMalformed)
}
