package daemons

import "github.com/godbus/dbus/v5"

const (
	iwdService   = "net.connman.iwd"
	iwdInterface = iwdService + ".Device"
)

func (b *Bus) iwdDevice(iface string) (object, error) {
	var objects map[dbus.ObjectPath]map[string]map[string]dbus.Variant
	root := object{bus: b, service: iwdService, path: "/"}
	if err := root.call("org.freedesktop.DBus.ObjectManager.GetManagedObjects").Store(&objects); err != nil {
		return object{}, err
	}
	for path, interfaces := range objects {
		if interfaces[iwdInterface]["Name"].Value() == iface {
			return object{b, iwdService, path, iwdInterface}, nil
		}
	}
	return object{}, errAbsent
}

func iwdHolds(b *Bus, iface string, _ *Hold) (powered bool, err error) {
	device, err := b.iwdDevice(iface)
	if err == nil {
		err = get(device, "Powered", &powered)
	}
	return powered, err
}

// setPowered is all that iwd needs: it adopts no interface that is added to a card which it already knows.
func setPowered(b *Bus, iface string, _ Hold, held bool) error {
	device, err := b.iwdDevice(iface)
	if err != nil {
		return err
	}
	return device.set("Powered", held)
}
