package saves_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"airbridge/sunrise"
	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// childFolder is set when a test runs itself again in another process.
const childFolder = "SAVES_TEST_FOLDER"

func child(t *testing.T, folder string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
	command.Env = append(os.Environ(), childFolder+"="+folder)
	return command
}

// serveUntilKilled prints the server's address. It also ends with its standard input, and so with its parent.
func serveUntilKilled(t *testing.T, dir store.Dir) {
	service, err := saves.Open(saves.Config{Dir: dir, Catalogue: fixture.New(t).Catalogue})
	fixture.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fixture.Check(t, err)
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = listener.Close()
	}()
	t.Fatal(sunrise.Serve(t.Context(), listener, sunrise.Config{Realms: []sunrise.Realm{service}}))
}

// nextAction returns one that changes several tables, and its result.
func nextAction(a account.Account, random *rand.Rand) (ws.Request, account.Account) {
	for {
		items := a.Selected().Items()
		item := items[random.IntN(len(items))].SOID
		request := []ws.Request{
			&ws.Equip{Item: item}, &ws.Unequip{Item: item}, &ws.Acquire{Collectible: 1}, &ws.Buy{Sale: 1},
			&ws.InsertPlug{Item: item, Plug: 11 + int16(random.IntN(2))}, &ws.Dismantle{Item: max(item, fixture.Helmet)},
		}[random.IntN(6)]
		if after, _, err := a.Apply(request); err == nil {
			return request, after
		}
	}
}

// TestKillsLoseNothing goes on until 200 kills have each left a journal: they came in the middle of a write.
func TestKillsLoseNothing(t *testing.T) {
	if folder := os.Getenv(childFolder); folder != "" {
		serveUntilKilled(t, store.Dir(folder))
	}
	goal := 200
	if testing.Short() {
		goal = 10
	}
	dir, model := store.Dir(t.TempDir()), fixture.New(t)
	model.Picked = true
	writing := func() bool {
		info, err := os.Stat(dir.Account(store.Local) + "-journal")
		return err == nil && info.Size() > 0
	}
	kills, midWrite, acknowledged := 0, 0, 0
	for ; midWrite < goal; kills++ {
		if kills == 25*goal {
			t.Fatalf("only %d of %d kills came during a write", midWrite, kills)
		}
		server, random := child(t, string(dir)), rand.New(rand.NewPCG(1, uint64(kills)))
		_, err := server.StdinPipe()
		fixture.Check(t, err)
		output, err := server.StdoutPipe()
		fixture.Check(t, err)
		fixture.Check(t, server.Start())
		var remote sunrise.Remote
		_, err = fmt.Fscan(output, &remote.Address)
		fixture.Check(t, err)
		p := dial(t, remote, allFamilies...).does(&ws.Pick{Character: fixture.Hunter})

		unanswered, armed, delay := model, make(chan struct{}), time.Duration(random.IntN(1500)>>random.IntN(6))*time.Microsecond
		go func() {
			for <-armed; !writing() && p.Context().Err() == nil; {
				runtime.Gosched()
			}
			for start := time.Now(); time.Since(start) < delay; {
				runtime.Gosched() // A sleep would be too coarse.
			}
			_ = server.Process.Kill() // Wait shows whether it worked.
		}()
		for left := random.IntN(3); err == nil; left-- {
			if left == 0 {
				close(armed)
			}
			var request ws.Request
			var reply ws.Reply
			request, unanswered = nextAction(model, random)
			if reply, err = p.Call(context.Background(), request); err == nil && reply.Code != ws.Success {
				t.Fatalf("%T%+v was refused", request, request)
			} else if err == nil {
				model, acknowledged = unanswered, acknowledged+1
			}
		}
		if p.Close(); server.Wait() == nil {
			t.Fatal("the server was not killed")
		}
		if writing() {
			midWrite++
		}
		if got := stored(t, dir, store.Local); cmp.Equal(got, unanswered.State, cmpopts.EquateEmpty()) {
			model = unanswered
		} else {
			sameState(t, model.State, got)
		}
	}
	if verdict := fixture.SQLite(t, dir.Account(store.Local), "PRAGMA integrity_check; PRAGMA foreign_key_check"); verdict != "ok" {
		t.Error(verdict)
	}
	t.Logf("%d kills, %d during a write; %d actions acknowledged", kills, midWrite, acknowledged)
}
