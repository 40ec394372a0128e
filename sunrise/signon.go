package sunrise

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"airbridge/sunrise/bap"
)

const (
	signOnPath = "/SignOn"
	// maxSignOn is the longest request or response, with its headers.
	maxSignOn = 16 << 10
	// TokenLife is how long a SignOn's token opens links. A link outlives it.
	TokenLife = time.Hour
	// maxTickets is how many tokens a guest has at once. The oldest gives way.
	maxTickets = 64
)

// errNotSignOn hides the parser's own error, which could quote a credential.
var errNotSignOn = fmt.Errorf("not a POST to %s of at most %d bytes", signOnPath, maxSignOn)

// signOn answers one HTTP request.
func (s *server) signOn(l *Link, in io.Reader) error {
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(in, maxSignOn)))
	if err == nil {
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

// ticket is what a token stands for.
type ticket struct {
	guest  Guest
	keys   bap.Keys
	expiry time.Time
}

func (t ticket) expired() bool { return !time.Now().Before(t.expiry) }

type tickets struct {
	mu      sync.Mutex
	byToken map[bap.Token]ticket
	// byGuest has the oldest first.
	byGuest map[string][]bap.Token
}

func (ts *tickets) add(token bap.Token, t ticket) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byToken == nil {
		ts.byToken, ts.byGuest = map[bap.Token]ticket{}, map[string][]bap.Token{}
	}
	held := ts.byGuest[t.guest.Name()]
	if held = append(held, token); len(held) > maxTickets {
		delete(ts.byToken, held[0])
		held = slices.Delete(held, 0, 1)
	}
	ts.byToken[token], ts.byGuest[t.guest.Name()] = t, held
}

func (ts *tickets) find(token bap.Token) (ticket, bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byToken[token]
	return t, !t.expired()
}

// expire forgets the tokens that can no longer be used.
func (ts *tickets) expire() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	maps.DeleteFunc(ts.byToken, func(_ bap.Token, t ticket) bool { return t.expired() })
	maps.DeleteFunc(ts.byGuest, func(_ string, held []bap.Token) bool { return ts.byToken[held[len(held)-1]].expired() })
}
