//go:build !unix

package ryuldn

import "syscall"

// writerAtOnce returns nil, as every write may wait here.
func writerAtOnce(syscall.RawConn) func([]byte) int { return nil }
