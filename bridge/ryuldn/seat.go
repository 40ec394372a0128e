package ryuldn

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

// seatPatience is a little under the 4 s that Ryujinx waits for its seat.
const seatPatience = 3700 * time.Millisecond

// seat is a client's place in a network.
type seat struct {
	ldn.Link
	// hosted is the same link, if the client hosts.
	hosted   ldn.Hosted
	pumps    sync.WaitGroup
	packetID uint16
}

func (c *client) learn(id ldn.CommunicationID, s *security) {
	if learn := c.server.config.Learn; learn != nil {
		learn(Game{id, s.passphrase()})
	}
}

func (c *client) create(s *security, u user, config networkConfig, private *parameter, appData []byte) {
	c.leave()
	c.learn(config.Communication, s)
	ctx, cancel := context.WithTimeout(c.ctx, seatPatience)
	defer cancel()
	self, err := ldn.Member{MAC: c.identity().MAC, Name: u.Name.String(), AppVersion: config.AppVersion}, error(nil)
	if choose := c.server.config.HostAddr; choose != nil {
		self.Addr, err = choose(ctx)
	}
	n := ldn.NewNetwork(config.Communication, s.passphrase(), self)
	// The lists of a policy are not sent.
	n.ID.Scene, n.Limit, n.AppData, n.ListedElsewhere = config.Scene, int(config.Limit), appData, true
	if n.Protocol, n.Version = 0, 0; private != nil {
		n.ID.Session, n.ServerRandom = private.Session, private.SecurityParameter
	}
	var hosted ldn.Hosted
	if err == nil {
		hosted, err = c.server.Host(ctx, n, nil)
	}
	c.sit(&seat{Link: hosted, hosted: hosted}, err)
}

func (c *client) connect(s *security, u user, appVersion uint32, session ldn.SessionID) {
	c.leave()
	networks := c.server.Networks()
	i := slices.IndexFunc(networks, func(s ldn.Sighting) bool { return s.Network.ID.Session == session })
	if i < 0 {
		c.sit(nil, ldn.ErrNotFound)
		return
	}
	n := networks[i].Network
	c.learn(n.ID.Communication, s)
	// A console leaves this check to its LDN service, and Ryujinx to its server.
	switch hosts := uint32(n.Host().AppVersion); {
	case appVersion < hosts:
		c.sit(nil, faultVersionTooLow)
	case appVersion > hosts:
		c.sit(nil, faultVersionTooHigh)
	default:
		ctx, cancel := context.WithTimeout(c.ctx, seatPatience)
		defer cancel()
		n.Passphrase = s.passphrase()
		link, err := c.server.Join(ctx, n, ldn.Member{MAC: c.identity().MAC, Name: u.Name.String()})
		c.sit(&seat{Link: link}, err)
	}
}

func faultOf(err error) fault {
	if f, ok := errors.AsType[fault](err); ok {
		return f
	}
	switch {
	case errors.Is(err, ldn.ErrFull):
		return faultFull
	case errors.Is(err, ldn.ErrNotFound):
		return faultNotFound
	case errors.Is(err, context.DeadlineExceeded):
		return faultTimeout
	case errors.Is(err, ldn.ErrRefused):
		return faultRejected
	}
	return faultFailed
}

// sit tells the client its address and its network, or why it has none.
func (c *client) sit(s *seat, err error) {
	if err != nil {
		c.send(message(networkError, faultOf(err)))
		return
	}
	c.seat = s
	s.pumps.Go(func() {
		var delivering sync.WaitGroup
		k, addr := connected, s.Self().Addr
		greeting := message(proxyConfig, addressConfig{netinfo.NewAddr(addr), netinfo.NewAddr(netip.AddrFrom4([4]byte{255, 255, 255}))})
		for n := range s.Changes(context.Background()) {
			if c.send(append(greeting, message(k, netinfo.New(&n))...)); k == connected {
				delivering.Go(func() { c.deliver(s) })
			}
			k, greeting = syncNetwork, nil
		}
		delivering.Wait() // The last packets go first.
		// A reject before the disconnect gives the reason that the game sees.
		if reason, ok := errors.AsType[ldn.Reason](s.Err()); ok {
			c.send(append(message(reject, rejection{uint32(s.Self().Slot), uint32(reason)}), message(disconnect, uint32(0))...))
		}
	})
}

func (c *client) leave() {
	if c.seat != nil {
		c.seat.Close()
		c.seat.pumps.Wait()
		c.seat = nil
	}
}

// update lets a host edit its network. What is not valid changes nothing, and has no answer.
func (c *client) update(edit func(*ldn.Network)) {
	if c.seat != nil && c.seat.hosted != nil {
		_ = c.seat.hosted.Update(edit)
	}
}

func (c *client) kick(slot uint32) {
	var answer []byte
	found := false
	c.update(func(n *ldn.Network) {
		if i := slices.IndexFunc(n.Members, func(m ldn.Member) bool { return uint32(m.Slot) == slot }); i > 0 {
			found = n.Unseat(n.Members[i].MAC)
		}
	})
	if !found {
		answer = message(networkError, faultKickFailed)
	}
	c.send(appendHeader(answer, rejectReply, 0))
}

// deliver sends the client the datagrams of its seat, up to the last that came before its end.
func (c *client) deliver(s *seat) {
	var (
		mu          sync.Mutex
		reassembler ldn.Reassembler
		out         []byte
		over        bool
	)
	ldn.Forward(s.Link, func(packet []byte) {
		mu.Lock()
		defer mu.Unlock()
		if d, ok := reassembler.Add(packet, time.Now()); ok && !over {
			out = appendData(out[:0], d)
			c.offer(out, maxPacketBacklog)
		}
	})
	mu.Lock()
	defer mu.Unlock()
	over = true
}

// forward sends a client's datagram on. A broadcast comes back to its sender too, as from a real socket.
func (c *client) forward(body []byte) error {
	d, protocol, err := parseData(body)
	if err != nil || c.seat == nil || protocol != protocolUDP {
		return err
	}
	s, self := c.seat, c.seat.Self()
	if from := d.Source.Addr(); !from.IsUnspecified() && from != self.Addr {
		return nil
	}
	// A game may have worked its broadcast address out from the provisional table that Ryujinx shows a host.
	toAll := d.Destination.Addr().As4()[3] == 255
	if d.Source = netip.AddrPortFrom(self.Addr, d.Source.Port()); toAll {
		d.Destination = netip.AddrPortFrom(self.Broadcast(), d.Destination.Port())
	}
	s.packetID++
	packets, _ := d.Fragments(s.packetID) // What is too long for UDP, or for nobody, is dropped.
	for _, packet := range packets {
		_ = s.WritePacket(packet)
	}
	if toAll || d.Destination.Addr() == self.Addr {
		c.echo = appendData(c.echo[:0], d)
		c.offer(c.echo, maxPacketBacklog)
	}
	return nil
}
