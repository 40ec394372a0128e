package emulator

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-reuseport"
)

const mitmPort = 11452

// MitmConfig describes a peer in ldn_mitm mode.
type MitmConfig struct {
	Name, Interface string
	// Slowness multiplies every deadline.
	Slowness int
	// Within runs a function that opens sockets, in the peer's network namespace.
	Within func(func() error) error
}

// Mitm is a peer that is in local play. It has the worst of both programs: like Ryujinx it reads its address once,
// discards what comes from that, and does not tell its game that a host has hung up; like ldn_mitm it handles one
// packet for each read, takes any but a table for a disconnection, and waits only a second for its seat.
type Mitm struct {
	view
	config  MitmConfig
	control *net.UDPConn
	game    *net.UDPConn
	closers []func() error
	replies chan Table
	running sync.WaitGroup

	// These are guarded by the view's lock.
	listener net.Listener
	host     net.Conn
	stations [8]net.Conn
}

// NewMitm enters local play.
func NewMitm(config MitmConfig) (*Mitm, error) {
	m := &Mitm{view: view{received: make(chan Datagram, 4096)}, config: config, replies: make(chan Table, 64)}
	err := config.Within(func() error {
		i, err := net.InterfaceByName(config.Interface)
		if err != nil {
			return err
		}
		addrs, err := i.Addrs()
		if err != nil {
			return err
		}
		m.addr = netip.MustParsePrefix(addrs[0].String())
		if m.control, err = m.listen(m.Addr(), mitmPort, m.hearControl); err != nil {
			return err
		}
		if _, err = m.listen(m.Broadcast(), mitmPort, m.hearControl); err != nil {
			return err
		}
		m.game, err = m.listen(netip.IPv4Unspecified(), GamePort, func(from netip.AddrPort, b []byte) { m.deliver(from.Addr(), b) })
		return err
	})
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Mitm) listen(addr netip.Addr, port uint16, handle func(netip.AddrPort, []byte)) (*net.UDPConn, error) {
	bound, err := (&net.ListenConfig{Control: reuseport.Control}).ListenPacket(context.Background(), "udp4", netip.AddrPortFrom(addr, port).String())
	if err != nil {
		return nil, err
	}
	conn := bound.(*net.UDPConn)
	m.closers = append(m.closers, conn.Close)
	m.running.Go(func() {
		for buffer := make([]byte, 1<<16); ; {
			n, from, err := conn.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			handle(from, buffer[:n])
		}
	})
	return conn, nil
}

// Close leaves local play.
func (m *Mitm) Close() (err error) {
	defer m.running.Wait()
	m.Leave()
	for _, closer := range m.closers {
		err = errors.Join(err, closer())
	}
	m.closers = nil
	return err
}

// MitmPacket returns a packet as Ryujinx sends it, with any body compressed.
func MitmPacket(kind byte, body []byte) []byte {
	var short []byte
	for i := 0; i < len(body); i++ {
		if short = append(short, body[i]); body[i] == 0 {
			run := byte(0)
			for ; run < 255 && i+1 < len(body) && body[i+1] == 0; i++ {
				run++
			}
			short = append(short, run)
		}
	}
	header := le.AppendUint16([]byte{0, 0x14, 0x45, 0x11, kind, byte(min(len(body), 1))}, uint16(len(short)))
	return append(le.AppendUint32(header, uint32(len(body))), short...)
}

// openMitm reads the packet at the start of b, and returns its size, which is zero if it is not all there.
func openMitm(b []byte) (kind byte, body []byte, size int) {
	if len(b) < 12 || le.Uint32(b) != 0x11451400 || len(b) < 12+int(le.Uint16(b[6:])) {
		return 0, nil, 0
	}
	size = 12 + int(le.Uint16(b[6:]))
	for i := 12; i < size; i++ {
		if body = append(body, b[i]); b[5] == 1 && b[i] == 0 && i+1 < size {
			i++
			body = append(body, make([]byte, b[i])...)
		}
	}
	return b[4], body, size
}

// eachRead handles at most one packet for each read of a connection, until that or the handler ends.
func eachRead(conn net.Conn, handle func(kind byte, body []byte) bool) {
	var pending []byte
	for buffer := make([]byte, 2048); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		pending = append(pending, buffer[:n]...)
		kind, body, size := openMitm(pending)
		if pending = pending[size:]; size > 0 && !handle(kind, body) {
			return
		}
	}
}

func (m *Mitm) hearControl(from netip.AddrPort, b []byte) {
	switch kind, body, size := openMitm(b); {
	case size == 0 || from.Addr() == m.Addr():
	case kind == 1 && len(body) == tableSize && len(m.replies) < cap(m.replies):
		m.replies <- body
	case kind == 0:
		m.mu.Lock()
		defer m.mu.Unlock()
		for i := 0; i < 2 && m.listener != nil; i++ {
			_, _ = m.control.WriteToUDPAddrPort(MitmPacket(1, m.table), from) // The next scan is answered too.
		}
	}
}

// Scan returns the networks of a game. Of those with one BSSID the first wins, whatever its game.
func (m *Mitm) Scan(game uint64) (found []Table, err error) {
	for len(m.replies) > 0 {
		<-m.replies
	}
	if _, err := m.control.WriteToUDPAddrPort(MitmPacket(0, nil), netip.AddrPortFrom(m.Broadcast(), mitmPort)); err != nil {
		return nil, err
	}
	seen := map[[6]byte]bool{}
	for over := time.After(time.Second); ; {
		select {
		case t := <-m.replies:
			if bssid := [6]byte(t[0x20:]); !seen[bssid] && t.Game() == game && t[0x67] > 0 && t.slot(0)[0xc] != 0 {
				found = append(found, t)
			}
			seen[[6]byte(t[0x20:])] = true
		case <-over:
			return found, nil
		}
	}
}

func (m *Mitm) node(room Room) Node {
	b := m.Addr().As4()
	return Node{Addr: m.Addr(), MAC: [6]byte{2, 0, b[0], b[1], b[2], b[3]}, Name: m.config.Name, Version: room.Version}
}

// Join takes a seat in a network that Scan found.
func (m *Mitm) Join(network Table, room Room) error {
	var conn net.Conn
	patience := time.Duration(m.config.Slowness) * time.Second
	if err := m.config.Within(func() (err error) {
		conn, err = (&net.Dialer{Timeout: patience}).DialTCP(context.Background(), "tcp4", netip.AddrPort{}, netip.AddrPortFrom(addrAt(network.slot(0)), mitmPort))
		return err
	}); err != nil {
		return err
	}
	m.mu.Lock()
	m.host = conn
	m.mu.Unlock()
	seated, hungUp := make(chan struct{}), make(chan struct{})
	seat := sync.OnceFunc(func() { close(seated) })
	m.running.Go(func() {
		defer close(hungUp)
		defer conn.Close()
		eachRead(conn, func(kind byte, body []byte) bool {
			if kind != 3 || len(body) != tableSize {
				return false
			}
			m.setTable(body)
			seat()
			return true
		})
	})
	if _, err := conn.Write(MitmPacket(2, m.node(room).bytes())); err != nil {
		return err
	}
	select {
	case <-seated:
		return nil
	case <-hungUp:
		return net.ErrClosed
	case <-time.After(patience):
		return errors.Join(ErrTimeout, conn.Close())
	}
}

// Host opens a network. The port must be free, or Ryujinx would crash.
func (m *Mitm) Host(room Room) error {
	t, self := make(Table, tableSize), m.node(room)
	le.PutUint64(t, room.Game)
	le.PutUint16(t[0xa:], room.Scene)
	rand.Read(t[0x10:0x20])
	copy(t[0x20:], self.MAC[:])
	rand.Read(t[0x27:0x47])
	t[0x26], t[0x48], t[0x4a], t[0x4b], t[0x60], t[0x66], t[0x67] = 32, 6, 3, 2, 1, room.Limit, 1
	copy(t.slot(0), self.bytes())
	t.setAppData(room.AppData)
	var listener net.Listener
	if err := m.config.Within(func() (err error) {
		listener, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(self.Addr, mitmPort)))
		return err
	}); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.table, m.listener = t, listener
	m.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			m.running.Go(func() { m.serve(conn) })
		}
	})
	return nil
}

// serve seats a station as it describes itself, whatever the limit. A vacated slot keeps its content.
func (m *Mitm) serve(conn net.Conn) {
	defer conn.Close()
	slot := -1
	m.edit(func(Table) bool {
		if free := slices.Index(m.stations[1:], nil); free >= 0 && conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() != m.addr.Addr() {
			slot, m.stations[free+1] = free+1, conn
		}
		return false
	})
	if slot < 0 {
		return
	}
	eachRead(conn, func(kind byte, body []byte) bool {
		m.edit(func(t Table) bool {
			copy(t.slot(slot), body)
			t.slot(slot)[0xa], t.slot(slot)[0xb] = byte(slot), 1
			return true
		})
		return kind == 2
	})
	m.edit(func(t Table) bool {
		if m.stations[slot] == conn {
			m.stations[slot], t.slot(slot)[0xb] = nil, 0
		}
		return true
	})
}

// edit changes the hosted table, and if asked sends it to every station.
func (m *Mitm) edit(change func(Table) (tell bool)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.listener == nil || !change(m.table) {
		return
	}
	m.table[0x67] = byte(len(m.table.Nodes()))
	for _, station := range m.stations {
		if station != nil {
			_, _ = station.Write(MitmPacket(3, m.table)) // Its reader learns of a failure.
		}
	}
}

// SetAppData changes the hosted network's application data.
func (m *Mitm) SetAppData(data []byte) {
	m.edit(func(t Table) bool {
		t.setAppData(data)
		return true
	})
}

// Leave leaves or closes the network.
func (m *Mitm) Leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.listener != nil {
		m.listener.Close()
	}
	for _, conn := range append(m.stations[:], m.host) {
		if conn != nil {
			conn.Close()
		}
	}
	m.table, m.listener, m.host, m.stations = nil, nil, nil, [8]net.Conn{}
}

// Send sends a datagram from the game's socket.
func (m *Mitm) Send(to netip.Addr, payload []byte) error {
	_, err := m.game.WriteToUDPAddrPort(payload, netip.AddrPortFrom(to, GamePort))
	return err
}
