package tunnel

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/bridge/internal/gauge"
	"airbridge/ldn"
)

const (
	pingPeriod, pingPatience = 250 * time.Millisecond, 2 * time.Second
	// directLife is how long a direct path is used without an answer on it.
	directLife = 5 * pingPeriod
	// A peer's addresses are tried with each of so many pings, and after that with one in so many.
	eagerPings    = 20
	maxCandidates = 8
	addressSize   = 16 + 2
)

// Path is how a peer is reached.
type Path string

// The paths.
const (
	Direct  Path = "direct"
	Relayed Path = "relayed"
	// OverTLS is relayed, with our end on the link because UDP does not get through.
	OverTLS Path = "relayed over TLS"
)

// paths finds the way to a peer. Each side pings the other's addresses, which opens its own NAT for the other's pings.
// The first address to answer is used for as long as it does.
type paths struct {
	direct   atomic.Pointer[directPath]
	lastPing atomic.Uint64
	pongs    ldn.Answers[uint64]
	gauge    gauge.Gauge
	secret   [16]byte

	searching sync.Mutex
	// stated are the addresses that the peer gives, and observed the last that it was heard from.
	stated   []netip.AddrPort
	observed netip.AddrPort
	tries    int
}

type directPath struct {
	addr     netip.AddrPort
	answered time.Time
}

func (p *paths) way() netip.AddrPort {
	if d := p.direct.Load(); d != nil {
		return d.addr
	}
	return viaRelay
}

// Status returns the path in use, and how it fares.
func (p *Peer) Status() (Path, gauge.Reading) {
	path := OverTLS
	if _, bound := p.tunnel.binder.Bound(); p.way() != viaRelay {
		path = Direct
	} else if bound {
		path = Relayed
	}
	return path, p.gauge.Read()
}

// Ping waits for the answer to one ping on the path in use.
func (p *Peer) Ping(ctx context.Context) error {
	number := p.lastPing.Add(1)
	return p.pongs.Ask(ctx, number, func() { p.ping(number, p.way()) })
}

// ping sends a ping, which carries our addresses.
func (p *Peer) ping(number uint64, way netip.AddrPort) {
	b := binary.BigEndian.AppendUint64(nil, number)
	for _, at := range *p.tunnel.candidates.Load() {
		addr := at.Addr().As16()
		b = binary.BigEndian.AppendUint16(append(b, addr[:]...), at.Port())
	}
	p.send(kindPing, way, b)
}

func (p *Peer) pingAll() {
	if d := p.direct.Load(); d != nil && time.Since(d.answered) > directLife {
		p.direct.CompareAndSwap(d, nil)
	}
	p.tunnel.running.Go(func() {
		ctx, cancel := context.WithTimeout(p.ctx, pingPatience)
		defer cancel()
		p.gauge.Time(func() error { return p.Ping(ctx) })
	})
	p.searching.Lock()
	defer p.searching.Unlock()
	if p.tries++; p.way() != viaRelay {
		p.tries = 0
	} else if p.tries < eagerPings || p.tries%eagerPings == 0 {
		for _, at := range append(slices.Clone(p.stated), p.observed) {
			if at.IsValid() {
				p.ping(p.token(at), at)
			}
		}
	}
}

// learn takes the addresses in a ping, and the one that it came from, which a NAT may have chosen for us alone.
func (p *Peer) learn(b []byte, way netip.AddrPort) {
	var stated []netip.AddrPort
	for ; len(b) >= addressSize && len(stated) < maxCandidates && !p.tunnel.config.RelayOnly; b = b[addressSize:] {
		at := netip.AddrPortFrom(netip.AddrFrom16([16]byte(b)).Unmap(), binary.BigEndian.Uint16(b[16:]))
		if p.tunnel.mayTry(at) {
			stated = append(stated, at)
		}
	}
	p.searching.Lock()
	defer p.searching.Unlock()
	if !slices.Equal(stated, p.stated) {
		p.stated, p.tries = stated, 0
	}
	if way != viaRelay && way != p.way() && way != p.observed {
		p.observed, p.tries = way, 0
	}
}

// token returns the number of the pings that try an address. Only who receives there learns it, so a forged source
// address cannot turn the game's packets on a bystander.
func (p *Peer) token(at netip.AddrPort) uint64 {
	mac := hmac.New(sha256.New, p.secret[:])
	mac.Write([]byte(at.String()))
	return binary.BigEndian.Uint64(mac.Sum(nil))
}

func (p *Peer) hearPong(number uint64, way netip.AddrPort) {
	if p.pongs.Answer(number); way != viaRelay && (p.way() == way || p.way() == viaRelay && number == p.token(way)) {
		p.direct.Store(&directPath{way, time.Now()})
	}
}

// mayTry reports whether an address can be a site's. Its port is never a system service's.
func (t *Tunnel) mayTry(at netip.AddrPort) bool {
	const firstUserPort = 1024
	server := *t.relayAddr.Load()
	return at.Port() >= firstUserPort && at != server && at.Addr().IsGlobalUnicast()
}

// gather brings our addresses up to date: the one that the relay sees, and if asked the machine's own too.
func (t *Tunnel) gather(afresh bool) {
	if t.config.RelayOnly {
		return
	}
	if afresh {
		t.local = t.config.LocalAddrs()
	}
	var candidates []netip.AddrPort
	if seen, _ := t.binder.Bound(); seen.IsValid() {
		candidates = append(candidates, seen)
	}
	port := t.config.Socket.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	for _, addr := range t.local {
		if at := netip.AddrPortFrom(addr, port); addr.IsGlobalUnicast() && len(candidates) < maxCandidates && !slices.Contains(candidates, at) {
			candidates = append(candidates, at)
		}
	}
	t.candidates.Store(&candidates)
}

func localAddrs() (addrs []netip.Addr) {
	list, _ := net.InterfaceAddrs() // Without them there is still the address that the relay sees.
	for _, a := range list {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs
}
