package sunrise

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// DefaultPort is Sunrise's.
const DefaultPort = 30974

// ErrNeedsTLS is a server that would be reached from other machines without a certificate.
var ErrNeedsTLS = errors.New("a server without TLS listens only on loopback")

// Config describes a server.
type Config struct {
	// Realms are asked in order to admit a credential.
	Realms []Realm
	// Certificate puts everything inside TLS 1.3. It is required anywhere but on loopback.
	Certificate *tls.Certificate
	// Limits is DefaultLimits if left out.
	Limits Limits
	// Log is told of links that are refused or cut. It may be nil.
	Log *slog.Logger
}

type server struct {
	Config
	tls     *tls.Config
	gate    *gate
	tickets tickets
	// logRate keeps peers from filling the log.
	logRate *rate.Limiter
}

// Serve serves a TCP listener until the context ends. It closes the listener, and returns when every Handler is detached.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	defer listener.Close()
	s := &server{Config: config, gate: newGate(), logRate: rate.NewLimiter(5, 100)}
	s.Limits, s.Log = cmp.Or(s.Limits, DefaultLimits()), cmp.Or(s.Log, slog.New(slog.DiscardHandler))
	if s.Certificate != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*s.Certificate}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true}
	} else if !IsLoopback(listener.Addr()) {
		return fmt.Errorf("%v: %w", listener.Addr(), ErrNeedsTLS)
	}

	var running sync.WaitGroup
	defer running.Wait()
	links, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(errStopping)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	running.Go(func() { s.recheck(links) })
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			l := newLink(links, socket, &s.Limits)
			if wait, err := s.gate.enter(l); err != nil {
				s.end(l, nil, err)
			} else {
				running.Go(func() { s.serve(l, wait) })
			}
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, net.ErrClosed):
			return err
		default: // Out of file descriptors, most likely, until some links end.
			s.warn("cannot accept", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// IsLoopback reports whether a TCP address can be reached only from this machine.
func IsLoopback(a net.Addr) bool { return addrPort(a).Addr().IsLoopback() }

func (s *server) warn(message string, args ...any) {
	if s.logRate.Allow() {
		s.Log.Warn(message, args...)
	}
}

// end closes a link, and logs the first reason that it was given unless that is an ordinary one.
func (s *server) end(l *Link, guest Guest, reason error) {
	s.gate.leave(l)
	l.Close(reason)
	reason = context.Cause(l.ctx)
	if reason == nil || errors.Is(reason, context.Canceled) || errors.Is(reason, io.EOF) || errors.Is(reason, errStopping) {
		return
	}
	args := []any{"peer", l.RemoteAddr(), "reason", reason}
	if guest != nil {
		args = append(args, "user", guest.Name())
	}
	s.warn("link closed", args...)
}

// recheck closes the links, and forgets the tokens, of guests that have been withdrawn.
func (s *server) recheck(ctx context.Context) {
	ticker := time.NewTicker(s.Limits.Recheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for l, guest := range s.gate.admitted() {
			if guest.Withdrawn() {
				l.Close(errWithdrawn)
			}
		}
		s.tickets.expire()
	}
}
