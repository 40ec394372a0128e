package main

import (
	"context"
	"errors"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/air"
	"airbridge/radio"
	"airbridge/radio/trial"
)

// consoleSearch is how long a live test listens for a console: two passes over the channels.
const consoleSearch = 4 * time.Second

// testLive takes the named cards, or else all the spare ones, and tests them on the air.
func (e *examination) testLive(ctx context.Context) error {
	if e.via.kind != viaAir {
		return usagef("--live works only --via air")
	}
	names := e.via.cards()
	if e.via.detail == "" {
		names = nil
		for _, c := range e.spare() {
			names = append(names, c.Name)
		}
	}
	var cards []*radio.Card
	for _, name := range names {
		opened, err := e.app.openCards(e.flags, []string{name})
		if cards = append(cards, opened...); err != nil {
			e.fault("live test", name, statusProblem, err)
		}
	}
	defer e.app.giveBack(air.New(air.Config{}, cards...))
	for i, card := range cards {
		e.verdict(ctx, "injection", card, "the driver reports injected frames as sent", trial.Injection(ctx, card))
		if heard := e.testWithConsole(ctx, card); len(cards) > 1 {
			e.testPair(ctx, card, cards[(i+1)%len(cards)])
		} else if !heard && ctx.Err() == nil {
			e.report(finding{
				"reception and acknowledgements", card.Info().Name, statusSkipped, "no console hosts in range, and there is no second card",
				"open a game's local wireless room on a console, and run it again",
			})
		}
	}
	return context.Cause(ctx)
}

// verdict reports a trial, unless it was interrupted.
func (e *examination) verdict(ctx context.Context, check string, card *radio.Card, passed string, err error) {
	switch name := card.Info().Name; {
	case ctx.Err() != nil:
	case err == nil:
		e.report(finding{Check: check, Card: name, Status: statusOK, Detail: passed})
	case errors.Is(err, trial.ErrNoEvidence):
		e.fault(check, name, statusSkipped, err)
	default:
		e.fault(check, name, statusProblem, card.Explain(err))
	}
}

// testWithConsole reports whether a console was heard. It needs no keys, and takes no seat.
func (e *examination) testWithConsole(ctx context.Context, card *radio.Card) bool {
	inRange, err := ldn.Scan(ctx, air.New(air.Config{Channels: e.channels}, card), consoleSearch)
	if err == nil && len(inRange) == 0 {
		return false
	}
	if e.verdict(ctx, "reception", card, "it hears a console's advertisements", err); err == nil {
		n := inRange[0].Network
		err = trial.Acknowledgements(ctx, card, radio.BSS{BSSID: n.Air.BSSID, SSID: n.ID.Session.String(), Channel: n.Air.Channel})
		e.verdict(ctx, "acknowledgements", card, "it associated with the console, which did not repeat its answers", err)
	}
	return true
}

func (e *examination) testPair(ctx context.Context, host, guest *radio.Card) {
	asHost, asGuest, err := trial.Between(ctx, host, guest)
	if err != nil {
		e.verdict(ctx, "association with "+e.redact(host.Info().Name), guest, "", err)
		return
	}
	tell := func(card, other *radio.Card, role string, r trial.Result) {
		e.verdict(ctx, "reception as "+role, card, "it decrypts what "+other.Info().Name+" sends", r.Reception)
		e.verdict(ctx, "acknowledgements as "+role, card, other.Info().Name+" reports its frames as acknowledged", r.Acknowledgements)
	}
	tell(host, guest, "host", asHost)
	tell(guest, host, "guest", asGuest)
}
