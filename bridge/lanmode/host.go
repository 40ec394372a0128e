package lanmode

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/pia/lan"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const (
	// visitorName stands in the table for a player from the LAN, who tells no name before it has its seat.
	visitorName = "LAN player"
	// seatPatience bounds the taking of a seat, and refusalPause is the time before a refused station may ask again.
	seatPatience, refusalPause = 10 * time.Second, 2 * time.Second
	// lingering is how long a station keeps its seat after it has asked to be disconnected, so that the answer reaches it.
	lingering = 2 * retryPeriod
)

// visitor is what a lanHost keeps for a wired station.
type visitor struct {
	// listed says that the real host's Local Protocol has named it.
	listed   bool
	leavesAt time.Time
}

// lanHost is our role when the game hosts in local wireless: we host on the LAN in its name.
type lanHost struct {
	*crossing
	// knocking are the stations whose seat is being taken, or was just refused. There are at most ldn.MaxMembers.
	knocking     map[netip.AddrPort]bool
	keyParameter packet.KeyParameter
	attributes   [6]uint32
	leaving      bool
	told         message.LANTelling
}

// hostedLink is what Host returns.
type hostedLink struct {
	table
	crossing *crossing
}

func (h hostedLink) Close() error {
	h.crossing.close()
	return nil
}

// Host implements ldn.Medium. The network must be the title's, with Pia's header in its application data.
func (m *Medium) Host(ctx context.Context, n ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	switch header, _, err := packet.ParseAppHeader5(n.AppData); {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoCounterpart, err)
	case header.PasswordCRC != 0:
		return nil, ErrLinkCode
	case m.config.Title.Pia.Mode(n.ID.Scene).LocalOnly:
		return nil, fmt.Errorf("%w: its scene is %d", ErrNoCounterpart, n.ID.Scene)
	}
	c, err := m.newCrossing(ctx, wireless, n, admit)
	if err != nil {
		return nil, err
	}
	h := &lanHost{crossing: c, knocking: map[netip.AddrPort]bool{}}
	c.role = h
	err = c.locked(h.begin)
	if err := errors.Join(err, m.run(c)); err != nil {
		c.close()
		return nil, err
	}
	return hostedLink{c.table, c}, nil
}

func (h *lanHost) begin() error {
	if err := h.follow(); err != nil {
		return err
	}
	// A browse reply needs the host's variable id, which the host tells only to those who have a seat.
	h.host = h.stations[0]
	h.host.alias, h.networkIDs[wired] = 2+rand.Uint32N(1<<32-2), h.host.derived(wired).ServiceVariable
	subnet := h.medium.subnet
	browsed, err := subnet.OpenShared(lan.BrowsePort(h.medium.config.Title))
	if err != nil {
		return err
	}
	h.working.Go(func() { subnet.Serve(browsed, h.reply) })
	h.working.Go(func() {
		<-h.ended.Done()
		browsed.Close()
	})
	return nil
}

func (h *lanHost) stranger(from netip.AddrPort, m message.Message) {
	request, ok := m.(*message.LANHostRequest)
	if !ok || request.NetworkID != h.networkIDs[wired] || !lan.IsStationPort(from.Port()) || h.leaving || h.knocking[from] || len(h.knocking) >= ldn.MaxMembers {
		return
	}
	h.knocking[from] = true
	h.working.Go(func() {
		if h.seat(from) != nil { // Whoever refused has said why.
			select {
			case <-time.After(refusalPause):
			case <-h.ended.Done():
			}
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.knocking, from)
	})
}

func (h *lanHost) seat(address netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(h.ended, seatPatience)
	defer cancel()
	n := h.table.Network()
	n.Passphrase = h.medium.config.Title.Passphrase
	link, err := h.network.Join(ctx, n, ldn.Member{MAC: madeUpMAC(address), Name: visitorName})
	if err != nil {
		return err
	}
	return h.locked(func() error {
		h.addWired(link.Self(), address, link)
		h.listen(link)
		return h.follow() // The seat may be lost already.
	})
}

func (h *lanHost) notice(from, to *station, m message.Message) {
	if from != h.host && to != h.host {
		return
	}
	switch m := m.(type) {
	case *message.LocalUpdate:
		h.announce(to, &message.LocalAck{Sequence: m.Sequence})
		h.host.id, h.leaving = m.Host, m.Migrating
		if !to.listed && slices.ContainsFunc(m.Nodes, func(n message.Node) bool { return n.Address == to.address(wireless) }) {
			to.listed = true
			h.introduce(to)
		}
	case *message.LocalEnd:
		h.leaving = true
		to.link.Close()
	case *message.LANHostRequest:
		if m.NetworkID == h.networkIDs[wired] && from.listed && from.leavesAt.IsZero() {
			h.introduce(from)
		}
	case *message.LANSessionRequest:
		if m.NetworkID == h.networkIDs[wired] {
			h.tellChanges()
			for _, fragment := range h.told.Messages() {
				h.tell(h.host, from.lan, fragment)
			}
		}
	}
}

// introduce answers a host request. The station then connects, which the real host takes only from one that it lists.
func (h *lanHost) introduce(to *station) {
	id := h.networkIDs[wired]
	h.tell(h.host, to.lan, &message.LANHost{NetworkID: id, Location: message.NewLocation(h.host.lan, h.idOf(h.host, wired), id)})
}

func (h *lanHost) observe(from, to *station, m message.Message) message.Message {
	if _, parts := m.(*message.DisconnectRequest); parts && to == h.host {
		from.leavesAt = time.Now().Add(lingering)
	}
	return nil
}

// tend has a station that has gone from the LAN leave the network, as it would in local wireless.
func (h *lanHost) tend() {
	for _, s := range h.at(wired) {
		if time.Since(s.heard) >= silenceLimit || !s.leavesAt.IsZero() && time.Now().After(s.leavesAt) {
			s.link.Close()
		}
	}
	if len(h.at(wired)) > 0 {
		h.tellChanges()
	}
}

// tellChanges broadcasts the session if it has changed.
func (h *lanHost) tellChanges() {
	for _, fragment := range h.told.Update(h.session().Block(), rand.Uint32) {
		h.announce(h.host, fragment)
	}
}
