package mitm

import (
	"fmt"
	"net"

	"airbridge/ldn"
)

// link is what a station and a host have in common: the game's packets.
type link struct {
	port  *port
	state *ldn.LinkState
	end   func(error)
	// host is nil for a station.
	host *host
	// closed is closed when nothing of the link is left.
	closed chan struct{}
}

// WritePacket implements ldn.Link.
func (l *link) WritePacket(b []byte) error {
	r, err := l.state.Route(b)
	if err != nil {
		return err
	}
	subnet := l.port.lan.Addr()
	switch all := ldn.Broadcast(subnet); {
	case r.ToAll && r.Destination != all:
		var buffer [ldn.MTU]byte
		r.Bytes = buffer[:copy(buffer[:], r.Bytes)]
		r.Redirect(all)
	case !subnet.Contains(r.Destination):
		return fmt.Errorf("%w: %s is not on the LAN", ldn.ErrUndeliverable, r.Destination)
	}
	return l.port.lan.WritePacket(r.Bytes)
}

// receive takes a packet if it is from another member to one of ours. The LAN may hold other networks, and strangers.
func (l *link) receive(p *ldn.Packet, toAll bool) {
	s := l.state.Seating()
	if from, ok := s.ByAddr(p.Source); !ok || s.Ours[from.Slot] {
		return
	}
	if _, ours := s.Our(p.Destination); !ours && !toAll && !s.IsBroadcast(p.Destination) {
		return
	}
	if all := s.Self.Broadcast(); toAll && p.Destination != all {
		p.Redirect(all)
	}
	l.state.Deliver(p.Bytes)
}

// Close implements ldn.Link.
func (l *link) Close() error {
	l.end(net.ErrClosed)
	<-l.closed
	return nil
}
