package sunrise

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"airbridge/sunrise/bap"
)

const (
	signOnPath = "/SignOn"
	// maxSignOn is the longest request or response, with its headers.
	maxSignOn = 16 << 10
	// maxHeaders is a request's. Short ones take many times their length once they are parsed.
	maxHeaders = 2 << 10
)

// errNotSignOn hides the parser's own error, which could quote a credential.
var errNotSignOn = fmt.Errorf("not a POST to %s of at most %d bytes, of which %d are headers", signOnPath, maxSignOn, maxHeaders)

// signOn answers one HTTP request.
func (s *server) signOn(l *Link, in io.Reader) error {
	limited := &io.LimitedReader{R: in, N: maxHeaders}
	request, err := http.ReadRequest(bufio.NewReader(limited))
	if err == nil {
		limited.N += maxSignOn - maxHeaders
		_, err = io.Copy(io.Discard, request.Body)
	}
	if err != nil {
		return errNotSignOn
	}
	// A browser adds Origin, and no web page has business here.
	if request.Method != http.MethodPost || !strings.Contains(request.URL.Path, signOnPath) || request.Header.Get("Origin") != "" {
		return errors.Join(errNotSignOn, respond(l, http.StatusNotFound, nil))
	}
	credential := request.Header.Get("Authorization")
	if scheme, rest, _ := strings.Cut(credential, " "); strings.EqualFold(scheme, "Bearer") {
		credential = rest
	}
	reply, err := s.grant(l, credential)
	if errors.Is(err, ErrDenied) {
		reply.Outcome = bap.Denied
	} else if err != nil {
		reply.Outcome = bap.Failed
	}
	return errors.Join(err, respond(l, http.StatusOK, reply.Encode()))
}

func respond(l *Link, status int, body []byte) error {
	var text bytes.Buffer
	response := http.Response{
		StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Close: true, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
		Header: http.Header{"Content-Type": {"application/octet-stream"}},
	}
	if err := response.Write(&text); err != nil {
		return err
	}
	_, err := l.conn.Write(text.Bytes())
	return err
}

func (s *server) admit(credential string) (Guest, error) {
	if credential == "" && s.tls != nil {
		return nil, ErrDenied
	}
	for _, realm := range s.Realms {
		if guest, err := realm.Admit(credential); !errors.Is(err, ErrDenied) {
			return guest, err
		}
	}
	return nil, ErrDenied
}

func (s *server) grant(l *Link, credential string) (reply bap.SignOn, err error) {
	guest, err := s.admit(credential)
	if err != nil {
		return reply, err
	}
	if reply.Entitlements, err = guest.Entitlements(); err != nil {
		return reply, err
	}
	now := time.Now()
	fillRandom(reply.Keys.Encryption[:], reply.Keys.MAC[:], reply.Token[:])
	s.tickets.add(reply.Token, ticket{guest, reply.Keys, now.Add(TokenLife)})
	reply.Time, reply.Expiry = now.Unix(), now.Add(TokenLife).Unix()
	reply.Server, reply.Client = addrPort(l.conn.LocalAddr()), l.RemoteAddr().Addr()
	return reply, nil
}
