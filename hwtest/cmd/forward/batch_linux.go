package main

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

type batchHeader struct {
	unix.Msghdr
	size uint32
}

// echoBatches sends each datagram back, with recvmmsg and sendmmsg and nothing else.
func echoBatches(conn *net.UDPConn) error {
	const batch = 64
	var (
		headers [batch]batchHeader
		senders [batch]unix.RawSockaddrInet4
		vectors [batch]unix.Iovec
		buffers [batch][2048]byte
	)
	socket, err := conn.SyscallConn()
	for i := range headers {
		vectors[i].Base = &buffers[i][0]
		headers[i].Msghdr = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&senders[i])), Namelen: unix.SizeofSockaddrInet4, Iov: &vectors[i], Iovlen: 1}
	}
	for err == nil {
		err = socket.Read(func(fd uintptr) bool {
			for i := range vectors {
				vectors[i].SetLen(len(buffers[i]))
			}
			count, _, fault := unix.Syscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&headers)), batch, 0, 0, 0)
			if fault != 0 {
				return false
			}
			for i := range count {
				vectors[i].SetLen(int(headers[i].size))
			}
			_, _, _ = unix.Syscall6(unix.SYS_SENDMMSG, fd, uintptr(unsafe.Pointer(&headers)), count, 0, 0, 0)
			return true
		})
	}
	return err
}
