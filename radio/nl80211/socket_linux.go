package nl80211

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	// maxPacket holds the largest 802.11 frame and its radiotap header.
	maxPacket = 12 << 10
	// receiveBuffer holds about a thousand full frames.
	receiveBuffer = 2 << 20
	// sendPatience is how long a frame waits for room in a card's queue before it counts as lost.
	sendPatience = 250 * time.Millisecond
)

// socket is a packet socket on one of our interfaces.
type socket struct {
	conn    *packet.Conn
	closed  atomic.Bool
	reading sync.WaitGroup
}

// openSocket binds a socket that u closes. With protocol zero it receives nothing.
func openSocket(u *undo, i *net.Interface, protocol int, filter []bpf.RawInstruction) (*socket, error) {
	conn, err := packet.Listen(i, packet.Raw, protocol, &packet.Config{Filter: filter})
	if err != nil {
		return nil, explain("open a packet socket", err)
	}
	s := &socket{conn: conn}
	u.add(func() error {
		s.closed.Store(true)
		defer s.reading.Wait()
		return conn.Close()
	})
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, explain("set up a packet socket", err)
	}
	var set error
	err = raw.Control(func(fd uintptr) {
		// Only the machine's real root may exceed its limit on buffers; anyone else keeps the default.
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer)
		set = unix.SetsockoptInt(int(fd), unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	})
	return s, explain("set up a packet socket", errors.Join(err, set))
}

// read passes each packet on, from a goroutine, until the socket is closed or its interface goes.
func (s *socket) read(deliver func([]byte), failed func(error)) {
	s.reading.Go(func() {
		buffer := make([]byte, maxPacket)
		for {
			n, _, err := s.conn.ReadFrom(buffer)
			if err != nil {
				if !s.closed.Load() {
					failed(explain("receive", err))
				}
				return
			}
			deliver(buffer[:n])
		}
	})
}

// anywhere stands in for the address that a raw socket does not use.
var anywhere = &packet.Addr{HardwareAddr: make(net.HardwareAddr, 6)}

func (s *socket) write(b []byte) error {
	err := s.conn.SetWriteDeadline(time.Now().Add(sendPatience))
	if err == nil {
		_, err = s.conn.WriteTo(b, anywhere)
	}
	if errors.Is(err, unix.ENOBUFS) || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil // The card is behind: the frame is lost, as on the air.
	}
	return explain("transmit", err)
}
