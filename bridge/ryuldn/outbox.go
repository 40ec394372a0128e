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

// closePatience is how long a connection that ends has to take what is held for it.
const closePatience = time.Second

// outbox writes to a connection and never blocks, so that one client cannot hold up a network.
// What the socket takes at once costs no goroutine.
type outbox struct {
	conn net.Conn
	// atOnce is nil unless the connection is a socket that can be written without waiting.
	atOnce  func([]byte) (written int)
	fail    func()
	drained sync.WaitGroup

	mu               sync.Mutex
	backlog          []byte
	draining, closed bool
}

func newOutbox(conn net.Conn, fail func()) *outbox {
	o := &outbox{conn: conn, fail: fail}
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			o.atOnce = writerAtOnce(raw)
		}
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
	if len(o.backlog) > most || o.closed {
		return false
	}
	if !o.draining && o.atOnce != nil {
		messages = messages[o.atOnce(messages):]
	}
	if o.backlog = append(o.backlog, messages...); !o.draining && len(messages) > 0 {
		o.draining = true
		o.drained.Go(o.drain)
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
		_, _ = o.conn.Write(batch) // The reader finds a failure too, after the client's last packets.
		stuck.Stop()
	}
}

// close closes the connection, once it has taken what is held or had the time to.
func (o *outbox) close() {
	defer o.conn.Close()
	_ = o.conn.SetWriteDeadline(time.Now().Add(closePatience)) // If it is closed, no write waits.
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.drained.Wait()
}
