// Package heaptest measures the memory that a flood leaves held.
package heaptest

import (
	"runtime"
	"testing"
)

// Cap fails a test if the live heap is larger by more than so many bytes after a flood. No other test may run meanwhile,
// and the caller must keep what was flooded alive.
func Cap(t testing.TB, most int, flood func()) {
	t.Helper()
	before := live()
	flood()
	if grown := live() - before; grown > most {
		t.Errorf("the heap has grown by %d KiB, and may by %d", grown>>10, most>>10)
	}
}

func live() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // A sync.Pool lets go in the second.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
