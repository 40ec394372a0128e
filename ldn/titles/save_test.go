package titles

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSavePassphrase(t *testing.T) {
	const mine = "# Mine.\n[mine] # A game.\ncommunication_ids = ['0000000000000007']"
	secret := []byte("pass\x00word")
	for name, text := range map[string]string{
		"no file": "", "another game": "[other]\nname = 'Other'", "this game": mine, "Windows": "\ufeff" + strings.ReplaceAll(mine, "\n", "\r\n"),
	} {
		path := filepath.Join(t.TempDir(), "new", "titles.toml")
		if text != "" {
			if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o640)); err != nil {
				t.Fatal(err)
			}
		}
		_, err := SavePassphrase(path, 7, secret, 3)
		_, errAgain := SavePassphrase(path, 7, []byte("later"), 1)
		table, errLoad := Load(path)
		saved, _ := os.ReadFile(path)
		if title, _ := table.ByID(7); errors.Join(err, errAgain, errLoad) != nil || !bytes.Equal(title.Passphrase, secret) || title.Protocol != 3 {
			t.Errorf("%s: %v, %v, %v:\n%s", name, err, errAgain, errLoad, saved)
		}
		for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
			if !bytes.Contains(saved, []byte(line)) {
				t.Errorf("%s: %q is lost from:\n%s", name, line, saved)
			}
		}
	}
}

func TestAFileThatCannotBeAddedToIsLeftAlone(t *testing.T) {
	for _, text := range []string{"mine = {communication_ids = ['0000000000000007']}", "not TOML"} {
		path := filepath.Join(t.TempDir(), "titles.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := SavePassphrase(path, 7, []byte{}, 0)
		if kept, _ := os.ReadFile(path); !errors.Is(err, ErrBadFile) || string(kept) != text {
			t.Errorf("%v:\n%s", err, kept)
		}
	}
}
