package titles

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
)

// SavePassphrase records the passphrase of a game that has none in the title file at a path, by default UserFile, and
// its protocol unless that is zero. It returns the game's title. All else in the file stays as it was typed.
func SavePassphrase(path string, id ldn.CommunicationID, passphrase []byte, protocol ldn.Protocol) (Title, error) {
	path = cmp.Or(path, UserFile())
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Title{}, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	table, err := Builtin().Extend(bytes.NewReader(old))
	if err != nil {
		return Title{}, err
	}
	t, known := table.ByID(id)
	if t.Passphrase != nil {
		return t, nil
	}
	addition := Title{Key: t.Key, Passphrase: append([]byte{}, passphrase...)}
	if t.Protocol == 0 {
		addition.Protocol = protocol
	}
	if !known {
		addition.Key, addition.CommunicationIDs = "game-"+id.String(), []ldn.CommunicationID{id}
	}
	text, _ := userfile.Text(bytes.NewReader(old)) // It has just been read.
	text = withEntry(text, addition)
	table, err = Builtin().Extend(bytes.NewReader(text))
	if t, _ = table.ByID(id); err != nil || t.Passphrase == nil {
		return Title{}, fmt.Errorf("%w: %s: [%s] is written in a form that cannot be added to", ErrBadFile, path, addition.Key)
	}
	return t, userfile.Replace(path, text)
}

// withEntry adds a title's settings to a file: under its heading, if it has one, or else at the end.
func withEntry(text []byte, t Title) []byte {
	entry, newline := t.TOML(), "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		entry, newline = strings.ReplaceAll(entry, "\n", "\r\n"), "\r\n"
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, newline...)
	}
	heading := regexp.MustCompile(`(?im)^[ \t]*\[[ \t]*["']?` + regexp.QuoteMeta(t.Key) + `["']?[ \t]*\].*\n`)
	if at := heading.FindIndex(text); at != nil {
		_, settings, _ := strings.Cut(entry, "\n")
		return slices.Insert(text, at[1], []byte(settings)...)
	}
	if len(text) > 0 {
		text = append(text, newline...)
	}
	return append(text, entry...)
}
