package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"airbridge/sunrise"
)

// operator runs the sunrise commands in real time, on loopback, with the default data folder in a home of its own.
type operator struct {
	*machine
	// server holds the flags that reach the last server started.
	server []string
}

func newOperator(t *testing.T) *operator {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "AppData": home, "XDG_CONFIG_HOME": "", credentialVariable: ""} {
		t.Setenv(name, value)
	}
	return &operator{machine: &machine{T: t, home: home, stdin: strings.NewReader("")}}
}

func (o *operator) launch(args ...string) (*result, *bufio.Reader) {
	return o.command(append([]string{"sunrise"}, args...)...)
}

// command starts a command, and also returns its output as it comes.
func (o *operator) command(args ...string) (*result, *bufio.Reader) {
	ctx, cancel := context.WithTimeout(o.Context(), 5*time.Minute)
	r, stdin := &result{T: o.T, args: args, interrupt: cancel, done: make(chan struct{})}, o.stdin
	live, into, err := os.Pipe()
	if err != nil {
		o.Fatal(err)
	}
	go func() {
		defer close(r.done)
		defer into.Close()
		r.status = run(ctx, args, &app{display: &display{stdout: io.MultiWriter(&r.stdout, into), stderr: &r.stderr}, stdin: stdin})
	}()
	o.Cleanup(func() { _, _ = live.Close(), r.stop() })
	return r, bufio.NewReader(live)
}

func (o *operator) run(line string, more ...string) *result {
	args := strings.Fields(line)
	if args[0] == "call" {
		args = append(args, o.server...)
	}
	r, live := o.launch(append(args, more...)...)
	_, _ = io.Copy(io.Discard, live) // The result has it too.
	<-r.done
	return r
}

func (o *operator) serve(flags ...string) *result {
	r, live := o.launch(append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, flags...)...)
	var serving struct{ Address, Pin string }
	if err := json.NewDecoder(live).Decode(&serving); err != nil {
		o.Fatal(err, &r.stop().stderr)
	}
	o.server = []string{"--server", serving.Address, "--pin", serving.Pin}
	return r
}

const pickHunter = "call pick character=1000000000000001"

func TestSunriseWithNoSetUp(t *testing.T) {
	o := newOperator(t)
	o.run("account show").ends(exitFailure, "account: ", "there is no account")
	o.run("user list --data", filepath.Join(o.home, "mistyped")).ends(exitFailure, "no server's folder")
	server := o.serve()
	watcher, live := o.launch(append([]string{"watch", "--family", "0", "--json", "--images"}, o.server...)...)
	sees := func(words string) {
		if line, err := live.ReadString('\n'); !strings.Contains(line, words) {
			t.Fatalf("%.200s: %v", line, err)
		}
	}
	sees(`"version":0,"full":true,"objects":[{"kind":"anchor","key":"1000000000000000","size":98,"encoding":4,"image":"0000000000000010`)
	o.run("call equip item=4000000000000005").ends(exitFailure, "reply to 403: refused")
	o.run(pickHunter).ends(0, "done, in version 1")
	o.run("call 403 item=0x4000000000000005").ends(0, "family 3 of 1000000000000000, version 1\n  record ")
	sees(`"version":1,"full":false,"objects":[{"kind":"banner"`)
	o.run("call save-settings audio.music_volume=7 new_rows=[1]").ends(0)
	o.run("call selected").ends(0, "SOID 1000000000000001")
	o.run("call 4000 --json").ends(0, `{"type":"reply","opcode":4000,"version":-1}`)
	o.run("account show").ends(0, "Hunter   4000000000000005  21     Yew bow             1      80     equipped")
	o.run("account export LOCAL").ends(0, `"audio.music_volume":7`, `"equipped":{"0":{"soid":"4000000000000005"`)
	restored := filepath.Join(o.home, "restored")
	backup := filepath.Join(filepath.Dir(o.write("restored/accounts/notes", "")), "local.sqlite3")
	o.run("account backup local", backup).ends(0)
	o.run("account backup local", backup).ends(exitFailure, "output: ")
	o.run("account export --data", restored).ends(0, `"audio.music_volume":7`)
	o.run("serve --listen", o.server[1]).ends(exitFailure, "listen: ")
	server.ends(0)
	<-watcher.done
	watcher.ends(exitFailure, "link: ")

	server = o.serve("--cheat")
	o.run("call save-settings audio.music_volume=9").ends(0)
	server.ends(0, "nothing is saved")
	o.run("account export").ends(0, `"audio.music_volume":7`)
}

func TestSunriseWithUsers(t *testing.T) {
	o := newOperator(t)
	server := o.serve("--tls")
	o.run(pickHunter).ends(exitFailure, "sign-on: ")
	credential := strings.TrimSpace(o.run("user add Ann").ends(0).stdout.String())
	o.run("user add ann").ends(exitFailure, "user: ann: the user exists")
	o.run("user list").ends(0, "USER  ADDED\nann ")
	o.run(pickHunter, "--credential-file", o.write("saved", "\ufeff "+credential+"\r\n\r\n")).ends(0)
	o.run(pickHunter, "--credential-file", o.write("two", credential+"\nHost: a")).ends(exitFailure, "credential: ")
	o.stdin = strings.NewReader(credential)
	o.run(pickHunter, "--credential-file", "-").ends(0)
	t.Setenv(credentialVariable, credential)
	o.run(pickHunter, "--pin", strings.Repeat("ab", 32)).ends(exitFailure, "TLS: ", "not the pinned one")
	o.run(pickHunter, "--pin", "", "--tls").ends(exitFailure, "TLS: ", "give --pin")
	o.run(pickHunter, "--pin", "").ends(exitFailure, "connect: ")
	pin := o.server[3]
	if server.ends(0, "nobody can sign on yet"); strings.Contains(server.stdout.String()+server.stderr.String(), credential) {
		t.Error("the server printed the credential")
	}
	if o.serve("--tls").ends(0); o.server[3] != pin {
		t.Error("the pin changed")
	}

	given, err := sunrise.NewCertificate()
	if err != nil {
		t.Fatal(err)
	}
	certificate, key, _ := strings.Cut(string(given), "-----BEGIN PRIVATE")
	o.run("serve --listen 127.0.0.1:0 --cert", o.write("cert.pem", certificate)).ends(exitFailure, "certificate: ")
	if o.serve("--cert", o.write("cert.pem", certificate), "--key", o.write("key.pem", "-----BEGIN PRIVATE"+key)); o.server[3] == pin {
		t.Error("the given certificate is not used")
	}
	o.run(pickHunter).ends(0)
	o.run("user remove ann").ends(0, "its account is kept")
	o.run("user remove ann").ends(exitFailure, "no such user")
	o.run(pickHunter).ends(exitFailure, "sign-on: ")
	o.run("account show ann").ends(0, "account 1000000000000000 of ann")
}

func TestAPortAloneKeepsTheUsualHost(t *testing.T) {
	for text, want := range map[string]string{"4000": "127.0.0.1:4000", ":4000": ":4000", "": "127.0.0.1:30974", "::1": "[::1]:30974", "host:1": "host:1"} {
		if got := sunriseAddress(text, loopback); got != want {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestSunriseFiles(t *testing.T) {
	o := newOperator(t)
	builtin := o.run("catalogue print").ends(0).stdout.String()
	mine := o.write("mine.json", strings.Replace(builtin, "Yew bow", `Long\u001b[2Jbow`, 1))
	o.run("catalogue check", mine).ends(0, "good: 18 items")
	o.serve("--catalogue", mine).ends(0)
	o.run("account show --catalogue", mine).ends(0, `Long\x1b[2Jbow`)
	o.run("serve --listen 127.0.0.1:0 --catalogue", o.write("bad.json", "{\n,}")).ends(exitFailure, "catalogue: ", "line 2")
	foreign := o.write("other/accounts/local.sqlite3", "notes")
	o.run("serve --listen 127.0.0.1:0 --data", filepath.Dir(filepath.Dir(foreign))).ends(exitFailure, "store: ", "left untouched")
}

func TestSunriseWrongUsage(t *testing.T) {
	o := newOperator(t)
	o.server = []string{"--server", "127.0.0.1:0"}
	for args, says := range map[string]string{
		"frobnicate": "unknown command", "user frobnicate": "unknown command", "user add": "add needs NAME", "user add ../a": "a name is",
		"account show a b": "show takes [USER], and was given 2", "serve --key k": "needs --cert", "serve --max-links 0": "1 or more",
		"call jump": "neither", "call equip": "needs item=", "call equip item=xyz": "hexadecimal", "call equip item=1 item=2": "twice",
		"call loot a=1": "takes: none", "call acquire collectible=-1": "out of range", "call acquire collectible=1.5": "whole number",
		"call save-settings key_bindings=[[1,2]]": "all 60", "call save-settings display.field_of_view=90": "cannot carry",
		"watch --server 127.0.0.1:0 --family 256": "0 to 255", "watch --server 127.0.0.1:0 --images": "--json", "watch --server 127.0.0.1:0 --pin 12": "64 hex",
	} {
		o.run(args).ends(exitUsage, says, "--help")
	}
}
