package titles

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbridge/ldn"
	"airbridge/radio/testvec"
)

func TestBuiltinHoldsThePublishedFacts(t *testing.T) {
	spec := testvec.Load[struct {
		Titles []struct {
			Key, Name        string
			TitleIDs         []ldn.CommunicationID `json:"title_ids"`
			CommunicationIDs []ldn.CommunicationID `json:"local_communication_ids"`
			Protocol         ldn.Protocol          `json:"ldn_protocol"`
			Passphrase       testvec.Hex           `json:"ldn_passphrase"`
			GameKey          testvec.Hex           `json:"game_key"`
			Family           uint8                 `json:"pia_header_version"`
			LANMode          bool                  `json:"lan_mode"`
		}
	}](t, testvec.Path(t, "../spec/titles.json"))
	for _, want := range spec.Titles {
		got, _ := Builtin().ByKey(want.Key)
		if got.Name != want.Name || !slices.Equal(got.GameKey, want.GameKey) || !slices.Equal(got.TitleIDs, want.TitleIDs) || !slices.Equal(got.Passphrase, want.Passphrase) ||
			want.CommunicationIDs != nil && !slices.Equal(got.CommunicationIDs, want.CommunicationIDs) ||
			got.Pia != nil && (got.Pia.Family != want.Family || (got.Pia.LANVersion != 0) != want.LANMode) ||
			want.Protocol != 0 && got.Protocol != want.Protocol {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestKnownTitlesCanBeHosted(t *testing.T) {
	title, _ := Builtin().ByID(0x01006fa0233f8000)
	n := title.NewNetwork(ldn.Member{})
	if err := n.Validate(); err != nil || n.Protocol != ldn.Protocol3 || n.ID.Scene != 22287 || n.Limit != 6 || n.Host().AppVersion != 88 {
		t.Errorf("%+v: %v", n, err)
	}
	if shield, _ := Builtin().ByID(0x01008db008c2c000); shield.Key != "swsh" || shield.NewNetwork(ldn.Member{}).ID.Communication != 0x0100abf008968000 {
		t.Errorf("Shield should be found by its title id, and advertise Sword's: %+v", shield)
	}
}

const userFile = `
[Splatoon2]
passphrase_hex = "00FF00"

[mine]
communication_ids = ["0100152000022000"]
passphrase = ""
protocol = 3
`

func TestUsersAmendAndAdd(t *testing.T) {
	table, err := Builtin().Extend(strings.NewReader("\ufeff" + strings.ReplaceAll(userFile, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	want, _ := Builtin().ByKey("splatoon2")
	if want.Passphrase != nil {
		t.Error("the built-in table was changed")
	}
	want.Passphrase = []byte{0, 0xff, 0}
	amended, _ := table.ByKey("splatoon2")
	added, _ := table.ByID(0x0100152000022000)
	if diff := cmp.Diff(
		[]Title{want, {Key: "mine", Name: "mine", CommunicationIDs: []ldn.CommunicationID{0x0100152000022000}, Protocol: 3, Passphrase: []byte{}}},
		[]Title{amended, added},
	); diff != "" || len(table) != len(Builtin())+1 {
		t.Errorf("%d titles\n%s", len(table), diff)
	}
}

func TestUsersAmendAProfile(t *testing.T) {
	before, _ := Builtin().ByKey("sv")
	want := *before.Pia
	want.Window, want.PropertyAtOnce, want.Token = 8, false, Hex{1}
	for _, text := range []string{"[SV.pia]\nwindow = 8\nproperty_at_once = false\ntoken = '01'", "[sv]\npia = {window = 8, property_at_once = false, token = '01'}"} {
		table, err := Builtin().Extend(strings.NewReader(text))
		got, _ := table.ByKey("sv")
		if diff := cmp.Diff(&want, got.Pia); err != nil || diff != "" || before.Pia.Window != 44 {
			t.Error(err, diff, before.Pia.Window)
		}
	}
}

func TestAUsersModesReplaceTheBuiltInOnes(t *testing.T) {
	for text, want := range map[string]Mode{
		"[swsh.pia]\nwindow = 8":                               {Scene: 60001, Seats: 2, NoData: true},
		"[swsh.pia]\nlan_modes = [{scene = 60001, seats = 3}]": {Scene: 60001, Seats: 3},
		"[[swsh.pia.lan_modes]]\nscene = 60001":                {Scene: 60001},
	} {
		table, err := Builtin().Extend(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		got, _ := table.ByKey("swsh")
		if builtin, _ := Builtin().ByKey("swsh"); got.Pia.Mode(60001) != want || builtin.Pia.Mode(60001).Seats != 2 {
			t.Errorf("%q: %+v, and built in %+v", text, got.Pia.LANModes, builtin.Pia.LANModes)
		}
	}
}

func TestEveryTitleReadsBackFromItsTOML(t *testing.T) {
	for _, title := range append(Builtin(), Title{Key: "empty", Name: "'\"", Passphrase: []byte{}}) {
		table, err := Table(nil).Extend(strings.NewReader(title.TOML()))
		if diff := cmp.Diff(Table{title}, table); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestMistakesAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"[a]\npassword = 'x'":                               "line 2: there is no setting a.password",
		"[a]\nprotocol = '1'":                               "line 2: this setting takes no string",
		"[a]\n\nscene = 70000":                              "line 3",
		"[a]\npassphrase = unquoted":                        "line 2",
		"passphrase = 'x'":                                  "line 1",
		"[a]\nprotocol = 2":                                 "[a]: protocol must be 1 or 3",
		"[a]\nmax_members = 9":                              "1 to 8",
		"[a]\ntitle_ids = ['0100']":                         "16 hexadecimal digits",
		"[a]\npassphrase_hex = '0'":                         "pairs",
		"[a]\npassphrase = ''\npassphrase_hex = ''":         "not both",
		"[a]\ngame_key = '00'":                              "32 hexadecimal digits",
		"[a.pia]\nfamily = 5":                               "pia.family must be",
		"[a.pia]\nfamily = 11":                              "pia.protocols",
		"[sv.pia]\nwindow = 129":                            "pia.window must be at most 128",
		"[sv.pia]\nlan_modes = [{seats = 9}]":               "at most 8",
		"[sv.pia]\ntoken = 'x'":                             "line 2: it must be pairs",
		"[sv.pia]\nwindows = 1":                             "no setting sv.pia.windows",
		"[a]\n[A]":                                          "twice",
		"[a]\npassphrase='" + strings.Repeat("x", 65) + "'": "the most is 64",
	} {
		if _, err := Builtin().Extend(strings.NewReader(text)); !errors.Is(err, ErrBadFile) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyTheDefaultFileMayBeAbsent(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("SUDO_USER", "")
	if table, err := Load(""); err != nil || len(table) != len(Builtin()) {
		t.Errorf("with no file: %v", err)
	}
	if _, err := Load(UserFile()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a named file: %v", err)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(UserFile()), 0o700), os.WriteFile(UserFile(), []byte(userFile), 0o600)); err != nil {
		t.Fatal(err)
	}
	if table, err := Load(""); err != nil || len(table) != len(Builtin())+1 {
		t.Errorf("with the default file: %v", err)
	}
}

func FuzzExtend(f *testing.F) {
	f.Add(userFile)
	f.Add("[a.pia]\nfamily = 9\nprotocols = '1402'")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Table(nil).Extend(strings.NewReader(text))
		if err != nil && !errors.Is(err, ErrBadFile) {
			t.Fatal(err)
		}
		for _, title := range table {
			if n := title.NewNetwork(ldn.Member{}); n.Validate() != nil {
				t.Errorf("%+v cannot be hosted", title)
			}
		}
	})
}
