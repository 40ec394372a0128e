package sim

import (
	"time"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// kernelAP takes only frames sent to the DS, and leaves management to its owner.
type kernelAP struct{ kernel }

func (a *kernelAP) hear(f *dot11.Frame) bool {
	switch {
	case f.Kind.IsData():
		a.hearData(f, f.DS() == dot11.ToDS && f.Receiver == a.address)
	case f.Kind == dot11.ProbeRequest, f.Receiver == a.address && f.Kind != dot11.Action:
		a.sink.Managed(f.Append(nil))
	}
	return true
}

func (a *kernelAP) beacon() {
	m, tail := a.bss.Beacon()
	m.Elements = append(m.Elements, tail...)
	for a.sendManagement(m.Frame()) == nil {
		select {
		case <-a.detached:
		case <-time.After(radio.BeaconInterval * 1024 * time.Microsecond):
		}
	}
}

func (a *kernelAP) SendManagement(frame []byte) error {
	f, err := dot11.Parse(frame)
	if err != nil {
		return err
	}
	return a.sendManagement(f)
}

func (a *kernelAP) sendManagement(f dot11.Frame) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.send(kernelTap, f)
}

func (a *kernelAP) AddStation(request *dot11.Management, _ uint16) error {
	a.add(request.Transmitter)
	return nil
}

func (a *kernelAP) RemoveStation(station dot11.MAC) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.peers, station)
	return nil
}
