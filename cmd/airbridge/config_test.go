package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const defaultsFile = ".config/airbridge/config.toml"

func TestDefaultsYieldToTheNearerAndToTheTyped(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.write("my.keys", keyFile("master_key_00"))
		m.write(defaultsFile, "\ufeffname = 'Anyone'\r\ntitle = 'mk8d'\nkeys = '~/my.keys'\npassphrase = 'ours'\n[host]\nName = 'Host'\nchannel = [11]\nmax_members = 3\n")
		host := m.start("host")
		m.start("join").ends(0, `seated as "Anyone"`, `hosted by "Host", channel 11, 1 of 3`, "defaults: keys, name, passphrase, title, from ")
		m.start("join", "--name", "Typed", "--passphrase-hex", "6f757273").ends(0, `seated as "Typed"`)
		m.start("join", "--config", "").ends(exitFailure, "keys: ")
		m.start("titles").ends(0, "Splatoon")
		host.ends(0)
	})
}

func TestDefaultsGiveArguments(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.write(defaultsFile, "[bridge]\narguments = ['air', 'air']\n[titles]\narguments = 'splatoon 2'\njson = true")
		m.start("bridge").ends(exitUsage, "different places")
		m.start("bridge", "air").ends(exitUsage, "two endpoints")
		if list := m.start("titles").ends(0).objects("title"); len(list) != 1 {
			t.Error(list)
		}
	})
}

func TestBadDefaultsNameTheCause(t *testing.T) {
	onMachine(t, func(m *machine) {
		for text, says := range map[string]string{
			"\ntitle = mk8d":                   "line 2",
			"titel = 'mk8d'":                   "no flag --titel",
			"[jion]":                           `no command "airbridge jion"`,
			"[scan]\ntun = 'ldn0'":             `"airbridge scan" has no flag --tun`,
			"timeout = 5":                      "timeout is not a duration",
			"timeout = 1.5":                    "whole number",
			"title = ['mk8d', 'swsh']":         "one value",
			"app-version = 1\napp_version = 2": "twice",
			"[join]\n[JOIN]":                   "twice",
			"passphrase-hex = 'hunter2'":       "passphrase-hex is not",
			"help = true":                      "only be typed",
			"\"\\u001b\" = 1":                  `\x1b`,
		} {
			m.write(defaultsFile, text)
			if r := m.start("join").ends(exitFailure, "defaults: ", "config.toml", says); strings.Contains(r.stderr.String(), "hunter2") {
				t.Error(&r.stderr)
			}
			m.start("join", "--help").ends(0)
		}
		m.write(defaultsFile, "passphrase = 'a'\npassphrase-hex = '00'")
		m.start("join").ends(exitUsage, "passphrase-hex")
		m.start("join", "--config", "missing.toml").ends(exitFailure, "missing.toml")
	})
}

func FuzzDefaults(f *testing.F) {
	for _, text := range []string{"title = 'mk8d'\n[host]\nchannel = [1, 6]\narguments = []", "[[host]]", "host = {mac = [[1]]}", "\xff\xfea\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, host := &cobra.Command{Use: "airbridge"}, new(app).hostCommand()
		root.AddCommand(host)
		if d, err := readDefaults(strings.NewReader(text), root); err == nil {
			_, used, _ := d.apply(host, nil, "home")
			for _, name := range used {
				if name != argumentsKey && !host.Flags().Changed(name) {
					t.Errorf("%s is said to be used, and is not set", name)
				}
			}
		}
	})
}
