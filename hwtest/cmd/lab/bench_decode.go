package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff/snifftest"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
	"airbridge/radio/pcap"
)

const (
	benchFrames = 200_000
	// The goals: how many times as fast as tshark, the most bytes of memory, and by how much that may grow on ten times the file.
	speedGoal, memoryGoal, growthGoal = 10, 50e6, 1.2
)

// writeSession writes a capture of Scarlet with so many datagrams of 60 to 1454 bytes, random or Pia.
func writeSession(out io.Writer, n *snifftest.Network, frames int, pia bool) error {
	title, _ := titles.Builtin().ByID(n.ID.Communication)
	session, err := packet.DeriveLDNSession(packet.V11, packet.Key(title.GameKey), n.ID.Session, nil)
	if err != nil {
		return err
	}
	w, err := pcap.NewWriter(out, layers.LinkTypeIEEE80211Radio)
	var codec packet.Codec
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 1454)
	for i := 0; i < frames && err == nil; i++ {
		if i%50 == 0 {
			_ = w.Write(snifftest.Packet(i, n.Advertisement()), "") // An error shows in the next call too.
		}
		payload := noise[:60+rand.New(random).IntN(1454-60+1)]
		if _, _ = random.Read(payload); pia {
			const overhead = 28 + 16 + 15 // the two headers, and padding
			p := packet.Packet{Header: packet.Header{Format: packet.V11, Encrypted: true, Nonce: uint64(i)}, Messages: []packet.Message{{Protocol: 0x68, Payload: payload[overhead:]}}}
			payload, err = codec.Seal(nil, &p, session, packet.Sender{Addr: n.Members[i%2].Addr})
		}
		err = errors.Join(err, w.Write(snifftest.Packet(i, n.Say(i%2, payload)), ""))
	}
	return errors.Join(err, w.Flush())
}

// cost is what a run took.
type cost struct {
	seconds, bytes float64
	lines          int
}

// measure runs a command, and counts the lines of its output that hold a word.
func measure(command *exec.Cmd, word string) (c cost, err error) {
	out, err := os.CreateTemp(command.Dir, "output")
	if err != nil {
		return c, err
	}
	defer os.Remove(out.Name())
	defer out.Close()
	command.Stdout = out
	start := time.Now()
	if err := command.Start(); err != nil {
		return c, err
	}
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for running := true; running; {
		select {
		case err = <-done:
			running, c.seconds = false, time.Since(start).Seconds()
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if kibibytes, err := median(string(status), `VmHWM:\s+(\d+)`); err == nil {
				c.bytes = kibibytes * 1024
			}
		}
	}
	for lines := bufio.NewScanner(io.NewSectionReader(out, 0, math.MaxInt64)); lines.Scan(); {
		if line := lines.Text(); line != "" && strings.Contains(line, word) {
			c.lines++
		}
	}
	return c, err
}

// benchDecode times decode beside tshark, on the same file.
func benchDecode(ctx context.Context, work string) error {
	keyFile := fmt.Sprintf("aes_kek_generation_source = %032x\naes_key_generation_source = %032x\nmaster_key_00 = %032x\n", 1, 2, 3)
	set, err := keys.Parse(strings.NewReader(keyFile))
	if err = errors.Join(err, os.WriteFile(filepath.Join(work, "keys"), []byte(keyFile), 0o600)); err != nil {
		return err
	}
	title, _ := titles.Builtin().ByKey("sv")
	n := snifftest.NewNetwork(title.NewNetwork(ldn.Member{}), set)
	command := func(args ...string) *exec.Cmd {
		c := exec.CommandContext(ctx, args[0], args[1:]...)
		c.Dir = work
		return c
	}
	decode := func(args ...string) *exec.Cmd {
		return command(append([]string{filepath.Join(work, "bin", "airbridge"), "decode", "--keys", "keys"}, args...)...)
	}
	var missed []error
	var usual cost
	for _, kind := range []string{"random", "Pia"} {
		file, err := os.Create(filepath.Join(work, "bench.pcapng"))
		if err != nil {
			return err
		}
		if err := errors.Join(writeSession(file, n, benchFrames, kind == "Pia"), file.Close()); err != nil {
			return err
		}
		theirs, errTheirs := measure(command("tshark", "-r", "bench.pcapng", "-o", fmt.Sprintf(`uat:80211_keys:"tk","%x"`, n.Key), "-T", "fields", "-e", "udp.payload"), "")
		runs, errOurs := make([]cost, 3), error(nil)
		for i := 0; i < len(runs) && errOurs == nil; i++ {
			runs[i], errOurs = measure(decode("--json", "bench.pcapng"), map[string]string{"random": `"udp"`, "Pia": `"pia":`}[kind])
		}
		slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
		ours := runs[1]
		text, errText := measure(decode("bench.pcapng"), " > ")
		if err := errors.Join(errTheirs, errOurs, errText); err != nil || ours.lines != benchFrames || theirs.lines != benchFrames || text.lines != benchFrames {
			return errors.Join(err, fmt.Errorf("decode listed %d and %d payloads, and tshark %d", ours.lines, text.lines, theirs.lines))
		}
		log.Printf("decode --json, %-6s payloads: %.2f s and %.0f MB, %.1f times as fast as tshark (%.1f s and %.0f MB); the goal is %d. As text: %.2f s",
			kind, ours.seconds, ours.bytes/1e6, theirs.seconds/ours.seconds, theirs.seconds, theirs.bytes/1e6, speedGoal, text.seconds)
		if usual = ours; theirs.seconds < speedGoal*ours.seconds || ours.bytes >= memoryGoal {
			missed = append(missed, fmt.Errorf("decode misses its goal on %s payloads", kind))
		}
	}

	// Ten times the file goes through a pipe, and only the summary is kept, to spare the disk.
	in, out := io.Pipe()
	go func() { out.CloseWithError(writeSession(out, n, 10*benchFrames, true)) }()
	long := command("bash", "-c", `exec "$@" > >(tail -n 1)`, "bash")
	long.Args, long.Stdin = append(long.Args, decode("--json", "-").Args...), in
	large, err := measure(long, "")
	log.Printf("decode --json, ten times the file: %.0f MB", large.bytes/1e6)
	if err != nil || large.bytes > growthGoal*usual.bytes {
		missed = append(missed, err, errors.New("decode's memory grows with the file"))
	}
	return errors.Join(missed...)
}
