package relay

import (
	"net"

	"golang.org/x/sys/unix"
)

// forceReadBuffer passes net.core.rmem_max. Without CAP_NET_ADMIN it does nothing.
func forceReadBuffer(socket *net.UDPConn, size int) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, size) })
	}
}
