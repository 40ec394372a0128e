package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"airbridge/sunrise"
	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
	"airbridge/sunrise/store"
)

const (
	relayedSize, inFlight   = 1200, 32
	relayTurns, relayTime   = 5, time.Second
	busyRooms, sitesPerRoom = 100, 4
	broadcastPeriod         = time.Second / 60
)

// rooms measures the server's relay beside a bare loop, and then full of rooms.
func (b *bench) rooms(ctx context.Context) error {
	data := b.path("rooms")
	server, at, err := b.serveSunrise(ctx, data)
	if err != nil {
		return err
	}
	bare, bareAt, err := b.serve(ctx, "forward")
	if err != nil {
		return err
	}

	// Each of many sites sends to itself by way of the bare loop, or to its room's next by way of the relay.
	few, err := fillRooms(ctx, data, at, "few", inFlight/sitesPerRoom*2)
	if err != nil {
		return err
	}
	var limit, ours []time.Duration
	for range relayTurns {
		limit, ours = append(limit, costOfForwarding(bare, few, bareAt)), append(ours, costOfForwarding(server, few, at))
	}
	b.compare("Relay a datagram: processor time", percentile(ours, 50), "a bare loop", percentile(limit, 50), 2)
	for _, s := range few {
		s.close()
	}
	return b.holdRooms(ctx, server, data, at)
}

// createRoom makes a room in a running server's folder.
func createRoom(data string, at event, name string) (rooms.Invite, error) {
	db, err := rooms.OpenStore(store.Dir(data).Rooms())
	if err != nil {
		return rooms.Invite{}, err
	}
	defer db.Close()
	pin, err := sunrise.ParsePin(at.Pin)
	invite := rooms.Invite{Address: at.Address, Pin: pin, Secret: rooms.NewSecret()}
	return invite, errors.Join(err, db.Create(name, store.Name(name), invite.Secret.Lock()))
}

// relaySite is a site that seals nothing, since the relay cannot tell.
type relaySite struct {
	conn   *net.UDPConn
	binder relay.Binder
	// datagrams has one for each other site of its room.
	datagrams [][]byte
	onData    atomic.Pointer[func()]
	close     func()
}

func (*relaySite) Sites([]rooms.Key)       {}
func (*relaySite) Signal(relay.ID, []byte) {}
func (*relaySite) Datagram([]byte)         {}

func fillRooms(ctx context.Context, data string, at event, prefix string, count int) (sites []*relaySite, err error) {
	for i := 0; i < count && err == nil; i++ {
		var invite rooms.Invite
		invite, err = createRoom(data, at, fmt.Sprint(prefix, i))
		for number := byte(0); number < sitesPerRoom && err == nil; number++ {
			var s *relaySite
			s, err = enterRoom(ctx, invite, number)
			sites = append(sites, s)
		}
	}
	time.Sleep(2 * relay.BindPeriod)
	return sites, err
}

func enterRoom(ctx context.Context, invite rooms.Invite, number byte) (*relaySite, error) {
	s := &relaySite{binder: relay.Binder{Ticket: relay.Ticket(rooms.NewSecret())}}
	for step := byte(1); step < sitesPerRoom; step++ {
		header := relay.AppendHeader(nil, relay.ID{1 + (number+step)%sitesPerRoom}, relay.ID{1 + number})
		s.datagrams = append(s.datagrams, append(header, make([]byte, relayedSize-len(header))...))
	}
	link, err := rooms.Enter(ctx, invite.Remote(), rooms.Key{1 + number}, s.binder.Ticket, s)
	if err != nil {
		return nil, err
	}
	server, _ := net.ResolveUDPAddr("udp", invite.Address) // It has just been dialled.
	if s.conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: server.IP}); err != nil {
		return nil, err
	}
	ctx, s.close = context.WithCancel(ctx)
	go func() {
		defer s.conn.Close()
		defer link.Leave(context.WithoutCancel(ctx))
		// It binds, and checks its link, as often as a real site.
		for ; link.Sync(ctx) == nil; time.Sleep(relay.BindPeriod) {
			_, _ = s.conn.WriteToUDP(s.binder.Bind(), server)
		}
	}()
	go func() {
		for buffer := make([]byte, relay.MaxDatagram); ; {
			n, err := s.conn.Read(buffer)
			if onData := s.onData.Load(); err != nil {
				return
			} else if n != relayedSize {
				s.binder.Hear(buffer[:n])
			} else if onData != nil {
				(*onData)()
			}
		}
	}()
	return s, nil
}

// costOfForwarding keeps some packets in flight through a program, and returns its time on a processor for each.
func costOfForwarding(program *child, sites []*relaySite, at event) time.Duration {
	to, _ := net.ResolveUDPAddr("udp", at.Address) // The program listens there.
	before := processorTime(program.Process)
	var (
		forwarded atomic.Int64
		over      atomic.Bool
	)
	for i, s := range sites {
		send := func() { _, _ = s.conn.WriteToUDP(s.datagrams[0], to) } // One that is lost is one less in flight.
		s.onData.Store(new(func() {
			if forwarded.Add(1); !over.Load() {
				send()
			}
		}))
		if i%2 == 0 {
			send()
		}
	}
	time.Sleep(relayTime)
	over.Store(true)
	time.Sleep(100 * time.Millisecond) // The last ones land.
	return (processorTime(program.Process) - before) / time.Duration(max(forwarded.Load(), 1))
}

// holdRooms has every site of many rooms broadcast, which is a datagram for each other site, as often as a game.
func (b *bench) holdRooms(ctx context.Context, server *child, data string, at event) error {
	sites, err := fillRooms(ctx, data, at, "many", busyRooms)
	if err != nil {
		return err
	}
	to, _ := net.ResolveUDPAddr("udp", at.Address) // It has just been dialled.
	var (
		received atomic.Int64
		sending  errgroup.Group
	)
	const rounds = int(loadTime / broadcastPeriod)
	start := time.Now()
	for i, s := range sites {
		s.onData.Store(new(func() { received.Add(1) }))
		sending.Go(func() (err error) {
			for round := 0; round < rounds*len(s.datagrams) && err == nil; round++ {
				time.Sleep(time.Until(start.Add(time.Duration(round/len(s.datagrams))*broadcastPeriod + broadcastPeriod*time.Duration(i)/time.Duration(len(sites)))))
				_, err = s.conn.WriteToUDP(s.datagrams[round%len(s.datagrams)], to)
			}
			return err
		})
	}
	err = sending.Wait()
	took, want := time.Since(start), int64(rounds*len(sites)*(sitesPerRoom-1))
	time.Sleep(time.Second)
	work := fmt.Sprintf("%d rooms of %d sites", busyRooms, sitesPerRoom)
	b.delivers(work, received.Load(), want, took)
	b.holds(work+": the server's memory", peakMemory(server.Process), 100)
	return err
}
