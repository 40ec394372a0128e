package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/daemons"
	"airbridge/radio/nl80211"
)

func (a *app) loadKeys(path string) (*keys.Set, error) {
	if path == "" {
		var err error
		if path, err = keys.Locate(); err != nil {
			return nil, err
		}
		a.note("keys: " + path)
	}
	return keys.Load(path)
}

// withAir runs work on the air, and gives the cards back. A missing key file and a missing card are told together.
func (a *app) withAir(ctx context.Context, f *mediumFlags, needsKeys bool, work func(context.Context, *air.Medium) error) (err error) {
	via, channels, err := f.check()
	if err != nil {
		return err
	}
	if via.kind != viaAir {
		return usagef("this works only --via air")
	}
	if slices.ContainsFunc(via.cards(), func(name string) bool { return strings.Trim(name, "+") != name }) {
		return usagef("a card with another as its monitor is named as air:CARD+MONITOR")
	}
	var faults failures
	set, err := a.loadKeys(f.keyFile)
	keyless := errors.Is(err, keys.ErrNoKeys) && f.keyFile == "" && !needsKeys
	if err != nil && !keyless {
		faults = append(faults, err)
	}
	if f.recording.path != "" {
		f.options.Record = f.recording.record
	}
	cards, err := a.openCards(f, via.cards())
	if err != nil {
		faults = append(faults, err)
	}
	medium := air.New(air.Config{Keys: set, Channels: channels, Logger: a.logger()}, cards...)
	defer a.giveBack(medium)
	if faults != nil {
		return faults
	}
	for _, info := range medium.Cards() {
		a.note(fmt.Sprintf("card: %s (%s, %s)", info.Name, info.Driver, info.Strategy))
	}
	if keyless && !f.recording.essential {
		a.note("warning: with no prod.keys, networks are listed but not opened; " + fixKeys)
	}
	return f.recording.during(ctx, a, func(ctx context.Context) error { return medium.Explain(work(ctx, medium)) })
}

// openCards takes cards by name, and returns those that it took even if it fails. CARD+MONITOR names two that work as one.
func (a *app) openCards(f *mediumFlags, names []string) (cards []*radio.Card, err error) {
	for _, name := range names {
		main, monitor, paired := strings.Cut(name, "+")
		device, err := a.openCard(f, main)
		if err != nil {
			return cards, err
		}
		if paired {
			second, err := a.openCard(f, monitor)
			if err != nil {
				return cards, errors.Join(err, device.Close())
			}
			device = radio.Pair(device, second)
		}
		cards = append(cards, radio.NewCard(device, f.options))
	}
	return cards, nil
}

// openCard takes a card, which is found again by its permanent address if it is unplugged: its names may change.
func (a *app) openCard(f *mediumFlags, name string) (radio.Device, error) {
	options := nl80211.Options{Card: name, UnsafeDriver: f.unsafeDriver, SpareOnly: name == "", Warn: a.warnOfCard}
	device, err := a.openDevice(options)
	if err != nil {
		return nil, err
	}
	if address := device.Info().Address; !address.IsZero() {
		options.Card = address.String()
	}
	return radio.Reopening(device, func() (radio.Device, error) { return a.openDevice(options) }), nil
}

func (a *app) giveBack(medium *air.Medium) {
	if err := medium.Close(); err != nil {
		a.warnOfCard(err)
	}
}

func (a *app) warnOfCard(err error) {
	for line := range strings.Lines(err.Error()) {
		a.note("warning: " + strings.TrimSpace(line))
	}
	if errors.Is(err, daemons.ErrDenied) || errors.Is(err, os.ErrPermission) {
		a.note("  fix: " + fixDenied)
	}
}
