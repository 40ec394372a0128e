//go:build !unix

package ryuldn

import "syscall"

// writeAtOnce writes nothing, as every write may wait here.
func writeAtOnce(syscall.RawConn, []byte) int { return 0 }
