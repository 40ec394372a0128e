package userfile

import (
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the longest file, in bytes. A full key file has about 15,000.
const MaxSize = 1 << 20

// Text reads UTF-8, or what a byte order mark announces.
func Text(r io.Reader) ([]byte, error) {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err == nil && limited.N == 0 {
		return nil, fmt.Errorf("the file is longer than the limit of %d bytes", MaxSize)
	}
	return text, err
}

// Dirs returns the user's home and configuration folders, or empty strings. Under sudo they are the caller's.
func Dirs() (home, config string) {
	if name := os.Getenv("SUDO_USER"); name != "" && os.Geteuid() == 0 {
		if caller, err := user.Lookup(name); err == nil {
			return caller.HomeDir, filepath.Join(caller.HomeDir, ".config")
		}
	}
	home, _ = os.UserHomeDir()
	config, _ = os.UserConfigDir()
	return home, config
}
