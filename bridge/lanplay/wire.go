package lanplay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

const (
	keepAlivePeriod = 10 * time.Second
	// A relay has three tries of a second each to answer, and is missed after as many keep-alives.
	pings, pingPatience = 3, time.Second
	// The Rust relay may keep broadcasts, and so scans, from a member that has sent no packet for five minutes.
	idlePeriod = 2 * time.Minute
	// settling is how long a new member listens for a refusal, which is all that a login is answered with.
	settling = 500 * time.Millisecond
	// The stock client drops the first packet for a console that has been quiet, so an address is asked after twice.
	probes, probePatience = 2, 150 * time.Millisecond
	maxHeard              = 1 << 16
)

// wire is a connection to a relay, as a lan.Wire.
type wire struct {
	conn    net.Conn
	config  Config
	ended   context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	addr       atomic.Pointer[netip.Prefix]
	handler    atomic.Pointer[mitm.Handler]
	fragmentID atomic.Uint32
	// heard has a bit for each address of the subnet that someone else has lately sent from.
	heard   [maxHeard / 32]atomic.Uint32
	senders ldn.Answers[netip.Addr]
	// alive waits for any sign of the relay.
	alive ldn.Answers[struct{}]
	// These belong to the reader.
	fragments joiner
	lastInfo  string
}

func newWire(conn net.Conn, config Config) *wire {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	w := &wire{conn: conn, config: config}
	w.ended, w.end = context.WithCancelCause(context.Background())
	w.moveOn()
	return w
}

func enter(ctx context.Context, conn net.Conn, config Config) (*wire, error) {
	w := newWire(conn, config)
	w.running.Go(w.read)
	err := fmt.Errorf("%w at %v", ErrNoRelay, conn.RemoteAddr())
	for try := 0; try < pings && err != nil && ctx.Err() == nil; try++ {
		if w.greet(ctx) {
			err = nil
		}
	}
	if err == nil {
		select {
		case <-time.After(settling):
		case <-w.ended.Done():
		case <-ctx.Done():
		}
	}
	if err = cmp.Or(context.Cause(ctx), context.Cause(w.ended), err); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	w.running.Go(w.keepAlive)
	return w, nil
}

// greet registers us, and reports whether the relay answers. Rust's wants a ping of five bytes.
func (w *wire) greet(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	return w.alive.Ask(ctx, struct{}{}, func() {
		w.send([]byte{typeKeepAlive})
		w.send([]byte{typePing, 'a', 'i', 'r', 0})
	}) == nil
}

func (w *wire) keepAlive() {
	for missed, clock, idle := 0, time.Tick(keepAlivePeriod), time.Tick(idlePeriod); ; {
		select {
		case <-clock:
		case <-idle:
			w.refresh()
			continue
		case <-w.ended.Done():
			return
		}
		if missed++; w.greet(w.ended) {
			missed = 0
		} else if missed == pings {
			w.config.Logger.Warn("the relay has fallen silent; still trying")
		}
	}
}

// refresh shows the relay that we are not idle, and forgets who has been heard: anyone can send from every address.
func (w *wire) refresh() {
	_ = w.WritePacket(mitm.Probe(w.Addr().Addr(), directory, 0)) // It cannot fail.
	for i := range w.heard {
		w.heard[i].Store(0)
	}
}

// send sends a datagram, which like any may be lost. A relay that is restarting refuses some.
func (w *wire) send(datagram []byte) { _, _ = w.conn.Write(datagram) }

func (w *wire) read() {
	for buffer := make([]byte, 2048); w.ended.Err() == nil; {
		// An error is the ICMP of an earlier datagram, or else the wire has ended.
		if n, err := w.conn.Read(buffer); err == nil {
			w.handle(buffer[:n])
		}
	}
}

func (w *wire) handle(datagram []byte) {
	if len(datagram) == 0 {
		return
	}
	switch body := datagram[1:]; datagram[0] {
	case typeIPv4:
		w.hear(body)
	case typeFragment:
		w.hear(w.fragments.add(body, time.Now()))
	case typeLogin:
		w.logIn(body)
		w.alive.Answer(struct{}{})
	case typePing:
		w.alive.Answer(struct{}{})
	case typeInfo:
		w.hearInfo(body)
	}
}

// logIn answers a challenge. The login belongs to our UDP address, so one may come at any time.
func (w *wire) logIn(challenge []byte) {
	switch {
	case len(challenge) == 0 || challenge[0] != 0:
		w.end(fmt.Errorf("%w: it asks for an unknown kind of login", ErrLogin))
	case w.config.User == "":
		w.end(fmt.Errorf("%w: it asks for a user name and a password", ErrLogin))
	default:
		w.send(loginAnswer(w.config.User, w.config.Password, challenge[1:]))
	}
}

func (w *wire) hearInfo(text []byte) {
	if reason, refused := bytes.CutPrefix(text, []byte("Error when login: ")); refused {
		w.end(fmt.Errorf("%w: %q", ErrLogin, reason))
	} else if string(text) != w.lastInfo {
		w.lastInfo = string(text)
		w.config.Logger.Info("the relay says", "text", w.lastInfo)
	}
}

func (w *wire) hear(b []byte) {
	p, ok := ldn.ParsePacket(b)
	if !ok || !Subnet.Contains(p.Source) {
		return
	}
	h := w.handler.Load()
	if h != nil && (*h).Owns(p.Source) {
		return
	}
	word, bit := w.place(p.Source)
	word.Or(bit)
	if w.senders.Answer(p.Source); p.Source == w.Addr().Addr() {
		w.moveOn()
	}
	if h != nil {
		p.FinishChecksum()
		(*h).Receive(p)
	}
}

func (w *wire) place(addr netip.Addr) (word *atomic.Uint32, bit uint32) {
	b := addr.As4()
	number := int(b[2])<<8 | int(b[3])
	return &w.heard[number/32], 1 << (number % 32)
}

func (w *wire) isKnown(addr netip.Addr) bool {
	word, bit := w.place(addr)
	return word.Load()&bit != 0 || addr == directory || addr == gateway
}

// moveOn takes a new address to scan from. Nothing on a relay detects a clash, so we give way to whoever we hear.
// People type low numbers.
func (w *wire) moveOn() {
	const low, tries = 100, 16
	b := Subnet.Addr().As4()
	for try := 0; try == 0 || try < tries && w.isKnown(netip.AddrFrom4(b)); try++ {
		b[2], b[3] = low+mathrand.N[byte](255-low), low+mathrand.N[byte](255-low)
	}
	w.addr.Store(new(netip.PrefixFrom(netip.AddrFrom4(b), Subnet.Bits())))
}

func (w *wire) Addr() netip.Prefix { return *w.addr.Load() }

func (w *wire) Fit(n *ldn.Network) error { return mitm.FitSubnet(Subnet, n) }

func (w *wire) Run(h mitm.Handler) error {
	w.handler.Store(&h)
	<-w.ended.Done()
	return context.Cause(w.ended)
}

func (w *wire) WritePacket(b []byte) error {
	if p, ok := ldn.ParsePacket(b); ok {
		split(p, unitFor(len(p.Bytes)), uint16(w.fragmentID.Add(1)), w.send)
	}
	return nil
}

func (w *wire) IsFree(ctx context.Context, addr netip.Addr) bool {
	return !w.isKnown(addr) && lan.IsSilent(ctx, &w.senders, addr, probes, probePatience, func() {
		_ = w.WritePacket(mitm.Probe(w.Addr().Addr(), addr, 0)) // It cannot fail.
	})
}

func (w *wire) Close() error {
	w.end(net.ErrClosed)
	defer w.running.Wait()
	return w.conn.Close()
}
