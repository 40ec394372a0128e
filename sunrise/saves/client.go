package saves

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// ErrNoReply is the bare echo, in answer to a call that has a status.
var ErrNoReply = errors.New("the server could not build its reply")

// Client makes calls, and keeps a copy of the families that it subscribes to. It is safe for concurrent use.
type Client struct {
	*sunrise.Client
	transaction atomic.Uint32
	onUpdate    func(queuez.Update, queuez.Copy)

	mu      sync.Mutex
	replica queuez.Replica
}

// Dial opens a link. Unless onUpdate is nil, it is given each update with the copy that results. It must not make a call.
func Dial(ctx context.Context, remote sunrise.Remote, onUpdate func(queuez.Update, queuez.Copy)) (_ *Client, err error) {
	c := &Client{onUpdate: onUpdate, replica: queuez.Replica{Decode: objects.Decode}}
	if c.Client, err = remote.Dial(ctx, c.observe); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) observe(m bap.Message) error {
	notification := m.Body
	if callResponse, _ := bap.Call.Response(); m.Service == callResponse {
		reply, _ := ws.ParseReply(m.Body) // Call reports one that is malformed.
		if notification = reply.Snapshot; notification == nil {
			return nil
		}
	} else if m.Service != bap.Notification {
		return nil
	}
	updates, err := queuez.Parse(notification)
	for i := 0; i < len(updates) && err == nil; i++ {
		c.mu.Lock()
		err = c.replica.Apply(updates[i])
		c.mu.Unlock()
		if held, _ := c.Copy(updates[i].Family); err == nil && c.onUpdate != nil {
			c.onUpdate(updates[i], held)
		}
	}
	return err
}

// Copy returns what the client holds of a family.
func (c *Client) Copy(f queuez.Family) (queuez.Copy, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replica.Copy(f)
}

// Call returns a request's reply, which may be a refusal. Sync then waits for its pushes.
func (c *Client) Call(ctx context.Context, request ws.Request) (ws.Reply, error) {
	header := ws.Header{Opcode: request.Opcode(), Transaction: c.transaction.Add(1)}
	body, err := ws.EncodeRequest(header.Transaction, request)
	if err == nil {
		body, err = c.Request(ctx, bap.Call, body)
	}
	if err != nil {
		return ws.Reply{}, err
	}
	reply, err := ws.ParseReply(body)
	switch {
	case err == nil && reply.Header != header:
		err = fmt.Errorf("%w: the reply is to another call", ws.ErrMalformed)
	case err == nil && reply.Bare && header.Opcode.Shape() != ws.NoStatus:
		err = ErrNoReply
	}
	return reply, err
}

// Subscribe returns when the client holds some families of its account, whose SOID it returns.
func (c *Client) Subscribe(ctx context.Context, kinds ...queuez.Type) (ws.SOID, error) {
	reply, err := c.Call(ctx, &ws.Bootstrap{})
	for i := 0; i < len(kinds) && err == nil; i++ {
		_, err = c.Request(ctx, bap.Subscribe, objects.FamilyOf(kinds[i], reply.SOID).Subscription())
	}
	if err != nil {
		return 0, err
	}
	return reply.SOID, c.Sync(ctx)
}
