package air

import (
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/heaptest"
	"airbridge/radio/sim"
)

// floods does something many times, each for another address, and checks how much of the heap that leaves in use.
func (l *lab) floods(count, most int, send func(i int, from dot11.MAC)) {
	l.Helper()
	synctest.Wait()
	heaptest.Cap(l, most, func() {
		for i := range count {
			send(i, dot11.MAC{6, 0, 0, 0, byte(i >> 8), byte(i)})
		}
		synctest.Wait()
	})
}

func TestAFloodOfNetworksHidesNoneThatNeedsAKey(t *testing.T) {
	for name, c := range map[string]struct {
		security ldn.Security
		keys     *keys.Set
	}{"other keys": {ldn.SecureAll, keys.MadeUp("forger")}, "unencrypted": {ldn.SecureNothing, nil}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := &lab{T: t, air: sim.New(sim.Config{})}
				medium, forged := l.medium(), newNetwork(func(n *ldn.Network) { n.Security, n.Air.StatedChannel = c.security, 6 })
				medium.config.Channels = []dot11.Channel{6}
				medium.addWatchers(1)
				defer medium.addWatchers(-1)
				l.floods(10*MaxNetworks, 1<<20, func(_ int, from dot11.MAC) {
					forged.Air.BSSID = from
					l.advertise(6, forged, c.keys)
				})
				host := l.host()
				synctest.Wait()
				forged.Air.BSSID = host.Self().MAC
				l.advertise(6, forged, c.keys)
				genuine, _ := medium.survey.hosts(func(e *entry) bool { return e.Network.ID == host.Network().ID })
				if len(genuine) != 1 || len(medium.survey.entries) != MaxNetworks {
					l.Errorf("%d entries, of which %d are the host's", len(medium.survey.entries), len(genuine))
				}
			})
		})
	}
}

func TestAFloodOfStationsLeavesTheGameAlone(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		var (
			pending  atomic.Int32
			warnings strings.Builder
		)
		medium := l.medium()
		medium.config.Logger = slog.New(slog.NewTextHandler(&warnings, nil))
		host := l.hostOn(medium, newNetwork(), func(ctx context.Context, r ldn.Request) (ldn.Member, error) {
			if r.Name != "Guest" {
				pending.Add(1)
				defer pending.Add(-1)
				<-ctx.Done()
			}
			return r.Member, ctx.Err()
		})
		guest, n := l.join(), host.Network()
		request, err := new(newRequest(&n, ldn.Member{})).Marshal(testKeys)
		l.check(err)
		forger := l.impostor(n)
		l.floods(100*radio.MaxStations, 512<<10, func(_ int, from dot11.MAC) {
			l.air.Inject(6, associationRequest(&n, from))
			forger.send(dot11.Ethernet{Destination: n.Air.BSSID, Source: from, Type: frame.EtherType, Payload: request}, dot11.ToDS)
		})
		if got := pending.Load(); got != radio.MaxStations-1 {
			l.Errorf("%d requests are pending", got)
		}
		l.everyoneTalks(host, guest)

		for i := range 100 * radio.MaxStations { // These say nothing.
			l.air.Inject(6, associationRequest(&n, dot11.MAC{10, 0, 0, 0, byte(i >> 8), byte(i)}))
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(authenticationPatience + advertisementPeriod)
		l.everyoneTalks(host, guest, l.join())
		l.check(host.Close())
		if count := strings.Count(warnings.String(), "\n"); pending.Load() != 0 || count == 0 || count > radio.MaxStations+2 {
			l.Errorf("%d requests are still pending, and there were %d warnings", pending.Load(), count)
		}
	})
}

func TestAFloodOfPacketsFillsOnlyTheQueues(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, guest := l.host(), l.join()
		n, self := host.Network(), guest.Self()
		bss, _ := l.on().bss(&n)
		cipher, packet := dot11.NewCipher(*bss.Key), datagram(self.Addr, self.Broadcast(), 1)
		// Every key id and traffic class has a replay window, and only the queue of the host fills.
		l.floods(10*ldn.MaxQueue, 3<<20, func(i int, stranger dot11.MAC) {
			asker := ldn.Member{MAC: stranger, Addr: netip.AddrFrom4([4]byte{10, 0, stranger[4], stranger[5]})}
			question := ldn.ARP{Operation: layers.ARPRequest + uint16(i%2), From: asker, To: host.Self()}.Bytes()
			for j, e := range []dot11.Ethernet{
				{Source: self.MAC, Type: dot11.IPv4, Payload: packet},
				{Source: self.MAC, Type: dot11.ARP, Payload: question},
				{Source: stranger, Type: dot11.ARP, Payload: question},
			} {
				e.Destination = dot11.Broadcast
				h := e.Header(bss.BSSID, 0)
				h.Kind, h.QoS = dot11.QoSData, uint16(i%16)
				f, _ := dot11.Parse(cipher.Seal(nil, h, uint8(i/16%4), 1<<47+uint64(i<<8+j), e.AppendBody(nil)))
				l.air.Inject(6, f)
			}
			if i%64 == 0 {
				synctest.Wait()
			}
		})
		queued := make([][]byte, ldn.MaxQueue)
		for i := range queued {
			queued[i] = packet
		}
		l.expect(host, queued...)
	})
}
