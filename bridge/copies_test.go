package bridge

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// Each seat hears the broadcasts in their order, at its own pace. Some are the same, and some seats miss some.
func TestEachBroadcastCrossesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			sent := rapid.SliceOfN(rapid.ByteMax(4), 1, 20).Draw(t, "broadcasts")
			next := make([]int, rapid.IntRange(1, 7).Draw(t, "seats"))
			var (
				c                copies
				balance          [5]int
				seats, remaining = uint8(1<<len(next)-1) << 1, len(next) * len(sent)
			)
			for _, content := range sent {
				balance[content]++
			}
			for ; remaining > 0; remaining-- {
				seat := rapid.IntRange(0, len(next)-1).Draw(t, "seat")
				for next[seat] == len(sent) {
					seat = (seat + 1) % len(next)
				}
				content := sent[next[seat]]
				if next[seat]++; (seat == 0 || !rapid.Bool().Draw(t, "missed")) && c.isFirst([]byte{content}, seat+1, seats) {
					balance[content]--
				}
			}
			if balance != [5]int{} {
				t.Fatal(balance)
			}
		})
	})
}

func TestWhatASeatNeverHearsIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c copies
		for i := range 3 * maxUnsettled {
			if !c.isFirst([]byte{byte(i), byte(i >> 8), byte(i >> 16)}, 1, 0b110) || c.count > maxUnsettled {
				t.Fatal(i, c.count)
			}
		}
		if time.Sleep(copyLife); !c.isFirst(nil, 1, 0b10) || len(c.unsettled) > 0 {
			t.Error(len(c.unsettled))
		}
	})
}
