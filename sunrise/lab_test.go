package sunrise_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
)

// The services of the test's own realm.
const (
	whoAmI = bap.FirstOwn + 2*iota
	flood
	offer
	block
	crash
)

// realm admits the credential "secret-NAME" as NAME, and none as "nobody".
type realm struct {
	withdrawn sync.Map
	unblock   chan struct{}
	// attach, once it is set, serves new links.
	attach func(*sunrise.Link) sunrise.Handler
}

type guest struct {
	*realm
	name string
	link *sunrise.Link
}

func (r *realm) Admit(credential string) (sunrise.Guest, error) {
	name, ok := strings.CutPrefix(credential, "secret-")
	if credential == "" {
		name = "nobody"
	} else if !ok {
		return nil, sunrise.ErrDenied
	}
	return guest{realm: r, name: name}, nil
}

func (g guest) Name() string                    { return g.name }
func (g guest) Entitlements() ([]uint64, error) { return []uint64{7}, nil }
func (guest) Detach()                           {}

func (g guest) Attach(l *sunrise.Link) sunrise.Handler {
	if g.attach != nil {
		return g.attach(l)
	}
	return guest{g.realm, g.name, l}
}

func (g guest) Withdrawn() bool {
	_, gone := g.withdrawn.Load(g.name)
	return gone
}

func (g guest) Handle(m bap.Message) bool {
	switch m.Service {
	case whoAmI:
	case flood, offer:
		for range 160 {
			if push := (bap.Message{Service: bap.FirstOwnPush, Body: make([]byte, 64<<10)}); m.Service == offer {
				g.link.Offer(push)
			} else {
				g.link.Send(push)
			}
		}
	case block:
		<-g.unblock
	case crash:
		panic("a fault in a handler")
	default:
		return false
	}
	g.link.Send(m.Respond([]byte(g.name)))
	return true
}

// lab is a server in fake time, with a bystander whose link must outlast whatever the test does.
type lab struct {
	*testing.T
	*realm
	network *fixture.Network
	pin     sunrise.Pin
	stop    func()
	// log can be read after stop.
	log bytes.Buffer
}

func certificate(t *testing.T) *tls.Certificate {
	text, err := sunrise.NewCertificate()
	fixture.Check(t, err)
	c, err := tls.X509KeyPair(text, text)
	fixture.Check(t, err)
	return &c
}

func inLab(t *testing.T, config sunrise.Config, test func(*lab)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, realm: &realm{unblock: make(chan struct{})}, network: fixture.NewNetwork("127.0.0.1:30974")}
		if config.Certificate != nil {
			l.network, l.pin = fixture.NewNetwork("192.0.2.1:30974"), sunrise.PinOf(config.Certificate.Leaf)
		}
		config.Realms, config.Log = []sunrise.Realm{l.realm}, slog.New(slog.NewTextHandler(&l.log, nil))
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- sunrise.Serve(ctx, l.network, config) }()
		var bystander *sunrise.Client
		l.stop = sync.OnceFunc(func() {
			if bystander != nil {
				l.serves(bystander, "bystander")
			}
			if cancel(); !errors.Is(<-done, context.Canceled) || strings.Contains(l.log.String(), "secret-") {
				t.Errorf("the server ended badly, or logged a credential:\n%s", &l.log)
			}
		})
		defer l.stop()
		bystander = l.dial(l.remote("bystander", "127.0.0.9"))
		test(l)
	})
}

func (l *lab) remote(name, from string) sunrise.Remote {
	return sunrise.Remote{Address: l.network.Addr().String(), Credential: "secret-" + name, Pin: l.pin, DialContext: l.network.From(from)}
}

func (l *lab) dial(r sunrise.Remote) *sunrise.Client {
	l.Helper()
	c, err := r.Dial(l.Context(), nil)
	fixture.Check(l, err)
	synctest.Wait()
	l.Cleanup(c.Close)
	return c
}

func (l *lab) serves(c *sunrise.Client, name string) {
	l.Helper()
	if got, err := c.Request(l.Context(), whoAmI, nil); err != nil || string(got) != name {
		l.Errorf("%s is served as %q: %v", name, got, err)
	}
}

func (l *lab) logged(words string) {
	l.Helper()
	if l.stop(); !strings.Contains(l.log.String(), words) {
		l.Errorf("no %q in:\n%s", words, &l.log)
	}
}

// raw is a client that breaks rules.
type raw struct {
	*lab
	net.Conn
	grant   bap.SignOn
	secret  bap.Secret
	out, in *bap.Stream
}

func (l *lab) connect(from string) *raw {
	conn, err := l.network.From(from)(l.Context(), "", "")
	fixture.Check(l, err)
	l.Cleanup(func() { _ = conn.Close() })
	return &raw{lab: l, Conn: conn}
}

func (l *lab) signOn() bap.SignOn {
	grant, err := l.remote("ann", "127.0.0.1").SignOn(l.Context())
	fixture.Check(l, err)
	synctest.Wait() // Until the server no longer counts that connection.
	return grant
}

func inClear(service bap.Service, body []byte) []byte {
	return bap.Frame{Payload: bap.Message{Service: service, Body: body}.Append(nil, bap.Client)}.Append(nil)
}

func hello(grant bap.SignOn) []byte {
	return inClear(bap.Hello, bap.EncodeHello(grant.Token, bap.MainLink))
}

func (l *lab) greeted(grant bap.SignOn) *raw {
	r := l.connect("127.0.0.1")
	r.send(hello(grant))
	response, kind, err := bap.ReadClear(r, bap.Server)
	fixture.Check(l, err)
	if r.secret, err = grant.Keys.Unwrap(response.Body); err != nil || kind != bap.Clear {
		l.Fatal(kind, err)
	}
	r.grant, r.out, r.in = grant, r.secret.Stream(bap.Client), r.secret.Stream(bap.Server)
	return r
}

// send does not wait, since the server may not read it all.
func (r *raw) send(b []byte) { go func() { _, _ = r.Write(b) }() }

func (r *raw) sealed(service bap.Service, body []byte) []byte {
	return r.out.Seal(nil, bap.Message{Service: service, Task: 5, Body: body})
}

// closesAfter returns all that the server sends before it closes the connection.
func (r *raw) closesAfter(want time.Duration) []byte {
	r.Helper()
	start := time.Now()
	fixture.Check(r, r.SetReadDeadline(start.Add(time.Hour)))
	got, err := io.ReadAll(r)
	if err != nil || time.Since(start) != want {
		r.Errorf("closed after %v, not %v: %v", time.Since(start), want, err)
	}
	return got
}
