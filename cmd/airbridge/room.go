package main

import (
	"context"
	"errors"
	"fmt"

	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
	"airbridge/ldn/air"
	"airbridge/sunrise"
	"airbridge/sunrise/rooms"
)

var (
	errRoomServer = errors.New("cannot enter the room")
	errEmptyRoom  = errors.New("nobody hosts in the room")
)

var roomRemedies = []remedy{
	{is(rooms.ErrBadInvite), "invite", "copy the whole invite again; it is one word that begins with sunrise://"},
	{is(rooms.ErrInvite), "invite", "ask the room's owner for its current invite"},
	{is(rooms.ErrRoomFull), "room", "wait until a site leaves"},
	{is(rooms.ErrNoRooms), "room", "name a server that runs \"airbridge sunrise serve\""},
	{is(rooms.ErrNoRoom), "room", "run \"airbridge sunrise room list\""},
	{is(rooms.ErrRoomExists), "room", "choose another name, or get a new invite with \"airbridge sunrise room reinvite\""},
	{is(rooms.ErrTooMany), "room", "close one with \"airbridge sunrise room close\""},
	{is(rooms.ErrRefused), "room", "see the server's log, which names the cause"},
	{is(errEmptyRoom), "scan", "have a friend open the game's local wireless room, with a bridge that has the same invite and title"},
	{is(room.ErrNoCard), "room", "let the site with the most seats host, or add a card at the hosting site"},
	{func(err error) bool { return errors.Is(err, errRoomServer) && errors.Is(err, sunrise.ErrWrongPin) }, "room",
		"ask for a new invite; if the server's key has not changed, this is not that server"},
	{is(errRoomServer), "room", "check that the server runs, and that its port, TCP and UDP, is open to the internet"},
}

func (a *app) enterRoom(ctx context.Context, f *mediumFlags, invite rooms.Invite, at site) (*room.Medium, error) {
	m, err := room.Enter(ctx, invite, room.Config{
		Config: tunnel.Config{RelayOnly: f.relayOnly, Logger: a.logger()}, Seats: at.seats, NoCard: air.ErrNoFreeCard,
	})
	if errors.Is(err, sunrise.ErrUnreachable) {
		return nil, fmt.Errorf("%w: %w", errRoomServer, err)
	} else if err != nil {
		return nil, err
	}
	a.note(fmt.Sprintf("room: entered as site %s, by %s", m.Sites()[0].ID, invite.Address))
	return m, nil
}
