// Package emulator is a stand-in for the LDN service of an emulator or a modified console: ldn_mitm as Ryujinx and the
// original speak it, and Ryujinx's RyuLDN client. It has the faults that those have been reported to have.
// It shares no code with the product's media.
package emulator

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"
)

const (
	tableSize = 0x480
	nodeSize  = 0x40
	// GamePort is where the stand-in's game sends and listens.
	GamePort = 12345
	// OwnID is what a game may give for its own id.
	OwnID = ^uint64(0)
)

var le = binary.LittleEndian

// Table is a NetworkInfo, as a game is handed it.
type Table []byte

// Node is a connected entry of a table.
type Node struct {
	Slot    int
	Addr    netip.Addr
	MAC     [6]byte
	Name    string
	Version uint16
}

// Room is what a game says when it hosts or joins.
type Room struct {
	Game       uint64
	Scene      uint16
	Limit      uint8
	Version    uint16
	Passphrase []byte
	AppData    []byte
}

// Game returns the local communication id.
func (t Table) Game() uint64 { return le.Uint64(t) }

// Session returns the session id.
func (t Table) Session() [16]byte { return [16]byte(t[0x10:]) }

// Policy returns the accept policy.
func (t Table) Policy() uint8 { return t[0x62] }

// AppData returns the application data.
func (t Table) AppData() []byte { return t[0x26c:][:min(le.Uint16(t[0x26a:]), 384)] }

func (t Table) setAppData(data []byte) { le.PutUint16(t[0x26a:], uint16(copy(t[0x26c:][:384], data))) }

func (t Table) slot(slot int) []byte { return t[0x68+slot*nodeSize:][:nodeSize] }

// Nodes returns the connected entries.
func (t Table) Nodes() (nodes []Node) {
	for slot := 0; slot < 8 && t != nil; slot++ {
		if b := t.slot(slot); b[0xb] == 1 {
			name, _, _ := bytes.Cut(b[0xc:0x2d], []byte{0})
			nodes = append(nodes, Node{int(b[0xa]), addrAt(b), [6]byte(b[4:]), string(name), le.Uint16(b[0x2e:])})
		}
	}
	return nodes
}

// Find returns the entry with an address, which is how a game finds its own.
func (t Table) Find(addr netip.Addr) (Node, bool) {
	nodes := t.Nodes()
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Addr == addr }); i >= 0 {
		return nodes[i], true
	}
	return Node{}, false
}

func (n Node) bytes() []byte {
	b := append(append(appendAddr(nil, n.Addr), n.MAC[:]...), byte(n.Slot), 1)
	return padded(le.AppendUint16(padded(append(b, n.Name...), 0x2e), n.Version), nodeSize)
}

func addrAt(b []byte) netip.Addr { return netip.AddrFrom4([4]byte{b[3], b[2], b[1], b[0]}) }

func appendAddr(b []byte, addr netip.Addr) []byte {
	return le.AppendUint32(b, binary.BigEndian.Uint32(addr.AsSlice()))
}

func padded(b []byte, size int) []byte { return append(b, make([]byte, size-len(b))...) }

// Datagram is what the game's socket receives.
type Datagram struct {
	From    netip.Addr
	Payload []byte
}

// view is what a game can see of either kind of emulator.
type view struct {
	received chan Datagram

	mu    sync.Mutex
	table Table
	addr  netip.Prefix
}

func (v *view) deliver(from netip.Addr, payload []byte) {
	select {
	case v.received <- Datagram{from, slices.Clone(payload)}:
	default:
	}
}

// Datagrams has those of the game's port, its own broadcasts included. Past 4096, they are dropped.
func (v *view) Datagrams() <-chan Datagram { return v.received }

// Table returns the current table, or nil outside a network.
func (v *view) Table() Table {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.table)
}

func (v *view) setTable(t Table) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.table = t
}

// Addr returns the game's own address.
func (v *view) Addr() netip.Addr {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.addr.Addr()
}

// Broadcast returns the address that the game works out from its own and its mask.
func (v *view) Broadcast() netip.Addr {
	v.mu.Lock()
	defer v.mu.Unlock()
	number := binary.BigEndian.Uint32(v.addr.Addr().AsSlice()) | (1<<(32-v.addr.Bits()) - 1)
	return addrAt(le.AppendUint32(nil, number))
}
