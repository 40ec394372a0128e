package sunrise

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"runtime/debug"
	"time"

	"golang.org/x/time/rate"

	"airbridge/sunrise/bap"
)

// serve runs a connection to its end.
func (s *server) serve(l *Link) {
	var guest Guest
	var err error
	defer func() {
		if fault := recover(); fault != nil { // One link's fault must not end the others.
			s.Log.Error("internal fault", "panic", fault, "stack", string(debug.Stack()))
		}
		s.end(l, guest, err)
		l.flush()
	}()
	if s.tls != nil {
		l.conn = tls.Server(l.conn, s.tls)
	}
	in := bufio.NewReaderSize(l.conn, 512)
	if err = l.conn.SetDeadline(time.Now().Add(s.Limits.Handshake)); err != nil {
		return
	}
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
	l.out = secret.Stream(bap.Server)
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
	var token bap.Token
	if token, l.Kind, err = bap.ParseHello(m.Body); err != nil {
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
	for pace := rate.NewLimiter(rate.Limit(s.Limits.Requests), s.Limits.Requests); ; l.flush() {
		if err := pace.Wait(l.ctx); err != nil {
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
