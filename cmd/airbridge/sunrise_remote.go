package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/ldn/userfile"
	"airbridge/sunrise"
)

// credentialVariable holds a credential. No flag does, since other users can read a command line.
const credentialVariable = "AIRBRIDGE_SUNRISE_CREDENTIAL"

const maxCredential = 255

// remoteFlags say how a client reaches a server.
type remoteFlags struct {
	server, pin, credentialFile string
	tls                         bool
}

func (f *remoteFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.server, "server", sunriseAddress("", loopback), "the server's `HOST[:PORT]`")
	flags.StringVar(&f.pin, "pin", "", "use TLS, and trust only the key with this `PIN`")
	flags.BoolVar(&f.tls, "tls", false, "use TLS on loopback too; elsewhere it is always used")
	flags.StringVar(&f.credentialFile, "credential-file", "", "read the credential from `FILE`, or - for standard input, not $"+credentialVariable)
}

func (a *app) remote(ctx context.Context, f remoteFlags) (r sunrise.Remote, err error) {
	r = sunrise.Remote{Address: sunriseAddress(f.server, loopback), TLS: f.tls, Credential: os.Getenv(credentialVariable)}
	if f.pin != "" {
		if r.Pin, err = sunrise.ParsePin(f.pin); err != nil {
			return r, usagef("--pin: %v", err)
		}
	}
	if f.credentialFile != "" {
		text, err := a.readCredential(ctx, f.credentialFile)
		if err != nil {
			return r, fmt.Errorf("%w: %w", errCredential, err)
		}
		r.Credential = string(text)
	}
	r.Credential = strings.TrimSpace(r.Credential)
	if f.credentialFile != "" && r.Credential == "" || len(r.Credential) > maxCredential ||
		strings.ContainsFunc(r.Credential, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return r, fmt.Errorf("%w: it is not one short word of letters and digits", errCredential)
	}
	return r, nil
}

func (a *app) readCredential(ctx context.Context, path string) ([]byte, error) {
	if path != "-" {
		return readSecretFile(path)
	}
	return awaitInput(ctx, func() ([]byte, error) { return userfile.Text(a.stdin) })
}
