package air

import (
	"context"
	"log/slog"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

const (
	authenticationPatience = 5 * time.Second
	// LDN has no keep-alive, so a quiet guest is asked for a sign of life before its seat is freed.
	probeAfter    = 10 * time.Second
	probePeriod   = time.Second
	guestPatience = 20 * time.Second
)

type guestState uint8

const (
	associated guestState = iota
	admitting
	seated
	dismissed
)

// guest is a station associated with a host, whose lock guards it.
type guest struct {
	address dot11.MAC
	state   guestState
	since   time.Time
	probed  time.Time
	// request is the latest. A console may change its client random and nonce on each try.
	request *frame.Request
	// stopAdmit ends a running call of Admit.
	stopAdmit context.CancelFunc
}

func (h *host) seatedGuest(address dot11.MAC) *guest {
	if g := h.guests[address]; g != nil && g.state == seated {
		return g
	}
	return nil
}

// Associating implements radio.APHandler. A member that we stand for may come to take its own seat.
func (h *host) Associating(station dot11.MAC) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.Seating()
	if _, listed := t.ByMAC(station); h.ap == nil || h.Err() != nil || t.IsFull() && !listed {
		return false
	}
	h.guests[station] = &guest{address: station, since: time.Now(), stopAdmit: func() {}}
	return true
}

// CannotAdd implements radio.APHandler.
func (h *host) CannotAdd(station dot11.MAC, err error) {
	h.complain("the card would not take a station", station, slog.Any("cause", err))
	h.Departed(station)
}

// Departed implements radio.APHandler.
func (h *host) Departed(station dot11.MAC) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if g := h.guests[station]; g != nil {
		h.forget(g)
	}
}

// forget frees a guest's seat, if it has one, and says so at once.
func (h *host) forget(g *guest) {
	g.stopAdmit()
	h.warnIfMute(g)
	delete(h.guests, g.address)
	if g.state == seated && h.Err() == nil {
		n := h.Seating().Clone()
		n.Unseat(g.address)
		if err := h.commit(n); err != nil {
			h.End(err)
		}
		h.advertise()
	}
}

func (h *host) expel(g *guest) {
	h.ap.Remove(g.address)
	h.forget(g)
}

// dismiss tells a guest to go, and expels it once that message has had time to leave. The caller frees the seat.
func (h *host) dismiss(g *guest, reason ldn.Reason) {
	if g.state == seated {
		h.tell(g, frame.Disconnect(reason))
	}
	g.state = dismissed
	g.stopAdmit()
	time.AfterFunc(radio.DrainTime, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.guests[g.address] == g && h.Err() == nil {
			h.expel(g)
		}
	})
}

// tell sends an LDN message. A guest that misses it asks again or times out, and a failed card says so itself.
func (h *host) tell(g *guest, message []byte) {
	_ = h.send(dot11.Ethernet{Destination: g.address, Source: h.Seating().Air.BSSID, Type: frame.EtherType, Payload: message})
}

// supervise runs a guest's timers.
func (h *host) supervise(g *guest) {
	if g.state != seated {
		if g.state != dismissed && time.Since(g.since) >= authenticationPatience {
			h.expel(g)
		}
		return
	}
	switch silence := time.Since(h.ap.LastHeard(g.address)); {
	case silence >= guestPatience:
		h.expel(g)
	case silence >= probeAfter && time.Since(g.probed) >= probePeriod:
		t := h.Seating()
		seat, _ := t.ByMAC(g.address)
		g.probed = time.Now()
		h.sendARP(layers.ARPRequest, t.Self, seat)
	}
}

// warnIfMute gives the only sign that a host has of a wrong passphrase.
func (h *host) warnIfMute(g *guest) {
	if g.request == nil && time.Since(g.since) >= requestPeriod && h.Err() == nil {
		h.complain("a station associated but sent nothing readable; its passphrase or keys may differ from ours", g.address, slog.Attr{})
	}
}

func (h *host) complain(text string, station dot11.MAC, detail slog.Attr) {
	h.complaints.Do(func() { h.medium.config.Logger.Warn(text, "station", station, detail) })
}
