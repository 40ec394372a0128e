package sim

import (
	"fmt"
	"sync"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// Device is a simulated driver. It supports both strategies.
type Device struct {
	air    *Air
	quirks Quirks
	info   radio.Info

	mu        sync.Mutex
	port      *port
	unplugged bool
}

// NewCard returns a perfect card with the default options.
func (a *Air) NewCard() *radio.Card { return radio.NewCard(a.NewDevice(Quirks{}), radio.Options{}) }

// NewDevice returns a card's driver, for [radio.NewCard].
func (a *Air) NewDevice(quirks Quirks) *Device {
	a.mu.Lock()
	defer a.mu.Unlock()
	info := radio.Info{Name: fmt.Sprint("sim", a.cards), Driver: "sim", Address: dot11.MAC{2, 0, 0, 0, 0, byte(a.cards)}, Strategy: radio.Raw, Channels: map[dot11.Channel]bool{}}
	a.cards++
	if quirks.NoActiveMonitor {
		info.Strategy = radio.Anchored
	}
	for _, channel := range []dot11.Channel{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 36, 40, 44, 48} {
		info.Channels[channel] = !channel.Is5GHz() || !quirks.ListenOnly5GHz
	}
	return &Device{air: a, quirks: quirks, info: info}
}

// Info describes the card.
func (d *Device) Info() radio.Info { return d.info }

// Listen starts a passive monitor.
func (d *Device) Listen(tuning radio.Tuning) (radio.Monitor, error) {
	return d.open(tuning, dot11.MAC{}, nil)
}

// Acknowledge starts an active monitor.
func (d *Device) Acknowledge(tuning radio.Tuning, address dot11.MAC) (radio.Injector, error) {
	if d.quirks.NoActiveMonitor {
		return nil, fmt.Errorf("%w: %s has no active monitor", radio.ErrUnsupported, d.info.Name)
	}
	return d.open(tuning, address, nil)
}

// NewStation starts a simulated kernel station.
func (d *Device) NewStation(tuning radio.Tuning, bss radio.BSS, address dot11.MAC) (radio.KernelStation, error) {
	s := &kernelStation{info: d.info}
	return s, s.start(d, tuning, bss, address, s.hear)
}

// NewAP starts a simulated kernel access point.
func (d *Device) NewAP(tuning radio.Tuning, bss radio.BSS) (radio.KernelAP, error) {
	a := &kernelAP{}
	if err := a.start(d, tuning, bss, bss.BSSID, a.hear); err != nil {
		return nil, err
	}
	a.running.Go(a.beacon)
	return a, nil
}

// Unplug takes the card off the air for good, as if it were pulled out.
func (d *Device) Unplug() {
	d.mu.Lock()
	p := d.port
	d.unplugged = true
	d.mu.Unlock()
	if p != nil && p.detach() {
		p.sink.Failed(radio.ErrDown)
	}
}

// Fault returns nil: a simulated card has no switch.
func (d *Device) Fault() error { return nil }

// Close does nothing: a simulated card holds nothing between uses.
func (d *Device) Close() error { return nil }

func (d *Device) open(tuning radio.Tuning, address dot11.MAC, hear func(*dot11.Frame) bool) (*port, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.unplugged:
		return nil, radio.ErrDown
	case d.port != nil && !d.port.isDetached():
		return nil, radio.ErrBusy
	}
	p, err := attach(d.air, &d.quirks, tuning, address, hear)
	d.port = p
	return p, err
}
