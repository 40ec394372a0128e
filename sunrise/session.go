package sunrise

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"runtime/debug"
	"time"

	"airbridge/sunrise/bap"
)

// maxFromStranger is in bytes, TLS included, which by itself would hold a handshake message of 256 KiB.
const maxFromStranger = 2 * maxSignOn

// rationed is a socket from which only so much is read until it is trusted.
type rationed struct {
	net.Conn
	read    int
	trusted bool
}

func (r *rationed) Read(b []byte) (int, error) {
	if r.trusted {
		return r.Conn.Read(b)
	}
	if r.read == maxFromStranger {
		return 0, errTalkative
	}
	n, err := r.Conn.Read(b[:min(len(b), maxFromStranger-r.read)])
	r.read += n
	return n, err
}

// serve runs a connection to its end, after a wait.
func (s *server) serve(l *Link, wait time.Duration) {
	var guest Guest
	var err error
	defer func() {
		if fault := recover(); fault != nil { // One link's fault must not end the others.
			s.Log.Error("internal fault", "panic", fault, "stack", string(debug.Stack()))
		}
		s.end(l, guest, err)
		l.flush()
	}()
	if err = l.conn.SetDeadline(time.Now().Add(s.Limits.Handshake)); err != nil {
		return
	}
	select {
	case <-time.After(wait):
	case <-l.ctx.Done():
		return
	}
	socket := &rationed{Conn: l.conn}
	if l.conn = socket; s.tls != nil {
		l.conn = tls.Server(socket, s.tls)
	}
	in := bufio.NewReaderSize(l.conn, 512)
	first, err := in.Peek(1)
	if err != nil {
		return
	}
	if first[0] == 'P' { // As in POST.
		err = s.signOn(l, in)
		return
	}
	var secret bap.Secret
	if guest, secret, err = s.greet(l, in); err != nil {
		return
	}
	socket.trusted, l.out = true, secret.Stream(bap.Server)
	handler := guest.Attach(l)
	defer handler.Detach()
	err = s.converse(l, in, secret.Stream(bap.Client), handler)
}

// greet answers the messages in clear: one start at most, and the hello.
func (s *server) greet(l *Link, in *bufio.Reader) (guest Guest, secret bap.Secret, err error) {
	m, kind, err := bap.ReadClear(in, bap.Client)
	if err == nil && m.Service == bap.Start {
		if len(m.Body) != bap.StartSize {
			m.Body = nil
		}
		if err = bap.WriteClear(l.conn, m.Respond(m.Body), kind, bap.Server); err == nil {
			m, kind, err = bap.ReadClear(in, bap.Client)
		}
	}
	if err != nil {
		return nil, secret, err
	}
	if m.Service != bap.Hello {
		return nil, secret, fmt.Errorf("%w: service %d in clear", bap.ErrProtocol, m.Service)
	}
	token, _, err := bap.ParseHello(m.Body)
	if err != nil {
		return nil, secret, err
	}
	t, ok := s.tickets.find(token)
	if !ok {
		return nil, secret, errToken
	}
	if t.guest.Withdrawn() {
		return t.guest, secret, errWithdrawn
	}
	if err := s.gate.admit(l, t.guest); err != nil {
		return t.guest, secret, err
	}
	var iv [16]byte
	fillRandom(secret.Nonce[:], secret.Key[:], iv[:])
	return t.guest, secret, bap.WriteClear(l.conn, m.Respond(t.keys.Wrap(secret, iv)), kind, bap.Server)
}

func fillRandom(buffers ...[]byte) {
	for _, b := range buffers {
		rand.Read(b)
	}
}

// converse takes requests one at a time, each when the answer to the last has left.
func (s *server) converse(l *Link, in *bufio.Reader, stream *bap.Stream, handler Handler) error {
	for ; ; l.flush() {
		if err := l.pace.Wait(l.ctx); err != nil {
			return err
		}
		if err := l.conn.SetReadDeadline(time.Now().Add(s.Limits.Idle)); err != nil {
			return err
		}
		if _, err := in.Peek(1); err != nil {
			return fmt.Errorf("waiting for a request: %w", err)
		}
		if err := l.conn.SetReadDeadline(time.Now().Add(s.Limits.Transfer)); err != nil {
			return err
		}
		m, err := stream.Read(in)
		if err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		if m.Service == bap.Hello {
			return fmt.Errorf("%w: a second hello", bap.ErrProtocol)
		}
		if !handler.Handle(m) {
			answerByDefault(l, m)
		}
	}
}

// answerByDefault is for the services that need nothing of a guest, and those that no Handler has.
func answerByDefault(l *Link, m bap.Message) {
	var body []byte
	switch m.Service {
	case bap.Start:
		body = m.Body[:min(len(m.Body), bap.StartSize)]
	case bap.Configuration:
		body = []byte{0x08, 0x00, 0x10, 0x00}
	case bap.UserMessage:
		body = []byte{0x20, 0x00}
	}
	// A client looks only at its oldest request, so one that is left unanswered would hold up the rest.
	if _, answered := m.Service.Response(); answered {
		l.Send(m.Respond(body))
	}
}
