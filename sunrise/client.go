package sunrise

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"airbridge/sunrise/bap"
)

// ErrLinkLost is why the calls of a client fail once its link has ended.
var ErrLinkLost = errors.New("the link has ended")

const keepalivePeriod = 20 * time.Second

// Client is a client's end of a link, which it keeps alive. It is safe for concurrent use.
type Client struct {
	conn   net.Conn
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   sync.WaitGroup

	// writing is held from a request's place in the queue to its write.
	writing sync.Mutex
	out     *bap.Stream
	task    uint32

	mu      sync.Mutex
	pending []pending
}

type pending struct {
	request  bap.Message
	response chan []byte
}

// Dial signs on, and opens a link. The context covers only that.
//
// Unless observe is nil, it is given every response and push, in order, before Request returns it. It must not call the
// client, and an error from it ends the link.
func (r Remote) Dial(ctx context.Context, observe func(bap.Message) error) (*Client, error) {
	grant, err := r.SignOn(ctx)
	if err != nil {
		return nil, err
	}
	return r.Link(ctx, grant, observe)
}

// Link is Dial with a SignOn that has been made.
func (r Remote) Link(ctx context.Context, grant bap.SignOn, observe func(bap.Message) error) (*Client, error) {
	var secret bap.Secret
	conn, err := r.open(ctx, func(conn net.Conn) (err error) {
		secret, err = hello(conn, grant)
		return err
	})
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, out: secret.Stream(bap.Client), task: 1}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.done.Go(func() { c.fail(c.read(secret.Stream(bap.Server), observe)) })
	c.done.Go(c.keepAlive)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err = c.Request(ctx, bap.Register, make([]byte, 4)); err == nil {
		_, err = c.Request(ctx, bap.Relay, nil)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) fail(err error) {
	c.cancel(fmt.Errorf("%w: %w", ErrLinkLost, err))
	hangUp(c.conn)
}

// Close ends the link.
func (c *Client) Close() {
	c.fail(net.ErrClosed)
	c.done.Wait()
}

// Context ends with the link. Its cause is an ErrLinkLost.
func (c *Client) Context() context.Context { return c.ctx }

// Request sends a message, and returns the body of its response. For a service that has none, it returns at once.
func (c *Client) Request(ctx context.Context, service bap.Service, body []byte) ([]byte, error) {
	response := c.send(service, body)
	if response == nil {
		return nil, context.Cause(c.ctx)
	}
	select {
	case body := <-response:
		return body, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.ctx.Done():
	}
	select {
	case body := <-response: // It came just before the end.
		return body, nil
	default:
		return nil, context.Cause(c.ctx)
	}
}

// Sync returns when all that the server has sent so far has been observed.
func (c *Client) Sync(ctx context.Context) error {
	_, err := c.Request(ctx, bap.Keepalive, make([]byte, 4))
	return err
}

func (c *Client) send(service bap.Service, body []byte) (response chan []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.task++
	m := bap.Message{Service: service, Task: c.task, Body: body}
	if _, answered := service.Response(); answered {
		response = make(chan []byte, 1)
		c.mu.Lock()
		c.pending = append(c.pending, pending{m, response})
		c.mu.Unlock()
	}
	if err := write(c.conn, c.out.Seal(nil, m), patience); err != nil {
		c.fail(err)
	}
	return response
}

func (c *Client) read(stream *bap.Stream, observe func(bap.Message) error) error {
	for in := bufio.NewReader(c.conn); ; {
		m, err := stream.Read(in)
		if err != nil {
			return err
		}
		var oldest pending
		if !m.Service.IsPush() {
			if oldest, err = c.answer(m); err != nil {
				return err
			}
		}
		if observe != nil {
			if err := observe(m); err != nil {
				return err
			}
		}
		if oldest.response != nil {
			oldest.response <- m.Body
		}
	}
}

// answer takes the request that a response answers.
func (c *Client) answer(m bap.Message) (oldest pending, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		return oldest, fmt.Errorf("%w: response %d was not asked for", bap.ErrProtocol, m.Service)
	}
	oldest, c.pending[0], c.pending = c.pending[0], pending{}, c.pending[1:]
	return oldest, checkResponse(oldest.request, m)
}

func (c *Client) keepAlive() {
	ticker := time.NewTicker(keepalivePeriod)
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		ctx, cancel := context.WithTimeoutCause(c.ctx, patience, errNoAnswer)
		if err := c.Sync(ctx); err != nil {
			c.fail(err)
		}
		cancel()
	}
}
