// Package cow has a list that is copied on each change, so that a packet's route reads it without a lock.
package cow

import (
	"slices"
	"sync"
	"sync/atomic"
)

// List is safe for concurrent use. The zero value is empty.
type List[T comparable] struct {
	mu    sync.Mutex
	items atomic.Pointer[[]T]
}

// All returns the items, which must not be changed.
func (l *List[T]) All() []T {
	if items := l.items.Load(); items != nil {
		return *items
	}
	return nil
}

// Add puts an item at the end.
func (l *List[T]) Add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items.Store(new(append(slices.Clone(l.All()), item)))
}

// Remove takes an item out, if it is there.
func (l *List[T]) Remove(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items.Store(new(slices.DeleteFunc(slices.Clone(l.All()), func(other T) bool { return other == item })))
}
