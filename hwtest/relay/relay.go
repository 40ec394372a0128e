// Package relay is a stand-in for switch-lan-play's Node relay, with its faults, and for its client.
// It shares no code with the product.
package relay

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

const (
	// memory is how long a silent client, and an address, is remembered.
	memory = 30 * time.Second
	// shortest is the least that a packet or fragment has after its type. The relay drops a short last fragment too.
	shortest = 21
)

// Relay routes datagrams between clients. The zero value asks for no login.
type Relay struct {
	// Passwords, if set, has one for each user.
	Passwords map[string]string
	// Challenge, if set, makes the challenges, which are otherwise random.
	Challenge func() []byte

	mu      sync.Mutex
	clients map[netip.AddrPort]*client
	routes  map[[4]byte]route
}

type client struct {
	heard     time.Time
	challenge []byte
	loggedIn  bool
}

type route struct {
	to    netip.AddrPort
	heard time.Time
}

// Serve runs until its socket is closed.
func (r *Relay) Serve(conn *net.UDPConn) {
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		r.Handle(from, buffer[:n], func(to netip.AddrPort, b []byte) { _, _ = conn.WriteToUDPAddrPort(b, to) })
	}
}

// Restart forgets every client and login.
func (r *Relay) Restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clients, r.routes = nil, nil
}

// Handle takes one datagram, and sends what follows from it.
func (r *Relay) Handle(from netip.AddrPort, b []byte, send func(to netip.AddrPort, b []byte)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(b) == 0 {
		return
	}
	if b[0] == 2 {
		send(from, b[:min(len(b), 4)])
		return
	}
	if r.clients == nil {
		r.clients, r.routes = map[netip.AddrPort]*client{}, map[[4]byte]route{}
	}
	c := r.clients[from]
	if c == nil || time.Since(c.heard) > memory {
		c = new(client)
		r.clients[from] = c
	}
	switch c.heard = time.Now(); {
	case r.Passwords != nil && !c.loggedIn:
		r.logIn(c, b, func(b []byte) { send(from, b) })
	case len(b) <= shortest:
	case b[0] == 1:
		r.route(from, [4]byte(b[13:]), [4]byte(b[17:]), b, send)
	case b[0] == 3:
		r.route(from, [4]byte(b[1:]), [4]byte(b[5:]), b, send)
	}
}

func (r *Relay) logIn(c *client, b []byte, reply func([]byte)) {
	if c.challenge == nil {
		c.challenge = make([]byte, 64)
		if rand.Read(c.challenge); r.Challenge != nil {
			c.challenge = r.Challenge()
		}
	}
	if b[0] != 4 || len(b) <= 1+sha1.Size {
		reply(append([]byte{4, 0}, c.challenge...))
		return
	}
	password, known := r.Passwords[string(b[1+sha1.Size:])]
	inner := sha1.Sum([]byte(password))
	want := sha1.Sum(append(inner[:], c.challenge...))
	switch c.loggedIn = known && bytes.Equal(want[:], b[1:1+sha1.Size]); {
	case !known:
		reply([]byte("\x10Error when login: No such user"))
	case !c.loggedIn:
		reply([]byte("\x10Error when login: Wrong password"))
		reply([]byte("\x10Error when login: Wrong password"))
	}
}

func (r *Relay) route(from netip.AddrPort, source, destination [4]byte, b []byte, send func(netip.AddrPort, []byte)) {
	r.routes[source] = route{from, time.Now()}
	if known, ok := r.routes[destination]; ok && time.Since(known.heard) <= memory {
		send(known.to, b)
		return
	}
	for to, c := range r.clients {
		if to != from && time.Since(c.heard) <= memory {
			send(to, b)
		}
	}
}

// ServeHTTP answers GET /info.
func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/info" {
		http.NotFound(w, request)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(w, `{"online":%d,"version":"1.0.0-alpha.2"}`, len(r.clients))
}
