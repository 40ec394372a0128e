package main

import "golang.org/x/sys/unix"

// keepMemorySmall asks for no more huge pages. With them, a heap of a few megabytes that idles for hours takes twice that.
func keepMemorySmall() { _ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) } // It is only a wish.
