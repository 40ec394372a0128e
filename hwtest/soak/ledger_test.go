package soak

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"airbridge/pia/message"
)

// TestTheLedgerNoticesWhatIsMissing has one stay send a message a second for 100 s, and meet the other before message 5.
func TestTheLedgerNoticesWhatIsMissing(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	flushes := func(from, _ *stay) { from.flushed = true }
	leaves := func(from, _ *stay) { from.flushed, from.ended = true, at(100) }
	for name, c := range map[string]struct {
		heard []span
		edit  func(from, to *stay)
		want  string
	}{
		"all":                    {[]span{{5, 100}}, flushes, ""},
		"more than was owed":     {[]span{{3, 100}}, leaves, ""},
		"a gap":                  {[]span{{5, 50}, {51, 100}}, flushes, "message 51 of"},
		"a double":               {[]span{{5, 50}, {49, 100}}, flushes, "message 49 of"},
		"the first":              {[]span{{6, 100}}, flushes, "5 to 5"},
		"the last":               {[]span{{5, 99}}, flushes, "99 to 99"},
		"the last of a leaver":   {[]span{{5, 99}}, leaves, "99 to 99"},
		"nothing":                {nil, flushes, "5 to 99"},
		"they never met":         {nil, func(from, _ *stay) { clear(from.met) }, "30 to 99"},
		"the sender vanishes":    {[]span{{5, 70}}, func(from, _ *stay) { from.ended = at(100) }, ""},
		"a stall before that":    {[]span{{5, 69}}, func(from, _ *stay) { from.ended = at(100) }, "69 to 69"},
		"the receiver vanishes":  {[]span{{5, 70}}, func(from, to *stay) { from.flushed, to.ended = true, at(100) }, ""},
		"the receiver was short": {nil, func(from, to *stay) { from.flushed, to.ended = true, at(35) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := newStay(0, message.ID{Variable: 2}, at(0)), newStay(1, message.ID{Variable: 3}, at(0))
			for second := range 100 {
				if second >= 5 {
					from.meet(to.id)
				}
				from.sent = append(from.sent, at(second))
			}
			var err error
			for _, run := range c.heard {
				for number := run.first; number < run.next; number++ {
					err = errors.Join(err, to.hear(from, number))
				}
			}
			c.edit(from, to)
			err = errors.Join(err, errors.Join(audit([]*stay{from, to}, at(200))...))
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%v; want %q", err, c.want)
			}
		})
	}
}
