package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"

	"airbridge/bridge/room"
	"airbridge/bridge/room/tunnel"
	"airbridge/ldn/air"
	"airbridge/ldn/userfile"
	"airbridge/sunrise"
	"airbridge/sunrise/rooms"
)

var errRoomServer = errors.New("cannot enter the room")

var roomRemedies = []remedy{
	{is(rooms.ErrBadInvite), "invite", "copy the whole invite again; it is one word that begins with sunrise://"},
	{is(rooms.ErrInvite), "invite", "ask the room's owner for its current invite"},
	{is(rooms.ErrRoomFull), "room", "wait until a site leaves"},
	{is(rooms.ErrNoRooms), "room", "name a server that runs \"airbridge sunrise serve\""},
	{is(rooms.ErrNoRoom), "room", "run \"airbridge sunrise room list\""},
	{is(rooms.ErrRoomExists), "room", "choose another name, or get a new invite with \"airbridge sunrise room reinvite\""},
	{is(rooms.ErrTooMany), "room", "close one with \"airbridge sunrise room close\""},
	{is(rooms.ErrRefused), "room", "see the server's log, which names the cause"},
	{is(room.ErrNoCard), "room", "let the site with the most seats host, or add a card at the hosting site"},
	{func(err error) bool { return errors.Is(err, errRoomServer) && errors.Is(err, sunrise.ErrWrongPin) }, "room",
		"ask for a new invite; if the server's key has not changed, this is not that server"},
	{is(errRoomServer), "room", "check that the server runs, and that its port, TCP and UDP, is open to the internet"},
}

// withoutInvites takes the secret out of any invite in a message.
func withoutInvites(message string) string {
	return regexp.MustCompile(`(?i)(sunrise://[^/\s]+/)\w+`).ReplaceAllString(message, "${1}…")
}

// readInvite takes what follows "sunrise:": the rest of an invite, - for standard input, or the name of a file.
func (a *app) readInvite(detail string) (rooms.Invite, error) {
	if strings.HasPrefix(detail, "//") {
		return rooms.ParseInvite(string(viaRoom) + ":" + detail)
	}
	if detail == "-" {
		return readInviteLines(a.stdin)
	}
	file, err := os.Open(detail)
	if err != nil {
		return rooms.Invite{}, fmt.Errorf("%w of the invite: %w", errInput, errors.Unwrap(err)) // The name may be a mistyped invite.
	}
	defer file.Close()
	text, err := userfile.Text(file)
	if err != nil {
		return rooms.Invite{}, fmt.Errorf("%w of the invite: %w", errInput, err)
	}
	return rooms.ParseInvite(string(text))
}

// readInviteLines reads no further than the invite's last line, as answers or a script may follow.
func readInviteLines(r io.Reader) (rooms.Invite, error) {
	const longest = 1024
	var text []byte
	for next := make([]byte, 1); ; {
		n, err := r.Read(next)
		if text = append(text, next[:n]...); next[0] != '\n' && err == nil && len(text) < longest {
			continue
		}
		typed := strings.TrimPrefix(string(text), "\ufeff")
		if invite, bad := rooms.ParseInvite(typed); bad == nil || err != nil || len(text) >= longest {
			return invite, bad
		}
	}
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

func (a *app) openRoom(ctx context.Context, f *mediumFlags, detail string, at site) (wiredMedium, error) {
	if detail == "" {
		return a.serveOwnRoom(ctx, f, at)
	}
	invite, err := a.readInvite(detail)
	if err != nil {
		return nil, err
	}
	return a.enterRoom(ctx, f, invite, at)
}

// inviteEvent is a result, and never goes to a log. Its text is the invite alone, so that it can be sent to a file.
type inviteEvent struct {
	Invite string `json:"invite"`
}

func (inviteEvent) kind() string   { return "invite" }
func (e inviteEvent) text() string { return e.Invite }

// showInvite prints an invite, with a warning if friends elsewhere could not use it.
func (a *app) showInvite(invite rooms.Invite) {
	host, _, _ := net.SplitHostPort(invite.Address)
	addr, err := netip.ParseAddr(host)
	sharedByProviders := netip.MustParsePrefix("100.64.0.0/10")
	if err == nil && (addr.IsPrivate() || !addr.IsGlobalUnicast() || sharedByProviders.Contains(addr)) || host == "localhost" {
		a.note(fmt.Sprintf("warning: the invite names %s, which is not reached from the internet; for friends elsewhere give --public-address", host))
	}
	a.note("anyone who has this invite can enter the room:")
	a.show(inviteEvent{invite.Reveal()})
}

// publicAddress completes the address for an invite with a port.
func publicAddress(text, port string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil {
		text = net.JoinHostPort(strings.Trim(text, "[]"), port)
	}
	if back, err := rooms.ParseInvite(rooms.Invite{Address: text}.Reveal()); err != nil || back.Address != text {
		return "", usagef("--public-address %q is not HOST or HOST:PORT", text)
	}
	return text, nil
}
