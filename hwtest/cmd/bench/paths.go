package main

// The ways that a timed packet takes.

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"airbridge/bridge/lanplay"
	"airbridge/bridge/mitm"
	"airbridge/bridge/room/tunnel"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/message"
)

var (
	sword, _  = titles.Builtin().ByKey("swsh")
	benchRoom = emulator.Room{Game: 7, Limit: ldn.MaxMembers}
)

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

func (b *bench) forwarders(ctx context.Context, p *path) error {
	to, err := listenLoopback(ctx)
	if err != nil {
		return err
	}
	next := event{Address: to.LocalAddr().String()}
	for range p.hops {
		if _, next, err = b.serve(ctx, "forward", next.Address); err != nil {
			return err
		}
	}
	from, err := net.Dial("udp4", next.Address)
	p.send = func(payload []byte) error {
		_, err := timedConn{from, p}.Write(payload)
		return err
	}
	go func() {
		for buffer, err := make([]byte, 2048), error(nil); err == nil; {
			_, err = timedConn{to, p}.Read(buffer)
		}
	}()
	return err
}

// startBridge returns a bridge, and the addresses of so many servers of its own.
func (b *bench) startBridge(ctx context.Context, servers int, args ...string) (bridge *child, addresses []string, err error) {
	if !slices.Contains(args, "--title") {
		args = append(args, "--id", ldn.CommunicationID(benchRoom.Game).String())
	}
	bridge, err = b.start(ctx, "airbridge", append([]string{"bridge", "--json"}, args...)...)
	for len(addresses) < servers && err == nil {
		var e event
		e, err = bridge.await(listening)
		addresses = append(addresses, e.Address)
	}
	return bridge, addresses, err
}

// onRelays starts a bridge whose first endpoints are relays, which are only sockets, and returns a player's medium at each.
func (b *bench) onRelays(ctx context.Context, p *path, count int, args ...string) ([]*mitm.Medium, error) {
	var opening errgroup.Group
	media := make([]*mitm.Medium, count)
	for i := range media {
		conn, err := listenLoopback(ctx)
		if err != nil {
			return nil, err
		}
		args = append(args, "lanplay://"+conn.LocalAddr().String())
		opening.Go(func() (err error) {
			if media[i], err = lanplay.New(ctx, timedConn{conn, p}, lanplay.Config{}); err == nil {
				context.AfterFunc(ctx, func() { media[i].Close() })
			}
			return err
		})
	}
	_, _, err := b.startBridge(ctx, 0, args...)
	return media, errors.Join(err, opening.Wait())
}

var relayHost = ldn.Member{Addr: lanplay.Subnet.Addr().Next()}

func (b *bench) betweenRelays(ctx context.Context, p *path) error {
	media, err := b.onRelays(ctx, p, 2)
	if err != nil {
		return err
	}
	host, err := media[0].Host(ctx, ldn.NewNetwork(ldn.CommunicationID(benchRoom.Game), nil, relayHost), nil)
	if err != nil {
		return err
	}
	n, err := ldn.Find(ctx, media[1], func(ldn.Network) bool { return true })
	if err != nil {
		return err
	}
	guest, err := media[1].Join(ctx, n, ldn.Member{})
	if err != nil {
		return err
	}
	game, err := ldn.NewSockets(guest).Listen(ldn.GamePort)
	p.send = func(payload []byte) error {
		_, err := game.WriteToUDPAddrPort(payload, netip.AddrPortFrom(host.Self().Addr, ldn.GamePort))
		return err
	}
	return err
}

// acrossGateway has Pia's host on a relay, and its guest in LAN mode.
func (b *bench) acrossGateway(ctx context.Context, p *path) error {
	const address = "192.168.77.1/24"
	if _, err := output(ctx, "sh", "-ec", "ip link add lan0 up type veth peer lan1; ip link set lan1 up; ip address add $0 brd + dev lan0", address); err != nil {
		return err
	}
	media, err := b.onRelays(ctx, p, 1, "--title", sword.Key, "lan-mode:lan0")
	n := sword.NewNetwork(relayHost)
	if err := errors.Join(err, pia.Advertise(&n, sword, pia.Room{})); err != nil {
		return err
	}
	link, err := media[0].Host(ctx, n, nil)
	if err != nil {
		return err
	}
	transport, err := pia.OverLDN(link, sword)
	if err != nil {
		return err
	}
	host, err := pia.Host(transport, pia.Config{Title: sword})
	if err != nil {
		return err
	}
	go discard(ctx, host)
	p.send = func(payload []byte) error {
		return host.Send(ctx, pia.Message{Station: 1, Protocol: message.Unreliable, Payload: payload})
	}
	return joinLAN(ctx, p, lan.System(netip.MustParsePrefix(address)))
}

func joinLAN(ctx context.Context, p *path, subnet lan.Subnet) error {
	listen := subnet.Listen
	subnet.Listen = func(port uint16, shared bool) (ldn.Socket, error) {
		socket, err := listen(port, shared)
		return timedSocket{socket, p}, err
	}
	for found, err := range lan.Watch(ctx, subnet, sword) {
		if err != nil {
			return err
		}
		transport, err := lan.Join(subnet, found)
		if err != nil {
			return err
		}
		guest, err := pia.Join(ctx, transport, pia.Config{Title: sword})
		if err == nil {
			go discard(ctx, guest)
		}
		return err
	}
	return context.Cause(ctx)
}

// discard reads a session until ctx ends, and closes it.
func discard(ctx context.Context, session *pia.Session) {
	defer session.Close()
	for _, err := session.Receive(ctx); err == nil; {
		_, err = session.Receive(ctx)
	}
}

// searcher is an emulator of either kind.
type searcher interface {
	Scan(game uint64) ([]emulator.Table, error)
	Join(emulator.Table, emulator.Room) error
}

func seat(player searcher) error {
	for range 200 {
		if found, err := player.Scan(benchRoom.Game); err != nil {
			return err
		} else if len(found) > 0 {
			defer time.Sleep(200 * time.Millisecond) // Everyone hears of it.
			return player.Join(found[0], benchRoom)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return ldn.ErrNotFound
}

// ryuPlayers seats an emulator at each of some servers. The first hosts.
func ryuPlayers(p *path, servers ...string) (players []*emulator.Ryu, err error) {
	for i, server := range servers {
		conn, err := net.Dial("tcp", server)
		if err != nil {
			return nil, err
		}
		if p != nil {
			conn = timedConn{conn, p}
		}
		player, err := emulator.NewRyu(conn, "Player", 1)
		if err == nil && i == 0 {
			err = player.Host(benchRoom)
		} else if err == nil {
			err = seat(player)
		}
		if players = append(players, player); err != nil {
			return nil, err
		}
	}
	return players, nil
}

func (p *path) between(servers []string) error {
	players, err := ryuPlayers(p, servers...)
	p.send = func(payload []byte) error { return players[1].Send(players[0].Addr(), payload) }
	return err
}

const anyServer, otherServer = "ryuldn:127.0.0.1:0", "ryuldn:127.0.0.2:0"

func (b *bench) betweenServers(ctx context.Context, p *path) error {
	_, servers, err := b.startBridge(ctx, 2, anyServer, otherServer)
	if err != nil {
		return err
	}
	return p.between(servers)
}

// fromInterface has an emulator in ldn_mitm mode on this machine, whose packets the kernel hands to the bridge's TUN.
func (b *bench) fromInterface(ctx context.Context, p *path) error {
	bridge, servers, err := b.startBridge(ctx, 1, anyServer, "ldn-mitm:airbridge0")
	if err != nil {
		return err
	}
	if _, err := bridge.await(func(e event) bool { return e.Type == "interface" }); err != nil {
		return err
	}
	host, err := emulator.NewMitm(emulator.MitmConfig{Name: "Host", Interface: "airbridge0", Slowness: 1, Within: func(open func() error) error { return open() }})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { host.Close() })
	conn, err := net.Dial("tcp", servers[0])
	if err := errors.Join(err, host.Host(benchRoom)); err != nil {
		return err
	}
	guest, err := emulator.NewRyu(timedConn{conn, p}, "Player", 1)
	if err != nil {
		return err
	}
	p.send = func(payload []byte) error {
		p.leaves(len(payload))
		return host.Send(guest.Addr(), payload)
	}
	return seat(guest)
}

// acrossRoom has an emulator at each of two sites. With three hops the server relays.
func (b *bench) acrossRoom(ctx context.Context, p *path) error {
	want, args := tunnel.Direct, []string{anyServer, "sunrise:invite"}
	if p.hops == 3 {
		want, args = tunnel.Relayed, append(args, "--relay-only")
	}
	data := b.path(string(want))
	_, at, err := b.serveSunrise(ctx, data)
	if err != nil {
		return err
	}
	invite, err := createRoom(data, at, "room")
	if err := errors.Join(err, os.WriteFile(b.path("invite"), []byte(invite.Reveal()), 0o600)); err != nil {
		return err
	}
	first, here, errFirst := b.startBridge(ctx, 1, args...)
	second, there, errSecond := b.startBridge(ctx, 1, args...)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	for _, site := range []*child{first, second} {
		if _, err := site.await(func(e event) bool { return slices.Contains(e.Sites, struct{ Path string }{string(want)}) }); err != nil {
			return err
		}
	}
	return p.between(append(here, there...))
}
