package sim

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// counter counts what a monitor is shown.
type counter struct {
	radio.Sink
	frames, retries, unacknowledged int
	last                            time.Time
}

func (c *counter) Monitored(packet []byte) {
	tap, f, _ := dot11.ParsePacket(packet)
	if c.frames, c.last = c.frames+1, time.Now(); f.Flags&dot11.Retry != 0 {
		c.retries++
	}
	if tap.Unacknowledged {
		c.unacknowledged++
	}
}

func TestAir(t *testing.T) {
	const frames = 400
	bssid, address := dot11.RandomMAC(), dot11.RandomMAC()
	for _, c := range []struct {
		name                    string
		config                  Config
		channel                 dot11.Channel
		to                      dot11.MAC
		least, most             int
		retried, unacknowledged bool
	}{
		{"acknowledged", Config{Delay: time.Second}, 6, address, frames, frames, false, false},
		{"for nobody", Config{}, 6, bssid, 8 * frames, 8 * frames, true, true},
		{"another channel", Config{}, 1, dot11.Broadcast, 0, 0, false, false},
		{"leak", Config{Leak: 0.5}, 1, dot11.Broadcast, 160, 240, false, false},
		{"no leak to another band", Config{Leak: 1}, 36, dot11.Broadcast, 0, 0, false, false},
		{"lost broadcasts", Config{Loss: 0.2}, 6, dot11.Broadcast, 290, 350, false, false},
		{"lost ACKs", Config{Loss: 0.1}, 6, address, 420, 480, true, false},
		{"duplicates", Config{Duplicate: 1}, 6, dot11.Broadcast, 2 * frames, 2 * frames, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			air, start := New(c.config), time.Now()
			open := func(channel dot11.Channel, address dot11.MAC) (radio.Injector, *counter) {
				sink := new(counter)
				port, err := air.NewDevice(Quirks{}).Acknowledge(radio.Tuning{Channel: channel, Filter: dot11.Filter{Networks: []dot11.MAC{bssid}}, Sink: sink}, address)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = port.Close() })
				return port, sink
			}
			sender, echoes := open(6, dot11.RandomMAC())
			_, heard := open(c.channel, address)
			for range frames {
				f := dot11.Frame{Header: dot11.Header{Kind: dot11.Data, Receiver: c.to, Address3: bssid}}
				if err := sender.Inject(f.Append(dot11.Radiotap{Retries: 7}.Append(nil))); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			if heard.frames < c.least || heard.frames > c.most || (heard.retries > 0) != c.retried || heard.frames > 0 && heard.last.Sub(start) != c.config.Delay ||
				echoes.frames != frames || (echoes.unacknowledged > 0) != c.unacknowledged {
				t.Errorf("%s: heard %+v, echoes %+v", c.name, heard, echoes)
			}
		})
	}
}

func TestQuirkyPacketsAreValidToGopacket(t *testing.T) {
	quirks := Quirks{FCS: true, Antennas: 3}
	packet := quirks.packet(dot11.Radiotap{Channel: 6, Signal: -40}, &dot11.Frame{Header: dot11.Header{Kind: dot11.QoSData}, Body: []byte("body")})
	decoded := gopacket.NewPacket(packet, layers.LayerTypeRadioTap, gopacket.Default)
	tap, _ := decoded.Layer(layers.LayerTypeRadioTap).(*layers.RadioTap)
	frame, _ := decoded.Layer(layers.LayerTypeDot11).(*layers.Dot11)
	if tap == nil || frame == nil || len(tap.Present) != 4 || tap.RadioTapValues[0].ChannelFrequency != 2437 || !frame.ChecksumValid() {
		t.Errorf("%x reads as %v", packet, decoded)
	}
}
