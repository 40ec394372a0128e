package daemons

import (
	"cmp"
	_ "embed" // for the rules
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const managerService = "org.freedesktop.NetworkManager"

// The rules are also installed by the Debian package, for users who may not write under /run.
var (
	//go:embed airbridge.conf
	managerRule string
	//go:embed airbridge.link
	udevRule string
)

// installedRule is where the package puts managerRule.
const installedRule = "/usr/lib/NetworkManager/conf.d/airbridge.conf"

func (b *Bus) manager() object {
	return object{b, managerService, "/org/freedesktop/NetworkManager", managerService}
}

func (b *Bus) managerDevice(iface string) (object, error) {
	return b.manager().child("GetDeviceByIpIface", iface, managerService+".Device")
}

func managerHolds(b *Bus, iface string, _ *Hold) (managed bool, err error) {
	device, err := b.managerDevice(iface)
	if err == nil {
		err = get(device, "Managed", &managed)
	}
	return managed, err
}

func setManaged(b *Bus, iface string, _ Hold, held bool) error {
	device, err := b.managerDevice(iface)
	if err != nil {
		return err
	}
	if err := device.set("Managed", held); err != nil || held {
		return err
	}
	// NetworkManager answers first. Then it disconnects, and only then calls off wpa_supplicant.
	return await(func() (bool, error) {
		if managed, err := managerHolds(b, iface, nil); managed || err != nil {
			return false, err
		}
		_, err := b.supplicantInterface(iface)
		return err != nil, nil
	})
}

// ruleFiles returns the rules by their paths. Each owner has files of its own, so that it removes no other's.
func ruleFiles(owner string) map[string]string {
	return map[string]string{
		"/run/NetworkManager/conf.d/airbridge-" + owner + ".conf": managerRule,
		"/run/systemd/network/10-airbridge-" + owner + ".link":    udevRule,
	}
}

// Shield keeps NetworkManager off the interfaces that are yet to be made, which it would otherwise set down
// and hand to wpa_supplicant. The owner is a word that can stand in a file's name.
func (b *Bus) Shield(owner string) error {
	if _, err := os.Stat(installedRule); err == nil {
		return nil
	}
	var version string
	if errors.Is(get(b.manager(), "Version", &version), errAbsent) {
		return nil
	}
	for path, rule := range ruleFiles(owner) {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(rule), 0o644)); err != nil {
			return fmt.Errorf("could not keep %s off the new interfaces: %w", NetworkManager, err)
		}
	}
	return b.reloadManager()
}

// Unshield undoes Shield.
func (b *Bus) Unshield(owner string) error {
	removed := false
	for path := range ruleFiles(owner) {
		err := os.Remove(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		removed = removed || err == nil
	}
	if !removed {
		return nil
	}
	return b.reloadManager()
}

func (b *Bus) reloadManager() error {
	const configurationOnly = uint32(1)
	if err := b.manager().call(managerService+".Reload", configurationOnly).Err; err != nil && !errors.Is(err, errAbsent) {
		return fmt.Errorf("%s did not read its configuration again: %w", NetworkManager, err)
	}
	return nil
}
