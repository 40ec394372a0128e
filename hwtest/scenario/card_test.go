//go:build guest

package scenario

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/nl80211"
)

func (m machine) interfaces(t testing.TB) (list []net.Interface) {
	m.enter(t, func() (err error) {
		list, err = net.Interfaces()
		return err
	})
	return slices.DeleteFunc(list, func(i net.Interface) bool { return i.Name == "lo" })
}

// awaitOnly waits until the machine has no interface but its card's own.
func (m machine) awaitOnly(t testing.TB, name string) {
	t.Helper()
	eventually(t, "only "+name+" is left", func() bool {
		list := m.interfaces(t)
		return len(list) == 1 && list[0].Name == name
	})
}

func (m machine) isUp(t testing.TB, name string) bool {
	return slices.ContainsFunc(m.interfaces(t), func(i net.Interface) bool { return i.Name == name && i.Flags&net.FlagUp != 0 })
}

func TestCardIsCleanAfterAKill(t *testing.T) {
	for _, strategy := range strategies {
		t.Run(strategy, func(t *testing.T) {
			inSelection(t, strategy == "anchored")
			host := first.airbridge(t, "host", "--title", protocol1, "--channel", "1", "--strategy", strategy, "--tun", "ldn0").seated()
			guest := second.airbridge(t, "join", host.seat.MAC.String(), "--strategy", strategy, "--tun", "ldn0").seated()
			if list := second.interfaces(t); len(list) != 4 {
				t.Errorf("want the card's own interface, two of ours and the TUN: %v", list)
			}
			guest.signal(os.Kill)
			host.signal(os.Kill)
			first.awaitOnly(t, "wlan0")
			second.awaitOnly(t, "wlan1")
		})
	}
}

func TestCardLeftByAKillIsRestoredByTheNextStart(t *testing.T) {
	twoCards.run(t, "ip", "link", "set", "wlan3", "up")
	defer twoCards.run(t, "ip", "link", "set", "wlan3", "down")
	twoCards.airbridge(t, "host", "--title", protocol1, "--channel", "1", "--via", "air:wlan3").seated().signal(os.Kill)
	if twoCards.isUp(t, "wlan3") {
		t.Error("wlan3 was not taken")
	}
	twoCards.airbridge(t, "scan", "--duration", "100ms", "--via", "air:wlan4").fails("nothing heard")
	if !twoCards.isUp(t, "wlan3") || strings.Contains(twoCards.run(t, "ip", "link"), "alias") {
		t.Errorf("not as it was: %s", twoCards.run(t, "ip", "link"))
	}
}

func TestCardIsNeverTheUplink(t *testing.T) {
	twoCards.run(t, "sh", "-ec", "ip link set wlan3 up; ip link set wlan4 up; ip address add 192.168.77.2/24 dev wlan3; ip route add default via 192.168.77.1")
	defer twoCards.run(t, "sh", "-ec", "ip address flush dev wlan3; ip link set wlan3 down; ip link set wlan4 down")
	host := twoCards.airbridge(t, "host", "--title", protocol1, "--channel", "1").seated()
	if !twoCards.isUp(t, "wlan3") || twoCards.isUp(t, "wlan4") {
		t.Error("wlan3 should be left alone, and wlan4 taken")
	}
	twoCards.airbridge(t, "scan").fails("wlan3 (mac80211_hwsim): it carries the machine's default route", "another airbridge has it")
	host.stop()
	if !twoCards.isUp(t, "wlan4") || len(twoCards.interfaces(t)) != 2 || !strings.Contains(twoCards.run(t, "ip", "route"), "default") {
		t.Errorf("not as it was: %v", twoCards.interfaces(t))
	}
}

func TestCardSetDownUnderUs(t *testing.T) {
	// Under anchored, a guest has its monitor from the scan, and a host makes its anchor first.
	for _, c := range [][2]string{{"raw", "abradio0"}, {"anchored", "abradio0"}, {"anchored", "abradio1"}} {
		strategy, name := c[0], c[1]
		t.Run(strategy+"-"+name, func(t *testing.T) {
			inSelection(t, false)
			host := first.airbridge(t, "host", "--title", protocol1, "--channel", "1", "--strategy", strategy).seated()
			guest := second.airbridge(t, "join", host.seat.MAC.String(), "--strategy", strategy).seated()
			for _, p := range []*process{guest, host} {
				p.machine.run(t, "ip", "link", "set", name, "down")
				p.fails("card:", "set down")
			}
		})
	}
}

// TestCardInjectsAfterListeningOn5GHz starts both ends from a channel where they may not transmit.
func TestCardInjectsAfterListeningOn5GHz(t *testing.T) {
	for _, m := range []machine{first, second} {
		m.airbridge(t, "scan", "--channel", "44", "--duration", "100ms").fails("nothing heard")
	}
	host := first.airbridge(t, "host", "--title", protocol1, "--channel", "6", "--strategy", "raw").seated()
	second.airbridge(t, "join", host.seat.MAC.String(), "--channel", "44,6", "--strategy", "raw").seated().stop()
}

func TestCardNeedsOnlyTwoCapabilities(t *testing.T) {
	const caps = "-all,+net_admin,+net_raw"
	inSelection(t, false)
	host := first.start(t, "setpriv", "--reuid=65534", "--inh-caps="+caps, "--ambient-caps="+caps,
		"airbridge", "host", "--json", "--keys", keyFile, "--title", protocol1, "--channel", "6").seated()
	second.console(t).seated().await("satisfied")
	host.stop()
}

func TestCardHearsBesideWiFiDirect(t *testing.T) {
	inSelection(t, false)
	second.run(t, "iw", "dev", "wlan1", "interface", "add", "direct", "type", "__p2pdev")
	id := regexp.MustCompile(`wdev (\S+)\s+addr \S+\s+type P2P-device`).FindStringSubmatch(second.run(t, "iw", "dev"))[1]
	defer second.run(t, "iw", "wdev", id, "del")
	second.run(t, "iw", "wdev", id, "p2p", "start")
	host := first.airbridge(t, "host", "--title", protocol1, "--channel", "11").seated()
	second.airbridge(t, "join", host.seat.MAC.String(), "--channel", "11").seated().stop()
	second.run(t, "iw", "wdev", id, "p2p", "stop") // It fails unless the device runs again.
}

// anyone admits every station, and notes that a packet has come.
type anyone struct{ received atomic.Bool }

func (*anyone) Heard(dot11.Radiotap, *dot11.Frame) {}
func (*anyone) Failed(error)                       {}
func (*anyone) Associating(dot11.MAC) bool         { return true }
func (*anyone) CannotAdd(dot11.MAC, error)         {}
func (*anyone) Departed(dot11.MAC)                 {}
func (a *anyone) Receive(dot11.Ethernet)           { a.received.Store(true) }

// TestCardKeepsMembersFromTheMachine sends what a DHCP client would, which the reverse-path filter lets through.
func TestCardKeepsMembersFromTheMachine(t *testing.T) {
	service, err := net.ListenUDP("udp4", nil)
	check(t, err)
	defer service.Close()
	bss := radio.BSS{BSSID: dot11.RandomMAC(), SSID: "net", Channel: 6, Key: &dot11.Key{1}, Control: frame.EtherType}
	address, atAP, atStation := dot11.RandomMAC(), new(anyone), new(anyone)
	anchored := func(name string) *radio.Card {
		return radio.NewCard(ownCard(t, name), radio.Options{Strategy: radio.Anchored, UnicastBroadcasts: true})
	}
	ap, err := anchored("wlan5").StartAP(bss, atAP)
	check(t, err)
	defer ap.Close()
	station, err := anchored("wlan6").Associate(t.Context(), radio.StationConfig{BSS: bss, Address: address}, atStation)
	check(t, err)
	defer station.Close()

	packet, err := ldn.Datagram{
		Source:      netip.MustParseAddrPort("0.0.0.0:68"),
		Destination: netip.AddrPortFrom(netip.MustParseAddr("255.255.255.255"), service.LocalAddr().(*net.UDPAddr).AddrPort().Port()),
	}.Packet(1)
	check(t, err)
	e := dot11.Ethernet{Destination: dot11.Broadcast, Source: bss.BSSID, Type: dot11.IPv4, Payload: packet}
	eventually(t, "it has crossed both ways", func() bool {
		// An association request that the kernel sent again undoes the authorization.
		check(t, errors.Join(ap.Authorize(address), station.Authorize(), ap.Send(e), station.Send(e)))
		return atAP.received.Load() && atStation.received.Load()
	})
	check(t, service.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	if _, from, err := service.ReadFromUDP(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the service heard from %v: %v", from, err)
	}
}

// collector keeps the bodies of the frames that the kernel passes up.
type collector struct {
	radio.Sink
	mu     sync.Mutex
	bodies []string
}

func (c *collector) Monitored(packet []byte) {
	_, f, _ := dot11.ParsePacket(packet)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bodies = append(c.bodies, string(f.Body))
}

func (c *collector) heard() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.bodies)
}

// ownCard opens a card of the tests' own namespace.
func ownCard(t testing.TB, name string) radio.Device {
	device, err := nl80211.Open(nl80211.Options{Card: name})
	check(t, err)
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

// transmitter returns a function that puts frames on a channel as they are.
func transmitter(t *testing.T, channel dot11.Channel) func(dot11.Frame) {
	injector, err := ownCard(t, "wlan5").Acknowledge(radio.Tuning{Channel: channel, Sink: new(collector)}, dot11.RandomMAC())
	check(t, err)
	t.Cleanup(func() { check(t, injector.Close()) })
	return func(f dot11.Frame) { check(t, injector.Inject(f.Append(dot11.Radiotap{}.Append(nil)))) }
}

func TestCardFilterKeepsOtherWiFiInTheKernel(t *testing.T) {
	send, sink, neighbour := transmitter(t, 6), new(collector), dot11.RandomMAC()
	filter := dot11.Filter{Action: []byte(frame.AdvertisementPrefix), SSID: "ours"}
	for range dot11.MaxFilterNetworks {
		filter.Networks = append(filter.Networks, dot11.RandomMAC())
	}
	ours := filter.Networks[len(filter.Networks)-1]
	monitor, err := ownCard(t, "wlan6").Listen(radio.Tuning{Channel: 6, Filter: filter, Sink: sink})
	check(t, err)
	defer monitor.Close()
	check(t, monitor.SetFilter(filter)) // The kernel must have room for the largest program twice.
	var want []string
	for _, c := range []struct {
		kind   dot11.Kind
		bssid  dot11.MAC
		body   string
		passes bool
	}{
		{dot11.Beacon, neighbour, "a neighbour's beacon", false},
		{dot11.Data, neighbour, "a neighbour's data", false},
		{dot11.Action, neighbour, "\x7f\x00\x22\xaa another of Nintendo's", false},
		{dot11.ProbeRequest, dot11.Broadcast, "\x00\x06theirs", false},
		{dot11.ProbeRequest, dot11.Broadcast, "\x00\x04ours", true},
		{dot11.Action, dot11.Broadcast, frame.AdvertisementPrefix, true},
		{dot11.Data, ours, "our data", true},
	} {
		send(dot11.Frame{Header: dot11.Header{Kind: c.kind, Receiver: dot11.Broadcast, Transmitter: neighbour, Address3: c.bssid}, Body: []byte(c.body)})
		if c.passes {
			want = append(want, c.body)
		}
	}
	eventually(t, "the selected frames are heard", func() bool { return len(sink.heard()) >= len(want) })
	if got := sink.heard(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("heard %q, want %q", got, want)
	}
	if traffic, err := monitor.Traffic(); err != nil || traffic < 7*dot11.HeaderSize {
		t.Errorf("the counter has %d bytes: %v", traffic, err)
	}
}
