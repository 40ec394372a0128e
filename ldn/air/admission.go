package air

import (
	"context"
	"errors"
	"log/slog"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
)

// judge reads a request, and gives the verdict that a console would on all but the seat.
// A message of some other kind gives nil. A member is not held to the policy again.
func judge(n *ldn.Network, station dot11.MAC, isMember bool, message []byte, set *keys.Set) (*frame.Request, frame.Status) {
	r, err := frame.ParseRequest(message, set)
	switch {
	case errors.Is(err, frame.ErrOtherKind):
		return nil, 0
	case r.Protocol == 0: // There is not even a header.
		return &r, frame.StatusMalformed
	case r.Version == 0 || r.Version > frame.MaxVersion || n.Protocol == ldn.Protocol3 && r.Version < ldn.NewestVersion:
		return &r, frame.StatusBadVersion
	case err != nil && !errors.Is(err, frame.ErrBadChallenge),
		r.Protocol != n.Protocol, r.Status != frame.StatusSuccess, r.ID != n.ID, r.ServerRandom != n.ServerRandom:
		return &r, frame.StatusMalformed
	case !isMember && !n.Accepts(station):
		return &r, frame.StatusDenied
	case n.Air.Token != 0 && r.Version > ldn.OldestVersion && (r.Challenge == nil || r.Challenge.Token != n.Air.Token):
		return &r, frame.StatusBadChallenge
	}
	return &r, frame.StatusSuccess
}

// respond builds the answer to a request.
func respond(n *ldn.Network, r *frame.Request, status frame.Status, deviceID uint64, set *keys.Set) ([]byte, error) {
	response := frame.Response{
		AuthHeader: frame.AuthHeader{
			Protocol: n.Protocol, Version: min(r.Version, ldn.NewestVersion), Status: status,
			ID: n.ID, ServerRandom: n.ServerRandom, ClientRandom: r.ClientRandom,
		},
		Platform: n.Host().Platform,
	}
	if status == frame.StatusBadVersion || r.Version == 0 {
		response.Version = n.Version
	}
	if status == frame.StatusSuccess && r.Challenge != nil {
		response.Challenge = r.Challenge.Answer(deviceID)
	}
	return response.Marshal(set)
}

func (h *host) hearRequest(station dot11.MAC, message []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	g := h.guests[station]
	if g == nil || g.state == dismissed || h.Err() != nil {
		return
	}
	request, status := judge(&h.Seating().Network, station, g.state == seated, message, h.medium.config.Keys)
	if request == nil {
		return
	}
	if g.request == nil || status == frame.StatusSuccess {
		g.request = request
	}
	joiner := ldn.Member{MAC: station, Name: request.Name, AppVersion: request.AppVersion, Platform: request.Platform}
	switch {
	case status != frame.StatusSuccess || g.state == seated:
		h.answer(g, request, status)
	case g.state == admitting:
	case h.admit != nil:
		var ctx context.Context
		ctx, g.stopAdmit = context.WithCancel(context.Background())
		g.state = admitting
		go h.askAdmit(ctx, g, joiner)
	default:
		h.seat(g, joiner)
	}
}

func (h *host) askAdmit(ctx context.Context, g *guest, joiner ldn.Member) {
	seat, err := h.admit(ctx, ldn.Request{Member: joiner})
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() != nil || h.Err() != nil {
		return
	}
	g.stopAdmit()
	if g.state = associated; err != nil {
		h.answer(g, g.request, frame.StatusDenied)
		return
	}
	seat.MAC = g.address // A console looks for its own.
	h.seat(g, seat)
}

// seat lists a guest and answers it. The advertisement follows at once: a console leaves if it waits 510 ms for it.
func (h *host) seat(g *guest, seat ldn.Member) {
	if err := h.list(g, seat); err != nil {
		g.state = associated
		if !errors.Is(err, ldn.ErrFull) {
			h.complain("a station could not be seated", g.address, slog.Any("cause", err))
		}
		h.answer(g, g.request, frame.StatusDenied)
		return
	}
	h.answer(g, g.request, frame.StatusSuccess)
	h.advertise()
}

func (h *host) list(g *guest, seat ldn.Member) error {
	n, _, err := h.Seating().WithGuest(seat)
	if err != nil {
		return err
	}
	if err := h.ap.Authorize(g.address); err != nil {
		return err
	}
	g.state = seated
	return h.commit(n)
}

func (h *host) answer(g *guest, request *frame.Request, status frame.Status) {
	if message, err := respond(&h.Seating().Network, request, status, h.deviceID, h.medium.config.Keys); err == nil {
		h.tell(g, message)
	}
}
