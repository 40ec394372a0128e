package rooms

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio/heaptest"
	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
	"airbridge/sunrise/store"
)

// The rooms of the user eve, and of another.
var evesRoom, annsRoom = Secret{1}, Secret{2}

// eve is a realm of one user, who is withdrawn when she has been asked so many times.
type eve struct{ asks atomic.Int64 }

func (e *eve) Admit(string) (sunrise.Guest, error)  { return e, nil }
func (*eve) Name() string                           { return "eve" }
func (*eve) Entitlements() ([]uint64, error)        { return nil, nil }
func (e *eve) Withdrawn() bool                      { return e.asks.Add(-1) < 0 }
func (e *eve) Attach(*sunrise.Link) sunrise.Handler { return e }
func (*eve) Handle(bap.Message) bool                { return false }
func (*eve) Detach()                                {}

// ear counts what a site is told.
type ear struct{ lists, messages atomic.Int64 }

func (e *ear) Sites([]Key)             { e.lists.Add(1) }
func (e *ear) Signal(relay.ID, []byte) { e.messages.Add(1) }
func (e *ear) Datagram([]byte)         { e.messages.Add(1) }

// lab is a server in fake time. A site in ann's room must notice nothing of what the test does.
type lab struct {
	*testing.T
	*Service
	eve     eve
	network *fixture.Network
	log     bytes.Buffer
}

func storeInMemory(t testing.TB) *Store {
	db, err := OpenStore(filepath.Join(t.TempDir(), "rooms"))
	fixture.Check(t, err)
	fixture.Check(t, db.db.IntoMemory())
	t.Cleanup(func() { fixture.Check(t, db.Close()) })
	return db
}

func inLab(t *testing.T, db *Store, test func(*lab)) {
	fixture.Check(t, errors.Join(db.DeleteAll("eve"), db.DeleteAll("ann"), db.Create("eve", "a", evesRoom.Lock()), db.Create("ann", "a", annsRoom.Lock())))
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, network: fixture.NewNetwork("127.0.0.1:30974")}
		l.eve.asks.Store(1 << 40)
		log := slog.New(slog.NewTextHandler(&l.log, nil))
		l.Service = New(Config{Store: db, Relay: relay.New(nil), Log: log})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer func() {
			stop()
			running.Wait()
			if l.Close(); strings.Contains(l.log.String(), "internal fault") || strings.Contains(l.log.String(), credentialPrefix) {
				t.Error(&l.log)
			}
		}()
		running.Go(func() {
			_ = sunrise.Serve(ctx, l.network, sunrise.Config{Realms: []sunrise.Realm{l.Service, l.WithOwners(&l.eve)}, Log: log})
		})
		var heard ear
		bystander, err := l.enter(annsRoom, 0xAA, &heard)
		fixture.Check(t, err)
		running.Go(func() {
			for bystander.Sync(ctx) == nil {
				time.Sleep(time.Second)
			}
		})
		test(l)
		if synctest.Wait(); bystander.Sync(ctx) != nil || heard.lists.Load() != 1 || heard.messages.Load() != 0 {
			t.Errorf("another room's site was put out, or sent %d lists and %d messages", heard.lists.Load(), heard.messages.Load())
		}
	})
}

func (l *lab) remote(credential string) sunrise.Remote {
	synctest.Wait() // Until the server no longer counts the connections that have closed.
	return sunrise.Remote{Address: "127.0.0.1:30974", Credential: credential, DialContext: l.network.From("127.0.0.1")}
}

func (l *lab) enter(room Secret, number byte, listener Listener) (*Client, error) {
	c, err := Enter(l.Context(), l.remote(room.credential()), Key{number}, relay.Ticket{number}, listener)
	if err == nil {
		l.Cleanup(c.Close)
	}
	return c, err
}

func (l *lab) dial(credential string) *sunrise.Client {
	c, err := l.remote(credential).Dial(l.Context(), nil)
	fixture.Check(l, err)
	l.Cleanup(c.Close)
	return c
}

func (l *lab) hasSites(want int) {
	l.Helper()
	if _, sites := l.Occupancy(); sites-1 != want {
		l.Errorf("%d sites beside the bystander, not %d", sites-1, want)
	}
}

func TestARemovedUserLeavesNoRoomBehind(t *testing.T) {
	db := storeInMemory(t)
	for asks := range int64(2) { // She is removed before the order, or while it is carried out.
		inLab(t, db, func(l *lab) {
			c := l.dial("eve")
			l.eve.asks.Store(asks)
			_, err := Manage(l.Context(), c, Order{Create, "late", Secret{3}.Lock()})
			if _, admitted := l.Admit(Secret{3}.credential()); !errors.Is(err, ErrRefused) || admitted == nil {
				l.Error("the room was made:", err)
			}
		})
	}
}

func TestAPlaceIsOnlyItsTicketsAndExpires(t *testing.T) {
	inLab(t, storeInMemory(t), func(l *lab) {
		first, err := l.enter(evesRoom, 1, new(ear))
		fixture.Check(l, err)
		for key, ticket := range map[Key]relay.Ticket{{1}: {9}, {2}: {0xAA}} {
			if _, err := Enter(l.Context(), l.remote(evesRoom.credential()), key, ticket, new(ear)); !errors.Is(err, ErrRefused) {
				l.Error("with another's key or ticket:", err)
			}
		}
		_, err = l.enter(evesRoom, 1, new(ear))
		if synctest.Wait(); err != nil || first.Context().Err() == nil {
			l.Error("the new link did not replace the old:", err)
		}
		l.hasSites(1)
		time.Sleep(siteLife + time.Millisecond)
		l.hasSites(0)
	})
}

func TestAFloodOfSites(t *testing.T) {
	inLab(t, storeInMemory(t), func(l *lab) {
		heaptest.Cap(l, 1024<<10, func() {
			for i := range byte(10 * MaxSites) {
				if _, err := l.enter(evesRoom, i, new(ear)); errors.Is(err, ErrRoomFull) != (i >= MaxSites) {
					l.Fatal(i, err)
				}
			}
		})
		l.hasSites(MaxSites)
		_, err := l.Obey("eve", Order{Reinvite, "a", Secret{3}.Lock()})
		fixture.Check(l, err)
		l.hasSites(0)
	})
}

func TestAFloodOfRooms(t *testing.T) {
	inLab(t, storeInMemory(t), func(l *lab) {
		c := l.dial("eve")
		for range 100 { // The database refuses these.
			if _, err := Manage(l.Context(), c, Order{Create, "b", annsRoom.Lock()}); !errors.Is(err, ErrRefused) {
				l.Fatal(err)
			}
		}
		if lines := strings.Count(l.log.String(), "\n"); lines > 10 {
			l.Error(lines, "lines were logged")
		}
		fixture.Settle()
		heaptest.Cap(l, 192<<10, func() {
			for i := 1; i < 10*MaxRoomsPerUser; i++ {
				_, err := Manage(l.Context(), c, Order{Create, store.Name(fmt.Sprint("r", i)), Lock{byte(i), byte(i >> 8)}})
				if errors.Is(err, ErrTooMany) != (i >= MaxRoomsPerUser) {
					l.Fatal(i, err)
				}
			}
			fixture.Settle()
		})
	})
}

// deaf is a site that stops reading its link at the first signal.
type deaf struct {
	ear
	until chan struct{}
}

func (d *deaf) Signal(relay.ID, []byte) { <-d.until }

func TestAFloodAtASiteThatDoesNotRead(t *testing.T) {
	inLab(t, storeInMemory(t), func(l *lab) {
		slow, other := &deaf{until: make(chan struct{})}, new(ear)
		defer close(slow.until)
		_, errSlow := l.enter(evesRoom, 1, slow)
		_, errOther := l.enter(evesRoom, 2, other)
		sender, err := l.enter(evesRoom, 3, new(ear))
		fixture.Check(l, errors.Join(errSlow, errOther, err))
		datagram := func(to byte) []byte {
			return append(relay.AppendHeader(nil, relay.ID{to}, relay.ID{3}), make([]byte, 1000)...)
		}
		heaptest.Cap(l, 512<<10, func() {
			for range 1000 {
				sender.Signal(relay.ID{1}, make([]byte, MaxSignal))
				sender.Forward(datagram(1))
			}
		})
		time.Sleep(time.Second)
		sender.Signal(relay.ID{2}, make([]byte, MaxSignal+1))
		sender.Signal(relay.ID{2}, nil)
		sender.Forward(datagram(2))
		if synctest.Wait(); other.messages.Load() != 2 {
			l.Error("a site that reads was sent", other.messages.Load())
		}
	})
}

// FuzzMember has a room's owner and three holders of its invite send anything. A step is a link, a service and a body.
func FuzzMember(f *testing.F) {
	const wait = 0
	services := []bap.Service{wait, serviceManage, serviceEnter, serviceLeave, serviceSignal, serviceDatagram, bap.Subscribe, bap.Unsubscribe, bap.Keepalive}
	step := func(link byte, service bap.Service, body ...[]byte) []byte {
		return append([]byte{link, byte(slices.Index(services, service))}, slices.Concat(body...)...)
	}
	name := func(first byte, size int) []byte { return append([]byte{first}, make([]byte, size-1)...) }
	family := func(s Secret) []byte {
		lock := s.Lock()
		return queuez.Family{Type: familyType, Root: queuez.SOID(binary.BigEndian.Uint64(lock[:]))}.Subscription()
	}
	for _, verb := range []Verb{List, Create, Reinvite, Close} {
		order, err := json.Marshal(Order{verb, "a", Lock{1}})
		fixture.Check(f, err)
		f.Add(fixture.Script(step(1, serviceEnter, name(1, 32), name(1, 16)), step(2, serviceEnter, name(2, 32), name(2, 16)),
			step(1, bap.Subscribe, family(evesRoom)), step(2, bap.Subscribe, family(annsRoom)), step(1, serviceSignal, name(2, 12)), step(1, serviceSignal, name(0xAA, 12)),
			step(2, serviceDatagram, relay.AppendHeader(nil, relay.ID{1}, relay.ID{2})), step(2, serviceDatagram, relay.AppendHeader(nil, relay.ID{0xAA}, relay.ID{2})),
			step(3, serviceEnter, name(2, 32), name(2, 16)), step(0, serviceManage, order), step(0, wait), step(3, serviceLeave), step(0, wait)))
	}
	db := storeInMemory(f)
	f.Fuzz(func(t *testing.T, script []byte) {
		inLab(t, db, func(l *lab) {
			links := []*sunrise.Client{l.dial("eve"), l.dial(evesRoom.credential()), l.dial(evesRoom.credential()), l.dial(evesRoom.credential())}
			for _, s := range fixture.Steps(script, 2) {
				if service := services[int(s[1])%len(services)]; service == wait {
					time.Sleep(siteLife/2 + time.Millisecond)
				} else if _, err := links[int(s[0])%len(links)].Request(l.Context(), service, s[2:]); errors.Is(err, bap.ErrProtocol) {
					l.Error("the server answered out of turn:", err)
				}
				synctest.Wait()
			}
			time.Sleep(2*siteLife + time.Millisecond) // A link's own keepalive may renew a site once.
			l.hasSites(0)
		})
	})
}
