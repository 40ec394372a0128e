package air

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/radio"
)

// resumePeriod is how often a card that has failed is tried again.
const resumePeriod = time.Second

// Resuming is a Medium whose watches wait out a card that is unplugged, switched off or set down. Links still end with
// it. To come back after a replug, the cards' devices must be radio.Reopening ones. Run one watch at a time.
type Resuming struct {
	*Medium
	// Tell is given the cause when a wait begins or has another cause, and nil when it ends.
	Tell func(cause error)

	mu sync.Mutex
	// told is the cause of the wait, or empty.
	told string
}

func (r *Resuming) tell(cause error) {
	text := ""
	if cause != nil {
		text = cause.Error()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if text != r.told {
		r.told = text
		r.Tell(cause)
	}
}

// Host implements ldn.Medium. A card that comes back may be taken to host before any watch has tried it.
func (r *Resuming) Host(ctx context.Context, network ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	hosted, err := r.Medium.Host(ctx, network, admit)
	if err == nil {
		r.tell(nil)
	}
	return hosted, r.Explain(err)
}

// Watch implements ldn.Medium. Every network is gone while it waits.
func (r *Resuming) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] {
	return func(yield func(ldn.Sighting, error) bool) {
		for ctx.Err() == nil {
			var inRange ldn.Sightings
			err := r.Explain(r.watch(ctx, func() { r.tell(nil) }, func(news ldn.Sighting) bool {
				inRange.Add(news)
				return yield(news, nil)
			}))
			if err == nil {
				return
			}
			if !errors.Is(err, radio.ErrDown) && !errors.Is(err, radio.ErrBlocked) && !errors.Is(err, radio.ErrBusy) {
				yield(ldn.Sighting{}, err)
				return
			}
			r.tell(err)
			for _, s := range inRange {
				if s.Gone = true; !yield(s, nil) {
					return
				}
			}
			select {
			case <-ctx.Done():
			case <-time.After(resumePeriod):
			}
		}
	}
}
