package lan

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/tun"
)

// ErrEmulatorBusy is returned when the emulator's address must change, and cannot while it is in local play.
var ErrEmulatorBusy = errors.New("the emulator is in local play with another address")

// LocalConfig describes the interface of NewLocal.
type LocalConfig struct {
	Name string
	// Home is the emulator's address while it is not to join a network that needs another.
	Home netip.Prefix
	// AwaitSeat says that the host's choice of address cannot be foreseen, as a console's cannot. The interface then
	// moves only to a reserved seat.
	AwaitSeat bool
	// Moved, if set, is told each address that the interface is given, the first included.
	Moved func(netip.Prefix)
}

// local is a TUN interface. The machine has the emulator's address on it, and we are all the rest of its subnet:
// so we neither hold a port of the emulator's nor send from its address, both of which it takes badly.
type local struct {
	config LocalConfig
	device *tun.Interface

	moving   sync.Mutex
	emulator atomic.Pointer[netip.Prefix]
}

// NewLocal makes an interface for an emulator on this machine. It needs Linux and CAP_NET_ADMIN.
// The machine's other services are open to the members, unless it is Guarded.
func NewLocal(config LocalConfig) (*Stack, error) {
	device, err := tun.Open(config.Name)
	if err != nil {
		return nil, err
	}
	l := &local{config: config, device: device}
	if err := l.move(config.Home); err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return NewStack(l), nil
}

func (l *local) move(to netip.Prefix) error {
	if err := l.device.SetAddress(to); err != nil {
		return err
	}
	if l.emulator.Store(&to); l.config.Moved != nil {
		l.config.Moved(to)
	}
	return nil
}

// Addr returns a spare address beside the emulator's.
func (l *local) Addr() netip.Prefix {
	emulator := *l.emulator.Load()
	spare := ldn.Member{Addr: emulator.Addr()}.Broadcast().Prev()
	if spare == emulator.Addr() {
		spare = spare.Prev()
	}
	return netip.PrefixFrom(spare, emulator.Bits())
}

// Fit gives the emulator the address that the host will. It reads its address once, on entering local play,
// and crashes if that is taken away before it leaves.
func (l *local) Fit(n *ldn.Network) error {
	l.moving.Lock()
	defer l.moving.Unlock()
	current := *l.emulator.Load()
	wanted := addressFor(n, current, l.config.Home)
	if wanted == current {
		return nil
	}
	bound, err := tun.BoundUDP()
	if err != nil {
		return err
	}
	if slices.Contains(bound, netip.AddrPortFrom(current.Addr(), mitm.Port)) {
		return fmt.Errorf("%w, %s", ErrEmulatorBusy, current.Addr())
	}
	if l.config.AwaitSeat && n != nil && len(n.Reserved) == 0 {
		return nil
	}
	return l.move(wanted)
}

// addressFor returns the address with which the emulator can join a network, which may be nil.
func addressFor(n *ldn.Network, current, home netip.Prefix) netip.Prefix {
	if n == nil {
		return home
	}
	_, addr := n.FreeSeat()
	_, taken := n.ByAddr(current.Addr())
	if len(n.Reserved) > 0 {
		addr = n.Reserved[0].Addr
	} else if !taken && current.Contains(n.Host().Addr) {
		return current
	}
	if home.Contains(addr) {
		return netip.PrefixFrom(addr, home.Bits())
	}
	return netip.PrefixFrom(addr, n.Host().Subnet().Bits())
}

func (l *local) IsFree(_ context.Context, addr netip.Addr) bool {
	return addr != l.emulator.Load().Addr()
}

func (l *local) Run(h mitm.Handler) error {
	return l.device.Read(func(p ldn.Packet) error {
		if p.Source == l.emulator.Load().Addr() {
			h.Receive(p)
		}
		return nil
	})
}

func (l *local) WritePacket(b []byte) error {
	emulator := l.emulator.Load()
	if p, ok := ldn.ParsePacket(b); ok && (p.Destination == emulator.Addr() || p.Destination == ldn.Broadcast(*emulator)) {
		l.device.Write(p.Bytes)
	}
	return nil
}

func (l *local) Close() error { return l.device.Close() }
