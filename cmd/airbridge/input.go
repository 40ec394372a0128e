package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// input is a capture being read. It shows progress in a file, and can be interrupted in a pipe.
type input struct {
	ctx    context.Context
	source io.Reader
	close  func()
	// beforeRead is also called while a pipe is idle.
	beforeRead func() error

	// size is zero for a pipe.
	size, read int64
	progress   func(string)
	shown      time.Time
	// giveUp is made on an interrupt, and closed a second later.
	giveUp chan struct{}
}

func (a *app) openInput(ctx context.Context, path string) (*input, error) {
	in := &input{ctx: ctx, source: a.stdin, close: func() {}, beforeRead: func() error { return nil }, progress: func(line string) { a.status(line) }, shown: time.Now()}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errInput, err)
		}
		in.source, in.close = file, func() { _ = file.Close() }
	}
	if file, ok := in.source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size = info.Size()
		} else if err == nil && info.IsDir() {
			in.close()
			return nil, fmt.Errorf("%w: %s is a folder", errInput, path)
		}
	}
	if isTerminal(a.stdout) {
		in.progress = func(string) {} // The timeline is its own progress.
	}
	return in, nil
}

func (in *input) Read(b []byte) (int, error) {
	if err := in.beforeRead(); err != nil {
		return 0, err
	}
	if in.size == 0 {
		return in.readPipe(b)
	}
	if in.ctx.Err() != nil {
		return 0, context.Cause(in.ctx)
	}
	if time.Since(in.shown) > 200*time.Millisecond {
		const cells = 40
		done := int(min(in.read, in.size) * cells / in.size)
		in.shown = time.Now()
		in.progress(fmt.Sprintf("[%s%s] %d of %d MB", strings.Repeat("#", done), strings.Repeat(".", cells-done), in.read/1e6, in.size/1e6))
	}
	n, err := in.source.Read(b)
	in.read += int64(n)
	return n, err
}

// readPipe goes on for a second after an interrupt, which also reaches the writer, so that its last packets are read.
func (in *input) readPipe(b []byte) (int, error) {
	type outcome struct {
		n   int
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		n, err := in.source.Read(b)
		done <- outcome{n, err}
	}()
	for interrupted := in.ctx.Done(); ; {
		select {
		case o := <-done:
			return o.n, o.err
		case <-interrupted:
			if interrupted = nil; in.giveUp == nil {
				in.giveUp = make(chan struct{})
				time.AfterFunc(time.Second, func() { close(in.giveUp) })
			}
		case <-time.After(livePatience / 4):
			if err := in.beforeRead(); err != nil {
				return 0, err
			}
		case <-in.giveUp:
			return 0, context.Cause(in.ctx)
		}
	}
}
