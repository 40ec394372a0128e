package soak

import (
	"fmt"
	"slices"
	"time"

	"airbridge/pia/message"
)

// grace is how long a player must outlive a message to be sure of it, and a fault to have survived it. A Pia seat
// lasts 10 s in silence, and a connection between two guests is begun again after as long.
const grace = 30 * time.Second

// stay is one player's time in the session, with what it has sent to everyone, numbered from 0, and what it has heard.
type stay struct {
	player int
	id     message.ID
	// ended is zero while it lasts.
	began, ended time.Time
	// sent has the time of each number.
	sent []time.Time
	// met has, for each station that it has been told of, the next number that it sent.
	met   map[message.ID]int
	heard map[*stay]span
	// flushed says that it was told that everyone has acknowledged everything.
	flushed bool
}

// span is the numbers from first up to, but without, next.
type span struct{ first, next int }

func newStay(player int, id message.ID, now time.Time) *stay {
	return &stay{player: player, id: id, began: now, met: map[message.ID]int{}, heard: map[*stay]span{}}
}

func (s *stay) String() string {
	return fmt.Sprintf("player %d (seated at %s)", s.player, s.began.Format(time.TimeOnly))
}

func (s *stay) meet(station message.ID) {
	if _, before := s.met[station]; !before {
		s.met[station] = len(s.sent)
	}
}

// hear takes a message, which must follow the last from that stay.
func (s *stay) hear(from *stay, number int) (err error) {
	got, begun := s.heard[from]
	if !begun {
		got.first = number
	} else if number != got.next {
		err = fmt.Errorf("%s got message %d of %s after %d", s, number, from, got.next-1)
	}
	s.heard[from] = span{got.first, number + 1}
	return err
}

func (s *stay) until(now time.Time) time.Time {
	if s.ended.IsZero() {
		return now
	}
	return s.ended
}

func (s *stay) sentBefore(t time.Time) int {
	n, _ := slices.BinarySearchFunc(s.sent, t, time.Time.Compare)
	return n
}

// owed returns the messages that another stay must have had by now.
func (s *stay) owed(to *stay, now time.Time) span {
	first := s.sentBefore(slices.MaxFunc([]time.Time{s.began, to.began}, time.Time.Compare).Add(grace))
	if at, met := s.met[to.id]; met {
		first = min(first, at)
	}
	next := s.sentBefore(slices.MinFunc([]time.Time{s.until(now), to.until(now)}, time.Time.Compare).Add(-grace))
	if s.flushed && to.until(now).Sub(s.until(now)) >= grace || s.flushed && s.ended.IsZero() && to.ended.IsZero() {
		next = len(s.sent)
	}
	return span{first, next}
}

// audit returns what is missing at the start or the end of what each stay has heard of each other.
func audit(stays []*stay, now time.Time) (missing []error) {
	for _, from := range stays {
		for _, to := range stays {
			owed := from.owed(to, now)
			switch got, begun := to.heard[from]; {
			case from == to:
			case begun && got.first > owed.first:
				missing = append(missing, fmt.Errorf("%s lacks messages %d to %d, the first of %s", to, owed.first, got.first-1, from))
			case max(got.next, owed.first) < owed.next:
				missing = append(missing, fmt.Errorf("%s lacks messages %d to %d of %s", to, max(got.next, owed.first), owed.next-1, from))
			}
		}
	}
	return missing
}
