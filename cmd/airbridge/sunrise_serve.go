package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"airbridge/sunrise"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/rooms"
	"airbridge/sunrise/saves"
)

// servingEvent says that a server is ready.
type servingEvent struct {
	Address string      `json:"address"`
	TLS     bool        `json:"tls"`
	Pin     sunrise.Pin `json:"pin,omitzero"`
	Data    string      `json:"data"`
	Cheat   bool        `json:"cheat"`
	Metrics string      `json:"metrics,omitempty"`
}

func (servingEvent) kind() string { return "serving" }

func (e servingEvent) details() []string {
	if e.Metrics == "" {
		return nil
	}
	return []string{"/healthz and /metrics are at http://" + e.Metrics}
}

func (e servingEvent) text() string {
	if e.TLS {
		return fmt.Sprintf("serving %s on %s, inside TLS; clients give --pin %v", e.Data, e.Address, e.Pin)
	}
	return fmt.Sprintf("serving %s on %s, to this machine only", e.Data, e.Address)
}

type serveFlags struct {
	data                                         dataFlag
	listen, catalogue, certificate, key, metrics string
	tls, cheat                                   bool
	limits                                       sunrise.Limits
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{limits: sunrise.DefaultLimits()}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve rooms and accounts over the BAP link",
		Long: `Serve rooms and accounts over the BAP link, until interrupted. It needs one port, TCP and UDP.

With no set-up it serves one account, "local", on loopback. On any other address it runs inside
TLS 1.3, and admits only those who have a credential from "airbridge sunrise user add".`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), f) },
	}
	f.data.register(command)
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", sunriseAddress("", loopback), "listen on `HOST[:PORT]`; :PORT is every address")
	flags.StringVar(&f.metrics, "metrics", "", "serve /healthz and /metrics on this loopback `PORT`, or off (default: the one after the server's)")
	flags.StringVar(&f.catalogue, "catalogue", "", "take the definitions from `FILE`, not the invented ones")
	flags.BoolVar(&f.cheat, "cheat", false, "work on copies in memory, and save nothing")
	flags.BoolVar(&f.tls, "tls", false, "require TLS and credentials on loopback too, as behind a tunnel")
	flags.StringVar(&f.certificate, "cert", "", "use the certificate in a PEM `FILE`, not the server's own")
	flags.StringVar(&f.key, "key", "", "its key, if that is in another PEM `FILE`")
	flags.IntVar(&f.limits.Links, "max-links", f.limits.Links, "the most connections")
	flags.IntVar(&f.limits.LinksPerAddress, "max-links-per-address", f.limits.LinksPerAddress, "the most from one address")
	return command
}

func (a *app) serve(ctx context.Context, f serveFlags) (err error) {
	dir, err := f.data.dir()
	switch {
	case err != nil:
		return err
	case f.key != "" && f.certificate == "":
		return usagef("--key needs --cert")
	case min(f.limits.Links, f.limits.LinksPerAddress) < 1:
		return usagef("a limit on links must be 1 or more")
	case f.listen == "":
		return usagef("--listen needs an address")
	}
	definitions, err := catalogue.Load(f.catalogue)
	if err != nil {
		return err
	}
	listener, datagrams, err := rooms.Listen(sunriseAddress(f.listen, loopback))
	if err != nil {
		return fmt.Errorf("%w: %w", errListen, err)
	}
	defer listener.Close()
	defer datagrams.Close()
	service, err := saves.Open(saves.Config{Dir: dir, Catalogue: definitions, Cheat: f.cheat, Log: a.logger()})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(service.Close(), err) }()

	config := sunrise.Config{Realms: []sunrise.Realm{service}, Limits: f.limits, Log: a.logger()}
	if f.certificate != "" {
		config.Certificate, err = sunrise.LoadCertificate(f.certificate, cmp.Or(f.key, f.certificate))
	} else if f.tls || !sunrise.IsLoopback(listener.Addr()) {
		config.Certificate, err = sunrise.OwnCertificate(dir.Certificate())
	}
	noUsers, usersErr := service.Users().Empty()
	if err = errors.Join(err, usersErr); err != nil {
		return err
	}
	db, err := rooms.OpenStore(dir.Rooms())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(db.Close(), err) }()
	server := rooms.NewServer(listener, datagrams, db, config)
	metrics, stopMonitor, err := a.startMonitor(f.metrics, listener.Addr(), server.Monitor())
	if err != nil {
		return err
	}
	defer stopMonitor()
	e := servingEvent{Metrics: metrics, Address: listener.Addr().String(), TLS: config.Certificate != nil, Data: string(dir), Cheat: f.cheat}
	if e.TLS {
		e.Pin = sunrise.PinOf(config.Certificate.Leaf)
	}
	if f.cheat {
		a.note("cheat session: nothing is saved but rooms, and every change to an account is lost at exit")
	}
	if e.TLS && noUsers {
		a.note("nobody can sign on yet: run \"airbridge sunrise user add NAME\"")
	}
	a.show(e)
	return server.Serve(ctx)
}
