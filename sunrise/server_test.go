package sunrise_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
)

func TestEachSignOnAndEachLinkHasItsOwnKeys(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		first, second := l.signOn(), l.signOn()
		if first.Token == second.Token || first.Keys.MAC == second.Keys.MAC || first.Keys.Encryption == second.Keys.Encryption ||
			first.Expiry != time.Now().Unix()+3600 || first.Server.String() != "127.0.0.1:30974" || !slices.Equal(first.Entitlements, []uint64{7}) {
			l.Errorf("%+v\n%+v", first, second)
		}
		if a, b := l.greeted(first).secret, l.greeted(first).secret; a.Key == b.Key || a.Nonce == b.Nonce {
			l.Error("two links share a secret")
		}
	})
}

func TestServicesAnswerInOrder(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		r := l.greeted(l.signOn())
		var requests []byte
		for _, service := range []bap.Service{121, 29, 18, 9999, 32, 171, 306, whoAmI, 250} {
			requests = append(requests, r.sealed(service, nil)...)
		}
		r.send(requests)
		for _, want := range []struct {
			service bap.Service
			body    string
		}{{122, ""}, {19, "\x08\x00\x10\x00"}, {33, "\x20\x00"}, {307, ""}, {whoAmI + 1, "ann"}, {251, ""}} {
			if got, err := r.in.Read(r); err != nil || got.Service != want.service || got.Task != 5 || string(got.Body) != want.body {
				l.Fatalf("%+v, not %+v: %v", got, want, err)
			}
		}
	})
}

func TestABreachEndsTheLinkAtOnce(t *testing.T) {
	oversized := func(kind bap.FrameType, size int) []byte {
		return bap.Frame{Type: kind, Payload: make([]byte, size)}.Append(nil)[:6]
	}
	start := inClear(bap.Start, make([]byte, bap.StartSize))
	for reason, send := range map[string]func(*lab) []byte{
		"a frame starts with 0x02": func(*lab) []byte { return []byte{2, 0, 0, 0, 0, 0} },
		"frame type 3":             func(*lab) []byte { return oversized(3, 0) },
		"a frame of 257 bytes":     func(*lab) []byte { return oversized(bap.Clear, 257) },
		"a message of 0 bytes":     func(*lab) []byte { return oversized(bap.Clear, 0) },
		"encrypted frame before":   func(*lab) []byte { return oversized(bap.Encrypted, 0) },
		"service 10 in clear":      func(*lab) []byte { return inClear(bap.Call, nil) },
		"service 30 in clear":      func(*lab) []byte { return slices.Concat(start, start) },
		"a malformed hello":        func(*lab) []byte { return inClear(bap.Hello, nil) },
		"the token is unknown":     func(*lab) []byte { return hello(bap.SignOn{}) },
		"not a POST to /SignOn":    func(*lab) []byte { return []byte("POST /SignOn HTTP/1.1\r\nsecret-ann\r\n\r\n") },
		"of at most 16384 bytes": func(*lab) []byte {
			return []byte("POST /SignOn HTTP/1.1\r\nContent-Length: 16384\r\n\r\n" + strings.Repeat("a", 16<<10))
		},
		"2048 are headers": func(*lab) []byte {
			return []byte("POST /SignOn HTTP/1.1\r\nA: " + strings.Repeat("a", 2<<10) + "\r\n\r\n")
		},
		"or has expired":            func(l *lab) []byte { defer time.Sleep(sunrise.TokenLife); return hello(l.signOn()) },
		"credential was withdrawn":  func(l *lab) []byte { defer l.withdrawn.Store("ann", true); return hello(l.signOn()) },
		"token is unknown, or has ": func(l *lab) []byte { return hello(oldestOf(65, l)) },
	} {
		t.Run(reason, func(t *testing.T) {
			inLab(t, sunrise.Config{}, func(l *lab) {
				b := send(l)
				r := l.connect("127.0.0.1")
				r.send(b)
				if got := r.closesAfter(0); len(got) > 0 && !bytes.HasPrefix(b, start) {
					l.Errorf("it was answered with %x", got)
				}
				l.logged(reason)
			})
		})
	}
	for reason, send := range map[string]func(*raw) []byte{
		"a second hello":          func(r *raw) []byte { return r.sealed(bap.Hello, bap.EncodeHello(r.grant.Token, bap.MainLink)) },
		"hello is not encrypted":  func(r *raw) []byte { return hello(r.grant) },
		"is not encrypted":        func(*raw) []byte { return inClear(whoAmI, nil) },
		"a frame of 262145 bytes": func(*raw) []byte { return oversized(bap.Encrypted, bap.MaxFrame+1) },
		"has a wrong tag":         func(r *raw) []byte { return slices.Repeat(r.sealed(29, nil), 2) }, // A replay.
		"a wrong tag":             func(*raw) []byte { return oversized(bap.Encrypted, 0) },
		"a fault in a handler":    func(r *raw) []byte { return r.sealed(crash, nil) },
	} {
		t.Run(reason, func(t *testing.T) {
			inLab(t, sunrise.Config{}, func(l *lab) {
				r := l.greeted(l.signOn())
				r.send(send(r))
				if got := r.closesAfter(0); len(got) > 0 {
					l.Errorf("it was answered with %x", got)
				}
				l.logged(reason)
			})
		})
	}
}

func oldestOf(count int, l *lab) bap.SignOn {
	oldest := l.signOn()
	for range count - 1 {
		l.signOn()
	}
	return oldest
}

func TestSignOnIsOnlyForPrograms(t *testing.T) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		for request, want := range map[string]string{
			"POST /a/SignOn?b HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi":                             "HTTP/1.1 200",
			"POST /SignOn HTTP/1.1\r\nContent-Length: 16000\r\n\r\n" + strings.Repeat("\n", 16000): "HTTP/1.1 200",

			"POST /SignOn HTTP/1.1\r\nOrigin: null\r\n\r\n": "HTTP/1.1 404",
			"PUT /SignOn HTTP/1.1\r\n\r\n":                  "HTTP/1.1 404",
			"POST / HTTP/1.1\r\n\r\n":                       "HTTP/1.1 404",
		} {
			r := l.connect("127.0.0.1")
			r.send([]byte(request))
			if got := r.closesAfter(0); !strings.HasPrefix(string(got), want) {
				l.Errorf("%q: %q", request, got)
			}
		}
	})
}

func TestOffLoopbackNeedsTLSAndACredential(t *testing.T) {
	for _, address := range []string{"192.0.2.1:1", "0.0.0.0:1", "[::]:1"} {
		if err := sunrise.Serve(t.Context(), fixture.NewNetwork(address), sunrise.Config{}); !errors.Is(err, sunrise.ErrNeedsTLS) {
			t.Error(address, err)
		}
	}
	inLab(t, sunrise.Config{Certificate: certificate(t)}, func(l *lab) {
		l.serves(l.dial(l.remote("ann", "198.51.100.1")), "ann")
		refused := func(edit func(*sunrise.Remote)) error {
			r := l.remote("ann", "198.51.100.1")
			edit(&r)
			_, err := r.Dial(l.Context(), nil)
			return err
		}
		for _, credential := range []string{"", "wrong"} {
			if err := refused(func(r *sunrise.Remote) { r.Credential = credential }); !errors.Is(err, sunrise.ErrDenied) {
				l.Errorf("%q: %v", credential, err)
			}
		}
		if err := refused(func(r *sunrise.Remote) { r.Pin[0]++ }); !errors.Is(err, sunrise.ErrWrongPin) {
			l.Error("another pin:", err)
		}
		if _, ok := errors.AsType[*tls.CertificateVerificationError](refused(func(r *sunrise.Remote) { r.Pin = sunrise.Pin{} })); !ok {
			l.Error("with no pin, an unknown certificate was not refused")
		}
		old := tls.Client(l.connect("198.51.100.1"), &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12})
		if err := old.Handshake(); err == nil {
			l.Error("TLS 1.2 was taken")
		}
		r := l.connect("198.51.100.1")
		r.send([]byte("POST /SignOn HTTP/1.1\r\nAuthorization: Bearer secret-ann\r\n\r\n"))
		if got := r.closesAfter(0); len(got) > 0 {
			l.Errorf("in clear: %q", got)
		}
		if _, err := l.dial(l.remote("ann", "198.51.100.1")).Request(l.Context(), whoAmI, make([]byte, 100<<10)); err != nil {
			l.Error("a user is rationed as a stranger is:", err)
		}
	})
}

func TestOwnCertificateLasts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.pem")
	first, err := sunrise.OwnCertificate(path)
	fixture.Check(t, err)
	second, err := sunrise.OwnCertificate(path)
	fixture.Check(t, err)
	if pin, err := sunrise.ParsePin(strings.ToUpper(sunrise.PinOf(first.Leaf).String()) + "\n"); err != nil || pin != sunrise.PinOf(second.Leaf) {
		t.Error(pin, err)
	}
	fixture.Check(t, os.WriteFile(path, []byte("notes"), 0o600))
	if _, err := sunrise.OwnCertificate(path); !errors.Is(err, sunrise.ErrCertificate) {
		t.Error("a file that is no certificate:", err)
	}
}

// FuzzStranger sends a server anything, and then nothing.
func FuzzStranger(f *testing.F) {
	f.Add([]byte("POST /SignOn HTTP/1.1\r\nTransfer-Encoding: chunked\r\nAuthorization: Bearer x\r\n\r\n1\r\na\r\n0\r\n\r\n"))
	f.Add(slices.Concat(inClear(bap.Start, make([]byte, bap.StartSize)), hello(bap.SignOn{})))
	f.Fuzz(func(t *testing.T, b []byte) {
		inLab(t, sunrise.Config{}, func(l *lab) {
			r := l.connect("127.0.0.1")
			r.send(b)
			time.Sleep(sunrise.DefaultLimits().Handshake + time.Millisecond)
			r.closesAfter(0)
			if l.stop(); strings.Contains(l.log.String(), "internal fault") {
				l.Error(&l.log)
			}
		})
	})
}
