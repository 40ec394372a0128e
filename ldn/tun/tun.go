// Package tun gives a link's address to a network interface, so that any program on the machine can use the link.
// It needs Linux and CAP_NET_ADMIN.
//
// Only packets between that address and the network's members cross. The machine's multicast, such as mDNS,
// stays out of the game, and members cannot reach its other addresses.
package tun

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	wireguard "golang.zx2c4.com/wireguard/tun"

	"airbridge/ldn"
)

// ErrInterface is wrapped by the errors of setting an interface up.
var ErrInterface = errors.New("cannot set up the interface")

// headroom is the space that the device needs in front of a packet.
const headroom = 16

// Interface is a TUN interface. It goes when it is closed, or with the process.
type Interface struct {
	name   string
	device wireguard.Device
	self   ldn.Member
	addr   netip.Prefix

	writing sync.Mutex
	buffer  [headroom + ldn.MTU]byte
	batch   [1][]byte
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

// Configure gives the interface a member's address, as SetAddress does.
func (i *Interface) Configure(self ldn.Member) error {
	i.self = self
	return i.SetAddress(netip.PrefixFrom(self.Addr, self.Subnet().Bits()))
}

// SetAddress gives the interface an address in place of its last, and sets it up. A host chooses that address, so one
// is refused whose route would take over part of the internet or of another of the machine's networks.
func (i *Interface) SetAddress(addr netip.Prefix) error {
	err := i.checkRoute(addr.Masked())
	if err == nil {
		err = configure(i.name, i.addr, addr)
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", ErrInterface, i.name, err)
	}
	i.addr = addr
	return nil
}

func (i *Interface) checkRoute(subnet netip.Prefix) error {
	others, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	return checkSubnet(subnet, slices.DeleteFunc(others, func(a net.Addr) bool { return a.String() == i.addr.String() }))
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

// Read lends a function each IPv4 packet that the machine sends, multicast aside, until that or the interface fails.
func (i *Interface) Read(handle func(ldn.Packet) error) error {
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
			if packet, ok := ldn.ParsePacket(buffer[:sizes[b]]); ok && !packet.Destination.IsMulticast() {
				if err := handle(packet); err != nil {
					return err
				}
			}
		}
	}
}

// Write hands the machine a packet of at most ldn.MTU bytes. It is safe for concurrent use.
func (i *Interface) Write(packet []byte) {
	i.writing.Lock()
	defer i.writing.Unlock()
	i.batch[0] = i.buffer[:headroom+copy(i.buffer[headroom:], packet)]
	_, _ = i.device.Write(i.batch[:], headroom) // The kernel refuses packets while the interface is down.
}

// Close removes the interface.
func (i *Interface) Close() error { return i.device.Close() }
