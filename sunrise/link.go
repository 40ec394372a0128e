package sunrise

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbridge/sunrise/bap"
)

// Link is the server's end of a connection. It is safe for concurrent use.
type Link struct {
	// conn is the socket, or TLS on top of it.
	conn   net.Conn
	limits *Limits
	pace   *rate.Limiter
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	out   *bap.Stream
	queue []byte
	// drained is there while a goroutine writes the queue, which closes it.
	drained chan struct{}
}

func newLink(ctx context.Context, socket net.Conn, limits *Limits) *Link {
	l := &Link{conn: socket, limits: limits, pace: rate.NewLimiter(rate.Limit(limits.Requests), limits.Requests)}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(l.ctx, func() { _ = socket.Close() }) // Closing TLS instead could wait for the peer.
	return l
}

// RemoteAddr returns the client's address.
func (l *Link) RemoteAddr() netip.AddrPort { return addrPort(l.conn.RemoteAddr()) }

// Close ends the link, for a reason that goes to the log. It does not wait.
func (l *Link) Close(reason error) { l.cancel(reason) }

// Send queues messages, which leave in one write. It does not wait: a link whose queue is full is closed.
func (l *Link) Send(messages ...bap.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.send(messages)
}

// Offer is Send for a message that is better lost than late. It is dropped while the link is congested.
func (l *Link) Offer(m bap.Message) {
	const congested = 64 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) < congested {
		l.send([]bap.Message{m})
	}
}

// SetPace replaces Limits.Requests for this link.
func (l *Link) SetPace(requests int) {
	l.pace.SetLimit(rate.Limit(requests))
	l.pace.SetBurst(requests)
}

func (l *Link) send(messages []bap.Message) {
	if l.ctx.Err() != nil || len(messages) == 0 {
		return
	}
	for _, m := range messages {
		l.queue = l.out.Seal(l.queue, m)
	}
	if len(l.queue) > l.limits.SendQueue {
		l.queue = nil
		l.Close(errQueueFull)
	} else if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

func (l *Link) drain() {
	for {
		l.mu.Lock()
		batch := l.queue
		if l.queue = nil; batch == nil {
			close(l.drained)
			l.drained = nil
			l.mu.Unlock()
			return
		}
		l.mu.Unlock()
		if err := write(l.conn, batch, l.limits.Transfer); err != nil {
			l.Close(err)
		}
	}
}

func write(conn net.Conn, b []byte, within time.Duration) error {
	if err := conn.SetWriteDeadline(time.Now().Add(within)); err != nil {
		return err
	}
	_, err := conn.Write(b)
	return err
}

// flush waits until the queue has been written, or has failed to be.
func (l *Link) flush() {
	l.mu.Lock()
	drained := l.drained
	l.mu.Unlock()
	if drained != nil {
		<-drained
	}
}
