package saves_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"airbridge/sunrise"
	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// tester is a test, or a run of a property.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Cleanup(func())
}

// lab is a server in fake time. Whatever it logs fails the test, unless the test takes the log.
type lab struct {
	tester
	config  saves.Config
	service *saves.Service
	network *fixture.Network
	stop    func()
	log     bytes.Buffer
}

var allFamilies = append(objects.Families[:], objects.OverridesFamily)

// inLab serves an account as store.Local's.
func inLab(t *testing.T, a account.Account, test func(*lab)) {
	synctest.Test(t, func(t *testing.T) { test(newLab(t, store.Dir(t.TempDir()), a)) })
}

func create(t tester, dir store.Dir, a account.Account) {
	file, err := store.OpenAccount(dir.Account(store.Local), a.State)
	fixture.Check(t, err)
	fixture.Check(t, file.Close())
}

func newLab(t tester, dir store.Dir, a account.Account) *lab {
	create(t, dir, a)
	l := &lab{tester: t, stop: func() {}}
	l.config = saves.Config{Dir: dir, Catalogue: a.Catalogue, Log: slog.New(slog.NewTextHandler(&l.log, nil))}
	t.Cleanup(func() {
		if l.stop(); l.log.Len() > 0 {
			t.Fatal(&l.log)
		}
	})
	return l.restart()
}

func (l *lab) restart() *lab {
	l.stop()
	service, err := saves.Open(l.config)
	fixture.Check(l, err)
	ctx, cancel := context.WithCancel(context.Background())
	network, done := fixture.NewNetwork("127.0.0.1:30974"), make(chan error)
	go func() {
		done <- sunrise.Serve(ctx, network, sunrise.Config{Realms: []sunrise.Realm{service}, Log: l.config.Log})
	}()
	l.service, l.network, l.stop = service, network, sync.OnceFunc(func() {
		synctest.Wait()
		if cancel(); !errors.Is(<-done, context.Canceled) {
			l.Fatal("the server ended early")
		}
		fixture.Check(l, service.Close())
	})
	return l
}

// logged stops the server, and takes the log.
func (l *lab) logged(words ...string) {
	l.Helper()
	l.stop()
	defer l.log.Reset()
	for _, word := range words {
		if !strings.Contains(l.log.String(), word) {
			l.Fatalf("no %q in:\n%s", word, &l.log)
		}
	}
}

func (l *lab) remote(credential string) sunrise.Remote {
	return sunrise.Remote{Address: "127.0.0.1:30974", Credential: credential, DialContext: l.network.From("127.0.0.1")}
}

// player is a client that notes its pushes, and checks each against what the game would not survive.
type player struct {
	tester
	*saves.Client
	mu     sync.Mutex
	pushes []string
	fault  error
}

func (l *lab) dial(credential string, families ...queuez.Type) *player {
	l.Helper()
	synctest.Wait() // Until the server no longer counts the connections of earlier SignOns.
	return dial(l, l.remote(credential), families...)
}

func dial(t tester, remote sunrise.Remote, families ...queuez.Type) *player {
	t.Helper()
	p := &player{tester: t}
	var err error
	p.Client, err = saves.Dial(context.Background(), remote, p.note)
	fixture.Check(t, err)
	t.Cleanup(p.Close)
	_, err = p.Subscribe(context.Background(), families...)
	fixture.Check(t, err)
	return p
}

// leave closes the link, and waits until the server knows.
func (p *player) leave() {
	p.Close()
	synctest.Wait()
}

// note writes an update as "FAMILY.VERSION", with ! if it is full, and its objects with - for a delete and ~ for a patch.
func (p *player) note(u queuez.Update, held queuez.Copy) {
	line := fmt.Sprint(u.Type, ".", u.Version)
	if u.Full {
		line += "!"
	}
	var names []string
	for _, o := range u.Objects {
		name := objects.KindOf(o.ID).Name
		if len(o.Payload) == 0 {
			name = "-" + name
		} else if o.Encoding == queuez.Packed {
			name = "~" + name
		}
		names = append(names, name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pushes = append(p.pushes, strings.Join(append([]string{line}, slices.Compact(names)...), " "))
	p.fault = errors.Join(p.fault, survivable(held))
}

// survivable fails for two characters, or for a row whose item is missing.
func survivable(held queuez.Copy) error {
	characters := 0
	for ref, image := range held.Images {
		var rows []byte
		switch ref.ID {
		case objects.AccountID:
			rows = image[4368:][:701*32]
		case objects.CharacterID:
			if rows, characters = image[56:][:350*32], characters+1; characters > 1 {
				return errors.New("the link holds two characters")
			}
		}
		for row := range slices.Chunk(rows, 32) {
			if soid := ws.SOID(le.Uint64(row[8:])); soid != 0 && held.Images[queuez.Ref{ID: objects.ItemID, Key: soid}] == nil {
				return fmt.Errorf("a row names %v, which the link lacks", soid)
			}
		}
	}
	return nil
}

// take returns the pushes since it was last called.
func (p *player) take() string {
	p.Helper()
	fixture.Check(p, p.Sync(context.Background()))
	p.mu.Lock()
	defer p.mu.Unlock()
	fixture.Check(p, p.fault)
	defer func() { p.pushes = nil }()
	return strings.Join(p.pushes, "; ")
}

func (p *player) gets(want string) {
	p.Helper()
	if got := p.take(); got != want {
		p.Fatalf("\n got %s\nwant %s", got, want)
	}
}

func (p *player) call(request ws.Request) ws.Reply {
	p.Helper()
	reply, err := p.Call(context.Background(), request)
	fixture.Check(p, err)
	return reply
}

func (p *player) does(requests ...ws.Request) *player {
	p.Helper()
	for _, request := range requests {
		if p.call(request).Code != ws.Success {
			p.Fatalf("%T%+v was refused", request, request)
		}
	}
	return p
}

// stored reads an account's file, which no server may have open in this process.
func stored(t tester, dir store.Dir, name store.Name) *account.State {
	t.Helper()
	file, err := store.OpenAccount(dir.Account(name), nil)
	fixture.Check(t, err)
	defer file.Close()
	state, err := file.State()
	fixture.Check(t, err)
	return state
}
