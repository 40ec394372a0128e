package radio

import (
	"errors"
	"fmt"
	"sync"

	"airbridge/radio/dot11"
)

// Reopening returns a Device that outlives a replug. When a use cannot start because the card has gone, or the system
// has taken it back, it closes the device and tries a fresh one from open. A use that is running still fails.
func Reopening(first Device, open func() (Device, error)) Device {
	return &reopening{open: open, device: first, info: first.Info()}
}

type reopening struct {
	open func() (Device, error)

	// mu guards changes. Only one use starts at a time, so that may read without it.
	mu     sync.Mutex
	device Device // nil while the card is away
	info   Info
}

func (r *reopening) set(device Device) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.device = device; device != nil {
		r.info = device.Info()
	}
}

// retrying starts a use, on a fresh device if need be.
func retrying[Use any](r *reopening, start func(Device) (Use, error)) (use Use, err error) {
	if old := r.device; old != nil {
		if use, err = start(old); !errors.Is(err, ErrDown) && !errors.Is(err, ErrBusy) {
			return use, err
		}
		r.set(nil)
		_ = old.Close() // What it could not undo, opening the card again does.
	}
	fresh, err := r.open()
	if errors.Is(err, ErrNoCard) {
		return use, fmt.Errorf("%w (%s)", ErrDown, err.Error())
	} else if err != nil {
		return use, err
	}
	r.set(fresh)
	return start(fresh)
}

func (r *reopening) Listen(t Tuning) (Monitor, error) {
	return retrying(r, func(d Device) (Monitor, error) { return d.Listen(t) })
}

func (r *reopening) Acknowledge(t Tuning, address dot11.MAC) (Injector, error) {
	return retrying(r, func(d Device) (Injector, error) { return d.Acknowledge(t, address) })
}

func (r *reopening) NewStation(t Tuning, bss BSS, address dot11.MAC) (KernelStation, error) {
	return retrying(r, func(d Device) (KernelStation, error) { return d.NewStation(t, bss, address) })
}

func (r *reopening) NewAP(t Tuning, bss BSS) (KernelAP, error) {
	return retrying(r, func(d Device) (KernelAP, error) { return d.NewAP(t, bss) })
}

func (r *reopening) Info() Info {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info
}

func (r *reopening) Fault() error { return r.ifPresent(Device.Fault) }

func (r *reopening) Close() error { return r.ifPresent(Device.Close) }

func (r *reopening) ifPresent(do func(Device) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.device == nil {
		return nil
	}
	return do(r.device)
}
