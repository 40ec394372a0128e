// Package console is a stand-in for a retail console, as guest and as host. It does what consoles have been reported
// to do and holds its peers to what consoles have been reported to demand, where a simulated card would forgive them.
//
// It shares the product's codecs, which outside vectors check, and its driver. It shares none of its state machines.
package console

import (
	"cmp"
	"errors"
	"net"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

// The rules that a peer can break.
var (
	ErrNoNetwork = errors.New("no advertisement with a broadcast address 3 was heard")
	ErrNoACK     = errors.New("the peer does not acknowledge frames")
	ErrNoAnswer  = errors.New("the peer did not answer")
	ErrOldRandom = errors.New("the host answered a new request with an old client random")
	ErrCounter   = errors.New("the advertisement changed, but its counter did not move by 1 to 255")
	ErrNoSeat    = errors.New("the host did not advertise our seat, once, in time")
	ErrRates     = errors.New("the peer does not list all the rates, or the RSN element")
	ErrNoARP     = errors.New("the peer does not answer ARP")
	ErrRefused   = errors.New("the host refused us")
)

// Config describes a console.
type Config struct {
	Device     radio.Device
	Keys       *keys.Set
	Passphrase []byte
	Channel    dot11.Channel
	Name       string
	// Slowness multiplies every deadline, for a slow machine. Zero means 1.
	Slowness int
	// Report, if set, is told from the console's goroutine whether a peer has met every rule, or which it broke.
	Report func(peer ldn.MAC, broken error)
}

// Console is a running stand-in. It carries IPv4 like an ldn.Link. A guest's Err is the rule that made it leave.
type Console struct {
	*ldn.LinkState
	config   Config
	air      *antenna
	outbound chan []byte
	stopped  chan struct{}

	// The rest belongs to the console's goroutine, apart from self once that is published.
	self    ldn.Member
	network ldn.Network
}

func newConsole(config Config, address ldn.MAC, ssid string, bssids ...ldn.MAC) (*Console, error) {
	if config.Report == nil {
		config.Report = func(ldn.MAC, error) {}
	}
	c := &Console{LinkState: ldn.NewLinkState(), config: config, outbound: make(chan []byte, 256), stopped: make(chan struct{})}
	c.self = ldn.Member{MAC: address, Name: config.Name, Platform: ldn.Switch2}
	var err error
	c.air, err = openAntenna(config, address, ssid, bssids, c.End)
	return c, err
}

// deadline stretches a console's deadline to this machine.
func (c *Console) deadline(d time.Duration) time.Duration {
	return d * time.Duration(cmp.Or(c.config.Slowness, 1))
}

// useKey derives the data key of the network.
func (c *Console) useKey() error {
	deriver, err := c.config.Keys.For(c.network.Protocol)
	if err == nil {
		c.air.cipher = dot11.NewCipher(dot11.Key(deriver.Data(c.network.ServerRandom, c.config.Passphrase)))
	}
	return err
}

// Self returns the console's seat.
func (c *Console) Self() ldn.Member { return c.self }

// WritePacket sends an IPv4 packet.
func (c *Console) WritePacket(packet []byte) error {
	select {
	case c.outbound <- append([]byte(nil), packet...):
		return nil
	case <-c.Done():
		return c.Err()
	}
}

func (c *Console) carry(packet []byte, send func(dot11.Ethernet)) {
	if to, ok := c.destination(packet); ok {
		send(dot11.Ethernet{Destination: to, Source: c.self.MAC, Type: dot11.IPv4, Payload: packet})
	}
}

// flush sends the packets that were written before the end. The last may be a game's goodbye, which it says once.
func (c *Console) flush(send func(dot11.Ethernet)) {
	for range len(c.outbound) {
		c.carry(<-c.outbound, send)
	}
}

// destination returns the hardware address for a packet.
func (c *Console) destination(b []byte) (ldn.MAC, bool) {
	packet, _ := ldn.ParsePacket(b)
	if to, ok := c.network.ByAddr(packet.Destination); ok {
		return to.MAC, true
	}
	return dot11.Broadcast, packet.Destination == c.self.Broadcast()
}

// Close leaves or closes the network.
func (c *Console) Close() error {
	c.End(net.ErrClosed)
	<-c.stopped
	return nil
}

// stop takes the console off the air, once its last frames have had time to leave.
func (c *Console) stop() {
	time.Sleep(50 * time.Millisecond)
	_ = c.air.injector.Close() // The cause of the end is known already.
	close(c.stopped)
}
