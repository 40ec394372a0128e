package sunrise_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
)

func TestSlowAndIdleLinksAreClosed(t *testing.T) {
	// drip sends a byte a second.
	drip := func(r *raw, b []byte) *raw {
		go func() {
			for i := range b {
				if _, err := r.Write(b[i : i+1]); err != nil {
					return
				}
				time.Sleep(time.Second)
			}
		}()
		r.Cleanup(func() { time.Sleep(time.Second) })
		return r
	}
	inLab(t, sunrise.Config{}, func(l *lab) {
		l.connect("127.0.0.1").closesAfter(10 * time.Second)
		drip(l.connect("127.0.0.1"), hello(l.signOn())).closesAfter(10 * time.Second)
		drip(l.connect("127.0.0.1"), []byte("POST /SignOn HTTP/1.1\r\n\r\n")).closesAfter(10 * time.Second)
		l.greeted(l.signOn()).closesAfter(90 * time.Second)
		r := l.greeted(l.signOn())
		drip(r, r.sealed(whoAmI, nil)).closesAfter(10 * time.Second)
	})
	inLab(t, sunrise.Config{Certificate: certificate(t)}, func(l *lab) { l.connect("198.51.100.1").closesAfter(10 * time.Second) })
}

func TestAPeerThatDoesNotReadIsClosed(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		r := l.greeted(l.signOn())
		r.send(r.sealed(whoAmI, nil))
		time.Sleep(10*time.Second + time.Millisecond)
		if got := r.closesAfter(0); len(got) > 0 {
			l.Error("the write was still waiting")
		}
		r = l.greeted(l.signOn())
		r.send(r.sealed(flood, nil))
		synctest.Wait()
		r.closesAfter(0)
		l.logged("does not read")
	})
}

func TestLinksAreCounted(t *testing.T) {
	limits := sunrise.DefaultLimits()
	inLab(t, sunrise.Config{}, func(l *lab) {
		neighbour, oldest := l.connect("2001:db8:0:1::1"), l.connect("2001:db8::ffff")
		for i := range limits.LinksPerAddress {
			l.connect(fmt.Sprintf("2001:db8::%x", i+1))
		}
		oldest.closesAfter(0)
		neighbour.closesAfter(limits.Handshake)
		time.Sleep(time.Millisecond)
		for i := range limits.LinksPerAddress {
			l.dial(l.remote(fmt.Sprint(i), "2001:db8::1"))
		}
		l.connect("2001:db8::ffff").closesAfter(0)

		var last *sunrise.Client
		for range limits.LinksPerGuest {
			last = l.dial(l.remote("ann", "127.0.0.1"))
		}
		if _, err := l.remote("ann", "127.0.0.2").Dial(l.Context(), nil); !errors.Is(err, sunrise.ErrUnreachable) {
			l.Error("one link too many:", err)
		}
		last.Close()
		synctest.Wait()
		l.dial(l.remote("ann", "127.0.0.2"))
		l.logged("the user has its most links")
	})

	limits.Links = 3
	inLab(t, sunrise.Config{Limits: limits}, func(l *lab) {
		grant := l.signOn()
		oldest, newer := l.connect("127.0.0.2"), l.connect("127.0.0.3")
		for _, stranger := range []*raw{oldest, newer} {
			l.greeted(grant)
			stranger.closesAfter(0)
		}
		l.connect("127.0.0.4").closesAfter(0)
	})
}

func TestRequestsArePaced(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		c, start := l.dial(l.remote("ann", "127.0.0.1")), time.Now()
		for range 1500 {
			fixture.Check(l, c.Sync(l.Context()))
		}
		if took := time.Since(start).Round(100 * time.Millisecond); took != 2*time.Second {
			l.Error(took)
		}
	})
}

func TestABusyHandlerDelaysNoOtherLink(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		defer close(l.unblock)
		r := l.greeted(l.signOn())
		r.send(r.sealed(block, nil))
		synctest.Wait()
		l.serves(l.dial(l.remote("ann", "127.0.0.1")), "ann")
	})
}

func TestAWithdrawnCredentialLosesItsLinks(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		r := l.greeted(l.signOn())
		l.withdrawn.Store("ann", true)
		r.closesAfter(5 * time.Second)
	})
}

// mute is a connection whose writes are lost while a flag is set.
type mute struct {
	net.Conn
	lost *atomic.Bool
}

func (m mute) Write(b []byte) (int, error) {
	if m.lost.Load() {
		return len(b), nil
	}
	return m.Conn.Write(b)
}

func TestAClientGivesUpOnASilentServer(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		var lost atomic.Bool
		r := l.remote("ann", "127.0.0.1")
		r.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := l.network.From("127.0.0.1")(ctx, "", "")
			return mute{conn, &lost}, err
		}
		c, start := l.dial(r), time.Now()
		lost.Store(true)
		if _, err := c.Request(l.Context(), bap.Configuration, nil); !errors.Is(err, sunrise.ErrLinkLost) || time.Since(start) != 35*time.Second {
			l.Error(time.Since(start), err)
		}
		if _, err := r.Dial(l.Context(), nil); !errors.Is(err, sunrise.ErrUnreachable) {
			l.Error(err)
		}
	})
}
