//go:build guest

package scenario

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"airbridge/radio/testvec"
)

type checkLine struct{ Type, Check, Prompt, Result, Detail string }

// TestHardwareChecks plays the user, who does with stand-in consoles what each prompt says.
func TestHardwareChecks(t *testing.T) {
	inSelection(t, false)
	report := filepath.Join(t.TempDir(), "report")
	command := twoCards.command("airbridge", "doctor", "hwcheck", "--json", "--keys", keyFile, "--channel", "6", "--stay", "8s", "--report", report)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdin, err := command.StdinPipe()
	check(t, err)
	stdout, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	defer stdin.Close()

	var consoles []*process
	start := func(m machine, args ...string) *process {
		consoles = append(consoles, m.console(t, args...))
		return consoles[len(consoles)-1]
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var line checkLine
		if check(t, json.Unmarshal(lines.Bytes(), &line)); line.Type != "prompt" {
			continue
		}
		for ; len(consoles) > 0 && !strings.Contains(line.Prompt, "[y, n"); consoles = consoles[1:] {
			consoles[0].signal(os.Interrupt)
		}
		answer := ""
		switch {
		case strings.Contains(line.Prompt, "[y, n"):
			if answer = "y"; line.Check == "ryuldn-bridge" {
				eventually(t, "the bridge listens", func() bool { return strings.Contains(twoCards.run(t, "ss", "-ltn"), ":30456") })
			}
		case strings.Contains(line.Prompt, "open a room"):
			start(first, "-host").seated()
		case strings.Contains(line.Prompt, "join the room"):
			start(first)
		case strings.Contains(line.Prompt, "three consoles"):
			start(first, "-host").seated()
			one, another := start(second).seated(), start(third).seated()
			consoles = append(consoles, one.machine.daemon(t, "exec ping -q -i 0.3 -w 60 "+another.seat.IP.String()))
		case line.Check == "ryuldn-bridge":
			answer = protocol1
		}
		fmt.Fprintln(stdin, answer)
	}
	if err := command.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, &stderr)
	}

	text, results := string(testvec.Read(t, report)), map[string]string{}
	for row := range strings.Lines(text) {
		var line checkLine
		if check(t, json.Unmarshal([]byte(row), &line)); line.Type == "outcome" {
			results[line.Check] = line.Result
			t.Logf("%s: %s: %s", line.Check, line.Result, line.Detail)
		}
	}
	// The stand-in has a new address each time, and waits ten times as long as a console.
	if want := map[string]string{
		"scan": "passed", "capture": "passed", "host": "passed", "join": "passed", "other-subnet": "yes", "host-not-first": "yes", "two-subnets": "yes",
		"patience": "measured", "first-attempt": "yes", "silent-seat": "yes", "constant-mac": "no", "guest-to-guest": "measured",
		"pia5-bridge": "skipped", "ryuldn-bridge": "measured", "delay-and-loss": "skipped", "foreign-constant-id": "skipped",
	}; !maps.Equal(results, want) {
		t.Errorf("got %v\nwant %v", results, want)
	}
	if private := regexp.MustCompile(`(?i)([0-9a-f]{2}:){5}|wlan|Console"|made-up`).FindString(text); private != "" {
		t.Errorf("the report has %q", private)
	}
}

// TestHardwareTwoCards needs no active monitor, which few real cards have, and so no stand-in console.
func TestHardwareTwoCards(t *testing.T) {
	inSelection(t, false)
	for _, pair := range [][2]machine{{first, second}, {second, first}} {
		host := pair[0].airbridge(t, "host", "--title", protocol1, "--channel", "6", "--tun", "ldn0").seated()
		guest := pair[1].airbridge(t, "join", host.seat.MAC.String(), "--tun", "ldn0").seated()
		exchange(t, host, guest)
		guest.stop()
		host.stop()
	}
}

// TestHardwareRunner gives two of the guest's radios to what "hwtest/run cards" runs.
func TestHardwareRunner(t *testing.T) {
	inSelection(t, false)
	run := exec.Command("sh", filepath.Join(testvec.Root(), "hwtest/scenario/cards.sh"), "wlan5", "wlan6", "^Test(HardwareTwoCards|Join)$/anchored-mk8d")
	run.Dir = t.TempDir()
	if out, err := run.CombinedOutput(); err != nil || strings.Count(string(out), "--- PASS") != 3 {
		t.Errorf("%v:\n%s", err, out)
	}
	eventually(t, "the cards are back", func() bool { return exec.Command("sh", "-c", "iw wlan5 info && iw wlan6 info").Run() == nil })
}
