//go:build !linux

package main

import (
	"errors"
	"net"
)

func echoBatches(*net.UDPConn) error { return errors.ErrUnsupported }
