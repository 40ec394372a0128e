package catalogue

import (
	"bytes"
	_ "embed" // For the built-in catalogue.
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBadFile is returned for a catalogue that cannot be used.
var ErrBadFile = errors.New("bad catalogue")

// MaxSize is the longest file, in bytes: about 2,000 for each item that there can be.
const MaxSize = 64 << 20

// maxDepth is twice the nesting that the format has.
const maxDepth = 12

// BuiltinText is the file of the built-in catalogue, all of which is invented.
//
//go:embed builtin.json
var BuiltinText string

// Load reads the file at a path. With no path it returns the built-in catalogue.
func Load(path string) (*Catalogue, error) {
	if path == "" {
		return Read(strings.NewReader(BuiltinText))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	defer file.Close()
	c, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Read reads and checks a catalogue, in UTF-8 or what a byte order mark announces.
func Read(r io.Reader) (*Catalogue, error) {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err == nil && limited.N == 0 {
		err = fmt.Errorf("the file is longer than the limit of %d bytes", MaxSize)
	}
	c := new(Catalogue)
	if err == nil {
		err = decode(text, c)
	}
	if err == nil {
		err = c.link()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFile, err)
	}
	return c, nil
}

func decode(text []byte, c *Catalogue) error {
	at := func(offset int64, err error) error {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return errors.New("the file must be one JSON object, which starts with {, with no comment or other text before it")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{}))); ok {
		return at(syntax.Offset, fmt.Errorf("%w (JSON has no comments, trailing commas or single quotes)", syntax))
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	if err := checkKeys(tokens, 0); err != nil {
		return at(tokens.InputOffset(), err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(c)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return at(wrong.Offset, fmt.Errorf("%s takes %s, not this %s", wrong.Field, describe(wrong.Type), wrong.Value))
	}
	return err
}

// describe says how a value of a type is written.
func describe(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanUint():
		return fmt.Sprintf("a whole number from 0 to %d, with no point or quotes", uint64(1)<<t.Bits()-1)
	case zero.CanInt():
		return fmt.Sprintf("a whole number up to %d, with no point or quotes", uint64(1)<<(t.Bits()-1)-1)
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list in []"
	case t.Kind() == reflect.Struct:
		return "an object in {}"
	}
	return "text in quotes"
}

// checkKeys walks a value, and refuses a key that stands twice, of which the decoder would take the last.
func checkKeys(tokens *json.Decoder, depth int) error {
	token, err := tokens.Token()
	opening, nested := token.(json.Delim)
	if !nested {
		return err
	}
	if depth == maxDepth {
		return fmt.Errorf("values are nested more than %d deep", maxDepth)
	}
	for seen := map[string]bool{}; tokens.More(); {
		if opening == '{' {
			token, err := tokens.Token()
			if err != nil {
				return err
			}
			key := strings.ToLower(fmt.Sprint(token))
			if seen[key] {
				return fmt.Errorf("%q stands twice", key)
			}
			seen[key] = true
		}
		if err := checkKeys(tokens, depth+1); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}
