package soak

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"airbridge/hwtest/emulator"
	"airbridge/ldn"
)

// Door takes a seat in the game's network, once that is in sight.
type Door func(ctx context.Context) (ldn.Link, error)

// On is the door of a player on a medium.
func On(m ldn.Medium, network ldn.Network) Door {
	return func(ctx context.Context) (ldn.Link, error) {
		n, err := ldn.Find(ctx, m, func(n ldn.Network) bool { return n.ID.Session == network.ID.Session })
		if err != nil {
			return nil, err
		}
		n.Passphrase = network.Passphrase
		return m.Join(ctx, n, ldn.Member{})
	}
}

// Emulated is the door of the stand-in Ryujinx, which connects to its RyuLDN server anew for each stay.
// Slowness multiplies its deadlines.
func Emulated(dial func() (net.Conn, error), network ldn.Network, slowness int) Door {
	room := emulator.Room{Game: uint64(network.ID.Communication), Version: network.Host().AppVersion, Passphrase: network.Passphrase}
	return func(ctx context.Context) (ldn.Link, error) {
		conn, err := dial()
		for ; err != nil && ctx.Err() == nil; conn, err = dial() {
			sleep(ctx, time.Second)
		}
		if err != nil {
			return nil, err
		}
		ryu, err := emulator.NewRyu(conn, "Emulator", slowness)
		if err != nil {
			return nil, err
		}
		found, err := ryu.Scan(room.Game)
		for ; err == nil && len(found) == 0; err = errors.Join(err, ctx.Err()) {
			sleep(ctx, time.Second)
			found, err = ryu.Scan(room.Game)
		}
		if err == nil {
			err = ryu.Join(found[0], room)
		}
		l := &emulatedLink{LinkState: ldn.NewLinkState(), conn: conn, ryu: ryu, done: make(chan struct{})}
		if err != nil || !l.look() {
			return nil, errors.Join(err, l.Err(), conn.Close())
		}
		go l.follow()
		return l, nil
	}
}

// emulatedLink is what a game in the stand-in Ryujinx sees, as a link that carries the game's port.
type emulatedLink struct {
	*ldn.LinkState
	conn  net.Conn
	ryu   *emulator.Ryu
	table emulator.Table
	done  chan struct{}
}

// look publishes the emulator's table, and reports whether that has a seat for us.
func (l *emulatedLink) look() bool {
	table := l.ryu.Table()
	if _, listed := table.Find(l.ryu.Addr()); !listed {
		l.End(ldn.ReasonKicked)
		return false
	}
	if !slices.Equal(table, l.table) {
		var s ldn.Seating
		s.ID.Session, s.AppData, s.Limit = table.Session(), table.AppData(), ldn.MaxMembers
		for _, node := range table.Nodes() {
			s.Members = append(s.Members, ldn.Member{Slot: node.Slot, Addr: node.Addr, MAC: node.MAC, AppVersion: node.Version})
		}
		s.Self, _ = s.ByAddr(l.ryu.Addr())
		l.table = table
		l.PublishSeating(&s)
	}
	return true
}

// follow looks at the table for each datagram, as the stand-in does not tell of changes.
func (l *emulatedLink) follow() {
	defer close(l.done)
	for l.Err() == nil && l.look() {
		select {
		case d := <-l.ryu.Datagrams():
			from, to := netip.AddrPortFrom(d.From, emulator.GamePort), netip.AddrPortFrom(l.Self().Addr, emulator.GamePort)
			if b, err := (ldn.Datagram{Source: from, Destination: to, Payload: d.Payload}).Packet(1); err == nil {
				l.Deliver(b)
			}
		case <-l.ryu.Ended:
		case <-l.ryu.Done:
			l.End(io.EOF)
		}
	}
}

func (l *emulatedLink) WritePacket(b []byte) error {
	d, ok := new(ldn.Reassembler).Add(b, time.Now())
	if !ok {
		return ldn.ErrInvalid
	}
	return l.ryu.Send(d.Destination.Addr(), d.Payload)
}

// Close hangs up without a word, as an emulator that is closed does.
func (l *emulatedLink) Close() error {
	l.End(net.ErrClosed)
	defer func() { <-l.done }()
	return l.conn.Close()
}
