package lanmode_test

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge/lanmode"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

const gatewayAddress, peerAddress = "192.168.4.2/22", "192.168.7.31/22"

var (
	sword, _ = titles.Builtin().ByKey("swsh")
	gameKey  = packet.Key(sword.GameKey)
	dialect  = pia.Dialect(sword.Pia)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, subnet lan.Subnet) *lanmode.Medium {
	m := must(lanmode.New(subnet, lanmode.Config{Title: sword}))
	t.Cleanup(func() { m.Close() })
	return m
}

func room(edits ...func(*ldn.Network)) ldn.Network {
	n := sword.NewNetwork(ldn.Member{Name: "Console"})
	must(0, pia.Advertise(&n, sword, pia.Room{}))
	for _, edit := range edits {
		edit(&n)
	}
	return n
}

func find(t *testing.T, m ldn.Medium) ldn.Network {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return must(ldn.Find(ctx, m, func(ldn.Network) bool { return true }))
}

// browse returns the sessions that answer on a subnet.
func browse(t *testing.T, subnet lan.Subnet) (found []lan.Sighting) {
	ctx, cancel := context.WithTimeout(t.Context(), lan.BrowsePeriod/2)
	defer cancel()
	for s, err := range lan.Watch(ctx, subnet, sword) {
		found = append(found, must(s, err))
	}
	return found
}

// inbox collects what comes to a socket until the test ends.
func inbox(t *testing.T, socket ldn.Socket) chan ldn.Datagram {
	t.Cleanup(func() { socket.Close() })
	datagrams := make(chan ldn.Datagram, ldn.MaxQueue)
	go func() {
		for buffer := make([]byte, ldn.MTU); ; {
			n, from, err := socket.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			if len(datagrams) < cap(datagrams) {
				datagrams <- ldn.Datagram{Source: from, Payload: slices.Clone(buffer[:n])}
			}
		}
	}()
	return datagrams
}

// puppet is a station that says only what a test has it say.
type puppet struct {
	socket      ldn.Socket
	inbox       chan ldn.Datagram
	keys        *packet.Session
	self, other packet.Sender
	address, to netip.AddrPort
	id          message.ID
	nonce       uint64
}

func (p *puppet) location() message.Location { return message.NewLocation(p.address, p.id, 7) }

// write sends a body, and waits until the gateway has done with it.
func (p *puppet) write(body []byte) {
	p.post(body)
	synctest.Wait()
}

func (p *puppet) post(body []byte) {
	p.nonce++
	b := must(new(packet.Codec).Encrypt(nil, packet.Header{Format: packet.V4, Encrypted: true, Nonce: p.nonce}, body, nil, p.keys, p.self))
	_, _ = p.socket.WriteToUDPAddrPort(b, p.to) // The gateway may have closed its link.
}

func body(messages ...packet.Message) []byte {
	const headerSize = 32
	return must(new(packet.Codec).Seal(nil, &packet.Packet{Header: packet.Header{Format: packet.V4}, Messages: messages}, nil, packet.Sender{}))[headerSize:]
}

func encode(protocol message.Protocol, port uint32, m message.Message) packet.Message {
	id, _ := dialect.ID(protocol)
	return packet.Message{Flags: 1, Protocol: id, Port: port, Payload: dialect.Append(nil, m)}
}

func (p *puppet) send(m packet.Message) {
	m.Source = p.id.Constant
	p.write(body(m))
}

func (p *puppet) say(protocol message.Protocol, m message.Message) { p.send(encode(protocol, 0, m)) }

// heard returns the messages that have come from the other puppet's stand-in since the last call.
func (p *puppet) heard() (messages []packet.Message) {
	for synctest.Wait(); len(p.inbox) > 0; {
		if d := <-p.inbox; d.Source == p.to {
			messages = append(messages, must(new(packet.Codec).Open(d.Payload, p.keys, p.other)).Messages...)
		}
	}
	return messages
}

func parse(raw packet.Message) message.Message {
	raw = must(new(packet.Codec).Inflate(packet.V4, raw))
	m, _ := dialect.Parse(dialect.Protocol(raw.Protocol), raw.Port, raw.Payload)
	return m
}

// only returns the messages of a type.
func only[M message.Message](messages []packet.Message) (list []M) {
	for _, raw := range messages {
		if m, ok := parse(raw).(M); ok {
			list = append(list, m)
		}
	}
	return list
}

// pair is a puppet on each side of a gateway, ready to connect.
type pair struct {
	console, peer *puppet
	link          ldn.Link
	wire          *lantest.Wire
	subnet        lan.Subnet
	session       *packet.Session5
}

func (p *pair) placePeer(t *testing.T, gateway netip.AddrPort) {
	socket, address, err := p.subnet.OpenStation()
	p.peer = &puppet{
		socket: socket, inbox: inbox(t, must(socket, err)), address: address, to: gateway,
		self: packet.Sender{Addr: address.Addr()}, other: packet.Sender{Addr: gateway.Addr()},
		id: message.ID{Constant: packet.LANStationIDs(address).Constant, Variable: 0x22222222},
	}
}

func (p *pair) placeConsole(t *testing.T, other ldn.Member) {
	self, socket := p.link.Self(), must(ldn.NewSockets(p.link).Listen(ldn.GamePort))
	p.console = &puppet{
		socket: socket, inbox: inbox(t, socket), keys: must(pia.LDNKeys(sword, new(p.link.Network()))),
		address: netip.AddrPortFrom(self.Addr, ldn.GamePort), to: netip.AddrPortFrom(other.Addr, ldn.GamePort),
		self: packet.Sender{MAC: self.MAC}, other: packet.Sender{MAC: other.MAC},
		id: message.ID{Constant: packet.LDNStationIDs(self.MAC).Constant, Variable: 0x11111111},
	}
}

// announce has a console that hosts send its Local Protocol's table.
func (p *pair) announce(sequence uint32, migrating bool) {
	nodes := append([]message.Node{{Address: p.console.address}, {Address: p.console.to, Ranking: 1}}, slices.Repeat([]message.Node{message.EmptyNode}, 6)...)
	p.console.say(message.Local, &message.LocalUpdate{Sequence: sequence, Host: p.console.id, Nodes: nodes, Migrating: migrating})
}

// consoleHosts returns a pair whose peer has a seat, of which the console is yet to say anything.
func consoleHosts(t *testing.T, n ldn.Network) *pair {
	wire := new(lantest.Wire)
	p := &pair{link: mediumtest.Host(t, open(t, wire.Subnet(gatewayAddress)), n, nil), wire: wire, subnet: wire.Subnet(peerAddress)}
	p.session = browse(t, p.subnet)[0].Session5
	p.placePeer(t, p.session.Host)
	p.peer.keys = packet.DeriveLANSession(gameKey, p.session.KeyParameter)
	p.peer.say(message.LAN, &message.LANHostRequest{NetworkID: p.session.NetworkID})
	p.placeConsole(t, p.link.Network().Members[len(n.Members)])
	return p
}

// serve answers browse requests with a session until the test ends.
func serve(t *testing.T, subnet lan.Subnet, session packet.Session5) {
	socket := must(subnet.OpenShared(packet.BrowsePort5))
	t.Cleanup(func() { socket.Close() })
	go subnet.Serve(socket, func(r *packet.BrowseRequest) []byte { return lan.Reply(&session, r, gameKey, subnet.Broadcast()) })
}

func trade(host netip.AddrPort) packet.Session5 {
	ids := packet.LANStationIDs(host)
	return packet.Session5{
		GameMode: 60001, NetworkID: ids.ServiceVariable, Participants: 1, MaxParticipants: 2, SystemVersion: 7, AppVersion: 7, Opened: true,
		Host: host, HostIDs: ids, Stations: []packet.Station{lan.Player("Peer", ids.Constant, true)}, KeyParameter: packet.KeyParameter{1},
	}
}

// peerHosts returns a pair whose console has had the Local Protocol's table, and acknowledged it.
func peerHosts(t *testing.T) *pair {
	wire := new(lantest.Wire)
	p, gateway := &pair{subnet: wire.Subnet(peerAddress)}, open(t, wire.Subnet(gatewayAddress))
	p.placePeer(t, netip.MustParseAddrPort("192.168.4.2:49152"))
	p.session = new(trade(p.peer.address))
	p.peer.keys = packet.DeriveLANSession(gameKey, p.session.KeyParameter)
	serve(t, p.subnet, *p.session)
	n := find(t, gateway)
	p.link = must(gateway.Join(t.Context(), n, ldn.Member{}))
	p.placeConsole(t, n.Host())
	p.peer.say(message.LAN, &message.LANHost{NetworkID: p.session.NetworkID, Location: p.peer.location()})
	p.console.say(message.Local, &message.LocalAck{Sequence: only[*message.LocalUpdate](p.console.heard())[0].Sequence})
	return p
}
