//go:build !linux

package relay

import "net"

// forceReadBuffer has no limit to pass but Linux's.
func forceReadBuffer(*net.UDPConn, int) {}
