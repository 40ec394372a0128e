package hwtest

import (
	"net"
	"net/netip"
	"testing"
	"testing/synctest"

	"airbridge/bridge/lan"
	"airbridge/bridge/lanplay"
	"airbridge/bridge/mitm"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/relay"
	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/memory"
	"airbridge/radio"
	"airbridge/radio/sim"
)

// The LANs that need a kernel pass the same suite in the scenarios.

var check = mediumtest.Check

func inFakeTime(t *testing.T, place func(*testing.T) mediumtest.Place) {
	mediumtest.Run(t, func(t *testing.T, test func(*testing.T, mediumtest.Place)) {
		synctest.Test(t, func(t *testing.T) { test(t, place(t)) })
	})
}

func onAir(ether *sim.Air, strategy radio.Strategy, cards int) *air.Medium {
	var list []*radio.Card
	for range cards {
		list = append(list, radio.NewCard(ether.NewDevice(sim.Quirks{}), radio.Options{Strategy: strategy}))
	}
	return air.New(air.Config{Keys: keys.MadeUp("hwtest")}, list...)
}

func TestAirConforms(t *testing.T) {
	for _, strategy := range []radio.Strategy{radio.Raw, radio.Anchored} {
		t.Run(string(strategy), func(t *testing.T) {
			inFakeTime(t, func(*testing.T) mediumtest.Place {
				ether := sim.New(sim.Config{})
				return mediumtest.Place{New: func() ldn.Medium { return onAir(ether, strategy, 1) }}
			})
		})
	}
}

func TestMemoryConforms(t *testing.T) {
	inFakeTime(t, func(*testing.T) mediumtest.Place {
		shared := new(memory.Medium)
		return mediumtest.Place{New: func() ldn.Medium { return shared }}
	})
}

func serveRyuLDN(t testing.TB, config ryuldn.Config) (*ryuldn.Server, *lan.Listener) {
	listener := lan.NewListener(netip.MustParseAddrPort("127.0.0.1:30456"), func() {})
	server := ryuldn.Serve(listener, config)
	t.Cleanup(func() { check(t, server.Close()) })
	return server, listener
}

// Only the server is a medium; ryuldn_test.go holds its clients to the same.
func TestRyuLDNConforms(t *testing.T) {
	inFakeTime(t, func(t *testing.T) mediumtest.Place {
		server, _ := serveRyuLDN(t, ryuldn.Config{})
		return mediumtest.Place{New: func() ldn.Medium { return server }}
	})
}

func hostAddr(t testing.TB) func(ldn.Medium) netip.Addr {
	return func(m ldn.Medium) netip.Addr {
		addr, err := m.(*mitm.Medium).HostAddr(t.Context())
		check(t, err)
		return addr
	}
}

func onLAN(t testing.TB, port mitm.LAN) *mitm.Medium {
	m := mitm.New(mitm.Config{}, port)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

func TestMitmConforms(t *testing.T) {
	inFakeTime(t, func(t *testing.T) mediumtest.Place {
		var cables mitmtest.Switch
		last := netip.MustParseAddr("10.13.1.0")
		return mediumtest.Place{HostAddr: hostAddr(t), New: func() ldn.Medium {
			last = last.Next()
			return onLAN(t, cables.Plug(last.String()+"/16"))
		}}
	})
}

func serveRelay(t testing.TB, r *relay.Relay) string {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	go r.Serve(conn)
	return conn.LocalAddr().String()
}

func onRelay(t testing.TB, addr string, config lanplay.Config) *mitm.Medium {
	m, err := lanplay.Dial(t.Context(), addr, config)
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

func TestLanPlayConforms(t *testing.T) {
	t.Parallel()
	mediumtest.Run(t, func(t *testing.T, test func(*testing.T, mediumtest.Place)) {
		t.Parallel()
		addr := serveRelay(t, &relay.Relay{Passwords: map[string]string{"player": "secret"}})
		test(t, mediumtest.Place{HostAddr: hostAddr(t), New: func() ldn.Medium {
			return onRelay(t, addr, lanplay.Config{User: "player", Password: "secret"})
		}})
	})
}
