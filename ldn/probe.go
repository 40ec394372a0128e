package ldn

import (
	"context"
	"sync"
)

// Prober is a Link that can ask a member for a sign of life, in a way that its game does not see.
type Prober interface {
	// Probe asks once, and returns when the member has answered or ctx has ended.
	Probe(ctx context.Context, member Member) error
}

// Answers pairs questions with their answers by a key, such as an address. The zero value is ready.
type Answers[Key comparable] struct {
	mu      sync.Mutex
	waiting map[chan struct{}]Key
}

// Ask calls a function that sends a question, and waits for the answer.
func (a *Answers[Key]) Ask(ctx context.Context, key Key, send func()) error {
	answered := make(chan struct{})
	a.mu.Lock()
	if a.waiting == nil {
		a.waiting = map[chan struct{}]Key{}
	}
	a.waiting[answered] = key
	a.mu.Unlock()
	send()
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.waiting, answered)
		return context.Cause(ctx)
	}
}

// Answer ends the waits for a key, and reports whether there were any.
func (a *Answers[Key]) Answer(key Key) (awaited bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for answered, asked := range a.waiting {
		if asked == key {
			close(answered)
			delete(a.waiting, answered)
			awaited = true
		}
	}
	return awaited
}
