package rooms

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"

	"airbridge/sunrise"
	"airbridge/sunrise/relay"
)

// Server is a Sunrise server with rooms.
type Server struct {
	*Service
	config   sunrise.Config
	listener net.Listener
}

// NewServer returns a server that owns a TCP and a UDP socket, which have one port number.
// The users of the configuration's realms, of which there may be none, can manage rooms.
func NewServer(listener net.Listener, datagrams relay.Conn, db *Store, config sunrise.Config) *Server {
	own := Config{Store: db, Relay: relay.New(datagrams), Log: config.Log}
	if config.Certificate != nil {
		own.Pin = sunrise.PinOf(config.Certificate.Leaf)
	}
	s := &Server{Service: New(own), config: config, listener: listener}
	s.config.Realms = []sunrise.Realm{s.Service}
	for _, users := range config.Realms {
		s.config.Realms = append(s.config.Realms, s.WithOwners(users))
	}
	return s
}

// Listen opens the two sockets at HOST:PORT. For port 0 it finds one that both have free.
func Listen(address string) (listener net.Listener, datagrams *net.UDPConn, err error) {
	for range 8 {
		if listener, err = net.Listen("tcp", address); err != nil {
			break
		}
		if datagrams, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(listener.Addr().(*net.TCPAddr).AddrPort())); err == nil {
			return listener, datagrams, nil
		}
		listener.Close()
	}
	return nil, nil, err
}

// Serve serves until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var relaying sync.WaitGroup
	defer relaying.Wait()
	defer stop()
	defer s.Close()
	relaying.Go(func() { s.Service.config.Relay.Serve(ctx) })
	return sunrise.Serve(ctx, s.listener, s.config)
}

// Monitor serves /healthz, and /metrics in the text format of Prometheus. Neither names a room or a peer.
func (s *Server) Monitor() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := s.Service.config.Store.has(Lock{}); err != nil {
			http.Error(w, "the rooms' database cannot be read", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		rooms, sites := s.Occupancy()
		stats := s.Service.config.Relay.Stats()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for _, m := range []struct {
			name, kind, help string
			value            uint64
		}{
			{"rooms", "gauge", "Rooms that have a site.", uint64(rooms)},
			{"sites", "gauge", "Sites in rooms.", uint64(sites)},
			{"relay_udp_datagrams_total", "counter", "Datagrams sent on by UDP.", stats.Forwarded},
			{"relay_tls_datagrams_total", "counter", "Datagrams sent on by a link.", stats.Delivered},
			{"relay_bytes_total", "counter", "Bytes of both.", stats.Bytes},
			{"relay_refused_datagrams_total", "counter", "Datagrams from strangers, or for nobody.", stats.Refused},
			{"relay_limited_datagrams_total", "counter", "Datagrams over a site's rate.", stats.Limited},
		} {
			fmt.Fprintf(w, "# HELP airbridge_%s %s\n# TYPE airbridge_%[1]s %[3]s\nairbridge_%[1]s %[4]d\n", m.name, m.help, m.kind, m.value)
		}
	})
	return mux
}
