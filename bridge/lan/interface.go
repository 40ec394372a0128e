package lan

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// ErrInterface is wrapped by the errors of finding and using one of the machine's interfaces.
var ErrInterface = errors.New("cannot use the LAN")

// Interface is one of the machine's interfaces, and its IPv4 address.
type Interface struct {
	net.Interface
	Addr netip.Prefix
}

func (i Interface) String() string { return fmt.Sprintf("%s (%s)", i.Name, i.Addr) }

// Find returns the interface with a name. With none, it returns the machine's only LAN, or the one of its default route.
func Find(name string) (Interface, error) {
	all, err := net.Interfaces()
	if err != nil {
		return Interface{}, fmt.Errorf("%w: %w", ErrInterface, err)
	}
	var usable []Interface
	for _, i := range all {
		if addr, ok := subnetOf(&i); ok && (i.Name == name || i.Flags&net.FlagBroadcast != 0 && i.Flags&net.FlagRunning != 0) {
			usable = append(usable, Interface{i, addr})
		}
	}
	chosen := slices.IndexFunc(usable, func(i Interface) bool {
		return i.Name == name || name == "" && (len(usable) == 1 || i.Addr.Addr() == defaultSource())
	})
	if chosen >= 0 {
		return usable[chosen], nil
	}
	problem, names := "it is not clear which interface is meant", []string{}
	if name != "" || usable == nil {
		problem = strings.TrimSpace("there is no interface "+name) + " that is up and has an IPv4 subnet"
	}
	for _, i := range usable {
		names = append(names, i.String())
	}
	if usable != nil {
		problem += "; this machine has " + strings.Join(names, ", ")
	}
	return Interface{}, fmt.Errorf("%w: %s", ErrInterface, problem)
}

func subnetOf(i *net.Interface) (netip.Prefix, bool) {
	const longestMask = 30
	addrs, _ := i.Addrs() // One that has just gone has none.
	for _, addr := range addrs {
		if p, err := netip.ParsePrefix(addr.String()); err == nil && p.Addr().Is4() && p.Bits() <= longestMask && i.Flags&net.FlagUp != 0 {
			return p, true
		}
	}
	return netip.Prefix{}, false
}

// defaultSource returns our address on the default route. Connecting a UDP socket looks the route up, and sends nothing.
func defaultSource() netip.Addr {
	conn, err := net.Dial("udp4", "192.0.2.1:9")
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}
