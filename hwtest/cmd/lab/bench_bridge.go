package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"airbridge/bridge/lanplay"
	"airbridge/bridge/mitm"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
)

const (
	// gamePeriod is that of one player at ten times a game's rate.
	gamePeriod = time.Second / 600
	// A timed packet is told from a protocol's own by its size.
	timedSize      = 1100
	latencySamples = 6000
)

var benchRoom = emulator.Room{Game: 7, Limit: ldn.MaxMembers}

// timed is a connection that notes when a timed packet last left it and reached it.
type timed struct {
	net.Conn
	sent    atomic.Pointer[time.Time]
	arrived chan time.Time
}

func newTimed(conn net.Conn) *timed { return &timed{Conn: conn, arrived: make(chan time.Time, 1)} }

func (c *timed) Write(b []byte) (int, error) {
	if len(b) >= timedSize {
		c.sent.Store(new(time.Now()))
	}
	return c.Conn.Write(b)
}

func (c *timed) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if now := time.Now(); n >= timedSize && len(c.arrived) == 0 {
		c.arrived <- now
	}
	return n, err
}

// path is a way from one socket to another.
type path struct {
	name     string
	from, to *timed
	send     func(payload []byte) error
	times    []time.Duration
}

func (p *path) sample() error {
	for len(p.to.arrived) > 0 {
		<-p.to.arrived
	}
	if err := p.send(make([]byte, timedSize)); err != nil {
		return err
	}
	select {
	case at := <-p.to.arrived:
		p.times = append(p.times, at.Sub(*p.from.sent.Load()))
		return nil
	case <-time.After(time.Second):
		return fmt.Errorf("%s: a packet is lost", p.name)
	}
}

func (p *path) percentile(percent int) time.Duration {
	slices.Sort(p.times)
	return p.times[len(p.times)*percent/100]
}

// benchBridge times a packet through the command, from socket to socket on loopback, beside a bare forwarder in a
// process of its own. Each adds what it takes over no process at all. The paths take turns, packet by packet.
func benchBridge(ctx context.Context, work string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var paths []*path
	for _, open := range []func(context.Context, string) (*path, error){directPath, forwarderPath, relayPath, ryuPath} {
		p, err := open(ctx, work)
		if err != nil {
			return err
		}
		paths = append(paths, p)
	}
	for range latencySamples {
		for _, p := range paths {
			if err := p.sample(); err != nil {
				return err
			}
			time.Sleep(gamePeriod / 4)
		}
	}
	var missed []error
	for _, p := range paths[2:] {
		for _, percent := range []int{50, 99} {
			ours, bare := p.percentile(percent)-paths[0].percentile(percent), paths[1].percentile(percent)-paths[0].percentile(percent)
			log.Printf("bridge, %-18s p%d adds %v, %.2f times a bare forwarder (%v); the goal is 2.00", p.name, percent, ours, float64(ours)/float64(bare), bare)
			if ours > 2*bare {
				missed = append(missed, fmt.Errorf("the bridge's latency, %s, misses its goal at p%d", p.name, percent))
			}
		}
	}
	return errors.Join(append(missed, benchLoad(ctx, work))...)
}

// answering is a UDP socket that talks to whoever sent to it last, and answers a ping as a relay does.
type answering struct {
	*net.UDPConn
	peer atomic.Pointer[net.UDPAddr]
}

func listenLoopback(ctx context.Context) (*answering, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
	}
	return &answering{UDPConn: conn}, err
}

func (c *answering) Write(b []byte) (int, error) { return c.WriteToUDP(b, c.peer.Load()) }

func (c *answering) Read(b []byte) (int, error) {
	n, from, err := c.ReadFromUDP(b)
	if c.peer.Store(from); n == 5 {
		_, err = c.Write(b[:4])
	}
	return n, err
}

func barePath(ctx context.Context, name string, between func(to string) (string, error)) (*path, error) {
	to, err := listenLoopback(ctx)
	if err != nil {
		return nil, err
	}
	first, err := between(to.LocalAddr().String())
	if err != nil {
		return nil, err
	}
	from, err := net.Dial("udp4", first)
	p := &path{name: name, from: newTimed(from), to: newTimed(to)}
	p.send = func(payload []byte) error {
		_, err := p.from.Write(payload)
		return err
	}
	go func() {
		for buffer, err := make([]byte, 2048), error(nil); err == nil; {
			_, err = p.to.Read(buffer)
		}
	}()
	return p, err
}

func directPath(ctx context.Context, _ string) (*path, error) {
	return barePath(ctx, "direct", func(to string) (string, error) { return to, nil })
}

func forwarderPath(ctx context.Context, work string) (*path, error) {
	return barePath(ctx, "forwarder", func(to string) (string, error) {
		addrs, err := startListening(ctx, 1, filepath.Join(work, "bin", "forward"), to)
		return slices.Concat(addrs, []string{""})[0], err
	})
}

// startListening runs a program until ctx ends, and returns the addresses of its first "listening" events.
func startListening(ctx context.Context, count int, program string, args ...string) (addrs []string, err error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+filepath.Dir(program))
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(out)
	for len(addrs) < count && lines.Scan() {
		var e struct{ Type, Address string }
		if json.Unmarshal(lines.Bytes(), &e) == nil && e.Type == "listening" {
			addrs = append(addrs, e.Address)
		}
	}
	go func() {
		for lines.Scan() {
			continue
		}
		_ = command.Wait() // It is killed.
	}()
	if len(addrs) < count {
		return nil, fmt.Errorf("%s does not listen", command)
	}
	return addrs, nil
}

func startBridge(ctx context.Context, work string, listeners int, ends ...string) ([]string, error) {
	return startListening(ctx, listeners, filepath.Join(work, "bin", "airbridge"), append([]string{"bridge", "--json", "--id", ldn.CommunicationID(benchRoom.Game).String()}, ends...)...)
}

// relayPath has a player at each of two relays, which are only sockets.
func relayPath(ctx context.Context, work string) (*path, error) {
	var (
		conns   [2]*timed
		media   [2]*mitm.Medium
		ends    []string
		opening errgroup.Group
	)
	for i := range conns {
		conn, err := listenLoopback(ctx)
		if err != nil {
			return nil, err
		}
		conns[i], ends = newTimed(conn), append(ends, "lanplay://"+conn.LocalAddr().String())
		opening.Go(func() (err error) {
			if media[i], err = lanplay.New(ctx, conns[i], lanplay.Config{}); err == nil {
				context.AfterFunc(ctx, func() { media[i].Close() })
			}
			return err
		})
	}
	if _, err := startBridge(ctx, work, 0, ends...); errors.Join(err, opening.Wait()) != nil {
		return nil, errors.Join(err, opening.Wait())
	}
	self := ldn.Member{Addr: lanplay.Subnet.Addr().Next()}
	host, err := media[0].Host(ctx, ldn.NewNetwork(ldn.CommunicationID(benchRoom.Game), nil, self), nil)
	if err != nil {
		return nil, err
	}
	n, err := ldn.Find(ctx, media[1], func(ldn.Network) bool { return true })
	if err != nil {
		return nil, err
	}
	guest, err := media[1].Join(ctx, n, ldn.Member{})
	if err != nil {
		return nil, err
	}
	game, err := ldn.NewSockets(guest).ListenUDP(ldn.GamePort)
	return &path{name: "lanplay to lanplay", from: conns[1], to: conns[0], send: func(payload []byte) error {
		_, err := game.WriteTo(payload, &net.UDPAddr{IP: host.Self().Addr.AsSlice(), Port: ldn.GamePort})
		return err
	}}, err
}

// ryuPlayers seats emulators at a bridge between two servers, by turns at each. The first hosts.
func ryuPlayers(ctx context.Context, work string, count int) (players []*emulator.Ryu, conns []*timed, err error) {
	servers, err := startBridge(ctx, work, 2, "ryuldn:127.0.0.1:0", "ryuldn:127.0.0.2:0")
	for i := 0; i < count && err == nil; i++ {
		var (
			conn   net.Conn
			player *emulator.Ryu
			found  []emulator.Table
		)
		if conn, err = net.Dial("tcp", servers[i%2]); err != nil {
			break
		}
		conns = append(conns, newTimed(conn))
		player, err = emulator.NewRyu(conns[i], "Player", 1)
		for players = append(players, player); i > 0 && found == nil && err == nil; time.Sleep(50 * time.Millisecond) {
			found, err = player.Scan(benchRoom.Game)
		}
		if err == nil && i == 0 {
			err = player.Host(benchRoom)
		} else if err == nil {
			err = player.Join(found[0], benchRoom)
		}
	}
	time.Sleep(200 * time.Millisecond) // Everyone hears of the last.
	return players, conns, err
}

func ryuPath(ctx context.Context, work string) (*path, error) {
	players, conns, err := ryuPlayers(ctx, work, 2)
	if err != nil {
		return nil, err
	}
	return &path{name: "ryuldn to ryuldn", from: conns[1], to: conns[0], send: func(payload []byte) error { return players[1].Send(players[0].Addr(), payload) }}, nil
}
