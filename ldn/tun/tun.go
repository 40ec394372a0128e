// Package tun gives a link's address to a network interface, so that any program on the machine can use the link.
// It needs Linux and CAP_NET_ADMIN.
//
// Only packets between that address and the network's members cross. The machine's multicast, such as mDNS,
// stays out of the game, and members cannot reach its other addresses.
package tun

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	wireguard "golang.zx2c4.com/wireguard/tun"

	"airbridge/ldn"
)

// ErrInterface is wrapped by the errors of setting an interface up.
var ErrInterface = errors.New("cannot set up the interface")

// headroom is the space that the device needs in front of a packet.
const headroom = 16

// Link is the part of an ldn.Link that an interface uses.
type Link interface {
	ReadPacket(ctx context.Context, buffer []byte) (int, error)
	WritePacket(packet []byte) error
}

// Interface is a TUN interface. It goes when it is closed, or with the process.
type Interface struct {
	name   string
	device wireguard.Device
	self   ldn.Member
}

// Open creates an interface that is down and has no address, so that a failure shows before a seat is taken.
func Open(name string) (*Interface, error) {
	if _, err := net.InterfaceByName(name); err == nil {
		return nil, fmt.Errorf("%w %s: there is one of that name already", ErrInterface, name)
	}
	device, err := create(name)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrInterface, name, err)
	}
	go func() {
		for range device.Events() { // The device blocks until they are read.
		}
	}()
	name, err = device.Name()
	return &Interface{name: name, device: device}, err
}

// Name returns the interface's name.
func (i *Interface) Name() string { return i.name }

// Configure gives the interface a member's address and sets it up. The host chooses that address, so one is refused
// whose route would take over part of the internet or of another of the machine's networks.
func (i *Interface) Configure(self ldn.Member) error {
	i.self = self
	others, err := net.InterfaceAddrs()
	if err == nil {
		err = checkSubnet(self.Subnet(), others)
	}
	if err == nil {
		err = configure(i.name, self)
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", ErrInterface, i.name, err)
	}
	return nil
}

func checkSubnet(subnet netip.Prefix, others []net.Addr) error {
	linkLocal := subnet.Addr().IsLinkLocalUnicast()
	if !linkLocal && !subnet.Addr().IsPrivate() {
		return fmt.Errorf("the network's addresses, %s, are neither link-local nor private", subnet)
	}
	for _, other := range others {
		// An interface that found no DHCP server claims all of 169.254.0.0/16, and loses nothing to a part of it.
		if p, err := netip.ParsePrefix(other.String()); err == nil && (subnet.Contains(p.Addr()) || !linkLocal && p.Overlaps(subnet)) {
			return fmt.Errorf("the network's addresses, %s, overlap this machine's %s", subnet, p)
		}
	}
	return nil
}

// Carry moves packets both ways until ctx or the link ends, closes the interface, and returns the cause.
func (i *Interface) Carry(ctx context.Context, link Link) error {
	ctx, stop := context.WithCancelCause(ctx)
	outward := make(chan struct{})
	go func() {
		defer close(outward)
		stop(i.carryOut(link))
	}()
	stop(i.carryIn(ctx, link))
	_ = i.Close() // It ends the other direction, and the cause is known.
	<-outward
	return context.Cause(ctx)
}

func (i *Interface) carryIn(ctx context.Context, link Link) error {
	buffer, batch := make([]byte, headroom+ldn.MTU), make([][]byte, 1)
	for {
		n, err := link.ReadPacket(ctx, buffer[headroom:])
		if err != nil {
			return err
		}
		packet, ok := ldn.ParsePacket(buffer[headroom:][:n])
		if ok && i.self.Hears(packet.Destination) && i.self.Subnet().Contains(packet.Source) {
			batch[0] = buffer[:headroom+n]
			_, _ = i.device.Write(batch, headroom) // The kernel refuses packets while the interface is down.
		}
	}
}

func (i *Interface) carryOut(link Link) error {
	buffers, sizes := make([][]byte, i.device.BatchSize()), make([]int, i.device.BatchSize())
	for b := range buffers {
		buffers[b] = make([]byte, ldn.MTU)
	}
	for {
		count, err := i.device.Read(buffers, sizes, 0)
		if err != nil && !errors.Is(err, wireguard.ErrTooManySegments) {
			return fmt.Errorf("read from %s: %w", i.name, err)
		}
		for b, buffer := range buffers[:count] {
			packet, ok := ldn.ParsePacket(buffer[:sizes[b]])
			if !ok || packet.Source != i.self.Addr || packet.Destination.IsMulticast() {
				continue
			}
			if err := link.WritePacket(packet.Bytes); err != nil && !errors.Is(err, ldn.ErrUndeliverable) {
				return err
			}
		}
	}
}

// Close removes the interface.
func (i *Interface) Close() error { return i.device.Close() }
