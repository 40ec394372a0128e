//go:build unix

package ryuldn

import "syscall"

// writeAtOnce writes as much as a socket takes without waiting. A failure is left for the next write to find.
func writeAtOnce(socket syscall.RawConn, b []byte) (written int) {
	_ = socket.Write(func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), b)
		return true
	})
	return max(written, 0)
}
