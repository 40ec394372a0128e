package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalEcho is how long a further interrupt is taken for a copy of the first, such as timeout(1) sends.
const signalEcho = time.Second

// interruptible returns a context that ends when we are told to stop, upon which a command leaves its network and gives
// its card back. A later interrupt ends the process at once.
func interruptible() context.Context {
	// Any socket whose peer has gone raises this. That our output has lost its reader shows in the write's error.
	signal.Ignore(syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, stop) })
	return ctx
}

// isReaderGone reports whether whoever read our output has had enough. A socket's broken pipe is another matter.
func isReaderGone(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(failed, syscall.EPIPE)
}

// awaitInput returns what read does, unless ctx ends first: an interrupt does not end a read of standard input.
func awaitInput[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
