package nl80211

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// events is the socket that owns an anchor's connection and frame registrations, and so gets its frames.
// Other commands go through another socket, so that a handler can run them.
type events struct {
	*client
	ifindex uint32
	closed  atomic.Bool
	// answers carries the outcome of the one command in flight. It is closed when the socket is no longer read.
	answers chan error
}

// openEvents passes the events of one interface to handle, from a goroutine, until u is run.
func openEvents(u *undo, ifindex uint32, handle func(command uint8, f fields), failed func(error)) (*events, error) {
	c, err := dial()
	if err != nil {
		return nil, err
	}
	e := &events{client: c, ifindex: ifindex, answers: make(chan error, 1)}
	var reading sync.WaitGroup
	u.add(func() error {
		e.closed.Store(true)
		defer reading.Wait()
		return e.Close()
	})
	for _, group := range c.family.Groups {
		if group.Name == unix.NL80211_MULTICAST_GROUP_MLME {
			err = errors.Join(c.JoinGroup(group.ID), c.SetReadBuffer(receiveBuffer))
		}
	}
	if err != nil {
		return nil, explain("subscribe to Wi-Fi events", err)
	}
	reading.Go(func() {
		defer close(e.answers)
		if err := e.read(handle); !e.closed.Load() {
			failed(explain("read Wi-Fi events", err))
		}
	})
	return e, nil
}

func (e *events) read(handle func(command uint8, f fields)) error {
	for {
		messages, envelopes, err := e.Receive()
		_, fromSocket := errors.AsType[*os.SyscallError](err)
		_, hasErrno := errors.AsType[unix.Errno](err)
		switch {
		case err == nil:
			e.dispatch(messages, envelopes, handle)
		case fromSocket && errors.Is(err, unix.ENOBUFS):
			// Events were lost in a flood. So are frames on the air; the timers above cover both.
		case !fromSocket && hasErrno && !e.closed.Load():
			e.answers <- err
		default:
			return err
		}
	}
}

func (e *events) dispatch(messages []genetlink.Message, envelopes []netlink.Message, handle func(uint8, fields)) {
	for i, m := range messages {
		if envelopes[i].Header.Type == netlink.Error {
			e.answers <- nil
			continue
		}
		// The group carries the events of every Wi-Fi interface, the machine's uplink included.
		if f := parseFields(m.Data); f.uint32(unix.NL80211_ATTR_IFINDEX) == e.ifindex {
			handle(m.Header.Command, f)
		}
	}
}

// do runs a command that must come from the owner. It must not be called from the handler, or twice at once.
func (e *events) do(r request) error {
	m, err := r.message()
	if err != nil {
		return err
	}
	if _, err := e.Send(m, e.family.ID, netlink.Request|netlink.Acknowledge); err != nil {
		return explain(r.what, err)
	}
	select {
	case err, open := <-e.answers:
		if !open {
			err = os.ErrClosed
		}
		return explain(r.what, err)
	case <-time.After(answerPatience):
		return explain(r.what, os.ErrDeadlineExceeded)
	}
}

// answerPatience bounds the wait for an answer that a flood of events pushed out. Send returns once the kernel has acted.
const answerPatience = 5 * time.Second
