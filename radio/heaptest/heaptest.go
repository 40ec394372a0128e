// Package heaptest holds a flood to a memory cap.
package heaptest

import (
	"runtime"
	"testing"
)

// Cap fails a test if a flood leaves more than so many bytes in use, goroutines' stacks included. No other test may run
// meanwhile, and what is flooded must be in use afterwards.
func Cap(t testing.TB, most int, flood func()) {
	t.Helper()
	before := inUse()
	flood()
	grown := inUse() - before
	if t.Logf("the flood left %d KiB", grown>>10); grown > most {
		t.Errorf("that is over the cap of %d KiB", most>>10)
	}
}

func inUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	const stack = 8 << 10 // The true figure moves in steps that are larger than some caps.
	return int(stats.HeapAlloc) + stack*runtime.NumGoroutine()
}
