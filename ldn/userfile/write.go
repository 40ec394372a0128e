// Package userfile finds, reads and writes the files that a user keeps.
package userfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// GiveToCaller makes a new file the calling user's under sudo, who could not use it otherwise.
func GiveToCaller(path string) {
	user, errUser := strconv.Atoi(os.Getenv("SUDO_UID"))
	group, errGroup := strconv.Atoi(os.Getenv("SUDO_GID"))
	if errors.Join(errUser, errGroup) == nil && os.Geteuid() == 0 {
		_ = os.Lchown(path, user, group) // Some file systems have no owners.
	}
}

// MakeDir makes a private folder, and those above it.
func MakeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := cmp.Or(MakeDir(filepath.Dir(path)), os.Mkdir(path, 0o700)); err != nil {
		return err
	}
	GiveToCaller(path)
	return nil
}

// Replace writes a file whole or not at all. It keeps an old one's mode, and a symbolic link to it.
func Replace(path string, content []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	GiveToCaller(file.Name())
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
