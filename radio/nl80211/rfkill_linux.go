package nl80211

import (
	"os"
	"path/filepath"
	"strings"
)

// sysfs returns a path in a card's folder.
func sysfs(phyName, name string) string { return filepath.Join("/sys/class/ieee80211", phyName, name) }

// readRFKill returns the state of a card's switch. One that has none is never blocked.
func readRFKill(phyName string) (r RFKill) {
	folders, _ := filepath.Glob(sysfs(phyName, "rfkill*")) // A name that is no pattern matches nothing.
	for _, folder := range folders {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(folder, name)) // The card may have gone.
			return strings.TrimSpace(string(text))
		}
		r = RFKill{Index: read("index"), Soft: read("soft") == "1", Hard: read("hard") == "1"}
	}
	return r
}
