package rooms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
)

// ErrInvite is an invite that the server does not know.
var ErrInvite = errors.New("the server does not know the invite: it is wrong, or has been withdrawn")

// Listener is told what the server pushes, from one goroutine. It must not block.
type Listener interface {
	// Sites is given everyone in the room, ourselves included, on each change.
	Sites(keys []Key)
	Signal(from relay.ID, message []byte)
	Datagram(datagram []byte)
}

// Client is a site's link to its room. It is safe for concurrent use. The site keeps its place only while it calls Sync
// at least every 10 seconds.
type Client struct{ *sunrise.Client }

// Enter takes a site into a room. With the same key and ticket as before, it takes the place of its old link.
func Enter(ctx context.Context, remote sunrise.Remote, key Key, ticket relay.Ticket, listener Listener) (*Client, error) {
	replica := queuez.Replica{Decode: func(o queuez.Object, _ []byte) ([]byte, error) {
		if len(o.Payload) != len(Key{}) {
			return nil, queuez.ErrMalformed
		}
		return slices.Clone(o.Payload), nil
	}}
	link, err := remote.Dial(ctx, func(m bap.Message) error { return observe(m, &replica, listener) })
	if errors.Is(err, sunrise.ErrDenied) {
		return nil, ErrInvite
	} else if err != nil {
		return nil, err
	}
	root, err := request(ctx, link, serviceEnter, slices.Concat(key[:], ticket[:]))
	if err == nil {
		_, err = link.Request(ctx, bap.Subscribe, append([]byte{byte(familyType)}, root...))
	}
	if err != nil {
		link.Close()
		return nil, err
	}
	return &Client{link}, nil
}

func observe(m bap.Message, replica *queuez.Replica, listener Listener) error {
	switch {
	case m.Service == pushDatagram:
		listener.Datagram(m.Body)
	case m.Service == pushSignal && len(m.Body) >= len(relay.ID{}):
		listener.Signal(relay.ID(m.Body), m.Body[len(relay.ID{}):])
	case m.Service == bap.Notification:
		updates, err := queuez.Parse(m.Body)
		for _, u := range updates {
			if err := replica.Apply(u); err != nil {
				return err
			}
			family, _ := replica.Copy(u.Family)
			if len(family.Images) > MaxSites {
				return fmt.Errorf("%w: a room of %d sites", bap.ErrProtocol, len(family.Images))
			}
			var keys []Key
			for _, image := range family.Images {
				keys = append(keys, Key(image))
			}
			listener.Sites(keys)
		}
		return err
	}
	return nil
}

// Signal sends another site a message of at most MaxSignal bytes. It may be lost with either link.
func (c *Client) Signal(to relay.ID, message []byte) {
	_, _ = c.Request(c.Context(), serviceSignal, append(to[:], message...)) // The link's context tells of its end.
}

// Forward sends a datagram to the relay by the link. It blocks while that is congested.
func (c *Client) Forward(datagram []byte) {
	_, _ = c.Request(c.Context(), serviceDatagram, datagram) // The link's context tells of its end.
}

// Leave gives the site's place up, and closes the link.
func (c *Client) Leave(ctx context.Context) {
	_, _ = request(ctx, c.Client, serviceLeave, nil) // Otherwise the place expires.
	c.Close()
}
