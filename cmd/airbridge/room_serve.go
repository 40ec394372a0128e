package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"airbridge/bridge/lan"
	"airbridge/bridge/room"
	"airbridge/ldn/userfile"
	"airbridge/sunrise"
	"airbridge/sunrise/rooms"
	"airbridge/sunrise/store"
)

// ownRoomFlags describe the server that a bridge runs inside itself.
type ownRoomFlags struct {
	serve, newInvite bool
	listen, public   string
}

func (f *ownRoomFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.serve, "serve", false, "in place of the second endpoint, run a room's server here, and print its invite")
	flags.StringVar(&f.listen, "listen", sunriseAddress("", ""), "with --serve: listen on `HOST[:PORT]` or PORT, for TCP and UDP")
	flags.StringVar(&f.public, "public-address", "", "with --serve: the `HOST[:PORT]` at which friends reach this machine (default: its own address)")
	flags.BoolVar(&f.newInvite, "new-invite", false, "with --serve: withdraw the last invite, which otherwise stays good")
}

// ownRoom is a room whose server ends with it.
type ownRoom struct {
	*room.Medium
	stopServer func() error
}

func (r ownRoom) Close() error { return errors.Join(r.Medium.Close(), r.stopServer()) }

// serveOwnRoom starts a server that has one room and no users, and enters it. Its key and secret are kept for next time.
func (a *app) serveOwnRoom(ctx context.Context, f *mediumFlags, at site) (wiredMedium, error) {
	listener, datagrams, err := rooms.Listen(sunriseAddress(f.ownRoom.listen, ""))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errListen, err)
	}
	local := listener.Addr().(*net.TCPAddr).AddrPort()
	if local.Addr().IsUnspecified() {
		local = netip.AddrPortFrom(netip.MustParseAddr(loopback), local.Port())
	}
	public, err := publicAddress(cmp.Or(f.ownRoom.public, ownAddress(listener).String()), strconv.Itoa(int(local.Port())))
	var (
		invite rooms.Invite
		config = sunrise.Config{Log: a.logger()}
		db     *rooms.Store
	)
	if err == nil {
		invite, db, err = openOwnRoom(&config, f.ownRoom.newInvite)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close(), datagrams.Close())
	}
	serving, stop := context.WithCancel(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = rooms.NewServer(listener, datagrams, db, config).Serve(serving) // It ends only when it is stopped.
	}()
	own := ownRoom{stopServer: func() error {
		stop()
		<-served
		return db.Close()
	}}
	invite.Address = local.String()
	if own.Medium, err = a.enterRoom(ctx, f, invite, at); err != nil {
		return nil, errors.Join(err, own.stopServer())
	}
	invite.Address = public
	if err := a.announce(invite); err != nil {
		return nil, errors.Join(err, own.Close())
	}
	return own, nil
}

// announce shows the invite of our own room. A service's output is the system's log, so there it goes to a file.
func (a *app) announce(invite rooms.Invite) error {
	if !isJournal(a.stdout) {
		a.showInvite(invite)
		return nil
	}
	path := filepath.Join(string(ownRoomDir()), "invite")
	if err := userfile.Replace(path, []byte(invite.Reveal()+"\n")); err != nil {
		return fmt.Errorf("%w: %w", store.ErrStorage, err)
	}
	a.warnOfReach(invite)
	a.note("the invite is in " + path)
	return nil
}

func ownRoomDir() store.Dir { return store.Dir(settingsPath("room")) }

// ownAddress returns the address that a listener has on the machine's LAN.
func ownAddress(listener net.Listener) netip.Addr {
	addr := listener.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if !addr.IsUnspecified() {
		return addr
	}
	found, _ := lan.Find("") // With none, the invite names loopback, and says so.
	return cmp.Or(found.Addr.Addr(), netip.MustParseAddr(loopback))
}

// openOwnRoom gives a server its certificate, and returns its one room's invite, with no address, and a database of that.
func openOwnRoom(config *sunrise.Config, afresh bool) (invite rooms.Invite, db *rooms.Store, err error) {
	dir := ownRoomDir()
	secretFile := filepath.Join(string(dir), "secret")
	kept, err := os.ReadFile(secretFile)
	if invite.Secret = rooms.NewSecret(); !afresh && len(kept) == len(invite.Secret) {
		invite.Secret = rooms.Secret(kept)
	} else if err == nil || errors.Is(err, os.ErrNotExist) {
		err = userfile.Replace(secretFile, invite.Secret[:])
	}
	if err != nil {
		return invite, nil, fmt.Errorf("%w: %w", store.ErrStorage, err)
	}
	if config.Certificate, err = sunrise.OwnCertificate(dir.Certificate()); err != nil {
		return invite, nil, err
	}
	invite.Pin = sunrise.PinOf(config.Certificate.Leaf)
	if db, err = rooms.OpenStore(dir.Rooms()); err != nil {
		return invite, nil, err
	}
	userfile.GiveToCaller(dir.Certificate())
	userfile.GiveToCaller(dir.Rooms())
	if err := cmp.Or(db.DeleteAll(string(store.Local)), db.Create(string(store.Local), "own", invite.Secret.Lock())); err != nil {
		return invite, nil, errors.Join(err, db.Close())
	}
	return invite, db, nil
}
