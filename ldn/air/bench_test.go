package air

import (
	"fmt"
	"net/netip"
	"sync/atomic"
	"testing"

	"airbridge/ldn"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
	"airbridge/radio/testvec"
)

// cutOff is a card that a benchmark takes off the air once it has joined, to play its monitor itself.
type cutOff struct {
	radio.Device
	radio.Injector
	radio.Sink
	cut atomic.Bool
}

func (c *cutOff) Acknowledge(tuning radio.Tuning, address dot11.MAC) (_ radio.Injector, err error) {
	c.Sink = tuning.Sink
	c.Injector, err = c.Device.Acknowledge(tuning, address)
	return c, err
}

func (c *cutOff) Inject(packet []byte) error {
	if c.cut.Load() {
		return nil
	}
	return c.Injector.Inject(packet)
}

func (c *cutOff) Close() error { return c.Injector.Close() }

// eachSize runs a benchmark as a host with one guest, for IP packets of several sizes.
func eachSize(b *testing.B, run func(b *testing.B, host ldn.Link, card *cutOff, guest ldn.Member, packet func(from, to ldn.Member) []byte)) {
	for _, size := range []int{60, 1400} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			ether, config := sim.New(sim.Config{}), Config{Keys: testKeys}
			card := &cutOff{Device: ether.NewDevice(sim.Quirks{})}
			host, err := New(config, radio.NewCard(card, radio.Options{})).Host(b.Context(), newNetwork(), nil)
			if err != nil {
				b.Fatal(err)
			}
			defer host.Close()
			guest, err := New(config, ether.NewCard()).Join(b.Context(), host.Network(), ldn.Member{})
			if err != nil {
				b.Fatal(err)
			}
			defer guest.Close()
			card.cut.Store(true)
			_ = card.Close() // It stops the simulator's own calls to the sink.
			b.ReportAllocs()
			run(b, host, card, guest.Self(), func(from, to ldn.Member) []byte {
				d := ldn.Datagram{Source: netip.AddrPortFrom(from.Addr, 1), Destination: netip.AddrPortFrom(to.Addr, 1), Payload: make([]byte, size-28)}
				packet, _ := d.Packet(0)
				return packet
			})
		})
	}
}

// BenchmarkReceive goes from a monitor's packet, radiotap header first, to the IP packet in the caller's buffer.
func BenchmarkReceive(b *testing.B) {
	eachSize(b, func(b *testing.B, host ldn.Link, card *cutOff, guest ldn.Member, packet func(from, to ldn.Member) []byte) {
		bss, _ := New(Config{Keys: testKeys}).bss(new(host.Network()))
		transmitter, radiotap := dot11.NewTransmitter(bss.Key, 1<<47), testvec.Bytes("00001a002f480000cca7f8e71264060000028509a000e2000000")
		e := dot11.Ethernet{Destination: bss.BSSID, Source: guest.MAC, Type: dot11.IPv4, Payload: packet(guest, host.Self())}
		batch, buffer := make([][]byte, 1024), make([]byte, ldn.MTU)
		for i := 0; b.Loop(); i = (i + 1) % len(batch) {
			if i == 0 { // Each frame needs a new packet number.
				b.StopTimer()
				for j := range batch {
					batch[j] = transmitter.AppendEthernet(append(batch[j][:0], radiotap...), &e, bss.BSSID, dot11.ToDS)
				}
				b.StartTimer()
			}
			card.Monitored(batch[i])
			if n, err := host.ReadPacket(b.Context(), buffer); n != len(e.Payload) {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkSend goes from the caller's IP packet to what is injected.
func BenchmarkSend(b *testing.B) {
	eachSize(b, func(b *testing.B, host ldn.Link, _ *cutOff, guest ldn.Member, packet func(from, to ldn.Member) []byte) {
		for toGuest := packet(host.Self(), guest); b.Loop(); {
			if err := host.WritePacket(toGuest); err != nil {
				b.Fatal(err)
			}
		}
	})
}
