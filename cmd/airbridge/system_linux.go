package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// keepMemorySmall asks for no more huge pages. With them, a heap of a few megabytes that idles for hours takes twice that.
func keepMemorySmall() { _ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) } // It is only a wish.

// isJournal reports whether w is systemd's log. The variable alone does not say so, as children inherit it.
func isJournal(w io.Writer) bool {
	var info unix.Stat_t
	file, ok := w.(*os.File)
	return ok && unix.Fstat(int(file.Fd()), &info) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", info.Dev, info.Ino)
}
