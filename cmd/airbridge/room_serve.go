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
	flags.StringVar(&f.listen, "listen", withSunrisePort(""), "with --serve: listen on `HOST[:PORT]`, for TCP and UDP")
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
	listener, datagrams, err := rooms.Listen(withSunrisePort(f.ownRoom.listen))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errListen, err)
	}
	local := listener.Addr().(*net.TCPAddr).AddrPort()
	if local.Addr().IsUnspecified() {
		local = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), local.Port())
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
	a.showInvite(invite)
	return own, nil
}

// ownAddress returns the address that a listener has on the machine's LAN.
func ownAddress(listener net.Listener) netip.Addr {
	addr := listener.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if !addr.IsUnspecified() {
		return addr
	}
	found, _ := lan.Find("") // With none, the invite names loopback, and says so.
	return cmp.Or(found.Addr.Addr(), netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

// openOwnRoom gives a server its certificate, and returns its one room's invite, with no address, and a database of that.
func openOwnRoom(config *sunrise.Config, afresh bool) (invite rooms.Invite, db *rooms.Store, err error) {
	_, settings := userfile.Dirs()
	dir := store.Dir(filepath.Join(settings, "airbridge", "room"))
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
