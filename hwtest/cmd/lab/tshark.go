package main

import (
	"bytes"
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
	exports, _ := filepath.Glob(filepath.Join(dir, "*.shows")) // The pattern is sound.
	for _, file := range exports {
		err = errors.Join(err, checkExport(ctx, strings.TrimSuffix(file, ".shows")))
	}
	return len(files) + len(exports), err
}

// checkExport has Wireshark, with no key, read what decode wrote, through a pipe. Every packet must have a comment,
// and each line of NAME.shows must be part of a comment or of a UDP payload.
func checkExport(ctx context.Context, name string) error {
	shows, errShows := os.ReadFile(name + ".shows")
	export, errExport := os.ReadFile(name + ".pcapng")
	if err := errors.Join(errShows, errExport); err != nil {
		return err
	}
	tshark := exec.CommandContext(ctx, "tshark", "-r", "-", "-o", "udp.check_checksum:TRUE", "-Y", "!(udp.checksum.status == 0)",
		"-T", "fields", "-e", "frame.comment", "-e", "udp.payload")
	tshark.Stdin = bytes.NewReader(export)
	packets, err := output(tshark)
	if err != nil {
		return err
	}
	if strings.Contains("\n"+packets, "\n\t") {
		return fmt.Errorf("%s.pcapng: a packet has no comment", name)
	}
	for want := range strings.Lines(string(shows)) {
		if !strings.Contains(packets, strings.TrimSpace(want)) {
			return fmt.Errorf("%s.pcapng: tshark does not show %.60s", name, want)
		}
	}
	return nil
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
