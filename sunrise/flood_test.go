package sunrise_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio/heaptest"
	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
)

func withLinks(links int) sunrise.Config {
	limits := sunrise.DefaultLimits()
	limits.Links = links
	return sunrise.Config{Limits: limits}
}

func TestStrangersLockNobodyOut(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		for range 10 * sunrise.DefaultLimits().LinksPerAddress {
			l.connect("127.0.0.1")
		}
		l.serves(l.dial(l.remote("ann", "127.0.0.1")), "ann")
	})
	for _, crowd := range []string{"2001:db8:0:%x::1", "198.51.100.%d"} {
		inLab(t, withLinks(20), func(l *lab) {
			grant, slow := l.signOn(), l.connect("192.0.2.7")
			for i := range 200 {
				l.connect(fmt.Sprintf(crowd, i))
			}
			slow.send(hello(grant))
			if _, _, err := bap.ReadClear(slow, bap.Server); err != nil {
				l.Errorf("a friend gave way to %s: %v", crowd, err)
			}
		})
	}
}

func TestOnlyACrowdWaitsToBeRead(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		for i := range 200 {
			l.connect(fmt.Sprint("198.51.100.", i))
		}
		for from, wait := range map[string]time.Duration{"198.51.100.250": time.Second, "198.51.101.1": 0} {
			r := l.connect(from)
			r.send(hello(bap.SignOn{}))
			r.closesAfter(wait)
		}
	})
}

// TestAFloodOfStrangers has each send the most that it can make the server hold, and then wait.
func TestAFloodOfStrangers(t *testing.T) {
	const links = 16
	headers := []byte("POST /SignOn HTTP/1.1\r\n")
	for i := 0; len(headers) < 16000; i++ {
		headers = fmt.Appendf(headers, "%x:\n", i)
	}
	record := func(b []byte) []byte { return append([]byte{22, 3, 1, byte(len(b) >> 8), byte(len(b))}, b...) }
	longHello := slices.Concat(record([]byte{1, 0, 0xFF, 0xFF}), bytes.Repeat(record(make([]byte, 16000)), 4))
	for name, c := range map[string]struct {
		secure bool
		sent   []byte
	}{
		"all headers": {false, headers}, "the most headers": {false, headers[:2047]},
		"a long hello": {true, longHello}, "the longest hello": {true, longHello[:32<<10-1]},
	} {
		t.Run(name, func(t *testing.T) {
			config := withLinks(links)
			if c.secure {
				config.Certificate = certificate(t)
			}
			inLab(t, config, func(l *lab) {
				heaptest.Cap(l, (links*100)<<10, func() {
					for i := range 10 * links {
						conn, err := l.network.From(fmt.Sprintf("2001:db8:%x::1", i))(l.Context(), "", "")
						fixture.Check(l, err)
						_, _ = conn.Write(c.sent) // The server may close first.
						synctest.Wait()
					}
				})
				l.serves(l.dial(l.remote("ann", "127.0.0.1")), "ann")
			})
		})
	}
}

func TestAFloodOfAUsersLinks(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		most, held := sunrise.DefaultLimits().LinksPerGuest, 0
		heaptest.Cap(l, most*80<<10, func() {
			for i := range 10 * most {
				if c, err := l.remote("ann", fmt.Sprint("10.0.0.", i)).Dial(l.Context(), nil); err == nil {
					l.Cleanup(c.Close)
					held++
				}
			}
			fixture.Settle()
		})
		if l.stop(); held != most || strings.Count(l.log.String(), "\n") != 100 {
			l.Errorf("%d links, and the log:\n%s", held, &l.log)
		}
	})
}

func TestAFloodOfTokens(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		signOn := func(name string) {
			for range 64 {
				_, err := l.remote(name, "127.0.0.1").SignOn(l.Context())
				fixture.Check(l, err)
				synctest.Wait()
			}
			fixture.Settle()
		}
		signOn("ann")
		heaptest.Cap(l, 160<<10, func() {
			for i := range 16 {
				signOn("ann")
				signOn(fmt.Sprint(i)) // As when a room is given one invite after another.
				l.withdrawn.Store(fmt.Sprint(i), true)
			}
		})
	})
}

func TestAFloodOfPushes(t *testing.T) {
	for service, closes := range map[bap.Service]bool{flood: true, offer: false} {
		inLab(t, sunrise.Config{}, func(l *lab) {
			r := l.greeted(l.signOn())
			heaptest.Cap(l, 512<<10, func() {
				r.send(r.sealed(service, nil))
				synctest.Wait()
			})
			if _, err := r.in.Read(r); (err != nil) != closes {
				l.Error(service, err)
			}
		})
	}
}
