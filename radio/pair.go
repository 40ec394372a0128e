package radio

import (
	"cmp"
	"errors"
	"sync"

	"airbridge/radio/dot11"
)

// Pair returns a Device that transmits and acknowledges with one card and listens with another, for a card whose
// monitor goes deaf beside an anchor. It owns both.
func Pair(main, monitor Device) Device {
	p := &pair{main: main, monitor: monitor, info: main.Info()}
	other, channels := monitor.Info(), map[dot11.Channel]bool{}
	for channel, mayTransmit := range p.info.Channels {
		if _, heard := other.Channels[channel]; heard {
			channels[channel] = mayTransmit
		}
	}
	p.info.Name, p.info.Driver, p.info.Channels = p.info.Name+"+"+other.Name, p.info.Driver+"+"+other.Driver, channels
	return p
}

type pair struct {
	main, monitor Device
	info          Info
}

func (p *pair) Info() Info                       { return p.info }
func (p *pair) Listen(t Tuning) (Monitor, error) { return p.monitor.Listen(t) }
func (p *pair) Fault() error                     { return cmp.Or(p.main.Fault(), p.monitor.Fault()) }
func (p *pair) Close() error                     { return errors.Join(p.main.Close(), p.monitor.Close()) }

func (p *pair) Acknowledge(t Tuning, address dot11.MAC) (Injector, error) {
	i, second, err := beside(p, t, address, func(t Tuning) (Injector, error) { return p.main.Acknowledge(t, address) })
	return pairedInjector{i, second}, err
}

func (p *pair) NewStation(t Tuning, bss BSS, address dot11.MAC) (KernelStation, error) {
	s, second, err := beside(p, t, address, func(t Tuning) (KernelStation, error) { return p.main.NewStation(t, bss, address) })
	return pairedStation{s, second}, err
}

func (p *pair) NewAP(t Tuning, bss BSS) (KernelAP, error) {
	a, second, err := beside(p, t, bss.BSSID, func(t Tuning) (KernelAP, error) { return p.main.NewAP(t, bss) })
	return pairedAP{a, second}, err
}

// beside starts a use of the main card, with the second one listening for it.
func beside[Use any](p *pair, t Tuning, self dot11.MAC, start func(Tuning) (Use, error)) (use Use, second Monitor, err error) {
	turns := new(sync.Mutex)
	if second, err = p.monitor.Listen(Tuning{t.Channel, t.Filter, share{t.Sink, turns, self, false}}); err != nil {
		return use, nil, err
	}
	if use, err = start(Tuning{t.Channel, t.Filter, share{t.Sink, turns, self, true}}); err != nil {
		err = errors.Join(err, second.Close())
	}
	return use, second, err
}

// share passes on one card's part of what both hear: our own frames from the main card, which alone knows their
// outcome, and everyone else's from the second.
type share struct {
	Sink
	turns *sync.Mutex
	self  dot11.MAC
	main  bool
}

func (s share) Monitored(packet []byte) {
	tap, f, _ := dot11.ParsePacket(packet) // The sink counts what is malformed.
	if ours := tap.Echo || f.Transmitter == s.self; ours == s.main {
		s.turns.Lock()
		defer s.turns.Unlock()
		s.Sink.Monitored(packet)
	}
}

type pairedInjector struct {
	Injector
	second Monitor
}

func (p pairedInjector) Close() error { return errors.Join(p.Injector.Close(), p.second.Close()) }

type pairedStation struct {
	KernelStation
	second Monitor
}

func (p pairedStation) Close() error { return errors.Join(p.KernelStation.Close(), p.second.Close()) }

type pairedAP struct {
	KernelAP
	second Monitor
}

func (p pairedAP) Close() error { return errors.Join(p.KernelAP.Close(), p.second.Close()) }
