// Package daemons asks Linux's network daemons, over D-Bus, to let go of a Wi-Fi interface and to take it back.
// It never starts or stops one.
package daemons

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

// Name is a daemon's, as its process has it.
type Name string

// The daemons.
const (
	NetworkManager Name = "NetworkManager"
	Supplicant     Name = "wpa_supplicant"
	IWD            Name = "iwd"
)

// ErrDenied is returned when a daemon does not take orders from this user.
var ErrDenied = errors.New("it does not take orders from this user")

// errAbsent says that a daemon is not on the bus, or does not know the interface.
var errAbsent = errors.New("unknown to the daemon")

// patience bounds the wait for a daemon.
const patience = 15 * time.Second

// Hold is a daemon's use of an interface, with all that is needed to renew it.
type Hold struct {
	Daemon Name `json:"daemon"`
	// These are what wpa_supplicant was started with.
	Config string `json:"config,omitempty"`
	Driver string `json:"driver,omitempty"`
	Bridge string `json:"bridge,omitempty"`
}

// daemon is how one is spoken to.
type daemon struct {
	name Name
	// holds reports whether it uses an interface, and completes the Hold.
	holds func(b *Bus, iface string, h *Hold) (bool, error)
	// set has it use the interface, or let go of it. Doing so twice is harmless.
	set func(b *Bus, iface string, h Hold, held bool) error
}

// table is in the order of release: NetworkManager gives orders to the other two.
var table = []daemon{
	{NetworkManager, managerHolds, setManaged},
	{Supplicant, supplicantHolds, setSupplied},
	{IWD, iwdHolds, setPowered},
}

// Bus is the system's message bus. On a machine without one, no daemon holds anything.
// It is not safe for concurrent use.
type Bus struct {
	conn    *dbus.Conn
	present map[string]bool
}

// Connect returns the Bus, which must be closed.
func Connect() *Bus {
	conn, err := dbus.ConnectSystemBus()
	if err != nil {
		return &Bus{}
	}
	return &Bus{conn, map[string]bool{}}
}

// Close leaves the bus.
func (b *Bus) Close() error {
	if b.conn == nil {
		return nil
	}
	return b.conn.Close()
}

// Holds returns the daemons that use an interface. The error names those that could not be asked.
func (b *Bus) Holds(iface string) (holds []Hold, err error) {
	for _, d := range table {
		h := Hold{Daemon: d.name}
		if held, failure := d.holds(b, iface, &h); failure == nil && held {
			holds = append(holds, h)
		} else if failure != nil && !errors.Is(failure, errAbsent) {
			err = errors.Join(err, fmt.Errorf("could not ask %s about %s: %w", d.name, iface, failure))
		}
	}
	return holds, err
}

// Release has a daemon let go of an interface, and waits until it has.
func (b *Bus) Release(iface string, h Hold) error { return b.set(iface, h, false, "release") }

// Renew gives an interface back to a daemon, if that still runs.
func (b *Bus) Renew(iface string, h Hold) error { return b.set(iface, h, true, "take back") }

func (b *Bus) set(iface string, h Hold, held bool, verb string) error {
	for _, d := range table {
		if d.name != h.Daemon {
			continue
		}
		if err := d.set(b, iface, h, held); err != nil && !errors.Is(err, errAbsent) {
			return fmt.Errorf("%s did not %s %s: %w", d.name, verb, iface, err)
		}
	}
	return nil
}

// Running returns the daemons that have a process, on the bus or not.
func Running() (names []Name) {
	files, _ := filepath.Glob("/proc/[0-9]*/comm") // The pattern is valid.
	for _, file := range files {
		comm, _ := os.ReadFile(file) // The process may have ended.
		if name := Name(strings.TrimSpace(string(comm))); slices.ContainsFunc(table, func(d daemon) bool { return d.name == name }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// await polls until a condition holds.
func await(done func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return context.DeadlineExceeded
}
