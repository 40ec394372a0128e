//go:build guest

package scenario

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"airbridge/hwtest/console"
	"airbridge/ldn/titles"
)

const serverAddr = "203.0.113.1"

// What a home's router does with UDP. Like any, it takes nothing in unasked.
const (
	cone      = "masquerade"
	symmetric = "masquerade fully-random"
	noUDP     = "meta l4proto tcp masquerade"
)

// twoHomes puts the second and third machines behind routers, with an internet between, which is the result.
// The first machine and wlan5 are in earshot of the second alone, and twoCards and wlan6 of the third.
func twoHomes(t *testing.T, nat string) machine {
	group := "for phy in %s; do echo %d >/sys/kernel/debug/ieee80211/phy$phy/hwsim/group; done"
	shell(t, "mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; "+group, "2 3 4 6", 2)
	t.Cleanup(func() { shell(t, group, "2 3 4 6", 1) })
	internet := newMachine(t)
	shell(t, "ip -n %s address add %s dev lo; ip netns exec %[1]s sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'", internet, serverAddr)
	for i, home := range []machine{second, third} {
		router, wan := newMachine(t), fmt.Sprint("wan", i)
		cable(t, wan, internet, fmt.Sprintf("198.51.%d.1/24", i), router, fmt.Sprintf("198.51.%d.2/24", i))
		cable(t, "home", router, "192.168.1.1/24", home, "192.168.1.2/24")
		rules := fmt.Sprintf(`table ip home { chain out { type nat hook postrouting priority 100; oifname %q %s; }; `+
			`chain in { type filter hook input priority 0; iifname %[1]q drop; }; }`, wan, nat)
		if nat == noUDP {
			rules += "; table ip block { chain through { type filter hook forward priority 0; meta l4proto udp drop; }; }"
		}
		shell(t, "ip -n %s route add default via 192.168.1.1; ip -n %s route add default via 198.51.%d.1; ip -n %[2]s link set %[4]s mtu 1280; ip -n %[5]s link set %[4]s mtu 1280\n"+
			"ip netns exec %[2]s sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'; ip netns exec %[2]s tc qdisc add dev %[4]s root netem delay 25ms; ip netns exec %[2]s nft '%[6]s'",
			home, router, i, wan, internet, rules)
	}
	return internet
}

// roomServer is a standalone server with one room.
type roomServer struct {
	*process
	data, invite string
}

func (s *roomServer) serve(t *testing.T, m machine) event {
	s.process = m.start(t, "airbridge", "--json", "sunrise", "serve", "--data", s.data, "--listen", serverAddr)
	return s.await("serving")
}

func newRoom(t *testing.T, m machine) *roomServer {
	s := &roomServer{data: t.TempDir()}
	pin := s.serve(t, m).Pin
	s.invite = s.data + "/invite"
	m.run(t, "sh", "-ec", `cd "$0"; airbridge sunrise user add owner --data . >credential
		airbridge sunrise room create friends --server "$1" --pin "$2" --credential-file credential >invite`, s.data, serverAddr, pin)
	return s
}

func (m machine) homeBridge(t *testing.T, title string, ends ...string) *process {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir()) // It may remember a console.
	return m.airbridge(t, slices.Concat([]string{"bridge"}, ends, []string{"--title", title, "--channel", "6"})...)
}

func onPath(path string) func(event) bool {
	return func(e event) bool { return len(e.Sites) > 1 && e.Sites[1].Path == path }
}

// playAcross has a console beside one bridge host a Pia session, and one beside the other join it.
// Each sends the other's reliable messages back, and holds it to every rule.
func playAcross(t *testing.T, title string, hostAt, guestAt machine, far *process) (host, guest *process) {
	host = hostAt.console(t, "-host", "-pia", "-title", title).seated()
	far.await("mirror_opened", about(host))
	guest = guestAt.console(t, "-pia", "-title", title).seated()
	host.await("pia_satisfied")
	guest.await("pia_satisfied")
	far.await("status", atStage("playing"))
	return host, guest
}

// pairedTitle is the one in which two stand-ins get on. In the others, each does as a console what it forbids its peer.
const pairedTitle = "bdsp"

func TestRooms(t *testing.T) {
	for _, c := range []struct{ path, nat string }{{"direct", cone}, {"relayed", symmetric}, {"relayed over TLS", noUDP}} {
		t.Run(c.path, func(t *testing.T) {
			inSelection(t, c.nat == cone)
			internet, recording := twoHomes(t, c.nat), "/run/server.pcap"
			title, _ := titles.Builtin().ByKey(pairedTitle)
			secrets := [][]byte{[]byte("Console"), []byte(console.Greeting), title.Passphrase}
			t.Run("play", func(t *testing.T) {
				internet.enter(t, func() error {
					recordInterface(t, "wan0", layers.LinkTypeEthernet, recording)
					return nil
				})
				server := newRoom(t, internet)
				consoles, bridges := []machine{first, twoCards}, []*process{
					second.homeBridge(t, pairedTitle, "air", "sunrise:"+server.invite), third.homeBridge(t, pairedTitle, "air", "sunrise:"+server.invite),
				}
				for range 2 {
					bridges[0].await("status", onPath(c.path))
					host, guest := playAcross(t, pairedTitle, consoles[0], consoles[1], bridges[1])
					secrets = append(secrets, host.seat.MAC[:], guest.seat.MAC[:])
					// They would send each other's messages back for ever, so they vanish.
					for _, p := range []*process{host, guest} {
						if p.hasExited() {
							t.Errorf("the console on %s has given up", p.machine)
						}
					}
					host.signal(os.Kill)
					guest.signal(os.Kill)
					bridges[1].await("mirror_closed", about(host))
					slices.Reverse(consoles)
					slices.Reverse(bridges)
				}
			})
			recorded, err := os.ReadFile(recording)
			check(t, err)
			for _, secret := range secrets {
				if len(recorded) < 10_000 || bytes.Contains(recorded, secret) {
					t.Errorf("%q is in the %d bytes that were recorded at the server", secret, len(recorded))
				}
			}
		})
	}
}

// TestRoomsWithAnEmulator has the server inside an emulator's bridge, which has no card and no key file.
func TestRoomsWithAnEmulator(t *testing.T) {
	inSelection(t, false)
	internet := twoHomes(t, cone)
	site := internet.start(t, "env", "XDG_CONFIG_HOME="+t.TempDir(), "airbridge", "--json", "bridge", "ryuldn", "--serve", "--public-address", serverAddr, "--title", protocol1)
	invite := site.await("invite").Invite
	bridges := []*process{second.homeBridge(t, protocol1, "air", invite), third.homeBridge(t, protocol1, "air", invite)}
	e := ryuPeer(t, internet, "127.0.0.1")()
	_, room := gameTitle()
	check(t, e.Host(room))
	games := []game{emulatedGame(e)}
	for i, card := range []string{"wlan5", "wlan6"} {
		bridges[i].await("mirror_opened")
		games = append(games, consoleGame(ownConsole(t, card, false)))
	}
	bridges[0].await("status", func(e event) bool {
		return len(e.Sites) == 3 && !slices.ContainsFunc(e.Sites[1:], func(s event) bool { return s.Path != "direct" || s.BestHost != (s.Seats == 7) })
	})
	playPia(t, games...)
	for _, p := range append(bridges, site) {
		if p.stop(); strings.Contains(p.stderr.String(), invite) {
			t.Error("the invite was logged")
		}
	}
}

// TestRoomsOutliveTheServer kills it during a game, and then withdraws the invite.
func TestRoomsOutliveTheServer(t *testing.T) {
	inSelection(t, false)
	internet := twoHomes(t, symmetric)
	server := newRoom(t, internet)
	bridges := []*process{second.homeBridge(t, protocol1, "air", "sunrise:"+server.invite), third.homeBridge(t, protocol1, "air", "sunrise:"+server.invite)}
	host := consoleGame(ownConsole(t, "wlan5", true))
	bridges[1].await("mirror_opened")
	guest := consoleGame(ownConsole(t, "wlan6", false))
	playPia(t, host, guest)
	server.signal(os.Kill)
	serving := server.serve(t, internet)
	eventually(t, "both sites are back", func() bool {
		return strings.Contains(internet.run(t, "busybox", "wget", "-qO-", "http://"+serving.Metrics+"/metrics"), "airbridge_sites 2")
	})
	playPia(t, host, guest)
	internet.run(t, "airbridge", "sunrise", "room", "reinvite", "friends", "--server", serverAddr, "--pin", serving.Pin, "--credential-file", server.data+"/credential")
	for _, p := range bridges {
		p.fails("withdrawn")
	}
}
