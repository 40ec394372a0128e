// Package ryuldn is a server for Ryujinx's own kind of local play, as an ldn.Medium. It needs no interface, and an
// emulator tells it the title's passphrase.
//
// Each emulator is one more user of a memory.Medium. Its connection carries UDP payloads, not IP packets:
//
//	proxyData → ldn.Datagram → WritePacket            ReadPacket → ldn.Reassembler → proxyData
package ryuldn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"

	"airbridge/ldn"
	"airbridge/ldn/memory"
)

const (
	// Port is the only one that Ryujinx connects to.
	Port = 30456
	// MaxClients is the most emulators at a time.
	MaxClients = 32
)

// Game is what an emulator has told of its game.
type Game struct {
	ID         ldn.CommunicationID
	Passphrase []byte
}

// Config describes a Server.
type Config struct {
	// Admitted are the addresses that may connect, beside this machine's loopback ones.
	Admitted []netip.Prefix
	// HostAddr, if set, gives an emulator that hosts its address. By default that is 169.254.X.1, as on a console.
	HostAddr func(context.Context) (netip.Addr, error)
	// Learn, if set, is called whenever an emulator hosts or joins.
	Learn func(Game)
	// Logger is warned of clients that are turned away or misbehave. It may be nil.
	Logger *slog.Logger
}

// Server is a RyuLDN server. All its emulators share one lobby.
type Server struct {
	memory.Medium
	config   Config
	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	clients map[*client]ldn.MAC
	// turnedAway is the last address that was warned of.
	turnedAway netip.Addr
}

// Serve starts a server that owns a listener.
func Serve(listener net.Listener, config Config) *Server {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{config: config, listener: listener, clients: map[*client]ldn.MAC{}}
	s.Probe = s.probe
	s.running.Go(s.accept)
	return s
}

// Close ends every emulator's connection. End the medium's own links first.
func (s *Server) Close() error {
	defer s.running.Wait()
	return s.listener.Close()
}

func (s *Server) accept() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			s.Fail(fmt.Errorf("the RyuLDN server: %w", err))
			return
		}
		if c := s.take(ctx, conn); c == nil {
			conn.Close()
		} else {
			s.running.Go(c.serve)
		}
	}
}

// take returns nil for a connection that is turned away.
func (s *Server) take(ctx context.Context, conn net.Conn) *client {
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	from := remote.Addr().Unmap().WithZone("")
	s.mu.Lock()
	defer s.mu.Unlock()
	if !from.IsLoopback() && !slices.ContainsFunc(s.config.Admitted, func(p netip.Prefix) bool { return p.Contains(from) }) {
		if from != s.turnedAway {
			s.turnedAway = from
			s.config.Logger.Warn("an emulator that is not admitted was turned away", "address", from)
		}
		return nil
	}
	if len(s.clients) >= MaxClients {
		return nil
	}
	c := newClient(ctx, s, conn)
	s.clients[c] = ldn.MAC{}
	return c
}

// identify gives a client a MAC address, unless another has it, and reports whether it did.
func (s *Server) identify(c *client, mac ldn.MAC) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.byMAC(mac); other != nil && other != c {
		return false
	}
	s.clients[c] = mac
	return true
}

func (s *Server) byMAC(mac ldn.MAC) *client {
	for c, has := range s.clients {
		if has == mac {
			return c
		}
	}
	return nil
}

func (s *Server) forget(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c)
}

func (s *Server) probe(ctx context.Context, member ldn.Member) error {
	s.mu.Lock()
	c := s.byMAC(member.MAC)
	s.mu.Unlock()
	if c == nil {
		return errors.ErrUnsupported
	}
	return c.ping(ctx)
}
