package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"airbridge/sunrise"
)

// credentialVariable holds a credential. No flag does, since other users can read a command line.
const credentialVariable = "AIRBRIDGE_SUNRISE_CREDENTIAL"

const maxCredentialFile = 1024

// remoteFlags say how a client reaches a server.
type remoteFlags struct {
	server, pin, credentialFile string
	tls                         bool
}

func (f *remoteFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.server, "server", withSunrisePort("127.0.0.1"), "the server's `HOST[:PORT]`")
	flags.StringVar(&f.pin, "pin", "", "use TLS, and trust only the key with this `PIN`")
	flags.BoolVar(&f.tls, "tls", false, "use TLS on loopback too; elsewhere it is always used")
	flags.StringVar(&f.credentialFile, "credential-file", "", "read the credential from `FILE`, or - for standard input, not $"+credentialVariable)
}

func (f *remoteFlags) remote(stdin io.Reader) (r sunrise.Remote, err error) {
	r = sunrise.Remote{Address: withSunrisePort(f.server), TLS: f.tls, Credential: os.Getenv(credentialVariable)}
	if f.pin != "" {
		if r.Pin, err = sunrise.ParsePin(f.pin); err != nil {
			return r, usagef("--pin: %v", err)
		}
	}
	if f.credentialFile != "" {
		if r.Credential, err = readCredential(f.credentialFile, stdin); err != nil {
			return r, fmt.Errorf("%w: %w", errCredential, err)
		}
	}
	r.Credential = strings.TrimSpace(r.Credential)
	if f.credentialFile != "" && r.Credential == "" || len(r.Credential) >= maxCredentialFile/4 ||
		strings.ContainsFunc(r.Credential, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return r, fmt.Errorf("%w: it is not one short word of letters and digits", errCredential)
	}
	return r, nil
}

func readCredential(path string, from io.Reader) (string, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		from = file
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(from, maxCredentialFile), unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
