package main

import (
	"airbridge/ldn"
	"airbridge/ldn/air"
)

// cardEvent says that a bridge has lost a card, or has it again.
type cardEvent struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix,omitempty"`
}

func (e cardEvent) kind() string {
	if e.Cause == "" {
		return "card_back"
	}
	return "card_lost"
}

func (e cardEvent) text() string {
	if e.Cause == "" {
		return "the card works again"
	}
	return "waiting for the card: " + e.Cause
}

func (e cardEvent) details() []string { return fixLines(e.Fix) }

// resuming returns the air for a bridge, whose other side stays open while a card is away.
func (a *app) resuming(medium *air.Medium) ldn.Medium {
	return &air.Resuming{Medium: medium, Tell: func(cause error) {
		if cause == nil {
			a.show(cardEvent{})
		} else {
			a.show(cardEvent{cause.Error(), remedyFor(cause).fix})
		}
	}}
}
