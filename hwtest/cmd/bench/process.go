package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// command returns a program of ours or of the system's, with a home of its own.
func (b *bench) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == "airbridge" || program == "forward" {
		program = b.path("bin", program)
	}
	c := exec.CommandContext(ctx, program, args...)
	c.Dir, c.Env = b.work, append(os.Environ(), "HOME="+b.work, "XDG_CONFIG_HOME=", "SUDO_UID=", "SUDO_USER=")
	return c
}

// output runs a program of the system's in the project, and returns all that it prints.
func output(ctx context.Context, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return string(out), err
}

// event has what the benchmarks read of a program's JSON.
type event struct {
	Type, Address, Pin, Invite string
	Sites                      []struct{ Path string }
}

// child is a program that runs until its context ends.
type child struct {
	*exec.Cmd
	// events drops what there is no room for.
	events chan event
}

func (b *bench) start(ctx context.Context, program string, args ...string) (*child, error) {
	c := &child{b.command(ctx, program, args...), make(chan event, 256)}
	c.Stderr = new(strings.Builder)
	out, err := c.StdoutPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		return nil, err
	}
	b.children.Go(func() {
		defer close(c.events)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if e := (event{}); json.Unmarshal(lines.Bytes(), &e) == nil && len(c.events) < cap(c.events) {
				c.events <- e
			}
		}
		_ = c.Wait() // It is killed.
	})
	return c, nil
}

// await returns the next event that a function takes.
func (c *child) await(wanted func(event) bool) (event, error) {
	for patience := time.After(time.Minute); ; {
		select {
		case e, running := <-c.events:
			if !running {
				return e, fmt.Errorf("%s has ended: %s", c.Path, c.Stderr)
			} else if wanted(e) {
				return e, nil
			}
		case <-patience:
			return event{}, fmt.Errorf("%s does not get ready", c.Path)
		}
	}
}

func listening(e event) bool { return e.Type == "listening" }

// serve starts a program whose first line says where it listens.
func (b *bench) serve(ctx context.Context, program string, args ...string) (*child, event, error) {
	c, err := b.start(ctx, program, args...)
	if err != nil {
		return nil, event{}, err
	}
	at, err := c.await(func(event) bool { return true })
	return c, at, err
}

// serveSunrise starts a server, inside TLS, for as many links as a benchmark makes.
func (b *bench) serveSunrise(ctx context.Context, data string) (*child, event, error) {
	return b.serve(ctx, "airbridge", "sunrise", "serve", "--json", "--data", data, "--listen", "127.0.0.1:0", "--tls", "--metrics", "off", "--max-links-per-address", "2000")
}

// processorTime returns how long a process's threads have run.
func processorTime(process *os.Process) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", process.Pid)) // The pattern is well formed.
	for _, path := range threads {
		text, _ := os.ReadFile(path) // A thread may have ended.
		nanoseconds, _ := median(string(text), `^(\d+)`)
		total += time.Duration(nanoseconds)
	}
	return total
}

// peakMemory returns zero if the process has ended.
func peakMemory(process *os.Process) megabytes {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	kibibytes, _ := median(string(status), `VmHWM:\s+(\d+)`)
	return megabytes(kibibytes * 1024 / 1e6)
}
