package daemons

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/godbus/dbus/v5"
)

// object is one interface of a daemon's D-Bus object.
type object struct {
	bus     *Bus
	service string
	path    dbus.ObjectPath
	iface   string
}

// meanings gives that of a D-Bus error, by a pattern for its name.
var meanings = map[string]error{
	"*.AccessDenied":     ErrDenied,
	"*.PermissionDenied": ErrDenied,
	"*.NameHasNoOwner":   errAbsent,
	"*.ServiceUnknown":   errAbsent,
	"*.UnknownDevice":    errAbsent,
	"*.InterfaceUnknown": errAbsent,
}

// has reports whether a daemon is on the bus, and in our network namespace. The bus spans them all, and in another
// the same name is another interface, which may be the uplink.
func (b *Bus) has(service string) bool {
	if b.conn == nil {
		return false
	}
	if _, known := b.present[service]; !known {
		var process uint32
		err := b.conn.BusObject().Call("org.freedesktop.DBus.GetConnectionUnixProcessID", 0, service).Store(&process)
		// Each namespace has its own such file, which anyone may look at unless /proc hides other users' processes.
		theirs, hidden := os.Stat(fmt.Sprintf("/proc/%d/net/dev", process))
		ours, _ := os.Stat("/proc/self/net/dev")
		b.present[service] = err == nil && (hidden != nil || os.SameFile(theirs, ours))
	}
	return b.present[service]
}

// call runs a method, by its full name. A daemon that is not running is not started for it.
func (o object) call(method string, args ...any) *dbus.Call {
	if !o.bus.has(o.service) {
		return &dbus.Call{Err: errAbsent}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	call := o.bus.conn.Object(o.service, o.path).CallWithContext(ctx, method, dbus.FlagNoAutoStart, args...)
	if refusal, ok := errors.AsType[dbus.Error](call.Err); ok {
		for pattern, meaning := range meanings {
			if matches, _ := path.Match(pattern, refusal.Name); matches {
				call.Err = meaning
			}
		}
	}
	return call
}

// child returns the object whose path a method of o gives for an interface's name.
func (o object) child(method, name, iface string) (object, error) {
	child := object{bus: o.bus, service: o.service, iface: iface}
	err := o.call(o.iface+"."+method, name).Store(&child.path)
	return child, err
}

func get[T any](o object, property string, value *T) error {
	return o.call("org.freedesktop.DBus.Properties.Get", o.iface, property).Store(value)
}

func (o object) set(property string, value bool) error {
	return o.call("org.freedesktop.DBus.Properties.Set", o.iface, property, dbus.MakeVariant(value)).Err
}
