package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"
)

const (
	usualFrames = 200_000
	// These are shares of the time of tshark, which only lists payloads. The second is for captures whose time goes into
	// explaining reliable messages.
	listingGoal, explainingGoal = 0.1, 0.5
	// The other goals: the memory, and by how much that and the time for a frame may grow on ten times the file.
	memoryGoal, growthGoal = 50, 1.2
)

// cost is what a run took.
type cost struct {
	elapsed, processor time.Duration
	memory             megabytes
}

// measure runs a command with its output in a file, of which at least so many lines must hold a word.
func measure(command *exec.Cmd, word string, lines int) (c cost, err error) {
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
			running, c.elapsed = false, time.Since(start)
		case <-time.After(10 * time.Millisecond):
			c.memory = max(c.memory, peakMemory(command.Process))
		}
	}
	c.processor = command.ProcessState.UserTime()
	for scanner := bufio.NewScanner(io.NewSectionReader(out, 0, math.MaxInt64)); scanner.Scan(); {
		if line := scanner.Bytes(); len(line) > 0 && bytes.Contains(line, []byte(word)) {
			lines--
		}
	}
	if err != nil || lines > 0 {
		return c, errors.Join(err, fmt.Errorf("%s leaves out %d lines", command, lines))
	}
	return c, nil
}

// form is a way to decode, and a word that it prints for each datagram.
type form struct {
	name, word string
	flags      []string
}

// decodeAs returns the median of three runs.
func (b *bench) decodeAs(ctx context.Context, f form, file string, datagrams int) (_ cost, err error) {
	runs := make([]cost, 3)
	for i := range runs {
		runs[i], err = measure(b.command(ctx, "airbridge", append([]string{"decode", "--keys", "keys", file}, f.flags...)...), f.word, datagrams)
		if err = errors.Join(err, os.RemoveAll(b.path("written.pcapng"))); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.elapsed, b.elapsed) })
	return runs[1], nil
}

// decode times the command beside tshark, on the same files.
func (b *bench) decode(ctx context.Context) error {
	json, text := form{"--json", `"pia":`, []string{"--json"}}, form{"as text", ": Pia v11, ", nil}
	var usual cost
	for i, c := range []struct {
		name, file string
		content    content
		frames     int
		most       float64
		forms      []form
	}{
		{"Pia", "bench.pcapng", piaOnAir, usualFrames, explainingGoal, []form{json, text, {"--write", text.word, []string{"--write", "written.pcapng"}}}},
		{"random payloads", "bench.pcapng", randomOnAir, usualFrames, listingGoal, []form{{json.name, `"udp"`, json.flags}}},
		{"unreliable Pia", "bench.pcapng", unreliableOnAir, usualFrames, listingGoal, []form{json}},
		{"Pia, a hundredth of the file", "bench.pcapng", piaOnAir, usualFrames / 100, listingGoal, []form{json}},
		{"Pia with gzip", "bench.pcapng.gz", piaOnAir, usualFrames, explainingGoal, []form{json}},
		{"Pia on a crowded channel", "bench.pcapng", crowded, usualFrames, listingGoal, []form{json}},
		{"Pia in LAN mode", "bench.pcapng", piaOnWire, usualFrames, explainingGoal, []form{json}},
	} {
		if err := b.writeCapture(c.file, c.content, c.frames); err != nil {
			return err
		}
		datagrams := c.content.datagrams(c.frames)
		theirs, err := measure(b.command(ctx, "tshark", "-r", c.file, "-o", fmt.Sprintf(`uat:80211_keys:"tk","%x"`, captured.Key), "-T", "fields", "-e", "udp.payload"), "", datagrams)
		if err != nil {
			return err
		}
		for j, f := range c.forms {
			ours, err := b.decodeAs(ctx, f, c.file, datagrams)
			if err != nil {
				return err
			}
			work := fmt.Sprintf("decode %s, %s", f.name, c.name)
			b.compare(work, ours.elapsed, "tshark", theirs.elapsed, c.most)
			if b.holds(work+": memory", ours.memory, memoryGoal); i+j == 0 {
				usual = ours
			}
		}
	}
	return b.decodeTenfold(ctx, usual)
}

// decodeTenfold feeds the file through a pipe, and keeps only the summary, to spare the disk.
func (b *bench) decodeTenfold(ctx context.Context, usual cost) error {
	in, out := io.Pipe()
	go func() { out.CloseWithError(piaOnAir.write(out, 10*usualFrames)) }()
	long := b.command(ctx, "bash", "-c", `exec "$@" > >(tail -n 1)`, "bash", b.path("bin", "airbridge"), "decode", "--keys", "keys", "--json", "-")
	long.Stdin = in
	large, err := measure(long, "", 0)
	b.compare("decode --json, ten times the file: user time", large.processor, "the usual file's", usual.processor, 10*growthGoal)
	b.holds("decode --json, ten times the file: memory", large.memory, growthGoal*usual.memory)
	return err
}
