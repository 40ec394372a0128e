package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"airbridge/sunrise/rooms"
)

// readInvite gives a room's endpoint its invite. What follows "sunrise:" is the rest of one, - for standard input, or
// the name of a file.
func (a *app) readInvite(ctx context.Context, e *endpoint) (err error) {
	switch {
	case e.kind != viaRoom || e.detail == "":
	case strings.HasPrefix(e.detail, "//"):
		e.invite, err = rooms.ParseInvite(e.String())
	case e.detail == "-":
		typed := a.terminal() != nil
		if typed {
			a.note("paste the invite, and press Enter:")
		}
		e.invite, err = awaitInput(ctx, func() (rooms.Invite, error) { return readInviteLines(a.stdin, typed) })
	default:
		var text []byte
		if text, err = readSecretFile(e.detail); err != nil {
			return fmt.Errorf("%w of the invite: %w", errInput, err)
		}
		e.invite, err = rooms.ParseInvite(string(text))
	}
	return err
}

// readInviteLines reads no further than the invite's last line, as answers or a script may follow.
func readInviteLines(r io.Reader, oneLine bool) (rooms.Invite, error) {
	const longest = 1024
	var text []byte
	for next := make([]byte, 1); ; {
		n, err := r.Read(next)
		if text = append(text, next[:n]...); next[0] != '\n' && err == nil && len(text) < longest {
			continue
		}
		typed := strings.TrimPrefix(string(text), "\ufeff")
		if invite, bad := rooms.ParseInvite(typed); bad == nil || err != nil || oneLine || len(text) >= longest {
			return invite, bad
		}
	}
}

// inviteEvent is a result, and never goes to a log. Its text is the invite alone, so that it can be sent to a file.
type inviteEvent struct {
	Invite string `json:"invite"`
}

func (inviteEvent) kind() string   { return "invite" }
func (e inviteEvent) text() string { return e.Invite }

// warnOfReach says so if friends elsewhere could not use an invite.
func (a *app) warnOfReach(invite rooms.Invite) {
	host, _, _ := net.SplitHostPort(invite.Address)
	addr, err := netip.ParseAddr(host)
	sharedByProviders := netip.MustParsePrefix("100.64.0.0/10")
	if err == nil && (addr.IsPrivate() || !addr.IsGlobalUnicast() || sharedByProviders.Contains(addr)) || host == "localhost" {
		a.note(fmt.Sprintf("warning: the invite names %s, which is not reached from the internet; for friends elsewhere give --public-address", host))
	}
}

func (a *app) showInvite(invite rooms.Invite) {
	a.warnOfReach(invite)
	a.note("anyone who has this invite can enter the room:")
	a.showSecret(inviteEvent{invite.Reveal()})
}

// publicAddress completes the address for an invite with a port.
func publicAddress(text, port string) (string, error) {
	address := withPort(text, port)
	if back, err := rooms.ParseInvite(rooms.Invite{Address: address}.Reveal()); err != nil || back.Address != address {
		return "", usagef("--public-address %q is not HOST or HOST:PORT", text)
	}
	return address, nil
}
