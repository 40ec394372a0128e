package ldn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// Hosting is a Hosted without WritePacket and Close, for a medium whose joiners each come on a connection of their own.
// The medium calls Enter for each, and End.
type Hosting struct {
	*LinkState
	admit Admit

	mu     sync.Mutex
	guests map[MAC]*Guest
}

// Guest is a member that has joined a Hosting. As a context it ends with its seat, and the cause is a Reason.
type Guest struct {
	context.Context
	Member
	end context.CancelCauseFunc
}

// NewHosting opens a network, whose BSSID is by default its host's MAC. Admit may be nil.
func NewHosting(network Network, admit Admit) (*Hosting, error) {
	n := network.Clone()
	n.Air.BSSID = cmp.Or(n.Air.BSSID, n.Host().MAC)
	if err := n.Validate(); err != nil {
		return nil, err
	}
	h := &Hosting{LinkState: NewLinkState(), admit: admit, guests: map[MAC]*Guest{}}
	h.commit(n)
	return h, nil
}

// commit makes a network the current one. The caller holds mu.
func (h *Hosting) commit(n Network) {
	if s := HostSeating(n, func(mac MAC) bool { return h.guests[mac] != nil }); !reflect.DeepEqual(s, h.Seating()) {
		h.PublishSeating(s)
	}
}

// Enter applies the policy and Admit to a joiner, and seats it. A joiner that asks for an address gets that one,
// or else ErrOtherAddress. One that is seated already loses its old seat first.
func (h *Hosting) Enter(ctx context.Context, request Request) (*Guest, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	if !h.Seating().Accepts(request.MAC) {
		return nil, fmt.Errorf("%w: its policy does not allow us", ErrRefused)
	}
	h.mu.Lock()
	old := h.guests[request.MAC]
	h.mu.Unlock()
	if old != nil {
		h.Leave(old)
	}
	seat, err := h.decide(ctx, request)
	if err != nil {
		return nil, err
	}
	return h.seat(ctx, request, seat)
}

func (h *Hosting) decide(ctx context.Context, request Request) (Member, error) {
	if h.admit == nil {
		return Member{MAC: request.MAC, Name: request.Name, Platform: request.Platform, AppVersion: request.AppVersion}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ended, cancel)()
	seat, err := h.admit(ctx, request)
	if err != nil && !errors.Is(err, ErrFull) && !errors.Is(err, ErrRefused) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if seat.MAC.IsZero() {
		seat.MAC = request.MAC
	}
	return seat, err
}

func (h *Hosting) seat(ctx context.Context, request Request, seat Member) (*Guest, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case h.Err() != nil:
		return nil, ReasonClosed
	case h.guests[seat.MAC] != nil:
		return nil, fmt.Errorf("%w: %s is seated already", ErrRefused, seat.MAC)
	case request.Addr.IsValid() && seat.Addr.IsValid() && seat.Addr != request.Addr:
		return nil, fmt.Errorf("%w: it is %s, not %s", ErrOtherAddress, seat.Addr, request.Addr)
	}
	n, seated, err := h.Seating().WithGuest(seat)
	if err == nil && request.Addr.IsValid() && !seat.Addr.IsValid() {
		seated.Addr = request.Addr
		seated, err = n.Seat(seated)
	}
	if err != nil {
		return nil, err
	}
	g := &Guest{Member: seated}
	g.Context, g.end = context.WithCancelCause(context.Background())
	h.guests[g.MAC] = g
	h.commit(n)
	return g, nil
}

// Leave frees a guest's seat, if it still has it.
func (h *Hosting) Leave(g *Guest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guests[g.MAC] == g {
		h.dismiss(g.MAC, ReasonDropped)
		n := h.Seating().Clone()
		n.Unseat(g.MAC)
		h.commit(n)
	}
}

func (h *Hosting) dismiss(guest MAC, reason Reason) {
	h.guests[guest].end(reason)
	delete(h.guests, guest)
}

// End ends the link and every guest's seat.
func (h *Hosting) End(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.LinkState.End(cause)
	for guest := range h.guests {
		h.dismiss(guest, ReasonClosed)
	}
}

// Update implements Hosted.
func (h *Hosting) Update(edit func(*Network)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.Err(); err != nil {
		return err
	}
	n, kicked, err := h.Seating().Edit(edit)
	if err != nil {
		return err
	}
	for _, m := range kicked {
		h.dismiss(m.MAC, ReasonKicked)
	}
	h.commit(n)
	return nil
}

// Kick implements Hosted.
func (h *Hosting) Kick(member MAC) error { return Kick(h.Update, member) }
