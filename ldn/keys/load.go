package keys

import (
	"fmt"
	"os"
	"path/filepath"

	"airbridge/ldn/userfile"
)

// Load reads the key file at a path.
func Load(path string) (*Set, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoKeys, err)
	}
	defer file.Close()
	s, err := Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Locate returns the first prod.keys in the places where other tools and emulators keep it, or ErrNoKeys.
func Locate() (string, error) {
	var folders []string
	home, config := userfile.Dirs()
	if home != "" {
		folders = append(folders, filepath.Join(home, ".switch"))
	}
	if config != "" {
		folders = append(folders, filepath.Join(config, "switch"), filepath.Join(config, "Ryujinx", "system"))
	}
	for _, emulator := range []string{"yuzu", "eden", "citron", "sudachi", "suyu"} {
		if home != "" {
			folders = append(folders, filepath.Join(home, ".local", "share", emulator, "keys"))
		}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, "prod.keys")
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", ErrNoKeys
}
