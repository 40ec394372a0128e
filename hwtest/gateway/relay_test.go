package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"airbridge/bridge/lanmode"
	"airbridge/bridge/lanplay"
	"airbridge/hwtest/console"
	"airbridge/hwtest/relay"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/pia/lan"
)

func serve(t *testing.T, r *relay.Relay) string {
	conn := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { conn.Close() })
	go r.Serve(conn)
	return conn.LocalAddr().String()
}

func subnetOf(t *testing.T, m *lanplay.Machine) lan.Subnet {
	t.Cleanup(func() { m.Close() })
	return lan.Subnet{Address: m.Addr(), Listen: func(port uint16, _ bool) (ldn.Socket, error) { return m.Listen(port) }}
}

// clientLink is a console behind the stand-in for the stock client.
type clientLink struct {
	*ldn.LinkState
	client relay.Client
}

func (l *clientLink) WritePacket(packet []byte) error { return l.client.Send(packet) }
func (l *clientLink) Close() error                    { return l.client.Conn.Close() }

func behindClient(t *testing.T, relayAddress string) lan.Subnet {
	l := &clientLink{ldn.NewLinkState(), relay.Client{Conn: must(net.Dial("udp4", relayAddress)), Unit: 700}}
	t.Cleanup(func() { l.Close() })
	address := netip.MustParsePrefix("10.13.255.31/16") // Its /24 has the relay's broadcast address.
	l.PublishSeating(ldn.GuestSeating(ldn.Network{}, ldn.Member{Addr: address.Addr()}))
	go func() {
		for packet, err := l.client.Receive(); err == nil; packet, err = l.client.Receive() {
			l.Deliver(packet)
		}
	}()
	sockets := ldn.NewSockets(l)
	return lan.Subnet{Address: address, Listen: func(port uint16, _ bool) (ldn.Socket, error) { return sockets.Listen(port) }}
}

func TestAStandInJoinsThroughARelay(t *testing.T) {
	t.Parallel()
	address := serve(t, new(relay.Relay))
	ours, theirs := subnetOf(t, must(lanplay.DialMachine(t.Context(), address, lanplay.Config{}))), behindClient(t, address)
	gateway := must(lanmode.New(ours, lanmode.Config{Title: sword}))
	defer gateway.Close()

	ctx, leave := context.WithTimeout(t.Context(), mediumtest.Patience)
	defer leave()
	verdict, satisfied := make(chan error, 2), make(chan struct{}, 2)
	game := console.GameConfig{Title: sword, Gateway: true, Slowness: 10, Satisfied: func() { satisfied <- struct{}{} }}
	n := sword.NewNetwork(ldn.Member{})
	n.AppData = console.AppData(sword)
	hosted := mediumtest.Host(t, gateway, n, nil)
	go func() { verdict <- console.Play(t.Context(), hosted, game) }()
	go func() { verdict <- console.PlayLAN(ctx, theirs, false, game) }()
	for range 2 {
		select {
		case <-satisfied:
		case err := <-verdict:
			t.Fatal("a game ended early: ", err)
		}
	}
	leave()
	if err := errors.Join(<-verdict, <-verdict); err != nil {
		t.Error(err)
	}
}

func TestARelaysRefusalEndsTheWatch(t *testing.T) {
	t.Parallel()
	machine, err := lanplay.DialMachine(t.Context(), serve(t, &relay.Relay{Passwords: map[string]string{"player": "secret"}}), lanplay.Config{User: "player"})
	if err == nil { // The refusal may be slow to come.
		for _, err = range lan.Watch(t.Context(), subnetOf(t, machine), sword) {
			break
		}
	}
	if !errors.Is(err, lanplay.ErrLogin) {
		t.Error(err)
	}
}
