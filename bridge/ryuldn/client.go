package ryuldn

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// silence is how long a client may say nothing before it is pinged, and again before it is dropped.
const silence = 10 * time.Second

// client is one emulator's connection.
type client struct {
	server *Server
	*outbox
	// ctx ends with the connection.
	ctx    context.Context
	hangUp context.CancelFunc

	// heard says that something has come since the last look.
	heard    atomic.Bool
	pings    ldn.Answers[uint8]
	lastPing atomic.Uint32

	// The rest belongs to the goroutine of serve.
	self identity
	seat *seat
	// echo is the last datagram that came back to it.
	echo []byte
}

func newClient(ctx context.Context, s *Server, conn net.Conn) *client {
	c := &client{server: s}
	c.ctx, c.hangUp = context.WithCancel(ctx)
	c.outbox = newOutbox(conn, c.hangUp)
	return c
}

func (c *client) serve() {
	var supervising sync.WaitGroup
	defer c.server.forget(c)
	defer c.close()
	defer supervising.Wait()
	defer c.leave()
	defer c.hangUp()
	supervising.Go(c.supervise)
	r := bufio.NewReader(c.conn)
	for body := []byte(nil); ; {
		var (
			k   kind
			err error
		)
		if k, body, err = readMessage(r, body); err == nil {
			c.heard.Store(true)
			err = c.handle(k, body)
		}
		if errors.Is(err, ErrMalformed) || errors.Is(err, netinfo.ErrMalformed) {
			c.server.config.Logger.Warn("an emulator was dropped", "address", c.conn.RemoteAddr(), "cause", err)
		}
		if err != nil {
			return
		}
	}
}

// supervise drops a client that has fallen silent, and stops the reading in the end.
// It looks now and then, so that a packet's route sets no deadlines.
func (c *client) supervise() {
	defer func() { _ = c.conn.SetReadDeadline(time.Unix(1, 0)) }() // If it is closed, no read waits.
	defer c.hangUp()
	const looks = 2
	for quiet, clock := 0, time.Tick(silence/looks); quiet < 2*looks; {
		select {
		case <-clock:
		case <-c.ctx.Done():
			return
		}
		if quiet++; c.heard.Swap(false) {
			quiet = 0
		} else if quiet == looks {
			c.send(message(ping, pingBody{})) // Any message will do for an answer.
		}
	}
}

func (c *client) ping(ctx context.Context) error {
	id := uint8(c.lastPing.Add(1))
	return c.pings.Ask(ctx, id, func() { c.send(message(ping, pingBody{ID: id})) })
}

// with reads a body and hands it on.
func with[T any](body []byte, handle func(request *T, rest []byte)) error {
	request, rest, err := netinfo.Parse[T](body)
	if err == nil {
		handle(&request, rest)
	}
	return err
}

func (c *client) handle(k kind, body []byte) error {
	switch k {
	case proxyData:
		return c.forward(body)
	case initialize:
		return with(body, func(last *identity, _ []byte) { c.initialize(*last) })
	case scan:
		return with(body, func(f *filter, _ []byte) { c.scan(f) })
	case create:
		return with(body, func(r *createRequest, appData []byte) { c.create(&r.Security, r.User, r.Network, nil, appData) })
	case createPrivate:
		return with(body, func(r *createPrivateRequest, appData []byte) {
			c.create(&r.Security, r.User, r.Network, &r.Parameter, appData)
		})
	case connect:
		return with(body, func(r *connectRequest, _ []byte) { c.connect(&r.Security, r.User, r.AppVersion, r.Network.Session) })
	case connectPrivate:
		return with(body, func(r *connectPrivateRequest, _ []byte) {
			c.connect(&r.Security, r.User, r.AppVersion, r.Parameter.Session)
		})
	case disconnect:
		c.leave()
	case setAcceptPolicy:
		return with(body, func(p *ldn.Policy, _ []byte) { c.update(func(n *ldn.Network) { n.Policy = *p }) })
	case setAdvertiseData:
		c.update(func(n *ldn.Network) { n.AppData = body })
	case reject:
		return with(body, func(r *rejection, _ []byte) { c.kick(r.Slot) })
	case ping:
		return with(body, func(p *pingBody, _ []byte) {
			if p.Requester == 0 {
				c.pings.Answer(p.ID)
			} else {
				c.send(message(ping, *p))
			}
		})
	case proxyConnect:
		// A game's TCP is not carried, and is refused so that the game does not wait for it.
		return with(body, func(route *[routeSize]byte, _ []byte) {
			back := slices.Concat(route[6:12], route[:6], route[12:], make([]byte, 4))
			c.send(append(appendHeader(nil, proxyDisconnect, len(back)), back...))
		})
	}
	return nil
}

// initialize answers with the identity that the client was last given, if it is still free, or a new one.
func (c *client) initialize(last identity) {
	if c.self.MAC.IsZero() && last.MAC.IsStation() && c.server.identify(c, last.MAC) {
		c.self = last
	}
	c.send(message(initialize, c.identity()))
}

func (c *client) identity() identity {
	for c.self.MAC.IsZero() {
		if mac := dot11.RandomMAC(); c.server.identify(c, mac) {
			c.self.MAC = mac
			rand.Read(c.self.ID[:])
		}
	}
	return c.self
}

// scan answers with the open networks that the filter wants, the client's own aside.
func (c *client) scan(f *filter) {
	var replies []byte
	for _, s := range c.server.Networks() {
		if info := netinfo.New(&s.Network); f.matches(&info) && info.Policy != ldn.Closed && s.Network.Host().MAC != c.self.MAC {
			replies = append(replies, message(scanReply, info)...)
		}
	}
	c.send(appendHeader(replies, scanReplyEnd, 0))
}
