package sim

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// kernelStation takes data from its access point alone. It associates by running a raw station of its own,
// which is shown management frames only.
type kernelStation struct {
	kernel
	info    radio.Info
	mlme    atomic.Pointer[radio.Tuning]
	station *radio.Station
}

func (s *kernelStation) hear(f *dot11.Frame) bool {
	fromAP := f.Transmitter == s.bss.BSSID && (f.Receiver == s.address || f.Receiver.IsGroup())
	switch mlme := s.mlme.Load(); {
	case f.Kind.IsData():
		s.hearData(f, fromAP && f.DS() != dot11.ToDS)
	case f.Kind == dot11.Action && s.quirks.DeafBesideStation:
		return false
	case f.Kind == dot11.Action && fromAP && bytes.HasPrefix(f.Body, s.bss.Action):
		s.sink.Managed(f.Append(nil))
	case mlme != nil:
		mlme.Sink.Monitored(f.Append(dot11.Radiotap{}.Append(nil)))
	}
	return true
}

func (s *kernelStation) Connect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Second, radio.ErrNoResponse)
	defer cancel()
	card := radio.NewCard(mlme{kernelStation: s}, radio.Options{Strategy: radio.Raw})
	if s.station, err = card.Associate(ctx, radio.StationConfig{BSS: s.bss, Address: s.address}, mlme{kernelStation: s}); err == nil {
		s.add(s.bss.BSSID)
	}
	return err
}

func (s *kernelStation) Close() error {
	if s.station != nil {
		_ = s.station.Close() // Closing an mlme cannot fail.
	}
	return s.port.Close()
}

// mlme is the device, the injector and the handler of the inner station, which uses no other part of Device.
type mlme struct {
	radio.Device
	kernelStation *kernelStation
}

func (m mlme) Info() radio.Info { return m.kernelStation.info }

func (m mlme) Acknowledge(tuning radio.Tuning, _ dot11.MAC) (radio.Injector, error) {
	m.kernelStation.mlme.Store(&tuning)
	return m, nil
}

func (m mlme) Inject(packet []byte) error {
	tap, frame, err := dot11.ParsePacket(packet)
	if err != nil {
		return err
	}
	m.kernelStation.mu.Lock()
	defer m.kernelStation.mu.Unlock()
	return m.kernelStation.send(tap, frame)
}

func (m mlme) Close() error                       { return nil }
func (m mlme) Heard(dot11.Radiotap, *dot11.Frame) {}
func (m mlme) Receive(dot11.Ethernet)             {}
func (m mlme) Failed(err error)                   { m.kernelStation.sink.Failed(err) }
