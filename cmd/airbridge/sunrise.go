package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/sunrise"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/store"
)

func (a *app) sunriseCommand() *cobra.Command {
	return commandGroup("sunrise", "Run a Sunrise server for rooms and accounts, manage it, or call one",
		a.serveCommand(), a.userCommand(), a.roomCommand(), a.accountCommand(), a.catalogueCommand(), a.callCommand(), a.watchCommand())
}

// The errors of the sunrise commands.
var (
	errListen     = errors.New("cannot listen")
	errCredential = errors.New("cannot read the credential")
	errNoFolder   = errors.New("there is no server's folder")
	errRefused    = errors.New("the server refused the call")
)

// sunriseRemedies is searched from the top.
func sunriseRemedies() []remedy {
	return []remedy{
		{is(catalogue.ErrBadFile), "catalogue", "correct the file; docs/sunrise-catalogue.md gives its format"},
		{is(sunrise.ErrCertificate), "certificate", "give --cert and --key a certificate and its unencrypted key, as PEM; or leave both out, and the server makes its own"},
		{is(errListen), "listen", "stop what uses the port, or name another address of this machine to listen on"},
		{is(store.ErrForeign), "store", "move the file away, and a new one is made; only Sunrise's versions 1 and 2 can be read"},
		{is(store.ErrDamaged), "store", "mend those rows with sqlite3, or put a backup in the file's place"},
		{func(err error) bool { return errors.Is(err, store.ErrStorage) && errors.Is(err, os.ErrExist) }, "output", "name another file; none is ever overwritten"},
		{is(store.ErrStorage), "store", "check the folder's permissions and free space, and that no other program holds the file"},
		{is(store.ErrUserExists), "user", "choose another name; to replace a credential, remove the user and add it again, which keeps its account"},
		{is(errNoFolder), "user", "give the server's --data; \"airbridge sunrise serve\" or \"user add\" makes a new one"},
		{is(store.ErrNoUser), "user", "run \"airbridge sunrise user list\", with the server's --data"},
		{is(store.ErrNoAccount), "account", "give the user's name and the server's --data; an account is made when its user first signs on"},
		{is(errCredential), "credential", "name a file that holds only what \"airbridge sunrise user add\" printed, or - for standard input"},
		{is(sunrise.ErrDenied), "sign-on", "give the user's credential with --credential-file or " + credentialVariable},
		{is(sunrise.ErrSignOn), "sign-on", "see the server's log, which names the cause"},
		{is(sunrise.ErrWrongPin), "TLS", "ask the operator for the pin that the server prints; if it has not changed, this is not that server"},
		{func(err error) bool {
			_, ok := errors.AsType[*tls.CertificateVerificationError](err)
			return ok
		}, "TLS", "give --pin, with what the server prints when it starts"},
		{is(sunrise.ErrUnreachable), "connect", "check --server, that the server runs, and that --pin or --tls is given if, and only if, it uses TLS"},
		{is(sunrise.ErrLinkLost), "link", "see the server's log, and try again"},
		{is(saves.ErrNoReply), "call", "see the server's log, which names the cause"},
		{is(errRefused), "call", "most actions need a character picked first; docs/sunrise.md gives each one's rule"},
	}
}

const loopback = "127.0.0.1"

// sunriseAddress completes HOST or PORT to HOST:PORT.
func sunriseAddress(text, usualHost string) string {
	if _, err := parseNumber[uint16](text); err == nil {
		return net.JoinHostPort(usualHost, text)
	}
	return withPort(cmp.Or(text, usualHost), strconv.Itoa(sunrise.DefaultPort))
}

// withPort completes an address that has no port.
func withPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}

// dataFlag is a server's folder.
type dataFlag string

func (f *dataFlag) register(command *cobra.Command) {
	var usual string
	if config, err := os.UserConfigDir(); err == nil {
		usual = filepath.Join(config, "airbridge", "sunrise")
	}
	command.PersistentFlags().StringVar((*string)(f), "data", usual, "the server's `FOLDER`")
}

func (f dataFlag) dir() (store.Dir, error) {
	if f == "" {
		return "", usagef("name the server's folder with --data")
	}
	return store.Dir(f), nil
}

func parseUser(text string) (store.Name, error) {
	name, err := store.ParseName(text)
	if err != nil {
		return "", usagef("%v", err)
	}
	return name, nil
}
