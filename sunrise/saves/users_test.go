package saves_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"airbridge/radio/testvec"
	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

func (l *lab) add(name store.Name) string {
	credential, err := l.service.Users().Add(name)
	fixture.Check(l, err)
	return credential
}

func TestOneUserCannotReachAnothersAccount(t *testing.T) {
	const annsRoot, annsItem = 0xAA00, fixture.Sling + 18
	inLab(t, fixture.New(t), func(l *lab) {
		ann := l.dial(l.add("ann"), allFamilies...).does(&ws.Bootstrap{Account: annsRoot}, &ws.Pick{Character: annsRoot + 1}, &ws.Acquire{Collectible: 3})
		ann.take()
		file := testvec.Read(t, l.config.Dir.Account("ann"))

		bob := l.dial(l.add("bob")).does(&ws.Pick{Character: fixture.Hunter})
		for _, family := range allFamilies {
			bob.does(&ws.Subscribe{Family: int8(family), Root: annsRoot}).request(bap.Subscribe, fmt.Sprintf("%02x%016x", family, annsRoot))
			bob.gets(fmt.Sprintf("%d.0!; %[1]d.0!", family))
		}
		for _, request := range []ws.Request{&ws.Pick{Character: annsRoot + 1}, &ws.Equip{Item: annsItem}, &ws.Dismantle{Item: annsItem}} {
			if bob.call(request).Code != ws.Refused {
				l.Fatalf("%T was taken", request)
			}
		}
		// Taking her SOID renumbers only his own account.
		bob.does(&ws.Bootstrap{Account: annsRoot}, &ws.Subscribe{Family: 4, Root: annsRoot}, &ws.Dismantle{Item: fixture.Bow}).take()
		if held, _ := bob.Copy(objects.FamilyOf(objects.AccountFamily, annsRoot)); len(held.Images) != 2+17+1 || bob.call(&ws.Equip{Item: annsItem}).Code != ws.Refused {
			l.Fatal(len(held.Images))
		}
		if ann.gets(""); !bytes.Equal(file, testvec.Read(t, l.config.Dir.Account("ann"))) {
			l.Fatal("her file changed")
		}
		ann.does(&ws.Equip{Item: annsItem})
		bob.gets("")
	})
}

func TestCredentialsComeAndGo(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		lost := func(p *player, credential string) {
			l.Helper()
			time.Sleep(5*time.Second + time.Millisecond)
			if _, err := saves.Dial(context.Background(), l.remote(credential), nil); !errors.Is(err, sunrise.ErrDenied) || p.Context().Err() == nil {
				l.Fatal("still admitted:", err)
			}
		}
		local, old := l.dial(""), l.add("ann")
		ann := l.dial(old).does(&ws.Bootstrap{Account: 0xAA00})
		lost(local, "")
		fixture.Check(l, l.service.Users().Remove("ann"))
		current := l.add("ann")
		lost(ann, old)
		if soid := l.dial(current).call(&ws.Bootstrap{}).SOID; soid != 0xAA00 {
			l.Fatal("her account was not kept:", soid)
		}
		l.logged("withdrawn")
	})
}

// TestManyUsersAtOnce has more users than files that stay open, so that each is closed and opened again.
func TestManyUsersAtOnce(t *testing.T) {
	for _, cheat := range []bool{false, true} {
		inLab(t, fixture.New(t), func(l *lab) {
			l.config.Cheat = cheat
			l.restart()
			var players []*player
			for i := range 36 {
				players = append(players, l.dial(l.add(store.Name(fmt.Sprint("user", i)))).does(&ws.Pick{Character: fixture.Hunter}))
			}
			var running sync.WaitGroup
			for _, p := range players {
				running.Go(func() {
					for _, item := range []ws.SOID{fixture.Bow, fixture.Sling, fixture.Bow} {
						if reply, err := p.Call(context.Background(), &ws.Equip{Item: item}); err != nil || reply.Code != ws.Success {
							t.Error(reply, err)
						}
					}
				})
			}
			running.Wait()
			l.stop()
			for i := range players {
				if saved := stored(l, l.config.Dir, store.Name(fmt.Sprint("user", i))).Characters[0].Equipped[0].SOID == fixture.Bow; saved == cheat {
					l.Fatalf("with cheat %v, user %d's equip was saved: %v", cheat, i, saved)
				}
			}
		})
	}
}

func TestACheatSessionLeavesTheFileAsItWas(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		l.config.Cheat = true
		file := testvec.Read(t, l.restart().config.Dir.Account(store.Local))
		l.dial("").does(&ws.Bootstrap{Account: 0xAA00}, &ws.Pick{Character: 0xAA01}, &ws.Equip{Item: fixture.Bow}).leave()
		l.dial("").does(&ws.Unequip{Item: fixture.Bow})
		if soid := l.restart().dial("").call(&ws.Bootstrap{}).SOID; soid != root || !bytes.Equal(file, testvec.Read(t, l.config.Dir.Account(store.Local))) {
			l.Fatal("the file changed", soid)
		}
	})
}

func TestABadFileStopsOnlyItsUser(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		ann, bob := l.add("ann"), l.add("bob")
		fixture.Check(l, os.WriteFile(l.config.Dir.Account("ann"), []byte("notes"), 0o600))
		if _, err := saves.Dial(context.Background(), l.remote(ann), nil); !errors.Is(err, sunrise.ErrSignOn) {
			l.Fatal(err)
		}
		p := l.dial(bob)
		fixture.SQLite(t, l.config.Dir.Account("bob"), "DELETE FROM profile_items WHERE position = 0")
		if _, err := p.Call(context.Background(), &ws.Bootstrap{}); !errors.Is(err, saves.ErrNoReply) || p.call(&ws.Pick{Character: fixture.Hunter}).Code != ws.Refused {
			l.Fatal(err)
		}
		for range 50 {
			p.call(&ws.Pick{Character: fixture.Hunter})
		}
		if _, err := p.Request(context.Background(), bap.Subscribe, objects.FamilyOf(objects.AccountFamily, root).Subscription()); !errors.Is(err, sunrise.ErrLinkLost) {
			l.Fatal("a subscription that cannot be served:", err)
		}
		if l.stop(); strings.Count(l.log.String(), "request failed") > 10 {
			l.Fatal(&l.log)
		}
		l.logged("ann.sqlite3: the file is another program's", "bob.sqlite3: the file's rows do not make an account: table profile_items")
	})
}

func TestItemsThatTheCatalogueLacksAreNamedAndKept(t *testing.T) {
	a := fixture.New(t)
	a.Catalogue = new(catalogue.Catalogue)
	inLab(t, a, func(l *lab) {
		p := l.dial("", objects.AccountFamily).does(&ws.Pick{Character: fixture.Hunter}, &ws.WriteBack{NewRows: ws.NewRows{0}})
		p.gets("4.0! account; 4.1 character account")
		l.logged("1001 1002 1003 1020")
		sameState(l, a.State, stored(l, l.config.Dir, store.Local))
	})
}
