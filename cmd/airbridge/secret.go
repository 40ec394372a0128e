package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"airbridge/ldn/userfile"
)

// showSecret shows a result that lets its holder in. A shell makes files that everyone may read, so it first closes
// the one that standard output is sent to.
func (d *display) showSecret(e event) {
	if file, ok := d.stdout.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := file.Chmod(info.Mode() &^ 0o077); err != nil {
				d.note(fmt.Sprintf("warning: other users may be able to read the %s: %v", e.kind(), err))
			}
		}
	}
	d.show(e)
}

// readSecretFile keeps the file's name out of its error, as that may be the secret itself, typed in the wrong place.
func readSecretFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return userfile.Text(file)
}

// withoutInvites takes the secret out of any invite in a message.
func withoutInvites(message string) string {
	return regexp.MustCompile(`(?i)(sunrise://[^/\s]+/)\w+`).ReplaceAllString(message, "${1}…")
}
