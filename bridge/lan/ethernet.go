package lan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"github.com/gopacket/gopacket/layers"
	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/radio/dot11"
)

const maxNeighbours, maxWaiting = 4096, 16

// Ethernet is a mitm.LAN on which each member that we stand for has an address of its own, beside the machine's.
// It needs Linux and CAP_NET_RAW.
type Ethernet struct{ *Stack }

// ethernet is the Wire of an Ethernet. All its members share the interface's MAC address, so Wi-Fi will do.
type ethernet struct {
	Interface
	ip, arp *packet.Conn
	probes  ldn.Answers[netip.Addr]

	mu         sync.Mutex
	neighbours map[netip.Addr]ldn.MAC
	claims     map[netip.Addr]claim
	// waiting are the latest packets whose receiver has been asked for.
	waiting []ldn.Packet
}

// NewEthernet opens an interface.
func NewEthernet(i Interface) (*Ethernet, error) {
	if len(i.HardwareAddr) != len(ldn.MAC{}) {
		return nil, fmt.Errorf("%w: %s is not Ethernet or Wi-Fi", ErrInterface, i.Name)
	}
	// Of the machine's own traffic, only the answers to our scans are wanted.
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: 16, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: binary.BigEndian.Uint32(i.Addr.Addr().AsSlice()), SkipTrue: 3},
		bpf.LoadMemShift{Off: 0},
		bpf.LoadIndirect{Off: 0, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: mitm.Port, SkipTrue: 1},
		bpf.RetConstant{Val: ldn.MTU},
		bpf.RetConstant{},
	})
	e := &ethernet{Interface: i, neighbours: map[netip.Addr]ldn.MAC{}, claims: map[netip.Addr]claim{}}
	if err == nil {
		e.ip, err = packet.Listen(&i.Interface, packet.Datagram, int(dot11.IPv4), &packet.Config{Filter: filter})
	}
	if err == nil {
		if e.arp, err = packet.Listen(&i.Interface, packet.Datagram, int(dot11.ARP), nil); err != nil {
			e.ip.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrInterface, i.Name, err)
	}
	return &Ethernet{NewStack(e)}, nil
}

// Open implements mitm.LAN. Scans are from the machine's address, which would refuse their answers without a socket.
func (e *Ethernet) Open(port uint16) (uint16, func(), error) {
	if port != 0 {
		return e.Stack.Open(port)
	}
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(e.Addr().Addr(), 0)))
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrInterface, err)
	}
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Port(), func() { conn.Close() }, nil
}

func (e *ethernet) Addr() netip.Prefix { return e.Interface.Addr }

func (e *ethernet) Close() error { return errors.Join(e.ip.Close(), e.arp.Close()) }

func (e *ethernet) Run(h mitm.Handler) error {
	var answering sync.WaitGroup
	defer answering.Wait()
	defer e.arp.Close()
	answering.Go(func() { _ = each(e.arp, func(b []byte, _ ldn.MAC) { e.hearARP(h, b) }) }) // The other socket fails with it.
	err := each(e.ip, func(b []byte, sender ldn.MAC) {
		if p, ok := ldn.ParsePacket(b); ok && e.Addr().Contains(p.Source) && !h.Owns(p.Source) {
			e.learn(p.Source, sender)
			p.FinishChecksum()
			h.Receive(p)
		}
	})
	return fmt.Errorf("%w %s: %w", ErrInterface, e.Name, err)
}

// each reads a socket until it is closed. It outlasts the interface's being down.
func each(conn *packet.Conn, handle func(b []byte, sender ldn.MAC)) error {
	for buffer := make([]byte, ldn.MTU); ; {
		n, from, err := conn.ReadFrom(buffer)
		if errors.Is(err, syscall.ENETDOWN) {
			continue
		} else if err != nil {
			return err
		}
		if sender := from.(*packet.Addr).HardwareAddr; len(sender) == len(ldn.MAC{}) {
			handle(buffer[:n], ldn.MAC(sender))
		}
	}
}

func (e *ethernet) learn(addr netip.Addr, mac ldn.MAC) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.neighbours) >= maxNeighbours {
		clear(e.neighbours)
	}
	if e.neighbours[addr] = mac; e.claims[addr].free {
		e.record(addr, false) // Someone else has taken it.
	}
	e.waiting = slices.DeleteFunc(e.waiting, func(p ldn.Packet) bool {
		if p.Destination == addr {
			_, _ = e.ip.WriteTo(p.Bytes, &packet.Addr{HardwareAddr: mac[:]}) // Then it is lost.
		}
		return p.Destination == addr
	})
}

func (e *ethernet) hearARP(h mitm.Handler, b []byte) {
	a, ok := ldn.ParseARP(b)
	if !ok {
		return
	}
	if e.Addr().Contains(a.From.Addr) {
		e.learn(a.From.Addr, a.From.MAC)
		e.probes.Answer(a.From.Addr)
	}
	if a.Operation == layers.ARPRequest && a.From.Addr != a.To.Addr && h.Owns(a.To.Addr) && e.mayUse(a.To.Addr) {
		e.sendARP(layers.ARPReply, a.To.Addr, a.From, a.From.MAC)
	}
}

// sendARP sends a packet. One that is lost is asked for, or sent, again.
func (e *ethernet) sendARP(operation uint16, from netip.Addr, to ldn.Member, receiver ldn.MAC) {
	a := ldn.ARP{Operation: operation, From: ldn.Member{MAC: ldn.MAC(e.HardwareAddr), Addr: from}, To: to}
	_, _ = e.arp.WriteTo(a.Bytes(), &packet.Addr{HardwareAddr: receiver[:]})
}

func (e *ethernet) WritePacket(b []byte) error {
	p, _ := ldn.ParsePacket(b)
	if _, port, _ := p.Ports(); (p.Source != e.Addr().Addr() || port != mitm.Port) && !e.mayUse(p.Source) {
		return fmt.Errorf("%w: %s is not known to be free on the LAN", ldn.ErrUndeliverable, p.Source)
	}
	to, known := dot11.Broadcast, p.Destination == ldn.Broadcast(e.Addr())
	if !known {
		e.mu.Lock()
		if to, known = e.neighbours[p.Destination]; !known {
			p.Bytes = slices.Clone(p.Bytes)
			e.waiting = append(e.waiting[max(0, len(e.waiting)+1-maxWaiting):], p)
		}
		e.mu.Unlock()
	}
	if !known {
		e.sendARP(layers.ARPRequest, p.Source, ldn.Member{Addr: p.Destination}, dot11.Broadcast)
		return nil
	}
	if _, err := e.ip.WriteTo(b, &packet.Addr{HardwareAddr: to[:]}); err != nil {
		return fmt.Errorf("%w: %w", ldn.ErrUndeliverable, err)
	}
	return nil
}
