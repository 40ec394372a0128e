package saves_test

import (
	"context"
	"database/sql"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/account"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// eachAccount runs a benchmark against a server on loopback, with a new account and with a full one.
func eachAccount(b *testing.B, run func(*testing.B, store.Dir, sunrise.Remote)) {
	for name, a := range map[string]account.Account{"new": fixture.New(b), "full": fixture.Full(b)} {
		b.Run(name, func(b *testing.B) {
			dir := store.Dir(b.TempDir())
			create(b, dir, a)
			service, err := saves.Open(saves.Config{Dir: dir, Catalogue: a.Catalogue})
			fixture.Check(b, err)
			defer service.Close()
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			fixture.Check(b, err)
			config, done := sunrise.Config{Realms: []sunrise.Realm{service}, Limits: sunrise.DefaultLimits()}, make(chan error)
			config.Limits.Requests = 1e6
			go func() { done <- sunrise.Serve(context.Background(), listener, config) }()
			defer func() { _, _ = listener.Close(), <-done }()
			run(b, dir, sunrise.Remote{Address: listener.Addr().String()})
		})
	}
}

// byTurns reports the median time of each of some pieces of work, under its name.
func byTurns(b *testing.B, pieces map[string]func()) {
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, work := range pieces {
			start := time.Now()
			work()
			times[name] = append(times[name], time.Since(start))
		}
	}
	for name, list := range times {
		slices.Sort(list)
		b.ReportMetric(float64(list[len(list)/2]), "ns/"+name)
	}
}

// BenchmarkSnapshot takes turns at a new link, until it holds every family, and at reading every row of the account's file.
func BenchmarkSnapshot(b *testing.B) {
	eachAccount(b, func(b *testing.B, dir store.Dir, remote sunrise.Remote) {
		byTurns(b, map[string]func(){"read": func() { readRows(b, dir.Account(store.Local)) }, "snapshot": func() {
			client, err := saves.Dial(b.Context(), remote, nil)
			fixture.Check(b, err)
			defer client.Close()
			_, err = client.Subscribe(b.Context(), allFamilies...)
			fixture.Check(b, err)
		}})
	})
}

func readRows(b *testing.B, path string) {
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)")
	fixture.Check(b, err)
	defer db.Close()
	var tables string
	fixture.Check(b, db.QueryRow("SELECT group_concat(name) FROM sqlite_schema WHERE type = 'table'").Scan(&tables))
	for table := range strings.SplitSeq(tables, ",") {
		rows, err := db.Query("SELECT * FROM " + table)
		fixture.Check(b, err)
		for rows.Next() {
			continue // The driver has fetched each column.
		}
		fixture.Check(b, rows.Err())
	}
}

// BenchmarkEquip takes turns at an equip, until its pushes are applied, and a commit of one row to a file beside the account's.
func BenchmarkEquip(b *testing.B) { eachAccount(b, benchmarkEquip) }

func benchmarkEquip(b *testing.B, dir store.Dir, remote sunrise.Remote) {
	applied := make(chan struct{}, 1)
	client, err := saves.Dial(b.Context(), remote, func(u queuez.Update, _ queuez.Copy) {
		if u.Type == objects.RosterFamily && !u.Full { // An equip's last push.
			applied <- struct{}{}
		}
	})
	fixture.Check(b, err)
	defer client.Close()
	_, err = client.Subscribe(b.Context(), allFamilies...)
	fixture.Check(b, err)
	p := (&player{tester: b, Client: client}).does(&ws.Pick{Character: fixture.Hunter})

	bare, err := sql.Open("sqlite", filepath.Join(string(dir), "bare")+"?_synchronous=FULL&_journal_mode=TRUNCATE")
	fixture.Check(b, err)
	defer bare.Close()
	_, err = bare.Exec("CREATE TABLE counter (n INTEGER); INSERT INTO counter VALUES (0)")
	fixture.Check(b, err)
	commit, err := bare.Prepare("UPDATE counter SET n = n + 1")
	fixture.Check(b, err)

	spare, worn := fixture.Bow, fixture.Sling
	byTurns(b, map[string]func(){"equip": func() {
		p.does(&ws.Equip{Item: spare})
		<-applied
		spare, worn = worn, spare
	}, "commit": func() {
		_, err = commit.Exec()
		fixture.Check(b, err)
	}})
}
