package hwtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm/mitmtest"
	"airbridge/bridge/ryuldn"
	"airbridge/hwtest/emulator"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

var game = emulator.Room{Game: 0x0100152000022000, Scene: 1, Limit: 8, Version: 14, Passphrase: mediumtest.Passphrase, AppData: []byte("lobby")}

func newRyujinx(t testing.TB, listener *lan.Listener, name string) *emulator.Ryu {
	r, err := emulator.NewRyu(mitmtest.Connect(listener, netip.IPv6Loopback()), name, 1)
	check(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// search scans until the game's one network shows.
func search(t testing.TB, r *emulator.Ryu) emulator.Table {
	t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(100 * time.Millisecond) {
		found, err := r.Scan(game.Game)
		if check(t, err); len(found) == 1 {
			return found[0]
		}
	}
	t.Fatal("the emulator does not find one network")
	return nil
}

// received returns the sizes of what has come, with the last byte of each sender's address.
func received(r *emulator.Ryu) (list []string) {
	for synctest.Wait(); len(r.Datagrams()) > 0; {
		d := <-r.Datagrams()
		list = append(list, fmt.Sprintf("%d from .%d", len(d.Payload), d.From.As4()[3]))
	}
	return list
}

func TestEmulatorsPlayThroughTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		learned := make(chan ryuldn.Game, 9)
		server, listener := serveRyuLDN(t, ryuldn.Config{Learn: func(g ryuldn.Game) { learned <- g }})
		host, guest := newRyujinx(t, listener, "Host"), newRyujinx(t, listener, "Guest")
		check(t, host.Host(game))
		if g := <-learned; uint64(g.ID) != game.Game || !bytes.Equal(g.Passphrase, game.Passphrase) {
			t.Errorf("learned %+v", g)
		}
		own, _ := host.Scan(game.Game)
		if other, _ := guest.Scan(1); own != nil || other != nil {
			t.Error("a scan shows the host's own network, or another game's")
		}
		check(t, guest.Join(search(t, guest), game))
		us := mediumtest.Join(t, server, host.Table().Session(), ldn.Member{Name: "Us"})
		host.SetAppData([]byte("race"))
		synctest.Wait()
		if self, _ := guest.Table().Find(guest.Addr()); !bytes.Equal(host.Table(), guest.Table()) || self.MAC != guest.MAC || string(us.Network().AppData) != "race" {
			t.Errorf("%+v\n%+v", host.Table().Nodes(), guest.Table().Nodes())
		}

		check(t, host.Send(netip.MustParseAddr("10.114.255.255"), bytes.Repeat([]byte{1}, ldn.MaxPayload)))
		synctest.Wait()
		check(t, guest.Send(host.Addr(), make([]byte, 9000)))
		mediumtest.Expect(t, us, mediumtest.Packet(host.Addr(), us.Self().Broadcast(), 1))
		check(t, us.WritePacket(mediumtest.Packet(us.Self().Addr, guest.Addr(), 2)))
		forged := append([]byte{1, host.Addr().As4()[2], 254, 169, 0, 0, 255, 0, 0, 0, 0x39, 0x30, 17}, make([]byte, 7)...)
		guest.SendRaw(emulator.RyuMessage(20, forged))
		if a, b := received(host), received(guest); fmt.Sprint(a, b) != "[1472 from .1 9000 from .2] [1472 from .1 1472 from .3]" {
			t.Error(a, b)
		}

		check(t, host.Kick(1))
		if err := host.Kick(1); <-guest.Ended != uint32(ldn.ReasonKicked) || !errors.Is(err, emulator.NetworkError(9)) {
			t.Errorf("a second kick: %v", err)
		}
		check(t, guest.Join(search(t, guest), game))
		host.Leave()
		if err := mediumtest.AwaitEnd(t, us); <-guest.Ended != uint32(ldn.ReasonClosed) || !errors.Is(err, ldn.ReasonClosed) {
			t.Error(err)
		}
	})
}

func TestRyuLDNSaysWhyThereIsNoSeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, listener := serveRyuLDN(t, ryuldn.Config{})
		host, guest, pair := newRyujinx(t, listener, "Host"), newRyujinx(t, listener, "Guest"), game
		pair.Limit = 2
		check(t, host.Host(pair))
		network := search(t, guest)
		join := func(version uint16) error {
			synctest.Wait()
			return guest.Join(network, emulator.Room{Version: version})
		}
		errs := []error{join(13), join(15)}
		host.SetPolicy(uint8(ldn.Closed))
		errs = append(errs, join(14))
		if found, _ := guest.Scan(game.Game); found != nil {
			t.Error("a closed network is listed")
		}
		host.SetPolicy(uint8(ldn.AllowListed))
		synctest.Wait()
		check(t, newRyujinx(t, listener, "Other").Join(network, game))
		errs = append(errs, join(14))
		host.Leave()
		errs = append(errs, join(14), host.Host(emulator.Room{Limit: 9}))
		if !slices.EqualFunc(errs, []emulator.NetworkError{3, 4, 8, 2, 6, 5}, func(err error, want emulator.NetworkError) bool { return errors.Is(err, want) }) {
			t.Error(errs)
		}
	})
}

func TestRyuLDNAdmitsOnlyThoseNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, listener := serveRyuLDN(t, ryuldn.Config{Admitted: []netip.Prefix{netip.MustParsePrefix("192.168.1.5/32")}})
		for from, admitted := range map[string]bool{"127.0.0.1": true, "192.168.1.5": true, "::ffff:192.168.1.5": true, "192.168.1.6": false} {
			r, err := emulator.NewRyu(mitmtest.Connect(listener, netip.MustParseAddr(from)), "", 1)
			if (err == nil) != admitted {
				t.Errorf("%s: %v", from, err)
			} else if admitted {
				r.Close()
			}
		}
		synctest.Wait()
		for range ryuldn.MaxClients {
			newRyujinx(t, listener, "")
		}
		if _, err := emulator.NewRyu(mitmtest.Connect(listener, netip.IPv6Loopback()), "", 1); err == nil {
			t.Error("there is no limit")
		}
	})
}

func TestRyuLDNKeepsWhoAnswersAndDropsWhoDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, listener := serveRyuLDN(t, ryuldn.Config{})
		idle, start := newRyujinx(t, listener, "Idle"), time.Now()
		if _, err := io.Copy(io.Discard, mitmtest.Connect(listener, netip.IPv6Loopback())); err != nil || time.Since(start) != 20*time.Second {
			t.Errorf("a mute client is dropped after %v: %v", time.Since(start), err)
		}
		time.Sleep(time.Hour)
		check(t, idle.Host(game))
	})
}
