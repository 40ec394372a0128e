package keys

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
	"airbridge/radio/testvec"
)

func mustLoad(t *testing.T, path string) *Set {
	t.Helper()
	s, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// fingerprint stands for all that a set derives under a protocol.
func fingerprint(s *Set, protocol ldn.Protocol) (Key, error) {
	d, err := s.For(protocol)
	if err != nil {
		return Key{}, err
	}
	return d.Data(d.Advertisement(nil), nil), nil
}

func TestDerivationVectors(t *testing.T) {
	type vector struct {
		Name, Kind string
		KeysFile   string `json:"keys_file"`
		Protocol   ldn.Protocol
		Input, Key testvec.Hex
	}
	file := testvec.Load[struct{ Vectors []vector }](t, testvec.Path(t, "ldn/keys.json"))
	testvec.Each(t, file.Vectors, func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		d, err := mustLoad(t, testvec.Path(t, "ldn/"+v.KeysFile)).For(v.Protocol)
		if err != nil {
			t.Fatal(err)
		}
		var got Key
		switch v.Kind {
		case "advertisement":
			got = d.Advertisement(v.Input)
		case "data":
			got = d.Data([16]byte(v.Input), v.Input[16:])
		case "authentication":
			got = d.Authentication([16]byte(v.Input))
		default:
			t.Fatalf("unknown kind %q", v.Kind)
		}
		if !bytes.Equal(got[:], v.Key) {
			t.Errorf("got %x, want %x", got, v.Key)
		}
	})
}

func TestSavedKeyFileVectors(t *testing.T) {
	clean := mustLoad(t, testvec.Path(t, "ldn/test.keys"))
	testvec.Each(t, testvec.Glob(t, "../captures/keys/*"), filepath.Base, func(t *testing.T, path string) {
		text := strings.ToLower(strings.ReplaceAll(string(testvec.Read(t, path)), "\x00", ""))
		for protocol, master := range masters {
			want, _ := fingerprint(clean, protocol)
			got, err := fingerprint(mustLoad(t, path), protocol)
			if missing, ok := errors.AsType[*MissingError](err); ok && missing.Name == master && !strings.Contains(text, master) {
				continue
			}
			if err != nil || got != want {
				t.Errorf("protocol %d differs from the clean file: %v", protocol, err)
			}
		}
	})
}

// Made-up values.
var (
	kek, source, first, last = strings.Repeat("a1", 16), strings.Repeat("b2", 16), strings.Repeat("c3", 16), strings.Repeat("d4", 16)

	cleanFile = fmt.Sprintf("%s = %s\n%s = %s\n%s = %s\n%s = %s\n", kekSource, kek, keySource, source, masters[1], first, masters[3], last)
)

func bigEndianUTF16(text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = append(b, byte(unit>>8), byte(unit))
	}
	return string(b)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean, err := Parse(strings.NewReader(cleanFile))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CR":                  strings.ReplaceAll(cleanFile, "\n", "\r"),
		"UTF-16":              bigEndianUTF16(cleanFile),
		"upper case":          strings.ToUpper(cleanFile),
		"commas":              strings.ReplaceAll(cleanFile, " = ", ","),
		"comments":            "# " + masters[1] + " = " + last + "\n" + strings.ReplaceAll(cleanFile, "\n", " ; mine\n"),
		"no-break spaces":     strings.ReplaceAll(cleanFile, " ", "\u00a0"),
		"two files joined":    "other = 1\n\ufeff" + cleanFile + "\ufeff" + cleanFile,
		"placeholders":        masters[1] + " = XXXX\n" + cleanFile + masters[3] + " = " + strings.Repeat("0", 32),
		"unrelated junk":      "\xfd\x00\n=\nlong = " + strings.Repeat("f", 100_000) + "\n" + cleanFile,
		"development entries": cleanFile + masters[1] + "_dev = " + last,
	} {
		s, err := Parse(strings.NewReader(text))
		for protocol := range masters {
			want, _ := fingerprint(clean, protocol)
			if got, _ := fingerprint(s, protocol); got != want {
				t.Errorf("%s: protocol %d differs: %v", name, protocol, err)
			}
		}
	}
}

func TestWrongFilesAreNamedWithoutTheirValues(t *testing.T) {
	for want, text := range map[string]string{
		"lines 3 and 5":             cleanFile + masters[1] + " = " + last,
		"no " + keySource:           strings.Replace(cleanFile, keySource, "other", 1),
		"no " + masters[1]:          strings.ReplaceAll(cleanFile, "master", "other"),
		"line 1 is not 32":          strings.Replace(cleanFile, kek, kek+"00", 1),
		"title.keys":                first + " = " + last,
		"web page":                  "<!DOCTYPE html><html>" + kek,
		"archive":                   "PK\x03\x04" + kek,
		"empty":                     "",
		"no line for":               "hello",
		"longer than the limit of ": cleanFile + strings.Repeat(" ", userfile.MaxSize),
	} {
		_, err := Parse(strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
			continue
		}
		for _, value := range []string{kek, source, first, last} {
			if strings.Contains(err.Error(), value[:8]) {
				t.Errorf("%q shows a value", err)
			}
		}
	}
}

func TestPrintingShowsNoKey(t *testing.T) {
	d, _ := MadeUp("seed").For(ldn.Protocol1)
	other, _ := MadeUp("another").For(ldn.Protocol1)
	if a, b := fmt.Sprintf("%#v %+v", d, d), fmt.Sprintf("%#v %+v", other, other); a != b {
		t.Errorf("what is printed depends on the keys:\n%s\n%s", a, b)
	}
}

func TestLocate(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("SUDO_USER", "")
	if _, err := Locate(); !errors.Is(err, ErrNoKeys) {
		t.Errorf("in an empty home: %v", err)
	}
	for _, folder := range []string{".local/share/eden/keys", ".switch"} { // Each outranks the one before.
		want := filepath.Join(home, folder, "prod.keys")
		if err := errors.Join(os.MkdirAll(filepath.Dir(want), 0o700), os.WriteFile(want, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		if got, err := Locate(); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(cleanFile)
	f.Add(bigEndianUTF16(cleanFile))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(strings.NewReader(text))
		if (s == nil) == (err == nil) || err != nil && strings.Contains(err.Error(), kek) {
			t.Errorf("got %v, %v", s, err)
		}
	})
}
