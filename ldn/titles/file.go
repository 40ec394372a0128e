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
	"airbridge/ldn/userfile"
)

// ErrBadFile is returned for a title file that cannot be read.
var ErrBadFile = errors.New("bad title file")

// entry is one table of a title file. What it leaves out keeps its built-in value.
type entry struct {
	Name             *string   `toml:"name,omitempty"`
	CommunicationIDs *[]string `toml:"communication_ids,omitempty"`
	TitleIDs         *[]string `toml:"title_ids,omitempty"`
	Protocol         *uint8    `toml:"protocol,omitempty"`
	Passphrase       *string   `toml:"passphrase,omitempty"`
	PassphraseHex    *string   `toml:"passphrase_hex,omitempty"`
	AppVersion       *uint16   `toml:"app_version,omitempty"`
	Scene            *uint16   `toml:"scene,omitempty"`
	MaxMembers       *uint8    `toml:"max_members,omitempty"`
	GameKey          *string   `toml:"game_key,omitempty"`
	GameKeySeeded    *bool     `toml:"game_key_seeded,omitempty"`
	Pia              *Profile  `toml:"pia,omitempty"`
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
	entries, err := table.decode(text)
	if err != nil {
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

// decode reads a file twice: the second time, over copies of the profiles that it amends.
func (table Table) decode(text []byte) (entries map[string]entry, err error) {
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&entries); err != nil {
		return nil, err
	}
	for key, e := range entries {
		if known, _ := table.ByKey(key); e.Pia != nil && known.Pia != nil {
			*e.Pia = *known.Pia
			e.Pia.LANModes = slices.Clone(e.Pia.LANModes) // The decoder reuses a list's storage.
		}
	}
	return entries, toml.Unmarshal(text, &entries)
}

// locate puts the line in front of a decoder's error.
func locate(err error) string {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Sprintf("line %d: there is no setting %s", line, strings.Join(strict.Errors[0].Key(), "."))
	}
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decoding.Position()
		cause := strings.TrimPrefix(decoding.Error(), "toml: ")
		if given, _, mismatch := strings.Cut(cause, " into "); mismatch { // The rest names a Go type.
			cause = "this setting takes no " + strings.TrimPrefix(given, "cannot decode TOML ")
		}
		return fmt.Sprintf("line %d: %s", line, cause)
	}
	return err.Error()
}

func (e entry) apply(t *Title) error {
	assign(&t.Name, e.Name)
	assign(&t.AppVersion, e.AppVersion)
	assign(&t.Scene, e.Scene)
	assign(&t.GameKeySeeded, e.GameKeySeeded)
	if e.GameKey != nil {
		if t.GameKey, _ = hex.DecodeString(*e.GameKey); len(*e.GameKey) != 32 || len(t.GameKey) != 16 {
			return errors.New("game_key must be 32 hexadecimal digits")
		}
	}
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
	if e.Pia != nil {
		if err := e.Pia.Validate(); err != nil {
			return err
		}
		t.Pia = e.Pia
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

func assign[T string | uint16 | bool](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// TOML returns the title as a table of a title file.
func (t *Title) TOML() string {
	e := entry{
		Name: given(t.Name), Protocol: given(uint8(t.Protocol)), AppVersion: given(t.AppVersion), Scene: given(t.Scene),
		MaxMembers: given(uint8(t.Limit)), GameKey: given(hex.EncodeToString(t.GameKey)), GameKeySeeded: given(t.GameKeySeeded),
		CommunicationIDs: idTexts(t.CommunicationIDs), TitleIDs: idTexts(t.TitleIDs), Pia: t.Pia,
	}
	if bytes.ContainsFunc(t.Passphrase, func(r rune) bool { return r < ' ' || r > '~' }) {
		e.PassphraseHex = new(hex.EncodeToString(t.Passphrase))
	} else if t.Passphrase != nil {
		e.Passphrase = new(string(t.Passphrase))
	}
	text, _ := toml.Marshal(map[string]entry{t.Key: e}) // Strings and numbers cannot fail.
	return string(text)
}

// given returns nil for a value that is unknown.
func given[T string | uint8 | uint16 | bool](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func idTexts(ids []ldn.CommunicationID) *[]string {
	if len(ids) == 0 {
		return nil
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return &texts
}
