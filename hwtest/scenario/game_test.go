//go:build guest

package scenario

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"airbridge/hwtest/console"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
	"airbridge/radio/nl80211"
)

var madeUpGameKey = packet.Key(bytes.Repeat([]byte{0x5a}, 16))

// game is a copy of a game. It knows nothing but its own member table, and its socket.
type game struct {
	name     string
	table    func() ldn.Network
	self     netip.Addr
	everyone netip.Addr
	send     func(to netip.Addr, payload []byte) error
	received <-chan emulator.Datagram
}

// emulated is either stand-in emulator.
type emulated interface {
	Scan(game uint64) ([]emulator.Table, error)
	Join(emulator.Table, emulator.Room) error
	Host(emulator.Room) error
	SetAppData([]byte)
	Leave()
	Send(netip.Addr, []byte) error
	Table() emulator.Table
	Addr() netip.Addr
	Broadcast() netip.Addr
	Datagrams() <-chan emulator.Datagram
	Close() error
}

func emulatedGame(e emulated) game {
	return game{"the emulator", func() (n ldn.Network) {
		if t := e.Table(); t != nil {
			n.ID.Session, n.AppData, n.Policy = t.Session(), t.AppData(), ldn.Policy(t.Policy())
			for _, node := range t.Nodes() {
				n.Members = append(n.Members, ldn.Member{Slot: node.Slot, Addr: node.Addr, MAC: node.MAC, Name: node.Name})
			}
		}
		return n
	}, e.Addr(), e.Broadcast(), e.Send, e.Datagrams()}
}

func consoleGame(c *console.Console) game {
	received, self := make(chan emulator.Datagram, 256), c.Self()
	go func() {
		for {
			buffer := make([]byte, ldn.MTU)
			n, err := c.ReadPacket(context.Background(), buffer)
			if err != nil {
				return
			}
			if d, ok := new(ldn.Reassembler).Add(buffer[:n], time.Now()); ok && d.Destination.Port() == gamePort && self.Hears(d.Destination.Addr()) && checksumsHold(buffer[:n]) {
				received <- emulator.Datagram{From: d.Source.Addr(), Payload: d.Payload}
			}
		}
	}()
	return game{"the console", c.Network, self.Addr, self.Broadcast(), func(to netip.Addr, payload []byte) error {
		b, err := ldn.Datagram{Source: netip.AddrPortFrom(self.Addr, gamePort), Destination: netip.AddrPortFrom(to, gamePort), Payload: payload}.Packet(1)
		if err != nil {
			return err
		}
		return c.WritePacket(b)
	}, received}
}

func checksumsHold(udp []byte) bool {
	holds := func(b []byte) bool {
		sum := 0
		for i, value := range b {
			sum += int(value) << (8 * (1 - i%2))
		}
		return sum%0xffff == 0
	}
	return holds(udp[:20]) && holds(slices.Concat(udp[12:20], []byte{0, 17}, udp[24:26], udp[20:]))
}

// gameTitle returns the title that the games play, and what they say of it.
func gameTitle() (titles.Title, emulator.Room) {
	title, _ := titles.Builtin().ByKey(protocol1)
	return title, emulator.Room{
		Game: uint64(title.IDs()[0]), Scene: 1, Limit: 4, Version: title.AppVersion, Passphrase: title.Passphrase,
		AppData: packet.AppHeader5{NetworkID: 0x1234abcd, SystemVersion: 5, Size: 24, SessionParameter: 77}.Append(nil),
	}
}

// ownConsole runs the stand-in console inside the test, on a card of the tests' own namespace, so that its table is in reach.
func ownConsole(t *testing.T, card string, hosting bool) (c *console.Console) {
	t.Helper()
	title, room := gameTitle()
	set, err := keys.Load(keyFile)
	check(t, err)
	device, err := nl80211.Open(nl80211.Options{Card: card})
	check(t, err)
	t.Cleanup(func() { check(t, device.Close()) })
	config := console.Config{Device: device, Keys: set, Passphrase: title.Passphrase, Channel: 6, Name: "Console", Slowness: slowness, Report: func(peer ldn.MAC, broken error) {
		if broken != nil {
			t.Errorf("the console says of %s: %v", peer, broken)
		}
	}}
	if hosting {
		n := title.NewNetwork(ldn.Member{})
		n.AppData = room.AppData
		c, err = console.Host(config, n)
	} else {
		c, err = console.Join(t.Context(), config)
	}
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func describe(n ldn.Network) string {
	text := fmt.Sprintf("%s %x %d", n.ID.Session, n.AppData, n.Policy)
	for _, m := range n.Members {
		text += fmt.Sprintf(", %d %s %s %q", m.Slot, m.Addr, m.MAC, m.Name)
	}
	return text
}

// agree waits until the games have one table, with all of them in it.
func agree(t *testing.T, games ...game) {
	t.Helper()
	defer func() {
		for _, g := range games {
			if t.Failed() {
				t.Logf("%s sees %s", g.name, describe(g.table()))
			}
		}
	}()
	eventually(t, "the games agree", func() bool {
		want := games[0].table()
		return len(want.Members) == len(games) && !slices.ContainsFunc(games, func(g game) bool { return describe(g.table()) != describe(want) })
	})
}

// keysFor returns what opens a member's packets, by the game's own table.
func (g game) keysFor(t *testing.T, format packet.Format, sender netip.Addr) (*packet.Session, packet.Sender) {
	n := g.table()
	session, err := packet.DeriveLDNSession(format, madeUpGameKey, n.ID.Session, n.AppData)
	check(t, err)
	m, _ := n.ByAddr(sender)
	return session, packet.Sender{MAC: m.MAC, Addr: sender}
}

// playPia has each game send each other a full-size Pia packet of version 4 and of 11, alone and by broadcast.
// Each must arrive once, and open. It returns how many were sent.
func playPia(t *testing.T, games ...game) (sent int) {
	t.Helper()
	agree(t, games...)
	var codec packet.Codec
	expected := make([][]string, len(games))
	send := func(from game, format packet.Format, to netip.Addr) string {
		payload := randomBytes(1380)
		session, sender := from.keysFor(t, format, from.self)
		sent++
		b, err := codec.Seal(nil, &packet.Packet{
			Header: packet.Header{Format: format, Encrypted: true, Nonce: uint64(sent)}, Messages: []packet.Message{{Protocol: 0x68, Payload: payload}},
		}, session, sender)
		check(t, err)
		check(t, from.send(to, b))
		return string(payload)
	}
	for _, format := range []packet.Format{packet.V4, packet.V11} {
		for i, from := range games {
			toAll := send(from, format, from.everyone)
			for j, to := range games {
				if i != j {
					expected[j] = append(expected[j], toAll, send(from, format, to.self))
				}
			}
		}
	}
	for i, g := range games {
		g.expect(t, expected[i])
	}
	return sent
}

func (g game) expect(t *testing.T, payloads []string) {
	t.Helper()
	var codec packet.Codec
	for own := 0; ; {
		wait := patience
		if len(payloads) == 0 {
			wait = 500 * time.Millisecond
		}
		select {
		case d := <-g.received:
			header, err := packet.ParseHeader(d.Payload)
			check(t, err)
			session, sender := g.keysFor(t, header.Format, d.From)
			p, err := codec.Open(d.Payload, session, sender)
			check(t, err)
			if i := slices.Index(payloads, string(p.Messages[0].Payload)); i >= 0 {
				payloads = slices.Delete(payloads, i, i+1)
			} else if own++; d.From != g.self || own > 2 { // A socket hears its own two broadcasts.
				t.Fatalf("%s has a packet from %s twice", g.name, d.From)
			}
		case <-time.After(wait):
			if len(payloads) > 0 {
				t.Fatalf("%s lacks %d packets", g.name, len(payloads))
			}
			return
		}
	}
}
