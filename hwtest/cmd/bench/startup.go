package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"
)

const startupRuns = 31

// pythonFloor is less than any of the Python scripts does before its work, as they also load a cipher and netlink.
const pythonFloor = "import argparse, asyncio, json, socket, struct; print('ready')"

// launch is a command line, and a word that it prints once it has started, or has done.
type launch struct {
	name, word string
	line       []string
	times      []time.Duration
}

func (b *bench) launchOnce(ctx context.Context, l *launch) error {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	command := b.command(ctx, l.line[0], l.line[1:]...)
	out, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	command.Stderr = command.Stdout
	start, said := time.Now(), ""
	if err := command.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(out); !strings.Contains(said, l.word) && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	l.times = append(l.times, time.Since(start))
	stop()
	_ = command.Wait() // It is killed, unless it has ended.
	if !strings.Contains(said, l.word) {
		return fmt.Errorf("%s does not say %q, but:\n%s", command, l.word, said)
	}
	return nil
}

// startup times every command, by turns with a Python that does nothing and a Go program that only listens.
// The namespace has no card, so capture goes as far as looking for one.
func (b *bench) startup(ctx context.Context) error {
	if err := b.writeCapture("short.pcapng", piaOnAir, 10); err != nil {
		return err
	}
	_, server, err := b.serve(ctx, "airbridge", "sunrise", "serve", "--json", "--data", "running", "--listen", "127.0.0.1:0", "--metrics", "off")
	if err != nil {
		return err
	}
	ours := func(name, rest, word string) *launch {
		return &launch{name: name, word: word, line: strings.Fields("airbridge --json " + name + " " + rest)}
	}
	const via = "--via ryuldn:127.0.0.1:0 --title mk8d"
	python := &launch{word: "ready", line: []string{"/usr/bin/python3", "-c", pythonFloor}}
	bare := &launch{word: "listening", line: []string{"forward"}}
	launches := []*launch{
		python, bare,
		ours("--version", "", "airbridge"), ours("titles", "", "mk8d"), ours("demo", "", "{"), ours("doctor", "", "{"),
		ours("scan", "--watch "+via, "listening"), ours("join", via, "listening"), ours("host", via, "listening"),
		ours("capture", "--keys keys --write -", "no usable Wi-Fi card"), ours("decode", "--keys keys short.pcapng", "summary"),
		ours("bridge", "--title mk8d ryuldn:127.0.0.1:0 ryuldn:127.0.0.2:0", "127.0.0.2"),
		ours("sunrise serve", "--data restarted --listen 127.0.0.1:0 --metrics off", "127.0.0.1"),
		ours("sunrise call", "bootstrap --server "+server.Address, "{"), ours("sunrise watch", "--server "+server.Address, "{"),
		ours("sunrise account", "export --data running", "{"), ours("sunrise catalogue", "print", "item"),
	}
	for range startupRuns {
		for _, l := range launches {
			if err := b.launchOnce(ctx, l); err != nil {
				return err
			}
		}
	}
	for _, l := range launches[2:] {
		b.compare("Start "+l.name, percentile(l.times, 50), "Python's start", percentile(python.times, 50), 0.5)
	}
	b.compare("Start --version", percentile(launches[2].times, 50), "a bare Go program", percentile(bare.times, 50), noGoal)
	return nil
}
