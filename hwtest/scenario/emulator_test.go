//go:build guest

package scenario

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

// wiring is a medium between airbridge, on the second machine, and an emulator.
type wiring struct {
	endpoint []string
	// enter has the emulator enter local play.
	enter func() emulated
	// ownAddress says that the emulator keeps its own, and so cannot join a console.
	ownAddress bool
}

func mitmPeer(t *testing.T, m machine, name string) func() emulated {
	return func() emulated {
		e, err := emulator.NewMitm(emulator.MitmConfig{Name: "Emulator", Interface: name, Slowness: slowness, Within: m.within(t)})
		check(t, err)
		t.Cleanup(func() { check(t, e.Close()) })
		return e
	}
}

func ryuPeer(t *testing.T, m machine, server string) func() emulated {
	return func() emulated {
		var conn net.Conn
		m.enter(t, func() (err error) {
			conn, err = net.Dial("tcp", server+":30456")
			return err
		})
		e, err := emulator.NewRyu(conn, "Emulator", slowness)
		check(t, err)
		t.Cleanup(func() { e.Close() })
		return e
	}
}

var wirings = map[string]func(*testing.T) wiring{
	"local": func(t *testing.T) wiring {
		return wiring{[]string{"ldn-mitm"}, mitmPeer(t, second, "airbridge0"), false}
	},
	"lan": func(t *testing.T) wiring {
		pc := newMachine(t)
		cable(t, "lan0", second, "10.13.9.9/16", pc, "10.13.1.10/16")
		return wiring{[]string{"ldn-mitm"}, mitmPeer(t, pc, "lan0"), true}
	},
	"ryuldn": func(t *testing.T) wiring {
		pc := newMachine(t)
		cable(t, "lan0", second, "192.168.1.2/24", pc, "192.168.1.5/24")
		return wiring{[]string{"ryuldn:192.168.1.2", "--admit", "192.168.1.5"}, ryuPeer(t, pc, "192.168.1.2"), false}
	},
	"lanplay": func(t *testing.T) wiring {
		pc, relayAddr := newMachine(t), second.serveRelay(t)
		pc.joinRelay(t, "lan0", "10.13.1.10/16", second, relayAddr)
		return wiring{[]string{"lanplay://" + relayAddr}, mitmPeer(t, pc, "lan0"), true}
	},
}

func eachWiring(t *testing.T, selected string, test func(t *testing.T, name string, w wiring)) {
	for _, name := range []string{"local", "lan", "ryuldn", "lanplay"} {
		t.Run(name, func(t *testing.T) {
			inSelection(t, strings.Contains(selected, name+" "))
			test(t, name, wirings[name](t))
		})
	}
}

func (w wiring) bridge(t *testing.T, other string) *process {
	p := second.homeBridge(t, protocol1, append([]string{other}, w.endpoint...)...)
	p.await("status")
	return p
}

func search(t *testing.T, e emulated, game uint64) (network emulator.Table) {
	t.Helper()
	eventually(t, "the emulator finds the network", func() bool {
		found, err := e.Scan(game)
		if check(t, err); len(found) > 0 {
			network = found[0]
		}
		return network != nil
	})
	return network
}

func atStage(stage string) func(event) bool { return func(e event) bool { return e.Stage == stage } }

func TestEmulatorHosts(t *testing.T) {
	eachWiring(t, "local lanplay ", func(t *testing.T, name string, w wiring) {
		bridge, e := w.bridge(t, "air"), w.enter()
		_, room := gameTitle()
		if name == "local" {
			room.Game = emulator.OwnID
		}
		check(t, e.Host(room))
		bridge.await("mirror_opened")
		c := ownConsole(t, "wlan5", false)
		e.SetAppData(append(room.AppData, "race"...))
		playPia(t, emulatedGame(e), consoleGame(c))
		bridge.await("status", atStage("playing"), func(e event) bool {
			return !slices.ContainsFunc(e.Players, func(p event) bool { return p.RoundTrip == 0 })
		})
		e.Leave()
		eventually(t, "the console is told", func() bool { return errors.Is(c.Err(), ldn.ReasonClosed) })
		bridge.stop()
	})
}

func TestEmulatorJoins(t *testing.T) {
	eachWiring(t, "local ryuldn ", func(t *testing.T, name string, w wiring) {
		if name == "lan" {
			w.endpoint = []string{"ldn-mitm:lan0"}
		}
		bridge := w.bridge(t, "air")
		var early emulated
		if name == "local" {
			early = w.enter()
		}
		c := ownConsole(t, "wlan5", true)
		if w.ownAddress {
			bridge.await("mirror_failed", func(e event) bool { return strings.Contains(e.Fix, "let the ldn_mitm player host") })
			bridge.stop()
			return
		}
		// An emulator that is in local play already keeps its address until it leaves.
		if early != nil {
			bridge.await("mirror_failed", func(e event) bool { return strings.Contains(e.Fix, "leave local play") })
			if !strings.Contains(second.run(t, "ip", "address", "show", "airbridge0"), early.Addr().String()) {
				t.Error("the emulator's address was taken away")
			}
			check(t, early.Close())
		}
		if bridge.await("mirror_opened"); early != nil {
			bridge.await("interface", func(e event) bool { return e.Address.Addr() != early.Addr() })
		}
		e := w.enter()
		_, room := gameTitle()
		check(t, e.Join(search(t, e, room.Game), room))
		playPia(t, emulatedGame(e), consoleGame(c))
		e.Leave()
		eventually(t, "the console is alone", func() bool { return len(c.Network().Members) == 1 })
		check(t, e.Join(search(t, e, room.Game), room))
		agree(t, emulatedGame(e), consoleGame(c))
		check(t, c.Close())
		eventually(t, "the emulator's game is told", func() bool { return len(e.Table().Nodes()) < 2 })
		bridge.stop()
	})
}

// TestEmulatorsMeet has Ryujinx on this machine play with a peer on a relay, and keeps that peer from the machine's services.
func TestEmulatorsMeet(t *testing.T) {
	inSelection(t, false)
	for _, name := range []string{"local", "ryuldn"} {
		t.Run(name, func(t *testing.T) {
			near := wirings["local"](t)
			if name == "ryuldn" {
				near = wiring{endpoint: []string{"ryuldn"}, enter: ryuPeer(t, second, "127.0.0.1")}
			}
			var service net.Listener
			second.enter(t, func() (err error) {
				service, err = net.Listen("tcp4", ":2222")
				return err
			})
			defer service.Close()
			pc, relayAddr := newMachine(t), second.serveRelay(t)
			pc.joinRelay(t, "lan0", "10.13.1.10/16", second, relayAddr)
			bridge := near.bridge(t, "lanplay://"+relayAddr)
			players := []emulated{near.enter(), mitmPeer(t, pc, "lan0")()}
			_, room := gameTitle()
			for range 2 {
				host, guest := players[0], players[1]
				check(t, host.Host(room))
				check(t, guest.Join(search(t, guest, room.Game), room))
				playPia(t, emulatedGame(host), emulatedGame(guest))
				for _, player := range players {
					if player.Addr() != netip.MustParseAddr("10.13.1.10") && pc.within(t)(func() error {
						_, err := net.DialTimeout("tcp4", player.Addr().String()+":2222", 2*time.Second)
						return err
					}) == nil {
						t.Error("a peer on the relay has reached a service of this machine")
					}
				}
				guest.Leave()
				host.Leave()
				bridge.await("mirror_closed")
				slices.Reverse(players)
			}
			bridge.stop()
		})
	}
}

// TestEmulatorCommands runs scan, join and host on each medium, with no key file and no use of the radio.
func TestEmulatorCommands(t *testing.T) {
	eachWiring(t, "lan ", func(t *testing.T, name string, w wiring) {
		if name == "local" {
			w.endpoint = []string{"ldn-mitm:airbridge0"}
		}
		_, room := gameTitle()
		var e emulated
		start := func(args ...string) *process {
			p := second.start(t, slices.Concat([]string{"airbridge", "--json"}, args, []string{"--via"}, w.endpoint)...)
			if ready := map[string]string{"local": "interface", "ryuldn": "listening"}[name]; ready != "" {
				p.await(ready)
			}
			if name == "local" && args[0] == "host" {
				p.seated()
			}
			if e != nil {
				e.Close()
			}
			e = w.enter()
			return p
		}
		hears := func(p *process) {
			payload := randomBytes(ldn.MaxPayload)
			eventually(t, "both are seated", func() bool { return len(e.Table().Nodes()) == 2 })
			check(t, e.Send(e.Broadcast(), payload))
			p.await("udp", func(e event) bool { return slices.Equal(e.Payload, payload) })
		}

		scan := start("scan", "--watch")
		check(t, e.Host(room))
		scan.await("network", func(n event) bool { return slices.Equal(n.AppData, room.AppData) })
		scan.stop()

		join := start("join", "--timeout", "60s")
		check(t, e.Host(room))
		hears(join.seated())
		e.Leave()
		join.endsWell()

		host := start("host", "--title", protocol1).seated()
		check(t, e.Join(search(t, e, room.Game), room))
		hears(host)
		e.Leave()
		host.await("member_left")
		host.stop()
	})
}

// TestEmulatorOnThisMachineIsScanned finds one that has the machine's own address, and so discards our broadcasts.
func TestEmulatorOnThisMachineIsScanned(t *testing.T) {
	inSelection(t, false)
	pc := newMachine(t)
	cable(t, "lan0", pc, "192.168.1.5/24", second, "")
	_, room := gameTitle()
	check(t, mitmPeer(t, pc, "lan0")().Host(room))
	pc.start(t, "airbridge", "--json", "scan", "--watch", "--via", "ldn-mitm").await("network")
	pc.start(t, "airbridge", "--json", "join", "--via", "ldn-mitm").fails("ldn-mitm:airbridge0")
}

// TestEmulatorTun pings a member outside our /24 through the relay.
func TestEmulatorTun(t *testing.T) {
	inSelection(t, false)
	w := wirings["lanplay"](t)
	host := second.start(t, "airbridge", "--json", "host", "--title", protocol1, "--tun", "ldn0", "--via", w.endpoint[0]).seated()
	e := w.enter()
	_, room := gameTitle()
	check(t, e.Join(search(t, e, room.Game), room))
	eventually(t, "there is a route", func() bool { return strings.Contains(second.run(t, "ip", "route"), e.Addr().String()) })
	second.run(t, "ping", "-n", "-c", "1", "-i", "0.5", "-w", "30", "-s", "1472", "-M", "do", e.Addr().String())
	host.stop()
}

// TestEmulatorCaptureDecodes has decode open a game between two stand-ins, from a kernel's packets and nothing else.
func TestEmulatorCaptureDecodes(t *testing.T) {
	a, b := newMachine(t), newMachine(t)
	cable(t, "lan0", a, "10.13.1.10/16", b, "10.13.2.20/16")
	path, sent := "/run/lan.pcap", 0
	t.Run("play", func(t *testing.T) {
		a.enter(t, func() error {
			recordInterface(t, "lan0", layers.LinkTypeEthernet, path)
			return nil
		})
		host, guest := mitmPeer(t, a, "lan0")(), mitmPeer(t, b, "lan0")()
		_, room := gameTitle()
		check(t, host.Host(room))
		check(t, guest.Join(search(t, guest, room.Game), room))
		sent = playPia(t, emulatedGame(host), emulatedGame(guest))
	})
	decode := a.start(t, "airbridge", "--json", "decode", path, "--game-key", hex.EncodeToString(madeUpGameKey[:]))
	decode.endsWell()
	decode.await("member_joined")
	if opened := slices.DeleteFunc(decode.events, func(e event) bool { return len(e.Pia.Messages) == 0 }); len(opened) != sent {
		t.Errorf("%d of %d packets opened", len(opened), sent)
	}
}

// TestEmulatorLANIsKeptFromARoom has a room's player host at the address of a PC on our LAN, and then try that PC's services.
func TestEmulatorLANIsKeptFromARoom(t *testing.T) {
	inSelection(t, false)
	pc, friend := newMachine(t), newMachine(t)
	cable(t, "lan0", second, "10.13.9.9/16", pc, "10.13.1.10/16")
	cable(t, "wan0", second, "198.51.0.1/24", friend, "198.51.0.2/24")
	bridge := second.homeBridge(t, protocol1, "ldn-mitm:lan0", "--serve", "--listen", "198.51.0.1")
	invite := bridge.await("invite").Invite
	host := friend.airbridge(t, "host", "--via", invite, "--title", protocol1, "--address", "10.13.1.10").seated()
	bridge.await("mirror_failed", func(e event) bool { return strings.Contains(e.Cause, "another machine on this LAN has 10.13.1.10") })
	host.stop()

	e := mitmPeer(t, pc, "lan0")()
	_, room := gameTitle()
	check(t, e.Host(room))
	var service net.Listener
	pc.enter(t, func() (err error) {
		service, err = net.Listen("tcp4", ":2222")
		return err
	})
	defer service.Close()
	friend.airbridge(t, "join", "--via", invite, "--timeout", "60s", "--tun", "ldn0").seated()
	friend.run(t, "ping", "-n", "-c", "1", "-i", "0.5", "-w", "30", "10.13.1.10")
	if friend.within(t)(func() error {
		_, err := net.DialTimeout("tcp4", "10.13.1.10:2222", 3*time.Second)
		return err
	}) == nil {
		t.Error("a player in the room has reached a service on the LAN")
	}
}

// inside is a LAN whose sockets are opened on a machine.
type inside struct {
	mitm.LAN
	within func(func() error) error
}

func (l inside) Open(port uint16) (opened uint16, closer func(), err error) {
	err = l.within(func() (err error) {
		opened, closer, err = l.LAN.Open(port)
		return err
	})
	return opened, closer, err
}

func (l inside) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (conn net.Conn, err error) {
	err = l.within(func() (err error) {
		conn, err = l.LAN.Dial(ctx, from, to)
		return err
	})
	return conn, err
}

func (l inside) Listen(at netip.AddrPort) (listener net.Listener, err error) {
	err = l.within(func() (err error) {
		listener, err = l.LAN.Listen(at)
		return err
	})
	return listener, err
}

func TestEmulatorLANsConform(t *testing.T) {
	inSelection(t, false)
	hub, machines := newMachine(t), []machine{}
	shell(t, "ip -n %s link add br0 up type bridge", hub)
	for i := range 5 {
		name := fmt.Sprint("lan", i)
		machines = append(machines, newMachine(t))
		cable(t, name, hub, "", machines[i], fmt.Sprintf("10.13.%d.1/16", i+1))
		shell(t, "ip -n %s link set %s master br0", hub, name)
	}
	for kind, open := range map[string]func(lan.Interface) (mitm.LAN, error){
		"system":   func(i lan.Interface) (mitm.LAN, error) { return lan.NewSystem(i.Addr), nil },
		"ethernet": func(i lan.Interface) (mitm.LAN, error) { return lan.NewEthernet(i) },
	} {
		t.Run(kind, func(t *testing.T) {
			mediumtest.Run(t, func(t *testing.T, test func(*testing.T, mediumtest.Place)) {
				parties := 0
				test(t, mediumtest.Place{Alone: kind == "system", HostAddr: func(m ldn.Medium) netip.Addr {
					addr, err := m.(*mitm.Medium).HostAddr(t.Context())
					check(t, err)
					return addr
				}, New: func() ldn.Medium {
					m, port := machines[parties], inside{}
					parties++
					m.enter(t, func() error {
						i, err := lan.Find("")
						if err == nil {
							port.LAN, err = open(i)
						}
						return err
					})
					port.within = m.within(t)
					medium := mitm.New(mitm.Config{Misses: 2 * slowness}, port)
					t.Cleanup(func() { check(t, medium.Close()) })
					return medium
				}})
			})
		})
	}
}
