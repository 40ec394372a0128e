package daemons

import (
	"cmp"
	"errors"
)

const supplicantService = "fi.w1.wpa_supplicant1"

func (b *Bus) supplicant() object {
	return object{b, supplicantService, "/fi/w1/wpa_supplicant1", supplicantService}
}

func (b *Bus) supplicantInterface(iface string) (object, error) {
	return b.supplicant().child("GetInterface", iface, supplicantService+".Interface")
}

// supplicantHolds counts only an interface that has a configuration file. Any other belongs to a program such as
// NetworkManager, and its networks would be lost with it.
func supplicantHolds(b *Bus, iface string, h *Hold) (bool, error) {
	o, err := b.supplicantInterface(iface)
	if err != nil {
		return false, err
	}
	err = cmp.Or(get(o, "ConfigFile", &h.Config), get(o, "Driver", &h.Driver), get(o, "BridgeIfname", &h.Bridge))
	return h.Config != "", err
}

func setSupplied(b *Bus, iface string, h Hold, held bool) error {
	switch o, err := b.supplicantInterface(iface); {
	case held && errors.Is(err, errAbsent):
		settings := map[string]any{"Ifname": iface, "ConfigFile": h.Config, "Driver": h.Driver}
		if h.Bridge != "" {
			settings["BridgeIfname"] = h.Bridge
		}
		return b.supplicant().call(supplicantService+".CreateInterface", settings).Err
	case !held && err == nil:
		return b.supplicant().call(supplicantService+".RemoveInterface", o.path).Err
	default:
		return err
	}
}
