package reliable

// Allowance holds all of a station's windows and transfers to MaxHeld bytes of segments that have come early, and of
// blocks that have been announced. A few compressed bytes can stand for many of those. What it has no room for goes
// unacknowledged, and so comes again. The zero value is ready, and a nil one has no limit.
type Allowance struct{ held int }

func (a *Allowance) take(size int) bool {
	if a == nil {
		return true
	}
	if a.held+size > MaxHeld {
		return false
	}
	a.held += size
	return true
}

func (a *Allowance) give(size int) {
	if a != nil {
		a.held -= size
	}
}
