package ldn

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync"
)

// MaxNetworks is the most networks that a watch keeps.
const MaxNetworks = 256

// Board is the networks that a medium knows of, for it to build Watch on. The zero value is ready.
type Board struct {
	mu      sync.Mutex
	posted  Sightings
	err     error
	changed chan struct{}
}

// Post records news, unless it is of one network too many.
func (b *Board) Post(news Sighting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.posted) < MaxNetworks || slices.ContainsFunc(b.posted, news.Same) {
		news.Network = news.Network.Clone()
		b.posted.Add(news)
		b.signal()
	}
}

// Fail ends every watch, now and later, with an error.
func (b *Board) Fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
		b.signal()
	}
}

func (b *Board) signal() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// List returns what is posted. Its networks must not be changed.
func (b *Board) List() Sightings {
	list, _, _ := b.read()
	return list
}

func (b *Board) read() (Sightings, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return slices.Clone(b.posted), b.changed, b.err
}

// Watch implements Medium. A slow reader is given only the latest state of each network.
func (b *Board) Watch(ctx context.Context) iter.Seq2[Sighting, error] {
	return func(yield func(Sighting, error) bool) {
		for told := (Sightings{}); ; {
			current, changed, err := b.read()
			if err != nil {
				yield(Sighting{}, err)
				return
			}
			for _, news := range told.until(current) {
				if news.Network = news.Network.Clone(); ctx.Err() != nil || !yield(news, nil) {
					return
				}
			}
			told = current
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
		}
	}
}

// until returns the news that turns a list into a later one.
func (list Sightings) until(later Sightings) (news []Sighting) {
	for _, s := range list {
		if !slices.ContainsFunc(later, s.Same) {
			s.Gone = true
			news = append(news, s)
		}
	}
	for _, s := range later {
		if i := slices.IndexFunc(list, s.Same); i < 0 || !reflect.DeepEqual(list[i], s) {
			news = append(news, s)
		}
	}
	return news
}
