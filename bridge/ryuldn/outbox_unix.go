//go:build unix

package ryuldn

import "syscall"

// writerAtOnce returns a function that writes as much as a socket takes without waiting, and allocates nothing.
// It is not safe for concurrent use. A failure is left for the reader to find.
func writerAtOnce(socket syscall.RawConn) func([]byte) int {
	var (
		pending []byte
		written int
	)
	write := func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), pending)
		return true
	}
	return func(b []byte) int {
		pending, written = b, 0
		_ = socket.Write(write)
		return max(written, 0)
	}
}
