package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
	relayTime               = 5 * time.Second
	busyRooms, sitesPerRoom = 100, 4
	broadcastPeriod         = time.Second / 60
	roomsMegabytes          = 100
)

// benchRooms measures the server's relay beside a bare loop, and then full of rooms.
func benchRooms(ctx context.Context, work string) error {
	if runtime.GOOS != "linux" {
		return errors.New("the relay is measured on Linux")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	dir := store.Dir(filepath.Join(work, "rooms"))
	server, at, err := startServer(ctx, filepath.Join(work, "bin", "airbridge"), "sunrise", "serve", "--json", "--data", string(dir),
		"--listen", "127.0.0.1:0", "--metrics", "off", "--tls", "--max-links-per-address", "1000")
	if err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	bare, bareAt, err := startServer(ctx, filepath.Join(work, "bin", "forward"))
	if err != nil {
		return err
	}
	defer func() { _, _ = bare.Process.Kill(), bare.Wait() }()

	// Each of many sites sends to itself by way of the bare loop, or to its room's next by way of the relay.
	few, err := fillRooms(ctx, dir, at, "few", inFlight/sitesPerRoom*2)
	if err != nil {
		return err
	}
	limit, err := perCPUSecond(bare, few, bareAt.Address)
	if err != nil {
		return err
	}
	ours, err := perCPUSecond(server, few, at.Address)
	if err != nil {
		return err
	}
	log.Printf("the relay forwards %.0f packets for each CPU-second, %.2f times a bare loop (%.0f); the goal is 0.50", ours, ours/limit, limit)
	var missed error
	if ours < limit/2 {
		missed = errors.New("the relay's speed misses its goal")
	}
	for _, s := range few {
		s.close()
	}
	return errors.Join(missed, holdRooms(ctx, server, dir, at))
}

type serving struct{ Address, Pin string }

// startServer runs a program whose first line of JSON says where it listens.
func startServer(ctx context.Context, program string, args ...string) (command *exec.Cmd, at serving, err error) {
	command = exec.CommandContext(ctx, program, args...)
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		err = json.NewDecoder(out).Decode(&at)
	}
	return command, at, err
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

func fillRooms(ctx context.Context, dir store.Dir, at serving, owner string, count int) (sites []*relaySite, err error) {
	db, err := rooms.OpenStore(dir.Rooms())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	pin, err := sunrise.ParsePin(at.Pin)
	for i := 0; i < count && err == nil; i++ {
		invite := rooms.Invite{Address: at.Address, Pin: pin, Secret: rooms.NewSecret()}
		err = db.Create(owner, store.Name(fmt.Sprint("r", i)), invite.Secret.Lock())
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

// perCPUSecond keeps some packets in flight through a program, and returns how many it forwards for its time on a CPU.
func perCPUSecond(program *exec.Cmd, sites []*relaySite, address string) (float64, error) {
	to, err := net.ResolveUDPAddr("udp", address)
	before, errBefore := cpuSeconds(program)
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
	after, errAfter := cpuSeconds(program)
	return float64(forwarded.Load()) / (after - before), errors.Join(err, errBefore, errAfter)
}

// cpuSeconds returns the time that a process's threads have run.
func cpuSeconds(program *exec.Cmd) (seconds float64, err error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", program.Process.Pid))
	for _, path := range threads {
		text, _ := os.ReadFile(path) // A thread may have ended.
		nanoseconds, _ := median(string(text), `^(\d+)`)
		seconds += nanoseconds / 1e9
	}
	return seconds, err
}

func peakMegabytes(program *exec.Cmd) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", program.Process.Pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := median(string(status), `VmHWM:\s+(\d+)`)
	return kibibytes * 1024 / 1e6, err
}

// holdRooms has every site of many rooms broadcast, which is a datagram for each other site, as often as a game.
func holdRooms(ctx context.Context, server *exec.Cmd, dir store.Dir, at serving) error {
	sites, err := fillRooms(ctx, dir, at, "many", busyRooms)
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
	megabytes, errMemory := peakMegabytes(server)
	log.Printf("%d rooms of %d sites: %d of %d datagrams arrived, sent in %v, and the server peaked at %.0f MB; the goal is under %d",
		busyRooms, sitesPerRoom, received.Load(), want, took.Round(time.Millisecond), megabytes, roomsMegabytes)
	if received.Load() != want || megabytes >= roomsMegabytes || took > loadTime+time.Second/2 {
		return errors.Join(err, errors.New("the full server misses its goal"))
	}
	return errors.Join(err, errMemory)
}
