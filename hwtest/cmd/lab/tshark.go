package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// checkRecordings has Wireshark read each recording of the air. Beside NAME.pcap, NAME.expect holds the network's key
// and then the UDP payloads that were sent, in hexadecimal, a line each.
func checkRecordings(ctx context.Context, dir string) (int, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.expect"))
	for _, file := range files {
		err = errors.Join(err, checkRecording(ctx, strings.TrimSuffix(file, ".expect")))
	}
	return len(files), err
}

func checkRecording(ctx context.Context, name string) error {
	expect, err := os.ReadFile(name + ".expect")
	if err != nil {
		return err
	}
	lines := strings.Fields(string(expect))
	key, missing := lines[0], lines[1:]
	// The last field is set for a malformed management frame. Action frames are Nintendo's, which Wireshark does not know.
	frames, err := output(exec.CommandContext(ctx, "tshark", "-r", name+".pcap", "-o", `uat:80211_keys:"tk","`+key+`"`,
		"-Y", "wlan.fc.type_subtype in {0x20, 0x28} || wlan.fc.type == 0 && wlan.fc.subtype != 13 && _ws.malformed",
		"-T", "fields", "-E", "occurrence=f", "-e", "frame.number", "-e", "wlan.fc.protected", "-e", "llc.type", "-e", "udp.payload"))
	if err != nil {
		return err
	}
	for line := range strings.Lines(frames) {
		field := strings.Split(strings.TrimRight(line, "\n"), "\t")
		if number, protected, etherType := field[0], field[1], field[2]; protected != "1" || etherType == "" {
			return fmt.Errorf("%s.pcap: frame %s is malformed, unprotected or does not decrypt", name, number)
		}
		missing = slices.DeleteFunc(missing, func(payload string) bool { return payload == field[3] })
	}
	if len(missing) > 0 || len(lines) < 2 {
		return fmt.Errorf("%s.pcap: tshark misses %d of %d payloads", name, len(missing), len(lines)-1)
	}
	return nil
}
