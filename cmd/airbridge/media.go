package main

import (
	"cmp"
	"context"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"airbridge/bridge/lan"
	"airbridge/bridge/lanplay"
	"airbridge/bridge/mitm"
	"airbridge/bridge/ryuldn"
	"airbridge/ldn"
	"airbridge/ldn/tun"
)

const (
	// localInterface is the one that is made for an emulator on this machine.
	localInterface   = "airbridge0"
	passwordVariable = "AIRBRIDGE_RELAY_PASSWORD"
)

// wiredMedium is a medium other than the air.
type wiredMedium interface {
	ldn.Medium
	Close() error
}

// site is what a medium must know of its surroundings.
type site struct {
	bridging, hasAir bool
	// meetsConsoles says that the bridge's other side is the air, or a room.
	meetsConsoles bool
	// meetsStrangers says that it is a room or a relay, whose players may be anyone, anywhere.
	meetsStrangers bool
	// seats is how many players the side that was opened first can seat at its host.
	seats int
	// name is that of an emulator whose seat is taken early.
	name string
	// beside, if set, is the bridge's other side, whose peers keep their own addresses. An emulator must take one of theirs.
	beside *mitm.Medium
	learn  func(ryuldn.Game)
}

// hasOwnAddresses reports whether the endpoint's peers are on a LAN that a bridge does not number.
func (e endpoint) hasOwnAddresses() bool {
	return e.kind == viaLanPlay || e.kind == viaMitm && !e.makesInterface(true)
}

func (e endpoint) makesInterface(bridging bool) bool {
	return e.kind == viaMitm && (e.detail == localInterface || e.detail == "" && bridging && runtime.GOOS == "linux")
}

func (a *app) openWired(ctx context.Context, f *mediumFlags, via endpoint, at site) (wiredMedium, error) {
	switch via.kind {
	case viaMitm:
		return a.openMitm(ctx, f, via, at)
	case viaRyuLDN:
		return a.openRyuLDN(f, via.detail, at)
	case viaLanPlay:
		return a.openLanPlay(ctx, f, via.detail)
	case viaRoom:
		if via.detail == "" {
			return a.serveOwnRoom(ctx, f, at)
		}
		return a.enterRoom(ctx, f, via.invite, at)
	case viaLANMode:
		return a.openGateway(ctx, f, via, at)
	}
	return nil, usagef("%s cannot be used here", via.kind)
}

func (a *app) openMitm(ctx context.Context, f *mediumFlags, via endpoint, at site) (*mitm.Medium, error) {
	config := mitm.Config{Logger: a.logger()}
	if !via.makesInterface(at.bridging) {
		found, err := a.openLAN(f, via.detail, at)
		if err != nil {
			return nil, err
		}
		return mitm.New(config, found), nil
	}
	// The LAN is looked for first, as the new interface would be taken for one.
	var others []mitm.LAN
	if via.detail == "" && at.beside == nil {
		if found, err := a.openLAN(f, "", at); err == nil {
			others = append(others, found)
		}
	}
	local, err := a.openLocal(ctx, f, at)
	if err != nil {
		for _, found := range others {
			found.Close()
		}
		return nil, err
	}
	return mitm.New(config, local, others...), nil
}

// openLAN opens one of the machine's LANs. A bridge gives each player an address of its own there, if it can.
func (a *app) openLAN(f *mediumFlags, name string, at site) (mitm.LAN, error) {
	found, err := lan.Find(name)
	if err != nil {
		return nil, err
	}
	a.note("ldn-mitm: on the LAN of " + found.String())
	var opened mitm.LAN = lan.NewSystem(found.Addr)
	if !at.bridging {
		return opened, nil
	}
	if ethernet, err := lan.NewEthernet(found); err == nil {
		opened = ethernet
	} else {
		a.note(fmt.Sprintf("warning: only one player can cross to this LAN, at this machine's address: %v", err))
	}
	if at.meetsStrangers {
		opened = lan.Guarded(opened, f.newGuard())
	}
	return opened, nil
}

func (a *app) openLocal(ctx context.Context, f *mediumFlags, at site) (mitm.LAN, error) {
	home := netip.PrefixFrom(netip.AddrFrom4([4]byte{169, 254, 1 + mathrand.N[byte](127), 1}), 24)
	if at.beside != nil {
		addr, err := at.beside.HostAddr(ctx)
		if err != nil {
			return nil, err
		}
		home = netip.PrefixFrom(addr, 24)
		if subnet := at.beside.Subnet(); subnet.Overlaps(lanplay.Subnet) {
			home = netip.PrefixFrom(addr, subnet.Bits())
		}
	}
	guard := f.newGuard()
	if !at.meetsStrangers {
		if err := guard.TrustBroadcasts(); err != nil {
			return nil, fmt.Errorf("%w: %w", tun.ErrInterface, err)
		}
	}
	local, err := lan.NewLocal(lan.LocalConfig{Name: localInterface, Home: home, AwaitSeat: at.meetsConsoles, Moved: func(addr netip.Prefix) {
		a.tell(interfaceEvent{localInterface, addr})
	}})
	if err != nil {
		return nil, err
	}
	return lan.Guarded(local, guard), nil
}

func (f *mediumFlags) newGuard() *tun.Guard {
	return tun.NewGuard(append(slices.Clone(f.ports), mitm.Port)...)
}

// interfaceEvent says what address the emulator's interface has.
type interfaceEvent struct {
	Interface string       `json:"interface"`
	Address   netip.Prefix `json:"address"`
}

func (interfaceEvent) kind() string { return "interface" }

func (e interfaceEvent) text() string {
	return fmt.Sprintf("ldn-mitm: %s is at %s. In Ryujinx's network settings select the mode ldn_mitm and that interface, then enter local play",
		e.Interface, e.Address)
}

// listenAddr reads ADDRESS, ADDRESS:PORT or PORT. It is on loopback unless it says otherwise.
func listenAddr(text string, port uint16) (netip.AddrPort, error) {
	text = strings.Replace(cmp.Or(text, "localhost"), "localhost", loopback, 1)
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(addr, port), nil
	}
	if number, err := strconv.ParseUint(strings.TrimPrefix(text, ":"), 10, 16); err == nil {
		return netip.AddrPortFrom(netip.MustParseAddr(loopback), uint16(number)), nil
	}
	at, err := netip.ParseAddrPort(text)
	if err != nil {
		return at, usagef("%q is not an address of this machine to listen on, such as 0.0.0.0 or 192.168.1.5:%d", text, port)
	}
	return at, nil
}

func (a *app) openRyuLDN(f *mediumFlags, listen string, at site) (*ryuldn.Server, error) {
	addr, err := listenAddr(listen, ryuldn.Port)
	switch {
	case err != nil:
		return nil, err
	case !addr.Addr().IsLoopback() && f.admitted == nil:
		return nil, usagef("RyuLDN has no passwords, so off loopback name each emulator's machine with --admit ADDRESS")
	case addr.Addr().IsLoopback() && slices.ContainsFunc(f.admitted, func(p netip.Prefix) bool { return !p.Addr().IsLoopback() }):
		return nil, usagef("another machine cannot reach loopback; with --admit, use the endpoint ryuldn:0.0.0.0")
	}
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errListen, err)
	}
	config := ryuldn.Config{Admitted: f.admitted, Learn: at.learn, Logger: a.logger()}
	if at.beside != nil {
		config.HostAddr = at.beside.HostAddr
	}
	a.tell(listeningEvent{listener.Addr().(*net.TCPAddr).AddrPort()})
	return ryuldn.Serve(listener, config), nil
}

// listeningEvent says where the RyuLDN server is.
type listeningEvent struct {
	Address netip.AddrPort `json:"address"`
}

func (listeningEvent) kind() string { return "listening" }

func (e listeningEvent) text() string {
	server := e.Address.Addr().String()
	if e.Address.Addr().IsUnspecified() {
		server = "this machine's address"
	}
	return fmt.Sprintf("ryuldn: listening on %s. In Ryujinx's network settings select the mode RyuLDN, with %s as its server", e.Address, server)
}

func (a *app) openLanPlay(ctx context.Context, f *mediumFlags, relay string) (*mitm.Medium, error) {
	address, config, err := a.relayConfig(f, relay)
	if err != nil {
		return nil, err
	}
	return lanplay.Dial(ctx, address, config)
}

// relayConfig reads [USER@]HOST[:PORT].
func (a *app) relayConfig(f *mediumFlags, relay string) (address string, config lanplay.Config, err error) {
	u, err := url.Parse("lanplay://" + relay)
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", config, usagef("a relay is named as lanplay://[USER@]HOST[:PORT]") // The text may hold a password.
	}
	if _, given := u.User.Password(); given {
		return "", config, usagef("other users can read a command line, so give the relay's password in $%s", passwordVariable)
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), strconv.Itoa(lanplay.Port))), lanplay.Config{
		User: u.User.Username(), Password: os.Getenv(passwordVariable), Publish: f.publish, Logger: a.logger(),
	}, nil
}

var mediaRemedies = []remedy{
	{is(mitm.ErrNotTransparent), "bridge", "let the ldn_mitm player host instead; or play in Ryujinx, through the endpoint ryuldn, or plain ldn-mitm on this machine"},
	{is(lan.ErrEmulatorBusy), "ldn-mitm", "leave local play in the emulator, wait for the interface's new address, and enter local play again"},
	{is(ldn.ErrOtherAddress), "ldn-mitm", "leave local play in the emulator, wait for the interface's new address, and enter local play again"},
	{is(mitm.ErrNoAddress), "ldn-mitm", "for an emulator on this machine use ldn-mitm:" + localInterface + "; for several players on a LAN, bridge on Linux with sudo"},
	{is(mitm.ErrNoAnswer), "ldn-mitm", "check that the host still shows its room, and that its firewall allows TCP port 11452"},
	{is(mitm.ErrMalformed), "ldn-mitm", "check that the host runs ldn_mitm or Ryujinx"},
	{is(lan.ErrInterface), "ldn-mitm", "name an interface with ldn-mitm:INTERFACE; for an emulator on this machine use ldn-mitm:" + localInterface},
	{is(lanplay.ErrNoRelay), "lanplay", "check the relay's name and port, and that UDP may leave this network"},
	{is(lanplay.ErrLogin), "lanplay", "use lanplay://USER@HOST, with the password in " + passwordVariable},
}
