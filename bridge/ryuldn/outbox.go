package ryuldn

import (
	"net"
	"sync"
	"syscall"
	"time"
)

// What is held for a client that reads slowly. Past the first its packets are dropped, and past the second it is.
const (
	maxPacketBacklog = 256 << 10
	maxBacklog       = 1 << 20
)

// outbox writes to a connection and never blocks, so that one client cannot hold up a network.
// What the socket takes at once costs no goroutine.
type outbox struct {
	conn net.Conn
	// raw is nil for a connection that is not a socket.
	raw  syscall.RawConn
	fail func()

	mu       sync.Mutex
	backlog  []byte
	draining bool
}

func newOutbox(conn net.Conn, fail func()) *outbox {
	o := &outbox{conn: conn, fail: fail}
	if socket, ok := conn.(syscall.Conn); ok {
		o.raw, _ = socket.SyscallConn() // It fails only once the socket is closed.
	}
	return o
}

// send sends whole messages that must not be lost.
func (o *outbox) send(messages []byte) {
	if !o.offer(messages, maxBacklog) {
		o.fail()
	}
}

// offer sends whole messages, unless more than so many bytes are waiting.
func (o *outbox) offer(messages []byte, most int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.backlog) > most {
		return false
	}
	if !o.draining && o.raw != nil {
		messages = messages[writeAtOnce(o.raw, messages):]
	}
	if o.backlog = append(o.backlog, messages...); !o.draining && len(messages) > 0 {
		o.draining = true
		go o.drain()
	}
	return true
}

func (o *outbox) drain() {
	for {
		o.mu.Lock()
		batch := o.backlog
		o.backlog, o.draining = nil, batch != nil
		if o.mu.Unlock(); batch == nil {
			return
		}
		stuck := time.AfterFunc(silence, o.fail)
		_, err := o.conn.Write(batch)
		if stuck.Stop(); err != nil {
			o.fail()
		}
	}
}
