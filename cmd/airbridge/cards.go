package main

import (
	"context"
	"errors"
	"fmt"

	"airbridge/ldn/air"
	"airbridge/ldn/keys"
	"airbridge/radio"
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
	var faults failures
	set, err := a.loadKeys(f.keyFile)
	keyless := errors.Is(err, keys.ErrNoKeys) && f.keyFile == "" && !needsKeys
	if err != nil && !keyless {
		faults = append(faults, err)
	}
	var cards []*radio.Card
	if f.recording.path != "" {
		f.options.Record = f.recording.record
	}
	for _, name := range via.cards() {
		device, err := a.openDevice(nl80211.Options{Card: name, UnsafeDriver: f.unsafeDriver})
		if err != nil {
			faults = append(faults, err)
			break
		}
		cards = append(cards, radio.NewCard(device, f.options))
	}
	medium := air.New(air.Config{Keys: set, Channels: channels, Logger: a.logger()}, cards...)
	defer func() {
		if err := medium.Close(); err != nil {
			a.note(fmt.Sprintf("warning: %v", err))
		}
	}()
	if faults != nil {
		return faults
	}
	for _, card := range cards {
		info := card.Info()
		a.note(fmt.Sprintf("card: %s (%s, %s)", info.Name, info.Driver, info.Strategy))
	}
	if keyless && !f.recording.essential {
		a.note("warning: with no prod.keys, networks are listed but not opened; " + fixKeys)
	}
	return f.recording.during(ctx, a, func(ctx context.Context) error { return work(ctx, medium) })
}
