package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"airbridge/radio"
	"airbridge/radio/nl80211"
	"airbridge/radio/sim"
)

// machine runs commands on one simulated air, in fake time, with made-up keys in its home.
type machine struct {
	*testing.T
	air  *sim.Air
	home string
	// noCard is what opening a card fails with.
	noCard error
	stdin  io.Reader
	// open, if set, opens the cards, and system is what doctor finds.
	open   func(nl80211.Options) (radio.Device, error)
	system nl80211.Machine
}

func keyFile(names ...string) (text string) {
	for i, name := range append([]string{"aes_kek_generation_source", "aes_key_generation_source"}, names...) {
		text += fmt.Sprintf("%s = %032x\n", name, i+1)
	}
	return text
}

func onMachine(t *testing.T, test func(*machine)) {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "AppData": home, "XDG_CONFIG_HOME": "", "SUDO_USER": ""} {
		t.Setenv(name, value)
	}
	synctest.Test(t, func(t *testing.T) {
		m := &machine{T: t, air: sim.New(sim.Config{}), home: home}
		m.write(".switch/prod.keys", keyFile("master_key_00", "master_key_12"))
		test(m)
	})
}

func (m *machine) write(name, text string) string {
	path := filepath.Join(m.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		m.Fatal(err)
	}
	return path
}

// result is a command that runs or has run.
type result struct {
	*testing.T
	args           []string
	interrupt      context.CancelFunc
	done           chan struct{}
	status         int
	stdout, stderr strings.Builder
}

// start runs a command, and gives it time to settle.
func (m *machine) start(args ...string) *result {
	ctx, cancel := context.WithCancel(m.Context())
	r, noCard, stdin := &result{T: m.T, args: args, interrupt: cancel, done: make(chan struct{})}, m.noCard, m.stdin
	open, system := m.open, m.system
	go func() {
		defer close(r.done)
		r.status = run(ctx, args, &app{
			display: &display{stdout: &r.stdout, stderr: &r.stderr}, stdin: stdin,
			openDevice: func(options nl80211.Options) (radio.Device, error) {
				if open != nil {
					return open(options)
				}
				return m.air.NewDevice(sim.Quirks{}), noCard
			},
			survey: func() (nl80211.Machine, error) { return system, noCard },
		})
	}()
	m.Cleanup(func() { r.stop() })
	select {
	case <-r.done:
	case <-time.After(20 * time.Second):
	}
	return r
}

func (r *result) stop() *result {
	r.interrupt()
	<-r.done
	return r
}

// ends interrupts the command if it still runs, and checks its status and some words of its output.
func (r *result) ends(status int, words ...string) *result {
	r.Helper()
	r.stop()
	output := r.stdout.String() + r.stderr.String()
	if r.status != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(output, word) }) ||
		status == exitFailure && !strings.Contains(r.stderr.String(), "\n  fix: ") {
		r.Errorf("%q: status %d; want %d and %q in:\n%s", r.args, r.status, status, words, output)
	}
	if strings.ContainsFunc(output, func(c rune) bool { return c != '\n' && (unicode.IsControl(c) || c == '\u202e') }) {
		r.Errorf("%q: control characters in %q", r.args, output)
	}
	return r
}

type object map[string]json.RawMessage

// objects returns the JSON lines of a type.
func (r *result) objects(kind string) (list []object) {
	r.Helper()
	for line := range strings.Lines(r.stop().stdout.String()) {
		var o object
		if err := json.Unmarshal([]byte(line), &o); err != nil || o["type"] == nil {
			r.Fatalf("%q: %v", line, err)
		}
		if string(o["type"]) == `"`+kind+`"` {
			list = append(list, o)
		}
	}
	return list
}

func TestDemo(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.noCard = radio.ErrNoCard
		m.start("demo").ends(0, `seated as "Guest" in slot 1`, `.255:12345: "Is anyone there?"`, `"Welcome, Guest."`, "the host closed the network")
		if r := m.start("demo", "--json").ends(0); len(r.objects("udp")) != 2 || len(r.objects("network")) != 1 {
			t.Error(&r.stdout)
		}
	})
}

func TestWrongUsage(t *testing.T) {
	onMachine(t, func(m *machine) {
		for args, says := range map[string]string{
			"frobnicate":                                 "unknown command",
			"scan --nope":                                "unknown flag",
			"scan extra":                                 "extra",
			"scan --via ether":                           "air[:CARD",
			"scan --channel 300":                         "no channel 300",
			"scan --watch --duration 1s":                 "watch",
			"scan --unsafe-driver":                       "named",
			"join --title nope":                          "no title",
			"join --title kart":                          "is mk8d",
			"host mk8d":                                  "--title KEY",
			"decode":                                     "decode needs FILE",
			"join --strategy fast":                       "anchored or raw",
			"join --broadcast-rate 7":                    "one of",
			"join --mac ff:ff:ff:ff:ff:ff":               "unicast",
			"join --passphrase a --passphrase-hex 00":    "passphrase",
			"join --passphrase-hex xyz":                  "hexadecimal",
			"join --name " + strings.Repeat("n", 33):     "the most is 32",
			"host":                                       "--id",
			"host --title mk8d --max-members 9":          "limit",
			"host --title mk8d --scene 70000":            "0 to 65535",
			"host --title frlg --ldn-version 3":          "no version 3",
			"host --title mk8d --channel 1,6":            "one --channel",
			"host --title mk8d --seat 02:00:00:00:00:01": "MAC,SLOT,ADDRESS",
		} {
			if r := m.start(strings.Fields(args)...).ends(exitUsage, says, "--help"); r.stdout.Len() > 0 {
				t.Errorf("%s printed %s", args, &r.stdout)
			}
		}
	})
}

func TestSetUpFailuresNameTheirStage(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("scan").ends(exitFailure, "scan: nothing heard in 4s")
		m.start("host", "--title", "splatoon2").ends(exitFailure, "titles: the title's passphrase is not known")
		m.start("host", "--title", "frlg", "--keys", m.write("old.keys", keyFile("master_key_00"))).ends(exitFailure, "keys: the key file has no master_key_12")
		m.start("scan", "--keys", m.write("page.keys", "<html>")).ends(exitFailure, "keys: ", "web page")
		m.start("titles", "--titles", m.write("bad.toml", "[a]\n\"\\u001b\" = 1")).ends(exitFailure, "titles: ", "line 2")
		m.noCard = radio.ErrPrivilege
		m.start("scan").ends(exitFailure, "privilege: ", "sudo")
		m.noCard = radio.ErrNoCard
		if err := os.RemoveAll(filepath.Join(m.home, ".switch")); err != nil {
			t.Fatal(err)
		}
		m.start("join").ends(exitFailure, "keys: no prod.keys", "card: no usable Wi-Fi card")
	})
}

func TestTitles(t *testing.T) {
	onMachine(t, func(m *machine) {
		mine := m.write("titles.toml", "[splatoon2]\npassphrase = 'found'")
		for want, args := range map[string][]string{`"needs passphrase"`: nil, `"yes"`: {"--titles", mine}} {
			list := m.start(append([]string{"titles", "--json", "SPLATOON 2"}, args...)...).ends(0).objects("title")
			if len(list) != 1 || string(list[0]["join"]) != want {
				t.Errorf("got %s, want %s", list, want)
			}
		}
		m.start("titles", "Pokémon", "sword").ends(0, "swsh")
		if lines := strings.Count(m.start("titles").ends(0, "Mario Kart 8 Deluxe").stdout.String(), "\n"); lines != 1+54 {
			t.Errorf("%d lines", lines)
		}
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAFailure(t *testing.T) {
	var stderr strings.Builder
	if status := run(t.Context(), []string{"demo"}, &app{display: &display{stdout: fullDisk{}, stderr: &stderr}}); status != exitFailure || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("status %d: %s", status, &stderr)
	}
}
