package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

// keepAlive finds a peer that has vanished within 10 s. ldn_mitm itself never would.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: time.Second, Count: 5}

const (
	nic = 1
	// window is ample for packets of 2 KiB, and bounds what a peer can make us hold.
	window = 16 << 10
)

// tcpStack is TCP at any address, and nothing else.
type tcpStack struct {
	stack *stack.Stack
	link  *channel.Endpoint
	send  func(packet []byte)

	mu        sync.Mutex
	listeners map[netip.AddrPort]*Listener
}

func newTCPStack(send func(packet []byte)) *tcpStack {
	const queue = 256
	t := &tcpStack{link: channel.New(queue, ldn.MTU, ""), send: send, listeners: map[netip.AddrPort]*Listener{}}
	t.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	t.link.AddNotify(t)
	// These fail only for a NIC that exists twice, or not at all.
	t.stack.CreateNIC(nic, t.link)
	t.stack.SetSpoofing(nic, true)
	t.stack.SetPromiscuousMode(nic, true)
	t.stack.AddRoute(tcpip.Route{Destination: header.IPv4EmptySubnet, NIC: nic})
	t.stack.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(t.stack, window, mitm.MaxConnections, t.accept).HandlePacket)
	return t
}

// WriteNotify implements channel.Notification.
func (t *tcpStack) WriteNotify() {
	if packet := t.link.Read(); packet != nil {
		view := packet.ToView()
		t.send(view.AsSlice())
		view.Release()
		packet.DecRef()
	}
}

func (t *tcpStack) inject(b []byte) {
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(b)})
	t.link.InjectInbound(ipv4.ProtocolNumber, packet)
	packet.DecRef()
}

func fullAddress(at netip.AddrPort) tcpip.FullAddress {
	return tcpip.FullAddress{NIC: nic, Addr: tcpip.AddrFrom4(at.Addr().As4()), Port: at.Port()}
}

// knows reports whether a connection is ours. One that is closing outlives its member.
func (t *tcpStack) knows(local, remote netip.AddrPort) bool {
	id := stack.TransportEndpointID{
		LocalAddress: fullAddress(local).Addr, LocalPort: local.Port(), RemoteAddress: fullAddress(remote).Addr, RemotePort: remote.Port(),
	}
	return t.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, id, nic) != nil
}

// newConn wraps a connected endpoint. Nagle's algorithm is off unless it is asked for.
func newConn(queue *waiter.Queue, endpoint tcpip.Endpoint) net.Conn {
	silence := keepAlive.Idle + time.Duration(keepAlive.Count)*keepAlive.Interval
	// TCP has all these options.
	endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(keepAlive.Idle)))
	endpoint.SetSockOpt(new(tcpip.KeepaliveIntervalOption(keepAlive.Interval)))
	endpoint.SetSockOpt(new(tcpip.TCPUserTimeoutOption(silence)))
	endpoint.SocketOptions().SetKeepAlive(true)
	return gonet.NewTCPConn(queue, endpoint)
}

// Dial implements mitm.LAN.
func (t *tcpStack) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	queue := new(waiter.Queue)
	endpoint, fault := t.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, queue)
	if fault != nil {
		return nil, errors.New(fault.String())
	}
	entry, connected := waiter.NewChannelEntry(waiter.WritableEvents)
	queue.EventRegister(&entry)
	defer queue.EventUnregister(&entry)
	if fault = endpoint.Bind(fullAddress(netip.AddrPortFrom(from, 0))); fault == nil {
		fault = endpoint.Connect(fullAddress(to))
	}
	if _, started := fault.(*tcpip.ErrConnectStarted); started {
		select {
		case <-connected:
			fault = endpoint.LastError()
		case <-ctx.Done():
			fault = &tcpip.ErrTimeout{}
		}
	}
	if fault != nil {
		endpoint.Close()
		return nil, fmt.Errorf("connect to %s: %s", to, fault)
	}
	return newConn(queue, endpoint), nil
}

// Listen implements mitm.LAN.
func (t *tcpStack) Listen(at netip.AddrPort) (net.Listener, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners[at] != nil {
		return nil, fmt.Errorf("%w: %s hosts already", mitm.ErrNoAddress, at.Addr())
	}
	t.listeners[at] = NewListener(at, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners, at)
	})
	return t.listeners[at], nil
}

func (t *tcpStack) accept(request *tcp.ForwarderRequest) {
	id := request.ID()
	t.mu.Lock()
	listener := t.listeners[netip.AddrPortFrom(netip.AddrFrom4(id.LocalAddress.As4()), id.LocalPort)]
	t.mu.Unlock()
	if listener == nil {
		request.Complete(true)
		return
	}
	queue := new(waiter.Queue)
	endpoint, fault := request.CreateEndpoint(queue)
	if request.Complete(fault != nil); fault == nil {
		listener.Offer(newConn(queue, endpoint))
	}
}

func (t *tcpStack) close() {
	t.stack.Destroy()
	t.link.Close()
}
