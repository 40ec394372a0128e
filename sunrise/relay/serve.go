package relay

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	batchSize = 64
	// socketBuffer rides out a pause of the process. The system may allow less to one that is not privileged.
	socketBuffer = 4 << 20
)

// Conn is the part of a *net.UDPConn that is used.
type Conn interface {
	ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error)
	WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error)
	LocalAddr() net.Addr
	Close() error
}

// Serve forwards until ctx ends, and closes the socket. Errors of one datagram, such as an earlier one's ICMP, are passed over.
func (r *Relay) Serve(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { r.conn.Close() })()
	socket, ok := r.conn.(*net.UDPConn)
	if ok {
		enlarge(socket, socketBuffer)
	}
	if ok && runtime.GOOS == "linux" {
		conn := ipv4.NewPacketConn(socket)
		if socket.LocalAddr().(*net.UDPAddr).IP.IsUnspecified() && ipv6.NewPacketConn(socket).SetControlMessage(ipv6.FlagDst, true) != nil {
			_ = conn.SetControlMessage(ipv4.FlagDst, true) // Without it, the system picks our address.
		}
		r.serveBatches(conn)
		return
	}
	for buffer := make([]byte, MaxDatagram+1); ; {
		n, from, err := r.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		r.mu.Lock()
		b, to := r.handle(buffer[:n], way{AddrPort: from}, time.Now())
		r.mu.Unlock()
		r.write(b, to)
	}
}

// enlarge wishes for a socket's buffers.
func enlarge(socket *net.UDPConn, size int) {
	_ = errors.Join(socket.SetReadBuffer(size), socket.SetWriteBuffer(size))
	forceReadBuffer(socket, size)
}

// write sends a datagram, if there is a way. Like any, it may be lost.
func (r *Relay) write(b []byte, to way) {
	if socket, ok := r.conn.(*net.UDPConn); ok && len(to.control) > 0 {
		_, _, _ = socket.WriteMsgUDPAddrPort(b, to.control, to.AddrPort)
	} else if to.IsValid() {
		_, _ = r.conn.WriteToUDPAddrPort(b, to.AddrPort)
	}
}

func (r *Relay) serveBatches(conn *ipv4.PacketConn) {
	var (
		in, out   [batchSize]ipv4.Message
		receivers [batchSize]net.UDPAddr
		ips       [batchSize][16]byte
	)
	for i := range in {
		in[i].OOB = ipv6.NewControlMessage(ipv6.FlagDst)
		in[i].Buffers, out[i].Buffers, out[i].Addr = [][]byte{make([]byte, MaxDatagram+1)}, make([][]byte, 1), &receivers[i]
	}
	for {
		count, err := conn.ReadBatch(in[:], 0)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		ready, now := 0, time.Now()
		r.mu.Lock()
		for _, m := range in[:max(count, 0)] {
			if b, to := r.handle(m.Buffers[0][:m.N], way{m.Addr.(*net.UDPAddr).AddrPort(), m.OOB[:m.NN]}, now); to.IsValid() {
				ips[ready], out[ready].Buffers[0], out[ready].OOB = to.Addr().As16(), b, to.control
				receivers[ready] = net.UDPAddr{IP: ips[ready][:], Port: int(to.Port()), Zone: to.Addr().Zone()}
				ready++
			}
		}
		r.mu.Unlock()
		for sent := 0; sent < ready; {
			count, _ := conn.WriteBatch(out[sent:ready], 0)
			sent += max(count, 1)
		}
	}
}
