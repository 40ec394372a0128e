// Package lanplay is a member of a switch-lan-play relay: a virtual LAN, 10.13.0.0/16, on which ldn_mitm runs,
// or a game's own LAN mode.
// Its IP stack is its own, so that others on the relay reach a network's members and nothing else.
package lanplay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"time"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm"
)

// Port is where a relay usually listens.
const Port = 11451

// Errors that a caller can act on.
var (
	ErrNoRelay = errors.New("the relay does not answer")
	ErrLogin   = errors.New("the relay does not let us in")
)

var (
	// Subnet holds everyone on a relay.
	Subnet = netip.MustParsePrefix("10.13.0.0/16")
	// directory is the relay itself, which scans in order to list rooms and players in public.
	directory = netip.MustParseAddr("10.13.37.0")
	// gateway is each stock client, to its own consoles.
	gateway = netip.MustParseAddr("10.13.37.1")
)

// Config describes a member of a relay.
type Config struct {
	// User and Password are for a relay that asks for them.
	User, Password string
	// Publish lets the relay list a network that we host, with its players' names.
	Publish bool
	// Logger is given the relay's messages, and warned when it falls silent. It may be nil.
	Logger *slog.Logger
}

// Dial enters the relay at HOST:PORT.
func Dial(ctx context.Context, relay string, config Config) (*mitm.Medium, error) {
	conn, err := connect(ctx, relay)
	if err != nil {
		return nil, err
	}
	return New(ctx, conn, config)
}

func connect(ctx context.Context, relay string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", relay)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRelay, err)
	}
	return conn, nil
}

// New enters the relay at the other end of a datagram connection, which it owns.
func New(ctx context.Context, conn net.Conn, config Config) (*mitm.Medium, error) {
	w, err := enter(ctx, conn, config)
	if err != nil {
		return nil, err
	}
	// Everyone on the relay gets each scan, so they are fewer than on a LAN, and more of them are lost.
	return mitm.New(mitm.Config{
		ScanPeriod: 500 * time.Millisecond, Misses: 4, Directory: directory, Publish: config.Publish, Logger: w.config.Logger,
	}, lan.NewStack(w)), nil
}
