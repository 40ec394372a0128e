package saves_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"airbridge/radio/heaptest"
	"airbridge/radio/testvec"
	"airbridge/sunrise/account"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

const root = account.DefaultSOID

// TestWhatEachCallPushes makes every call succeed on a new account.
func TestWhatEachCallPushes(t *testing.T) {
	change := &ws.Plain{Op: ws.OpChangeCharacter}
	inLab(t, fixture.New(t), func(l *lab) {
		p := l.dial("", allFamilies...)
		p.gets("4.0! account item; 0.0! anchor banner; 3.0! roster record; 2.0! directory member; 5.0! ~overrides")
		for _, step := range []struct {
			request ws.Request
			version int32
			pushes  string
		}{
			{&ws.Pick{Character: fixture.Titan}, 1, "4.1 character account; 0.1! -banner anchor banner; 2.1 member"},
			{&ws.Pick{Character: fixture.Titan}, -1, ""},
			{change, 2, "4.2 ~account"},
			{change, -1, ""},
			{&ws.Pick{Character: fixture.Titan}, 3, "4.3 ~account; 0.2! anchor banner"},
			{change, 4, "4.4 ~account"},
			{&ws.Pick{Character: fixture.Hunter}, 5, "4.5 -character character ~account; 0.3! -banner anchor banner"},
			{&ws.Equip{Item: fixture.Bow}, 6, "4.6 character account; 0.4 banner; 3.1 record roster"},
			{&ws.Unequip{Item: fixture.Badge}, 7, "4.7 character account; 0.5 banner; 3.2 record roster; 2.2 member"},
			{&ws.SetFlags{Item: fixture.Bow, Definition: 21, Flags: 1}, 8, "4.8 character"},
			{&ws.Dismantle{Item: fixture.Helmet}, 9, "4.9 character -item account"},
			{&ws.InsertPlug{Item: fixture.Sling, Lane: 1, Plug: 3}, 10, "4.10 item account"},
			{&ws.ApplyPlug{Item: fixture.Bow, Plug: 3}, 11, "4.11 item account -item; 0.6 banner; 3.3 record"},
			{&ws.PickAbility{Item: fixture.Subclass, Entry: 8}, 12, "4.12 item; 0.7 banner; 3.4 record"},
			{&ws.Acquire{Collectible: 0}, 13, "4.13 item character account"},
			{&ws.Acquire{Collectible: 2}, 14, "4.14 item account"},
			{&ws.Buy{Sale: 1}, 15, "4.15 item character"},
			{&ws.Buy{Vendor: 1}, 16, "4.16 character; 5.1! ~overrides"},
			{&ws.TakeQuest{Sale: -1}, 17, "4.17 item character"},
			{&ws.ClaimRecord{Record: 1}, 18, "4.18! account character item"},
			{&ws.EquipTitle{Record: 1}, 19, "4.19 character; 0.8 banner; 3.5 record"},
			{&ws.ClaimReward{Progression: 1}, 20, "4.20 account"},
			{&ws.SaveSettings{Values: map[int]float64{settings.VoiceChat: 1}}, 21, "4.21 account"},
			{&ws.SaveSettings{Values: map[int]float64{settings.VoiceChat: 1}}, -1, ""},
			{&ws.WriteBack{NewRows: ws.NewRows{}}, 22, "4.22 character"},
			{&ws.Plain{Op: ws.OpLoot}, -1, ""},
			{&ws.Bootstrap{Account: 0x9900}, -1, "4.23!; 4.0! account character item; 0.9!; 0.0! anchor banner; 3.6!; 3.0! roster record; 2.3!; 2.0! directory member"},
		} {
			writes := l.network.Writes.Load()
			reply := p.call(step.request)
			synctest.Wait()
			if writes = l.network.Writes.Load() - writes; reply.Code != ws.Success || reply.Version != step.version || writes != 1 || reply.Flag != (reply.Opcode == ws.OpBuy) {
				l.Fatalf("%T%+v: %+v, in %d writes", step.request, step.request, reply, writes)
			}
			p.gets(step.pushes)
		}
		if soid := p.call(&ws.Plain{Op: ws.OpSelected}).SOID; soid != 0x9901 {
			l.Fatal(soid)
		}
	})
}

func (p *player) request(service bap.Service, body string) string {
	p.Helper()
	response, err := p.Request(context.Background(), service, testvec.Bytes(body))
	fixture.Check(p, err)
	return hex.EncodeToString(response)
}

func TestAnswersThatChangeNothing(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		p := l.dial("", allFamilies...)
		p.take()
		for _, c := range []struct {
			service       bap.Service
			request, want string
		}{
			{bap.Call, "019300000007400000000000000500", "01930000000713fffffff8"}, // Refused: no character.
			{bap.SecondCall, "01930000000740", "01930000000713fffffff8"},           // Malformed.
			{bap.Call, "0385000000078009800000", "03850000000713fffffff8"},
			{bap.Call, "00ce00000007", "00ce0000000710"},
			{bap.Call, "013000000007ffff", "01300000000708"}, // These four have no action.
			{bap.Call, "012f00000007", "012f000000070bfffffff8"},
			{bap.Call, "006800000007", "0068000000070bfffffff8"},
			{bap.Call, "0fa000000007", "0fa00000000700"},
			{bap.Call, "0193", ""},
			{bap.Subscribe, "04", ""},
			{bap.Translate, "00000cff", "0000ffff"},
			{bap.Translate, "00010cff0102030405060708", "00010cff01020304050607081000000000000000"},
			{bap.Translate, "00010cff0102030405060709", "0000ffff"},
			{bap.Translate, "", ""},
		} {
			if got := p.request(c.service, c.request); got != c.want {
				l.Fatalf("%d %s: %s, not %s", c.service, c.request, got, c.want)
			}
		}
		p.gets("")
	})
}

func TestSubscribingByCall(t *testing.T) {
	roster := &ws.Subscribe{Family: 3, Root: root}
	inLab(t, fixture.New(t), func(l *lab) {
		p := l.dial("")
		if reply := p.call(roster); len(reply.Snapshot) == 0 {
			l.Fatal(reply)
		}
		p.gets("3.0! roster record; 4.0! account item; 0.0! anchor banner")
		time.Sleep(399 * time.Millisecond)
		p.gets("")
		time.Sleep(2 * time.Millisecond)
		p.gets("4.0! account item")
		p.does(&ws.Pick{Character: fixture.Hunter}, &ws.Equip{Item: fixture.Bow}).take()
		p.does(roster, &ws.Subscribe{Family: 4, Root: root}, &ws.Subscribe{Family: 7, Root: root})
		time.Sleep(time.Second)
		p.gets("3.0! roster record; 4.3! account character item; 7.0!")

		// Each link has its own versions, and the second copy is skipped once they have moved.
		other := l.dial("").does(roster)
		other.take()
		other.does(&ws.Equip{Item: fixture.Sling})
		time.Sleep(time.Second)
		other.gets("4.1 character account; 0.1 banner; 3.1 record roster")
		p.gets("4.4! account character item; 0.3 banner; 3.1 record roster")

		p.request(bap.Unsubscribe, fmt.Sprint("00", root))
		if reply := p.call(&ws.Equip{Item: fixture.Bow}); reply.Code != ws.Success || reply.Version != ws.NoVersion {
			l.Fatal(reply)
		}
		p.does(&ws.Plain{Op: ws.OpChangeCharacter}).request(bap.Subscribe, fmt.Sprint("04", root))
		p.gets("4.0! account character item")
	})
}

func TestUnsubscribing(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		p := l.dial("", objects.BannerFamily, objects.OverridesFamily).does(&ws.Pick{Character: fixture.Hunter})
		p.take()
		p.request(bap.Unsubscribe, "00000000000000aa00") // Another's root.
		p.does(&ws.Equip{Item: fixture.Bow}).gets("0.2 banner")
		p.request(bap.Unsubscribe, fmt.Sprint("00", root))
		p.does(&ws.Equip{Item: fixture.Sling}, &ws.Buy{Vendor: 1}).gets("5.1! ~overrides")
		p.request(bap.Unsubscribe, fmt.Sprint("00", ws.OverridesSOID))
		p.does(&ws.Buy{Vendor: 1, Sale: 1}).gets("")
	})
}

func TestAFloodOfSubscriptions(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		c, err := l.remote("").Dial(context.Background(), nil)
		fixture.Check(l, err)
		defer c.Close()
		subscribe := func(from, to int) {
			for i := from; i < to; i++ {
				_, err := c.Request(context.Background(), bap.Subscribe, queuez.Family{Type: queuez.Type(i % 7), Root: root + ws.SOID(i/14)}.Subscription())
				fixture.Check(l, err)
			}
			fixture.Settle()
		}
		subscribe(0, 200)
		heaptest.Cap(t, 128<<10, func() {
			for i := 0; i < 4000; i += 200 {
				subscribe(i, i+200)
			}
		})
	})
}

func TestWhatARestartKeeps(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		l.dial("", objects.AccountFamily).does(&ws.Pick{Character: fixture.Hunter}, &ws.Equip{Item: fixture.Bow})
		old, err := l.remote("").SignOn(context.Background())
		fixture.Check(l, err)
		p := l.restart().dial("", objects.AccountFamily)
		if _, err := l.remote("").Link(context.Background(), old, nil); err == nil || p.call(&ws.Plain{Op: ws.OpSelected}).SOID != 0 {
			l.Fatal("a token or the pick outlived the server")
		}
		p.gets("4.0! account item")
		p.does(&ws.Pick{Character: fixture.Hunter}, &ws.Unequip{Item: fixture.Bow})
		l.logged("the token is unknown")
	})
}

func TestTheClockOnlyMovesForward(t *testing.T) {
	inLab(t, fixture.New(t), func(l *lab) {
		first, second := l.dial(""), l.dial("")
		time.Sleep(time.Minute)
		now := uint64(time.Now().Unix())
		got := []uint64{first.call(&ws.Bootstrap{}).Overrides.Clock, second.call(&ws.Plain{Op: ws.OpOverrides}).Overrides.Clock, first.call(&ws.Bootstrap{}).Overrides.Clock}
		if got[0] != now || got[1] != now+1 || got[2] != now+2 {
			l.Fatal(now, got)
		}
	})
}

func TestAFullAccountIsSplit(t *testing.T) {
	inLab(t, fixture.Full(t), func(l *lab) {
		p := l.dial("").does(&ws.Pick{Character: fixture.Hunter}, &ws.Subscribe{Family: 4, Root: root})
		p.gets("4.0! item account item; 4.1 item character")
		if reply := p.call(&ws.ClaimRecord{Record: 1}); reply.Version != 3 {
			l.Fatal(reply)
		}
		p.gets("4.2! item account item; 4.3 item character")
		if held, _ := p.Copy(queuez.Family{Type: objects.AccountFamily, Root: root}); len(held.Images) != 2+3*(4+135)+1 {
			l.Fatal(len(held.Images))
		}
	})
}

func FuzzRequest(f *testing.F) {
	for seed := range 20 {
		body, err := ws.EncodeRequest(1, rapid.Custom(fixture.Request).Example(seed))
		fixture.Check(f, err)
		f.Add(uint16(bap.Call), body)
	}
	f.Add(uint16(bap.Subscribe), queuez.Family{Type: 4, Root: root}.Subscription())
	f.Add(uint16(bap.Translate), []byte(strings.Repeat("\x0c", 12)))
	a := fixture.New(f)
	f.Fuzz(func(t *testing.T, service uint16, body []byte) {
		if bap.Service(service) == bap.Hello || len(body) > bap.MaxFrame/2 {
			t.Skip("that ends a link")
		}
		inLab(t, a, func(l *lab) {
			p := l.dial("", allFamilies...).does(&ws.Pick{Character: fixture.Hunter})
			p.request(bap.Service(service), hex.EncodeToString(body))
			p.take()
		})
	})
}
