package titles

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"airbridge/ldn"
	"airbridge/ldn/internal/userfile"
)

// ErrBadFile is returned for a title file that cannot be read.
var ErrBadFile = errors.New("bad title file")

// entry is one table of a title file. What it leaves out keeps its built-in value.
type entry struct {
	Name             *string   `toml:"name"`
	CommunicationIDs *[]string `toml:"communication_ids"`
	TitleIDs         *[]string `toml:"title_ids"`
	Protocol         *uint8    `toml:"protocol"`
	Passphrase       *string   `toml:"passphrase"`
	PassphraseHex    *string   `toml:"passphrase_hex"`
	AppVersion       *uint16   `toml:"app_version"`
	Scene            *uint16   `toml:"scene"`
	MaxMembers       *uint8    `toml:"max_members"`
}

// UserFile returns where the user's own titles are kept, whether or not the file exists.
func UserFile() string {
	if _, config := userfile.Dirs(); config != "" {
		return filepath.Join(config, "airbridge", "titles.toml")
	}
	return ""
}

// Load returns the built-in titles, extended by the file at a path. With no path it reads UserFile, if that exists.
func Load(path string) (Table, error) {
	file, err := os.Open(cmp.Or(path, UserFile()))
	if path == "" && errors.Is(err, os.ErrNotExist) {
		return Builtin(), nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	defer file.Close()
	table, err := Builtin().Extend(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return table, nil
}

// Extend returns the table with the titles of a TOML file added or amended. Those come first.
func (table Table) Extend(r io.Reader) (Table, error) {
	text, err := userfile.Text(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	var entries map[string]entry
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&entries); err != nil {
		return nil, fmt.Errorf("%w: %s", ErrBadFile, locate(err))
	}
	extended, seen := make(Table, 0, len(entries)+len(table)), map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		t, _ := table.ByKey(key)
		t.Key = strings.ToLower(key)
		err := entries[key].apply(&t)
		if seen[t.Key] {
			err = errors.New("it stands twice")
		}
		if err != nil {
			return nil, fmt.Errorf("%w: [%s]: %w", ErrBadFile, key, err)
		}
		extended, seen[t.Key] = append(extended, t), true
	}
	return append(extended, slices.DeleteFunc(slices.Clone(table), func(t Title) bool { return seen[t.Key] })...), nil
}

// locate puts the line in front of a decoder's error.
func locate(err error) string {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Sprintf("line %d: there is no setting %s", line, strings.Join(strict.Errors[0].Key(), "."))
	}
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decoding.Position()
		return fmt.Sprintf("line %d: %s", line, strings.TrimPrefix(decoding.Error(), "toml: "))
	}
	return err.Error()
}

func (e entry) apply(t *Title) error {
	assign(&t.Name, e.Name)
	assign(&t.AppVersion, e.AppVersion)
	assign(&t.Scene, e.Scene)
	t.Name = cmp.Or(t.Name, t.Key)
	if e.Protocol != nil {
		if t.Protocol = ldn.Protocol(*e.Protocol); t.Protocol != ldn.Protocol1 && t.Protocol != ldn.Protocol3 {
			return errors.New("protocol must be 1 or 3")
		}
	}
	if e.MaxMembers != nil {
		if t.Limit = int(*e.MaxMembers); t.Limit < 1 || t.Limit > ldn.MaxMembers {
			return fmt.Errorf("max_members must be 1 to %d", ldn.MaxMembers)
		}
	}
	return cmp.Or(e.applyPassphrase(t), applyIDs(&t.CommunicationIDs, e.CommunicationIDs), applyIDs(&t.TitleIDs, e.TitleIDs))
}

func (e entry) applyPassphrase(t *Title) (err error) {
	switch {
	case e.Passphrase != nil && e.PassphraseHex != nil:
		return errors.New("give passphrase or passphrase_hex, not both")
	case e.Passphrase != nil:
		t.Passphrase = []byte(*e.Passphrase)
	case e.PassphraseHex != nil:
		if t.Passphrase, err = hex.DecodeString(*e.PassphraseHex); err != nil {
			return errors.New("passphrase_hex must be pairs of hexadecimal digits, with nothing between them")
		}
	}
	if len(t.Passphrase) > ldn.MaxPassphrase {
		return fmt.Errorf("the passphrase has %d bytes, and the most is %d", len(t.Passphrase), ldn.MaxPassphrase)
	}
	return nil
}

func applyIDs(ids *[]ldn.CommunicationID, texts *[]string) error {
	if texts == nil {
		return nil
	}
	*ids = make([]ldn.CommunicationID, len(*texts))
	for i, text := range *texts {
		if err := (*ids)[i].UnmarshalText([]byte(text)); err != nil {
			return err
		}
	}
	return nil
}

func assign[T string | uint16](field, given *T) {
	if given != nil {
		*field = *given
	}
}
