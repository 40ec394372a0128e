package saves_test

import (
	"context"
	"database/sql"
	"net"
	"path/filepath"
	"slices"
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

// BenchmarkEquip takes turns at an equip, until its pushes are applied, and a commit of one row to a file beside the account's.
func BenchmarkEquip(b *testing.B) {
	b.Run("new", func(b *testing.B) { benchmarkEquip(b, fixture.New(b)) })
	b.Run("full", func(b *testing.B) { benchmarkEquip(b, fixture.Full(b)) })
}

func benchmarkEquip(b *testing.B, a account.Account) {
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
	applied := make(chan struct{}, 1)
	client, err := saves.Dial(b.Context(), sunrise.Remote{Address: listener.Addr().String()}, func(u queuez.Update, _ queuez.Copy) {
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

	var equips, commits []time.Duration
	for b.Loop() {
		start := time.Now()
		p.does(&ws.Equip{Item: []ws.SOID{fixture.Bow, fixture.Sling}[len(equips)%2]})
		<-applied
		middle := time.Now()
		_, err = commit.Exec()
		equips, commits = append(equips, middle.Sub(start)), append(commits, time.Since(middle))
		fixture.Check(b, err)
	}
	for unit, times := range map[string][]time.Duration{"ns/equip": equips, "ns/commit": commits} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2]), unit)
	}
}
