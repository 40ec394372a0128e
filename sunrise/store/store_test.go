package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"airbridge/radio/testvec"
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// newPath has the characters that mean something in a URI.
func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a b#c%41&é.sqlite3") }

func open(t *testing.T, path string) *store.Account {
	t.Helper()
	file, err := store.OpenAccount(path, fixture.New(t).State)
	fixture.Check(t, err)
	return file
}

func holds(t *testing.T, file *store.Account, want *account.State) {
	t.Helper()
	got, err := file.State()
	fixture.Check(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func put(file *store.Account, s *account.State) error {
	return file.Update(func(*account.State) (*account.State, error) { return s, nil })
}

func version1(t *testing.T, more string) string {
	path := newPath(t)
	fixture.SQLite(t, path, string(testvec.Read(t, "testdata/version1.sql"))+more)
	return path
}

func version1State() *account.State {
	const soid = math.MaxUint64 - 255
	c := account.Character{
		Sheet: account.Sheet{
			SOID: soid + 1, Race: 2, Gender: 1, Class: account.Warlock, Level: 40, PreviewAvailable: true, AppearanceValue: 0.25,
			LastOrbited: 4000000000, ContentBypass: true, Title: 9, SubclassMask: math.MaxUint64 - 1, NextSerial: 12,
		},
		Inventory: []account.Item{{SOID: 102, Hash: 1021, Level: 76, Quantity: 1, Serial: 4, Abilities: account.Abilities{4, 7, 10, 11, 2}}},
		Stacks:    []account.Stack{{Hash: 1004, Quantity: 8, Serial: 9}},
	}
	c.Equipped[16] = account.Item{
		SOID: 101, Hash: math.MaxUint32, Level: 75, Quantity: 1, Serial: 3, Flags: 5, OwnPlugs: true, PlugCount: 3,
		Plugs: [12]catalogue.Hash{31, 0, 32}, Abilities: account.Abilities{5, 8, 20, 21, 3},
	}
	return &account.State{
		SOID: soid, ProfileSetupDone: true, Characters: []account.Character{c}, Settings: settings.Defaults(),
		Profile:          []account.Stack{{SOID: 103, Hash: 1003, Quantity: 6, Serial: 7, Seen: true}},
		DismantleRewards: []account.DismantleReward{{Hash: 1001, Quantity: 10, TierMask: 16, ClassMask: 1, Masterwork: 2}},
		Unlocks:          account.Unlocks{{Place: account.Place{Character: -1, Slot: 12}, Value: 2}, {Place: account.Place{Bank: 7, Slot: 4, Lane: 1}, Value: -11}},
		FlagOverrides:    []ws.Override{{Slot: 13, Value: 2}}, ValueOverrides: []ws.Override{{Slot: 14, Value: -15}},
		Entitlements:   []catalogue.Entitlement{{Name: "none"}, {Name: "pack", Ownership: 1}, {Name: "1234", Ownership: 2}},
		Bootstrap:      []account.Step{{Name: "seeded", Completed: true}},
		PendingRewards: []account.PendingReward{{ID: 16, Kind: 1, Hash: 1002, Quantity: 17}},
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	upgraded, made, want := version1(t, ""), newPath(t), version1State()
	file, err := store.OpenAccount(made, want)
	fixture.Check(t, err)
	fixture.Check(t, file.Close())
	for _, path := range []string{upgraded, upgraded, made} {
		file := open(t, path)
		holds(t, file, want)
		fixture.Check(t, file.Close())
	}
	if ids := want.EntitlementIDs(); !slices.Equal(ids, []uint64{0xE0200002, 1234}) {
		t.Errorf("entitlements %x", ids)
	}
	const describe = `PRAGMA integrity_check; PRAGMA foreign_key_check; PRAGMA application_id; PRAGMA user_version;
		SELECT count(*) FROM account_key_bindings; SELECT * FROM account_display;
		SELECT t.name, t.strict, group_concat(c.name || ' ' || c.type) FROM pragma_table_list t, pragma_table_info(t.name) c
		WHERE t.name NOT LIKE 'sqlite%' GROUP BY t.name;`
	got := fixture.SQLite(t, upgraded, describe)
	if diff := cmp.Diff(fixture.SQLite(t, made, describe), got); diff != "" || strings.Count(got, "\n") != 4+19 ||
		!strings.HasPrefix(got, "ok\n1397902921\n2\n60\n1|0|0|0|0|85|10000.0|0.0\n") {
		t.Error(got, diff)
	}
}

// folder returns the content of every file beside a path.
func folder(t *testing.T, path string) map[string][]byte {
	entries, err := os.ReadDir(filepath.Dir(path))
	fixture.Check(t, err)
	files := map[string][]byte{}
	for _, e := range entries {
		files[e.Name()] = testvec.Read(t, filepath.Join(filepath.Dir(path), e.Name()))
	}
	return files
}

func TestOtherFilesAreLeftUntouched(t *testing.T) {
	script := func(text string) func() string {
		return func() string {
			path := newPath(t)
			fixture.SQLite(t, path, text)
			return path
		}
	}
	for name, c := range map[string]struct {
		make func() string
		want error
	}{
		"version 3":          {func() string { return version1(t, "PRAGMA user_version = 3;") }, store.ErrForeign},
		"version 0":          {func() string { return version1(t, "PRAGMA user_version = 0;") }, store.ErrForeign},
		"another id":         {func() string { return version1(t, "PRAGMA application_id = 5;") }, store.ErrForeign},
		"no marks":           {script("CREATE TABLE notes (a);"), store.ErrForeign},
		"only a view":        {script("CREATE VIEW one AS SELECT 1;"), store.ErrForeign},
		"an unfinished log":  {script(".dbconfig no_ckpt_on_close on\nPRAGMA journal_mode = WAL; CREATE TABLE notes (a);"), store.ErrForeign},
		"a gap":              {func() string { return version1(t, "UPDATE profile_items SET position = 1;") }, store.ErrDamaged},
		"a SOID twice":       {func() string { return version1(t, "UPDATE profile_items SET instance_soid = 101;") }, store.ErrDamaged},
		"an orphan":          {func() string { return version1(t, "UPDATE items SET character_slot = 2;") }, store.ErrDamaged},
		"a lane too far":     {func() string { return version1(t, "UPDATE sockets SET lane = lane + 10;") }, store.ErrDamaged},
		"a number too large": {func() string { return version1(t, "UPDATE characters SET level = 256;") }, store.ErrDamaged},
		"a missing table":    {func() string { return version1(t, "DROP TABLE unlocks;") }, store.ErrStorage},
		"text": {func() string {
			path := newPath(t)
			fixture.Check(t, os.WriteFile(path, []byte("notes"), 0o600))
			return path
		}, store.ErrForeign},
	} {
		path := c.make()
		before := folder(t, path)
		if _, err := store.OpenAccount(path, fixture.New(t).State); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) || !cmp.Equal(before, folder(t, path)) {
			t.Errorf("%s: %v; %d files", name, err, len(folder(t, path)))
		}
	}
}

func TestOnlyAServerMakesAnAccount(t *testing.T) {
	missing, blank := newPath(t), newPath(t)
	fixture.SQLite(t, blank, "VACUUM")
	for _, path := range []string{missing, blank} {
		before := folder(t, path)
		if _, err := store.OpenAccount(path, nil); !errors.Is(err, store.ErrNoAccount) || !cmp.Equal(before, folder(t, path)) {
			t.Error(err)
		}
		fixture.Check(t, open(t, path).Close())
	}
}

func TestAFailedWriteLeavesNoRow(t *testing.T) {
	path := newPath(t)
	file, bad := open(t, path), fixture.Full(t).State
	bad.Profile[0].Quantity = 0 // The items are written before this is found.
	if err := put(file, bad); !errors.Is(err, store.ErrStorage) {
		t.Error(err)
	}
	holds(t, file, fixture.New(t).State)
	fixture.Check(t, put(file, fixture.Full(t).State))
	fixture.Check(t, file.Close())
	file = open(t, path)
	defer file.Close()
	holds(t, file, fixture.Full(t).State)
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
}

func TestAnEditByHandIsSeenAtOnce(t *testing.T) {
	path, want := newPath(t), fixture.New(t).State
	file := open(t, path)
	defer file.Close()
	holds(t, file, want)
	fixture.SQLite(t, path, "UPDATE characters SET level = 7 WHERE slot = 1")
	want.Characters[1].Level = 7
	holds(t, file, want)
}

func TestConnectionsAreDurableAndCheckKeys(t *testing.T) {
	onDisk, inMemory := open(t, newPath(t)), open(t, newPath(t))
	fixture.Check(t, inMemory.IntoMemory())
	for _, file := range []*store.Account{onDisk, inMemory} {
		var synchronous, foreignKeys int
		fixture.Check(t, file.Query("SELECT * FROM pragma_synchronous, pragma_foreign_keys", func(r *sql.Rows) error { return r.Scan(&synchronous, &foreignKeys) }))
		if fixture.Check(t, file.Close()); synchronous != 2 || foreignKeys != 1 {
			t.Error(synchronous, foreignKeys)
		}
	}
}

func TestTheCheatCopyNeverReachesTheDisk(t *testing.T) {
	path := version1(t, "")
	file := open(t, path)
	fixture.Check(t, file.IntoMemory())
	before := folder(t, path)
	holds(t, file, version1State())
	fixture.Check(t, put(file, fixture.Full(t).State))
	holds(t, file, fixture.Full(t).State)
	if fixture.Check(t, file.Close()); len(before) != 1 || !cmp.Equal(before, folder(t, path)) || fixture.SQLite(t, path, "PRAGMA user_version") != "2" {
		t.Error("the folder changed, or the file was not upgraded first")
	}
}

func TestBackup(t *testing.T) {
	file, target := open(t, version1(t, "")), newPath(t)
	defer file.Close()
	fixture.Check(t, file.Backup(target))
	if err := file.Backup(target); !errors.Is(err, os.ErrExist) {
		t.Error("over a file:", err)
	}
	backup := open(t, target)
	defer backup.Close()
	holds(t, backup, version1State())
}

func TestUsers(t *testing.T) {
	dir := store.Dir(t.TempDir())
	users, err := store.OpenUsers(dir.Users())
	fixture.Check(t, err)
	old, err := users.Add("ann")
	fixture.Check(t, err)
	if _, err := users.Add("ann"); !errors.Is(err, store.ErrUserExists) || !errors.Is(users.Remove("bob"), store.ErrNoUser) {
		t.Error(err)
	}
	fixture.Check(t, users.Remove("ann"))
	current, err := users.Add("ann")
	fixture.Check(t, err)
	for credential, want := range map[string]store.Name{current: "ann", old: "", "": "", "' OR 1 --": ""} {
		if got, err := users.Authenticate(credential); got != want || errors.Is(err, store.ErrNoUser) != (want == "") {
			t.Errorf("%q is %q: %v", credential, got, err)
		}
	}
	fixture.Check(t, users.Close())
	if bytes.Contains(testvec.Read(t, dir.Users()), []byte(current)) {
		t.Error("the credential is stored")
	}
	if _, err := store.OpenAccount(dir.Users(), nil); !errors.Is(err, store.ErrForeign) {
		t.Error(err)
	}
	for text, want := range map[string]store.Name{"Ann-2": "ann-2", "": "", "../a": "", "a/b": "", "a.b": "", "-a": "", "\u212a": "", strings.Repeat("a", 33): ""} {
		if got, _ := store.ParseName(text); got != want {
			t.Errorf("%q is %q", text, got)
		}
	}
}

// FuzzRows changes one value of a version 1 file, whose schema checks nothing. What then opens must be written back the same.
func FuzzRows(f *testing.F) {
	columns := strings.Fields(`account.soid characters.slot characters.class items.location items.position items.instance_soid items.level
		items.plug_count items.super_ability sockets.lane profile_items.quantity character_stacks.character_slot unlocks.bank unlocks.slot
		unlocks.character_slot family5.kind family5.slot entitlements.ownership pending_rewards.quantity dismantle_rewards.quantity`)
	for i := range columns {
		f.Add(uint8(i), int64(i%4-1))
	}
	a := fixture.New(f)
	f.Fuzz(func(t *testing.T, column uint8, value int64) {
		table, name, _ := strings.Cut(columns[int(column)%len(columns)], ".")
		file, err := store.OpenAccount(version1(t, fmt.Sprintf("UPDATE OR IGNORE %s SET %s = %d;", table, name, value)), nil)
		if err != nil {
			return
		}
		defer file.Close()
		a.State, err = file.State()
		fixture.Check(t, err)
		after, _, _ := a.Apply(&ws.Pick{Character: math.MaxUint64 - 254})
		for _, family := range objects.Families {
			_, err := new(queuez.Publisher).Snapshot(objects.View(after, family, objects.Change{}))
			fixture.Check(t, err)
		}
		if put(file, after.State) == nil {
			fixture.Check(t, file.IntoMemory())
			holds(t, file, after.State)
		}
	})
}
