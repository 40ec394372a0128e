package main

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"airbridge/bridge"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/memory"
	"airbridge/radio"
	"airbridge/radio/sim"
)

const loadTime = 10 * time.Second

// loadPlayer broadcasts a payload, and waits for one from another player.
type loadPlayer struct {
	send    func(payload []byte) error
	receive func() error
}

// loads has eight players broadcast full packets at ten times a game's rate, through the command and through the Go API.
func (b *bench) loads(ctx context.Context) error {
	return errors.Join(b.load(ctx, "the command, ryuldn to ryuldn", b.emulatedPlayers), b.load(ctx, "the Go API, the simulated air to memory", simulatedPlayers))
}

func (b *bench) load(ctx context.Context, name string, seat func(context.Context) ([]loadPlayer, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	players, err := seat(ctx)
	if err != nil {
		return err
	}
	const each = int(loadTime / gamePeriod)
	var (
		sending  errgroup.Group
		received atomic.Int64
	)
	start := time.Now()
	for _, p := range players {
		go func() {
			for p.receive() == nil {
				received.Add(1)
			}
		}()
		sending.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				time.Sleep(time.Until(start.Add(time.Duration(i) * gamePeriod)))
				err = p.send(make([]byte, ldn.MaxPayload))
			}
			return err
		})
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	took, want := time.Since(start), int64(each*len(players)*(len(players)-1))
	time.Sleep(time.Second)
	b.delivers("Load on "+name, received.Load(), want, took)
	return nil
}

func (b *bench) emulatedPlayers(ctx context.Context) (list []loadPlayer, err error) {
	_, servers, err := b.startBridge(ctx, 2, anyServer, otherServer)
	if err != nil {
		return nil, err
	}
	players, err := ryuPlayers(nil, slices.Repeat(servers, ldn.MaxMembers/2)...)
	for _, p := range players {
		list = append(list, loadPlayer{func(payload []byte) error { return p.Send(p.Broadcast(), payload) }, func() error {
			for {
				select {
				case d := <-p.Datagrams():
					if d.From != p.Addr() {
						return nil
					}
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}})
	}
	return list, err
}

// simulatedPlayers has a host on the air and seven guests across a bridge, whose seven cards each decrypt every packet.
func simulatedPlayers(ctx context.Context) (list []loadPlayer, err error) {
	ether, far := sim.New(sim.Config{}), new(memory.Medium)
	onAir := func(count int) *air.Medium {
		var cards []*radio.Card
		for range count {
			cards = append(cards, radio.NewCard(ether.NewDevice(sim.Quirks{}), radio.Options{Strategy: radio.Raw}))
		}
		return air.New(air.Config{Keys: keys.MadeUp("bench")}, cards...)
	}
	n := ldn.NewNetwork(1, []byte("bench"), ldn.Member{})
	var link ldn.Link
	if link, err = onAir(1).Host(ctx, n, nil); err != nil {
		return nil, err
	}
	m := bridge.Mirror{
		Sides:  [2]bridge.Side{{Medium: onAir(ldn.MaxMembers - 1)}, {Medium: far}},
		Choose: func(context.Context, string, *ldn.Network) bool { return true },
	}
	go func() { _ = m.Run(ctx) }() // It ends with ctx.
	if _, err = ldn.Find(ctx, far, func(ldn.Network) bool { return true }); err != nil {
		return nil, err
	}
	for err == nil {
		if list = append(list, linkPlayer(ctx, link)); len(list) == ldn.MaxMembers {
			break
		}
		link, err = far.Join(ctx, n, ldn.Member{})
	}
	time.Sleep(300 * time.Millisecond) // Everyone hears of the last.
	return list, err
}

func linkPlayer(ctx context.Context, link ldn.Link) loadPlayer {
	context.AfterFunc(ctx, func() { link.Close() })
	game, _ := ldn.NewSockets(link).ListenUDP(ldn.GamePort) // A new link's ports are free.
	everyone, buffer := net.UDPAddrFromAddrPort(netip.AddrPortFrom(link.Self().Broadcast(), ldn.GamePort)), make([]byte, ldn.MTU)
	return loadPlayer{func(payload []byte) error {
		_, err := game.WriteTo(payload, everyone)
		return err
	}, func() error {
		_, _, err := game.ReadFrom(buffer)
		return err
	}}
}
