package sunrise

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"airbridge/sunrise/bap"
)

// The errors of reaching a server.
var (
	ErrUnreachable = errors.New("cannot reach the server")
	ErrSignOn      = errors.New("the server could not complete the SignOn")
)

// Remote is a server, and how to get in. The address in a SignOn reply is never followed.
type Remote struct {
	// Address is HOST:PORT.
	Address    string
	Credential string
	// Pin, unless it is zero, is the key that the server must have. Otherwise its certificate must be one that the system trusts.
	Pin Pin
	// TLS is used for a server that is pinned or is not on loopback. This asks for it in any case.
	TLS bool
	// DialContext replaces TCP, if it is set.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
}

// patience is how long a client waits for each of the two connections, and later for a keepalive's answer.
const patience = 15 * time.Second

var errNoAnswer = fmt.Errorf("no answer in %v", patience)

// open connects, and runs the first exchange within the context.
func (r Remote) open(ctx context.Context, exchange func(net.Conn) error) (_ net.Conn, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoAnswer)
	defer cancel()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w at %s: %w", ErrUnreachable, r.Address, cmp.Or(context.Cause(ctx), err))
		}
	}()
	dial := r.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(ctx, "tcp", r.Address)
	if err != nil {
		return nil, err
	}
	conn, keep := socket, context.AfterFunc(ctx, func() { _ = socket.Close() })
	if r.TLS || r.Pin != (Pin{}) || !IsLoopback(socket.RemoteAddr()) {
		conn = tls.Client(socket, r.tlsConfig())
	}
	if err = exchange(conn); !keep() || err != nil {
		_ = socket.Close() // The exchange's error is the one to tell.
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	return conn, nil
}

func (r Remote) tlsConfig() *tls.Config {
	host, _, _ := net.SplitHostPort(r.Address) // Dialling has checked it.
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS13}
	if r.Pin != (Pin{}) {
		config.InsecureSkipVerify = true // The pin takes the place of the chain. TLS still proves that the server holds the key.
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if PinOf(state.PeerCertificates[0]) != r.Pin {
				return ErrWrongPin
			}
			return nil
		}
	}
	return config
}

// SignOn trades the credential for keys and a token.
func (r Remote) SignOn(ctx context.Context) (reply bap.SignOn, err error) {
	conn, err := r.open(ctx, func(conn net.Conn) error {
		request, err := http.NewRequest(http.MethodPost, "http://sunrise"+signOnPath, http.NoBody)
		if err != nil {
			return err
		}
		if request.Host, request.Close = r.Address, true; r.Credential != "" {
			request.Header.Set("Authorization", "Bearer "+r.Credential)
		}
		if err := request.Write(conn); err != nil {
			return err
		}
		response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxSignOn)), request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("HTTP status %d", response.StatusCode)
		}
		body, err := io.ReadAll(response.Body)
		if err == nil {
			reply, err = bap.ParseSignOn(body)
		}
		return err
	})
	if err != nil {
		return reply, err
	}
	hangUp(conn)
	switch reply.Outcome {
	case bap.Granted:
		return reply, nil
	case bap.Denied:
		return reply, ErrDenied
	}
	return reply, fmt.Errorf("%w: outcome %d", ErrSignOn, reply.Outcome)
}

// hangUp closes the socket. Closing TLS instead could wait for the peer.
func hangUp(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close() // Nothing is waiting to be written.
}

// hello runs the handshake's two exchanges in clear.
func hello(conn net.Conn, grant bap.SignOn) (bap.Secret, error) {
	var response bap.Message
	for task, m := range []bap.Message{
		{Service: bap.Start, Body: make([]byte, bap.StartSize)},
		{Service: bap.Hello, Body: bap.EncodeHello(grant.Token, bap.MainLink)},
	} {
		m.Task = uint32(task)
		err := bap.WriteClear(conn, m, bap.AlsoClear, bap.Client)
		if err == nil {
			response, _, err = bap.ReadClear(conn, bap.Server)
		}
		if err == nil {
			err = checkResponse(m, response)
		}
		if err != nil {
			return bap.Secret{}, fmt.Errorf("the handshake: %w", err)
		}
	}
	return grant.Keys.Unwrap(response.Body)
}

func checkResponse(request, response bap.Message) error {
	if want := request.Respond(nil); response.Service != want.Service || response.Task != want.Task {
		return fmt.Errorf("%w: response %d does not answer the oldest request", bap.ErrProtocol, response.Service)
	}
	return nil
}
