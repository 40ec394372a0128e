package nl80211

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"airbridge/radio"
)

// undo is a list of steps that reverse what was set up, run from the last to the first.
type undo []func() error

func (u *undo) add(step func() error) { *u = append(*u, step) }

func (u *undo) run() error {
	var errs []error
	for _, step := range slices.Backward(*u) {
		// What an unplugged card took with it needs no undoing.
		if err := step(); !errors.Is(err, radio.ErrDown) {
			errs = append(errs, err)
		}
	}
	*u = nil
	return errors.Join(errs...)
}

// runIf runs the steps if set-up has failed, whose error is the one to tell.
func (u *undo) runIf(err *error) {
	if *err != nil {
		_ = u.run()
	}
}

type device struct {
	system
	card card
	warn func(error)
	// passive outlives a use, so that a join after a scan does not wait for a new one.
	passive *monitor
	// anchor is the index of the running station or access point, or zero.
	anchor atomic.Uint32
	undo   undo
}

func open(options Options) (_ radio.Device, err error) {
	d := &device{warn: options.warn}
	defer d.undo.runIf(&err)
	cards, err := d.connect(&d.undo)
	if err != nil {
		return nil, err
	}
	// The card that is taken keeps the loan that a killed process left, which spares the daemons a round trip.
	err = choose(cards, options, d.take)
	if _, err := d.restore(cards); err != nil && !errors.Is(err, radio.ErrPrivilege) {
		d.warn(fmt.Errorf("a card that a killed airbridge left was not restored: %w", err))
	}
	if err != nil {
		return nil, err
	}
	d.undo.add(d.dropPassive)
	return d, nil
}

// Fault implements radio.Device.
func (d *device) Fault() error {
	if r := readRFKill(d.card.phyName); r.Soft || r.Hard {
		return radio.ErrBlocked
	}
	// While the kernel is setting an interface down, it holds the answer back.
	if index := d.anchor.Load(); index != 0 {
		if link, err := d.link(index); err != nil || link.Flags&unix.IFF_UP == 0 {
			return radio.ErrDown
		}
	}
	return nil
}

func (d *device) Info() radio.Info { return d.card.info() }

func (d *device) Close() error { return d.undo.run() }

func (d *device) lacks(what string) error {
	return fmt.Errorf("%w: %s (%s) has no %s", radio.ErrUnsupported, d.card.name(), d.card.driver, what)
}
