package main

import (
	"fmt"
	"net"
	"net/http"
	"runtime"
	"time"

	"airbridge/sunrise"
)

// startMonitor serves /healthz and /metrics on loopback, and returns where. Unless an address is named, it takes the
// port after the server's, and does without if that is in use.
func (a *app) startMonitor(named string, server net.Addr, handler http.Handler) (address string, stop func(), err error) {
	if named == "off" {
		return "", func() {}, nil
	}
	at, err := listenAddr(named, uint16(server.(*net.TCPAddr).Port+1))
	if err == nil && !at.Addr().IsLoopback() {
		err = usagef("--metrics has no login, and listens only on loopback")
	}
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil && named == "" {
		a.note(fmt.Sprintf("no metrics: %v; name another port with --metrics", err))
		return "", func() {}, nil
	} else if err != nil {
		return "", nil, fmt.Errorf("%w: %w", errListen, err)
	}
	limits := sunrise.DefaultLimits()
	monitor := &http.Server{Handler: withGoroutines(handler), ReadTimeout: limits.Transfer, WriteTimeout: limits.Transfer, IdleTimeout: time.Minute}
	go func() { _ = monitor.Serve(listener) }() // It ends when it is closed.
	return listener.Addr().String(), func() { monitor.Close() }, nil
}

// withGoroutines adds the program's own gauge to the metrics, under the name that Prometheus' Go client gives it.
func withGoroutines(handler http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		fmt.Fprintf(w, "# HELP go_goroutines Goroutines that exist.\n# TYPE go_goroutines gauge\ngo_goroutines %d\n", runtime.NumGoroutine())
	})
	return mux
}
