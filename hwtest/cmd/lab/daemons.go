package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// daemonPackages run only in the guest. Installed, they would take over the developer's own network.
var daemonPackages = []string{"network-manager", "wpasupplicant", "iwd", "hostapd", "dbus-daemon", "dbus-system-bus-common", "sudo"}

// fetchingDaemons keeps two guests from unpacking the same folder.
var fetchingDaemons sync.Mutex

// fetchDaemons unpacks the daemons, and the libraries that this machine lacks for them or has too old, into the user's cache.
// It returns the folder, which the guest lays over its root.
func fetchDaemons(ctx context.Context) (string, error) {
	fetchingDaemons.Lock()
	defer fetchingDaemons.Unlock()
	simulated, err := output(exec.CommandContext(ctx, "apt-get", append([]string{"install", "--simulate", "--no-install-recommends"}, daemonPackages...)...))
	if err != nil {
		return "", err
	}
	packages := slices.Clone(daemonPackages)
	for _, match := range regexp.MustCompile(`(?m)^Inst (lib\S+) `).FindAllStringSubmatch(simulated, -1) {
		packages = append(packages, match[1])
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "airbridge-hwtest", fmt.Sprintf("daemons-%.4x", sha256.Sum256([]byte(strings.Join(packages, " ")))))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	log.Print("fetching ", strings.Join(daemonPackages, ", "))
	return root, unpack(ctx, root, "", packages...)
}
