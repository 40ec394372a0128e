package main

import (
	"context"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/message"
)

// demoPia has a guest enter the host's session, say something, hear the answer and leave.
func (a *app) demoPia(ctx context.Context, guestLink, hostLink ldn.Link) error {
	transport, err := pia.OverLDN(hostLink, demoTitle)
	if err != nil {
		return err
	}
	host, err := pia.Host(transport, pia.Config{Title: demoTitle, Name: hostLink.Self().Name})
	if err != nil {
		return err
	}
	defer host.Close()
	if transport, err = pia.OverLDN(guestLink, demoTitle); err != nil {
		return err
	}
	guest, err := pia.Join(ctx, transport, pia.Config{Title: demoTitle, Name: guestLink.Self().Name})
	if err != nil {
		return err
	}
	defer guest.Close()
	a.show(piaSeatedEvent{newStationJSON(guest.Self()), demoTitle.Key, demoTitle.Pia.Family, guest.GameData()})
	if err := a.demoMessage(ctx, guest, host, "Shall we trade?"); err != nil {
		return err
	}
	if err := a.demoMessage(ctx, host, guest, "Gladly."); err != nil {
		return err
	}
	if err := host.Flush(ctx); err != nil {
		return err
	}
	return guest.Leave(ctx)
}

// demoMessage sends a text, and shows what its receiver learns up to its arrival.
func (a *app) demoMessage(ctx context.Context, from, to *pia.Session, text string) error {
	err := from.Send(ctx, pia.Message{Station: pia.Everyone, Protocol: message.Reliable, Payload: []byte(text)})
	for e := (pia.Event{Kind: pia.Joined}); err == nil && e.Kind != pia.Received; {
		if e, err = to.Receive(ctx); err == nil {
			a.show(newSessionEvent(e, demoTitle))
		}
	}
	return err
}
