package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/radio/sim"
)

// demoPort is the port that most games use.
const demoPort = 12345

var demoTitle = titles.Title{
	Key: "demo", Name: "A made-up game", CommunicationIDs: []ldn.CommunicationID{0x0100de3000000000}, Passphrase: []byte("a made-up passphrase"),
	GameKey: []byte("made-up game key"), Pia: &titles.Profile{Family: 4},
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Host, scan, join and talk on a simulated air; needs no card, root or keys",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return a.demo(command.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	ether, config := sim.New(sim.Config{Delay: time.Millisecond}), air.Config{Keys: keys.MadeUp("demo")}
	hostSide, guestSide := air.New(config, ether.NewCard()), air.New(config, ether.NewCard())

	a.note("1. One simulated card hosts, with made-up keys.")
	network := demoTitle.NewNetwork(ldn.Member{Name: "Host"})
	network.Air.Channel = 6
	if err := pia.Advertise(&network, demoTitle, pia.Room{}); err != nil {
		return err
	}
	host, err := hostSide.Host(ctx, network, nil)
	if err != nil {
		return err
	}
	defer host.Close()
	a.show(seatedEvent{memberJSON: newMemberJSON(host.Self())})

	a.note("2. Another scans, and decrypts the advertisement.")
	found, err := ldn.Find(ctx, guestSide, func(ldn.Network) bool { return true })
	if err != nil {
		return err
	}
	a.show(listing{ldn.Sighting{Network: found}, demoTitle}.event())

	a.note("3. It associates, answers the challenge, and takes a seat.")
	found.Passphrase = demoTitle.Passphrase
	guest, err := guestSide.Join(ctx, found, ldn.Member{Name: "Guest"})
	if err != nil {
		return err
	}
	defer guest.Close()
	a.show(seatedEvent{memberJSON: newMemberJSON(guest.Self())})

	a.note("4. They exchange UDP under CCMP, by broadcast and by unicast.")
	counted := &countedLink{Link: guest}
	if err := a.converse(counted, host); err != nil {
		return err
	}

	a.note("5. They form a Pia session, as games do, and exchange reliable messages in it.")
	if err := a.demoPia(ctx, counted, host); err != nil {
		return err
	}

	a.note("6. The host closes the network.")
	if err := host.Close(); err != nil {
		return err
	}
	<-guest.Done()
	a.show(summaryEvent{counted.received.Load(), counted.sent.Load(), guest.Err().Error()})
	return nil
}

// converse has the guest call out to everyone, and the host answer it alone.
func (a *app) converse(guest, host ldn.Link) error {
	caller, err := ldn.NewSockets(guest).ListenUDP(demoPort)
	if err != nil {
		return err
	}
	defer caller.Close()
	callee, err := ldn.NewSockets(host).ListenUDP(demoPort)
	if err != nil {
		return err
	}
	defer callee.Close()
	if err := a.say(caller, callee, guest.Self().Broadcast(), "Is anyone there?"); err != nil {
		return err
	}
	return a.say(callee, caller, guest.Self().Addr, fmt.Sprintf("Welcome, %s.", host.Network().Members[1].Name))
}

// say sends a datagram, and shows what arrives.
func (a *app) say(from, to net.PacketConn, addr netip.Addr, text string) error {
	destination := netip.AddrPortFrom(addr, demoPort)
	if _, err := from.WriteTo([]byte(text), net.UDPAddrFromAddrPort(destination)); err != nil {
		return err
	}
	buffer := make([]byte, ldn.MaxPayload)
	n, source, err := to.ReadFrom(buffer)
	if err == nil {
		a.show(plainUDP(ldn.Datagram{Source: source.(*net.UDPAddr).AddrPort(), Destination: destination, Payload: buffer[:n]}))
	}
	return err
}
