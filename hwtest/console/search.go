package console

import (
	"context"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// searchTime is how long a game looks for a room.
const searchTime = 3 * time.Second

// advertised returns the network in a frame, if a console would find it there.
func (c *Console) advertised(h heard) (ldn.Network, bool) {
	if h.Kind != dot11.Action || h.Receiver != dot11.Broadcast || h.Address3 != dot11.Broadcast {
		return ldn.Network{}, false
	}
	n, err := frame.ParseAdvertisement(h.Transmitter, h.Body, c.config.Keys)
	return n, err == nil
}

// search returns the first network on the configured channel.
func search(ctx context.Context, config Config) (ldn.Network, error) {
	c, err := newConsole(config, dot11.RandomMAC(), "")
	if err != nil {
		return ldn.Network{}, err
	}
	defer c.stop()
	for over := time.After(c.deadline(searchTime)); ; {
		select {
		case h := <-c.air.frames:
			if n, ok := c.advertised(h); ok {
				return n, nil
			}
		case <-over:
			return ldn.Network{}, ErrNoNetwork
		case <-ctx.Done():
			return ldn.Network{}, context.Cause(ctx)
		}
	}
}
