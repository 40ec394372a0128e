package mitm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

// seatPatience is how long a station waits for its connection and its seat, as Ryujinx does.
const seatPatience = 4 * time.Second

// ErrNoAnswer is returned when a host that answers scans does not take a connection, or seat it.
var ErrNoAnswer = errors.New("the ldn_mitm host does not answer on TCP port 11452")

// station is a guest's link.
type station struct {
	*ldn.LinkState
	*link
	conn net.Conn
}

// Join implements ldn.Medium. It honours an IP address that is asked for. The member's MAC is by default made of its
// address, as Ryujinx makes it, and its AppVersion the host's.
func (m *Medium) Join(ctx context.Context, network ldn.Network, member ldn.Member) (ldn.Link, error) {
	host := network.Host()
	i := slices.IndexFunc(m.ports, func(p *port) bool { return p.lan.Addr().Contains(host.Addr) })
	// A host checks neither its limit nor its policy.
	switch {
	case i < 0:
		return nil, fmt.Errorf("%w: its host, %s, is on no LAN of ours", ldn.ErrNotFound, host.Addr)
	case network.Policy == ldn.Closed:
		return nil, fmt.Errorf("%w: it is closed to joins", ldn.ErrRefused)
	case network.IsFull():
		return nil, fmt.Errorf("%w: %d of %d seats are taken", ldn.ErrFull, len(network.Members), network.Limit)
	}
	member.Slot, member.AppVersion = 0, cmp.Or(member.AppVersion, host.AppVersion)
	s, err := m.ports[i].newStation(ctx, &network, member)
	if err != nil {
		return nil, err
	}
	_, closePort, err := s.port.lan.Open(ldn.GamePort)
	if err != nil {
		s.port.links.Remove(s.link)
		return nil, err
	}
	release := func() {
		if s.conn != nil {
			s.conn.Close()
		}
		closePort()
		s.port.links.Remove(s.link)
	}
	if err := s.enter(ctx, &network); err != nil {
		release()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	go func() {
		defer close(s.closed)
		defer release()
		go s.follow()
		<-s.Done()
	}()
	return s, nil
}

// newStation returns a station that owns an address, and is alone in its table.
func (p *port) newStation(ctx context.Context, n *ldn.Network, self ldn.Member) (s *station, err error) {
	p.joining.Lock()
	defer p.joining.Unlock()
	if self.Addr, err = p.claim(ctx, n, self.Addr); err != nil {
		return nil, err
	}
	if _, taken := n.ByAddr(self.Addr); taken {
		return nil, fmt.Errorf("%w: a member has this machine's own, %s", ErrNoAddress, self.Addr)
	}
	b := self.Addr.As4()
	self.MAC = cmp.Or(self.MAC, ldn.MAC{2, 0, b[0], b[1], b[2], b[3]})
	if err := self.Validate(); err != nil {
		return nil, err
	}
	s = &station{LinkState: ldn.NewLinkState()}
	s.link = &link{port: p, state: s.LinkState, end: s.End, closed: make(chan struct{})}
	s.PublishSeating(ldn.GuestSeating(ldn.Network{Members: []ldn.Member{self}}, self))
	p.links.Add(s.link)
	return s, nil
}

// enter connects to slot 0's address, which need not be where the scan was answered from, and waits for our seat.
func (s *station) enter(ctx context.Context, seen *ldn.Network) (err error) {
	ctx, cancel := context.WithTimeout(ctx, seatPatience)
	defer cancel()
	self := s.Self()
	if s.conn, err = s.port.lan.Dial(ctx, self.Addr, netip.AddrPortFrom(seen.Host().Addr, Port)); err != nil {
		s.conn = nil
		return fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	stop := context.AfterFunc(ctx, func() { s.conn.Close() })
	_, err = s.conn.Write(packet{connect, netinfo.Append(nil, netinfo.NewNode(self))}.bytes())
	var n ldn.Network
	for listed := false; err == nil && !listed; {
		if n, err = s.readSync(); err == nil {
			self, listed = n.ByAddr(s.Self().Addr)
		}
	}
	switch {
	case !stop():
		return fmt.Errorf("%w: %w", ErrNoAnswer, os.ErrDeadlineExceeded)
	case errors.Is(err, ErrMalformed), errors.Is(err, netinfo.ErrMalformed):
		return err
	case err != nil:
		return fmt.Errorf("%w: it closed the connection", ldn.ErrRefused)
	case n.ID.Session != seen.ID.Session || self.Slot == 0:
		return fmt.Errorf("%w: its host has opened another", ldn.ErrNotFound)
	case len(n.Members) > n.Limit:
		return fmt.Errorf("%w: all %d seats are taken", ldn.ErrFull, n.Limit)
	}
	n.ID.Communication = seen.ID.Communication
	s.PublishSeating(ldn.GuestSeating(n, self))
	return nil
}

// readSync returns the host's next table.
func (s *station) readSync() (ldn.Network, error) {
	for {
		p, err := readPacket(s.conn)
		if err != nil {
			return ldn.Network{}, err
		}
		if p.kind == syncNetwork {
			return p.network()
		}
	}
}

// follow publishes the host's tables until the link ends.
func (s *station) follow() {
	for s.Err() == nil {
		n, err := s.readSync()
		old := s.Seating()
		if slices.ContainsFunc(old.Members, func(m ldn.Member) bool { return !slices.ContainsFunc(n.Members, m.SameSeat) }) {
			select {
			case <-time.After(linger):
			case <-s.Done():
			}
		}
		n.ID.Communication = old.ID.Communication
		self, listed := n.ByAddr(old.Self.Addr)
		switch {
		case errors.Is(err, ErrMalformed), errors.Is(err, netinfo.ErrMalformed):
			s.End(fmt.Errorf("%w: %w", ldn.ReasonDropped, err))
		case err != nil && !errors.Is(err, io.EOF):
			s.End(ldn.ReasonLost)
		case err != nil, n.ID != old.ID, !n.Host().Addr.IsValid():
			s.End(ldn.ReasonClosed)
		case !listed || !self.SameSeat(old.Self):
			s.End(ldn.ReasonKicked)
		default:
			s.PublishSeating(ldn.GuestSeating(n, self))
		}
	}
}
