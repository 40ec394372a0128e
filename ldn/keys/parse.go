package keys

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
)

// ErrBadFile is returned for a file that is not a prod.keys, or that contradicts itself.
var ErrBadFile = errors.New("not a usable prod.keys")

// entry is a needed line of the file.
type entry struct {
	value Key
	// line is where the value stands, and badLine where an unusable one does.
	line, badLine int
}

// Parse reads a key file. It succeeds if the file serves at least one protocol.
func Parse(r io.Reader) (*Set, error) {
	text, err := userfile.Text(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	entries := map[string]*entry{kekSource: {}, keySource: {}}
	for _, master := range masters {
		entries[master] = &entry{}
	}
	mentions, titleKeys := 0, 0
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		name, value := split(line)
		if e := entries[name]; e != nil {
			mentions++
			if err := e.set(name, value, i+1); err != nil {
				return nil, err
			}
		} else if _, ok := parseKey(name); ok {
			titleKeys++
		}
	}
	switch {
	case mentions > 0:
		return newSet(entries)
	case titleKeys > 0:
		return nil, fmt.Errorf("%w: it looks like title.keys", ErrBadFile)
	}
	return nil, fmt.Errorf("%w: %s", ErrBadFile, describe(text))
}

// split returns the name, in lower case, and the value of a line, without any comment.
func split(line string) (name, value string) {
	for _, mark := range []string{"#", ";", "//"} {
		line, _, _ = strings.Cut(line, mark)
	}
	at := strings.IndexAny(line, "=,")
	if at < 0 {
		return "", ""
	}
	// A byte order mark stands in mid-file where two files were joined.
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(line[:at], "\ufeff"))), strings.TrimSpace(line[at+1:])
}

func parseKey(digits string) (Key, bool) {
	b, err := hex.DecodeString(digits)
	if err != nil || len(b) != len(Key{}) {
		return Key{}, false
	}
	return Key(b), Key(b) != Key{}
}

// set takes a value. A placeholder is no obstacle to a real value elsewhere in the file.
func (e *entry) set(name, digits string, line int) error {
	switch value, ok := parseKey(digits); {
	case !ok:
		e.badLine = line
	case e.line == 0:
		e.value, e.line = value, line
	case e.value != value:
		return fmt.Errorf("%w: lines %d and %d give different values for %s", ErrBadFile, e.line, line, name)
	}
	return nil
}

func newSet(entries map[string]*entry) (*Set, error) {
	for _, name := range []string{kekSource, keySource} {
		if e := entries[name]; e.line == 0 {
			return nil, &MissingError{Name: name, Line: e.badLine}
		}
	}
	s := &Set{derivers: map[ldn.Protocol]*Deriver{}, missing: map[ldn.Protocol]error{}}
	for protocol, name := range masters {
		if e := entries[name]; e.line == 0 {
			s.missing[protocol] = &MissingError{name, protocol, e.badLine}
		} else {
			s.derivers[protocol] = newDeriver(e.value, entries[kekSource].value, entries[keySource].value)
		}
	}
	if len(s.derivers) == 0 {
		return nil, s.missing[ldn.Protocol1]
	}
	return s, nil
}

// describe says what a file without keys is instead.
func describe(text []byte) string {
	switch kind, _, _ := strings.Cut(http.DetectContentType(text), ";"); {
	case len(text) == 0:
		return "it is empty"
	case kind == "text/html":
		return "it is a web page"
	case kind == "application/zip", kind == "application/x-gzip", kind == "application/x-rar-compressed":
		return "it is an archive; unpack it first"
	case !strings.HasPrefix(kind, "text/"):
		return "it is not text; unpack it if it is an archive, or save it as UTF-8"
	}
	return "it has no line for " + kekSource + " or any other key that LDN uses"
}
