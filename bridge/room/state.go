package room

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
	"airbridge/sunrise/relay"
)

// state is all that one site tells another. Each replaces the last, so none has to arrive but the latest.
type state struct {
	// seats is how many players from elsewhere the site can seat.
	seats int
	// hosted is the network that it hosts, if any.
	hosted *table
	// requests are the seats that it has, or asks for, in the other's network. To leave is to stop asking.
	requests []request
	// verdicts answer the other's requests.
	verdicts []verdict
}

// table is a network, and the site of each slot.
type table struct {
	ldn.Network
	sites [ldn.MaxMembers]relay.ID
}

type request struct {
	id      uint32
	session ldn.SessionID
	ldn.Request
}

// verdict has a MAC if the request has a seat, and otherwise says why not, or why no longer.
type verdict struct {
	ID    uint32
	MAC   ldn.MAC
	Fault uint8
}

// ErrNoCard is a refusal by a site that has no card left for one more player.
var ErrNoCard = fmt.Errorf("%w: the hosting site has no card left for another player", ldn.ErrRefused)

// faults must keep its order. A Fault is one more than a place in it.
var faults = []error{
	ErrNoCard, ldn.ErrFull, ldn.ErrNotFound, ldn.ErrOtherAddress, ldn.ReasonKicked, ldn.ReasonDropped, ldn.ReasonClosed, ldn.ErrRefused,
}

func faultOf(err error) uint8 {
	i := slices.IndexFunc(faults, func(fault error) bool { return errors.Is(err, fault) })
	return uint8(cmp.Or(i+1, len(faults)))
}

func (v verdict) err() error {
	if v.Fault == 0 {
		return nil
	}
	return faults[min(int(v.Fault), len(faults))-1]
}

// On the wire a state is a header, and then the records that it counts.
type (
	wireHeader struct{ Seats, Hosted, Requests, Verdicts uint8 }
	wireTable  struct {
		Info       netinfo.Network
		Protocol   ldn.Protocol
		Version    uint8
		Platforms  [ldn.MaxMembers]ldn.Platform
		Sites      [ldn.MaxMembers]relay.ID
		Passphrase wirePassphrase
	}
	wireRequest struct {
		ID         uint32
		Session    ldn.SessionID
		Node       netinfo.Node
		Platform   ldn.Platform
		Passphrase wirePassphrase
	}
	wirePassphrase struct {
		Known bool
		Size  uint8
		Bytes [ldn.MaxPassphrase]byte
	}
)

func newWirePassphrase(passphrase []byte) wirePassphrase {
	w := wirePassphrase{Known: passphrase != nil}
	w.Size = uint8(copy(w.Bytes[:], passphrase))
	return w
}

func (w *wirePassphrase) passphrase() []byte {
	if !w.Known {
		return nil
	}
	return append([]byte{}, w.Bytes[:min(w.Size, ldn.MaxPassphrase)]...)
}

func (s *state) bytes() []byte {
	var records []byte
	header := wireHeader{Seats: uint8(s.seats), Requests: uint8(len(s.requests)), Verdicts: uint8(len(s.verdicts))}
	if t := s.hosted; t != nil {
		w := wireTable{Info: netinfo.New(&t.Network), Protocol: t.Protocol, Version: t.Version, Sites: t.sites, Passphrase: newWirePassphrase(t.Passphrase)}
		for _, m := range t.Members {
			w.Platforms[m.Slot] = m.Platform
		}
		header.Hosted, records = 1, netinfo.Append(records, w)
	}
	for _, r := range s.requests {
		r.Addr = cmp.Or(r.Addr, netinfo.Addr{}.Addr())
		records = netinfo.Append(records, wireRequest{r.id, r.session, netinfo.NewNode(r.Member), r.Platform, newWirePassphrase(r.Passphrase)})
	}
	return slices.Concat(netinfo.Append(nil, header), netinfo.Append(records, s.verdicts))
}

func parseState(b []byte) (s state, err error) {
	header, b, err := netinfo.Parse[wireHeader](b)
	if s.seats = int(header.Seats); err == nil && max(header.Requests, header.Verdicts) > maxSeats {
		err = netinfo.ErrMalformed
	}
	if err == nil && header.Hosted != 0 {
		var w wireTable
		if w, b, err = netinfo.Parse[wireTable](b); err == nil {
			s.hosted, err = w.table()
		}
	}
	for i := uint8(0); i < header.Requests && err == nil; i++ {
		var w wireRequest
		w, b, err = netinfo.Parse[wireRequest](b)
		m := w.Node.Member(0)
		if m.Platform = w.Platform; m.Addr.IsUnspecified() {
			m.Addr = ldn.Member{}.Addr
		}
		s.requests = append(s.requests, request{w.ID, w.Session, ldn.Request{Member: m, Passphrase: w.Passphrase.passphrase()}})
	}
	for i := uint8(0); i < header.Verdicts && err == nil; i++ {
		var v verdict
		v, b, err = netinfo.Parse[verdict](b)
		s.verdicts = append(s.verdicts, v)
	}
	return s, err
}

func (w *wireTable) table() (*table, error) {
	n, err := w.Info.Network()
	n.Protocol, n.Version, n.Security, n.Passphrase = w.Protocol, w.Version, ldn.Security(w.Info.SecurityMode), w.Passphrase.passphrase()
	for i, m := range n.Members {
		n.Members[i].Platform = w.Platforms[m.Slot]
	}
	return &table{n, w.Sites}, cmp.Or(err, n.Validate())
}
