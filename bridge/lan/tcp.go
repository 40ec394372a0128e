package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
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
	// maxClosing is how many closed connections may wait for their peers. One more resets the oldest.
	maxClosing = 2 * mitm.MaxConnections
	// maxSegments is how many are taken a second, for connections and again for listeners. The stack queues those
	// that have no payload without a limit.
	maxSegments = 5000
)

// tcpStack is TCP at any address, and nothing else.
type tcpStack struct {
	stack *stack.Stack
	link  *channel.Endpoint
	send  func(packet []byte)
	// Strangers have a rate of their own, so that a flood of them ends no connection.
	connected, strangers *rate.Limiter

	mu      sync.Mutex
	closing []tcpip.Endpoint
}

func newTCPStack(send func(packet []byte)) *tcpStack {
	const queue = 256
	t := &tcpStack{
		link: channel.New(queue, ldn.MTU, ""), send: send,
		connected: rate.NewLimiter(maxSegments, maxSegments/5), strangers: rate.NewLimiter(maxSegments, maxSegments/5),
	}
	t.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	t.link.AddNotify(t)
	// These fail only for a NIC that exists twice or not at all, and for sizes out of order.
	t.stack.CreateNIC(nic, t.link)
	t.stack.SetSpoofing(nic, true)
	t.stack.SetPromiscuousMode(nic, true)
	t.stack.AddRoute(tcpip.Route{Destination: header.IPv4EmptySubnet, NIC: nic})
	t.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: window, Default: window, Max: window})
	t.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPSendBufferSizeRangeOption{Min: window, Default: window, Max: window})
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

// receive takes a segment for a connection, which may outlive its member, or else for an address that is ours.
// It takes no fragment, since the stack would hold that for a rest that never comes here.
func (t *tcpStack) receive(p ldn.Packet, isOurs bool) {
	from, to, _ := p.Ports()
	id := stack.TransportEndpointID{
		LocalAddress: tcpip.AddrFrom4(p.Destination.As4()), LocalPort: to, RemoteAddress: tcpip.AddrFrom4(p.Source.As4()), RemotePort: from,
	}
	limit := t.strangers
	if e, ok := t.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, id, nic).(*tcp.Endpoint); ok && e.EndpointState() != tcp.StateListen {
		limit = t.connected
	} else if !isOurs {
		return
	}
	if !header.IPv4(p.Bytes).More() && limit.Allow() {
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(p.Bytes)})
		t.link.InjectInbound(ipv4.ProtocolNumber, packet)
		packet.DecRef()
	}
}

func fullAddress(at netip.AddrPort) tcpip.FullAddress {
	return tcpip.FullAddress{NIC: nic, Addr: tcpip.AddrFrom4(at.Addr().As4()), Port: at.Port()}
}

// newConn wraps a connected endpoint. Nagle's algorithm is off unless it is asked for.
func (t *tcpStack) newConn(queue *waiter.Queue, endpoint tcpip.Endpoint) net.Conn {
	silence := keepAlive.Idle + time.Duration(keepAlive.Count)*keepAlive.Interval
	// TCP has all these options.
	endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(keepAlive.Idle)))
	endpoint.SetSockOpt(new(tcpip.KeepaliveIntervalOption(keepAlive.Interval)))
	endpoint.SetSockOpt(new(tcpip.TCPUserTimeoutOption(silence)))
	endpoint.SocketOptions().SetKeepAlive(true)
	return &conn{gonet.NewTCPConn(queue, endpoint), sync.OnceFunc(func() { t.retire(endpoint) })}
}

// conn is a connection that is retired when it is closed.
type conn struct {
	net.Conn
	retire func()
}

func (c *conn) Close() error {
	defer c.retire()
	return c.Conn.Close()
}

// retire bounds the closed connections, each of which the stack keeps for up to a minute.
func (t *tcpStack) retire(endpoint tcpip.Endpoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing = append(t.closing, endpoint); len(t.closing) > maxClosing {
		t.closing[0].Abort()
		t.closing = slices.Delete(t.closing, 0, 1)
	}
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
	return t.newConn(queue, endpoint), nil
}

// Listen implements mitm.LAN. Past its backlog it answers with SYN cookies, so half-open connections keep nobody out.
func (t *tcpStack) Listen(at netip.AddrPort) (net.Listener, error) {
	queue := new(waiter.Queue)
	endpoint, fault := t.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, queue)
	if fault != nil {
		return nil, errors.New(fault.String())
	}
	endpoint.SocketOptions().SetReuseAddress(true) // The last network's connections may still be closing.
	if fault = endpoint.Bind(fullAddress(at)); fault == nil {
		fault = endpoint.Listen(mitm.MaxConnections)
	}
	if fault != nil {
		endpoint.Close()
		return nil, fmt.Errorf("%w: listen at %s: %s", mitm.ErrNoAddress, at, fault)
	}
	listener := NewListener(at, endpoint.Close)
	go t.accept(queue, endpoint, listener)
	return listener, nil
}

// accept hands a listener its connections until it is closed.
func (t *tcpStack) accept(queue *waiter.Queue, endpoint tcpip.Endpoint, listener *Listener) {
	defer listener.Close()
	entry, ready := waiter.NewChannelEntry(waiter.ReadableEvents)
	queue.EventRegister(&entry)
	defer queue.EventUnregister(&entry)
	for {
		switch accepted, events, fault := endpoint.Accept(nil); fault.(type) {
		case nil:
			listener.Offer(t.newConn(events, accepted))
		case *tcpip.ErrWouldBlock:
			select {
			case <-ready:
			case <-listener.closed:
			}
		default:
			return
		}
	}
}

func (t *tcpStack) close() {
	t.stack.Destroy()
	t.link.Close()
}
